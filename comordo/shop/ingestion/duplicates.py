"""Matches incoming interactions with their stored versions, among rows that have the same duplicate key."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from math import isclose
from typing import TypeVar

from comordo.shop.catalogue.variants import resolve_variants
from comordo.shop.ingestion.order_index import MAX_SAME_CUSTOMER_DIFFERENCE
from comordo.shop.ingestion.rows import PURCHASE, RETURN, InteractionRow
from comordo.shop.times import LocalTimes
from comordo.shop.write_context import WriteContext

Rows = list[InteractionRow]
RowGroups = dict[tuple[Hashable, ...], Rows]
Key = TypeVar("Key", bound=Hashable)

PARENT = ""  # the variant key of a line that names no variant


def group_rows(rows: Iterable[InteractionRow], get_key: Callable[[InteractionRow], Key]) -> dict[Key, Rows]:
    """Return `rows` by the result of `get_key`, as a defaultdict."""
    groups = defaultdict(list)
    for row in rows:
        groups[get_key(row)].append(row)
    return groups


def has_same_quantity(rows: Sequence[InteractionRow], other_rows: Sequence[InteractionRow]) -> bool:
    """Return whether `rows` and `other_rows` have the same total quantity."""
    return isclose(sum(row.quantity for row in rows), sum(row.quantity for row in other_rows))


class DuplicateMatcher:
    """Pairs incoming rows with the stored rows that they restate, among rows with one duplicate key."""

    def __init__(self, context: WriteContext, local_times: LocalTimes, groups: Iterable[Rows]) -> None:
        """Each of `groups` holds all rows, incoming and stored, of one key that will be matched."""
        self._context = context
        self._local_times = local_times
        reference_keys: set[int] = set()
        for rows in groups:
            if rows[0].type in (PURCHASE, RETURN) and len(keys := {row.reference_id for row in rows}) > 1:
                reference_keys |= keys
        self._variants = resolve_variants(context, list(reference_keys)) if reference_keys else {}

    def get_variant(self, row: InteractionRow) -> str:
        """Return the variant key of a purchase or return, and PARENT for any other `row`."""
        return self._variants.get(row.reference_id, PARENT) if row.type in (PURCHASE, RETURN) else PARENT

    def match_rows(self, incoming: Rows, stored: Rows) -> Iterator[tuple[Rows, Rows]]:
        """Yield each part of `incoming` with the part of `stored`, possibly empty, that it is a version of."""
        if not stored:
            yield incoming, stored
        elif incoming[0].type == RETURN and incoming[0].order_key:
            for incoming_return, stored_return in self._match_returns(incoming, stored):
                yield from self._match_variants(incoming_return, stored_return)
        else:
            yield from self._match_variants(incoming, stored)

    def _match_variants(self, incoming: Rows, stored: Rows) -> Iterator[tuple[Rows, Rows]]:
        """Match equal variants first. A line that names only the parent then matches the variants that are left."""
        incoming_groups = group_rows(incoming, self.get_variant)
        visible_groups = group_rows((row for row in stored if row.is_visible(self._context)), self.get_variant)
        hidden_groups = group_rows((row for row in stored if not row.is_visible(self._context)), self.get_variant)
        matches = [([variant], [variant]) for variant in incoming_groups if variant in visible_groups]
        new_variants = [variant for variant in incoming_groups if variant not in visible_groups]
        other_variants = [variant for variant in visible_groups if variant not in incoming_groups]
        if PARENT in new_variants and other_variants:
            matches.append((new_variants, other_variants))
        elif PARENT in other_variants and new_variants:
            matches.append((new_variants, [PARENT]))
        else:
            matches += [([variant], []) for variant in new_variants]
        for incoming_variants, visible_variants in matches:
            hidden_variants = hidden_groups if PARENT in incoming_variants else {*incoming_variants, PARENT}
            yield (
                [row for variant in incoming_variants for row in incoming_groups[variant]],
                [row for variant in visible_variants for row in visible_groups[variant]]
                + [row for variant in hidden_variants for row in hidden_groups.get(variant, ())],
            )

    def _match_returns(self, incoming: Rows, stored: Rows) -> Iterator[tuple[Rows, Rows]]:
        """Returns of one order and product differ if their event ids or their times do."""
        stored_groups = group_rows(stored, _get_return_key)
        incoming_groups = group_rows(incoming, _get_return_key)
        for key in [key for key in incoming_groups if key in stored_groups]:
            yield incoming_groups.pop(key), stored_groups.pop(key)
        for rows in incoming_groups.values():
            # Only the latest are compared, which bounds the cost for an order with very many returns.
            keys = (key for key, _ in zip(reversed(stored_groups), range(100), strict=False))
            key = next((key for key in keys if self._is_same_return(rows, stored_groups[key])), None)
            yield rows, [] if key is None else stored_groups.pop(key)

    def _is_same_return(self, incoming: Rows, stored: Rows) -> bool:
        """Compare two returns that two sources identify in different ways."""
        new, old = incoming[0], stored[0]
        if new.event_id and old.event_id:
            return False
        has_receipt_time = old.time == old.as_of
        if new.time == old.time or (not new.time and has_receipt_time and not (new.event_id or old.event_id)):
            return True
        if not has_same_quantity(incoming, [row for row in stored if row.is_visible(self._context)]):
            return False
        time = new.time or (new.as_of if self._context.is_api_write else 0)
        if not (time and old.time):
            return True
        if has_receipt_time != (not new.time):
            return abs(time - old.time) < MAX_SAME_CUSTOMER_DIFFERENCE
        return bool(new.time) and self._local_times.is_same_time(time, old.time)


def _get_return_key(row: InteractionRow) -> Hashable:
    return row.event_id or row.time
