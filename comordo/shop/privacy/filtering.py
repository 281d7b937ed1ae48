"""Keeps erased and expired history from being written again. What an erased person does afterwards is stored."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from comordo.clients.models import Client
from comordo.shop import sql, times
from comordo.shop.identity.graph import IdentityGraph
from comordo.shop.identity.identifiers import (
    EMAIL,
    EMAIL_SLOT,
    IDENTIFIER_COLUMNS,
    PHONE_SLOT,
    VISITOR_SLOT,
    Identifier,
    Identifiers,
    parse_identifiers,
)
from comordo.shop.identity.placeholders import is_placeholder
from comordo.shop.ingestion.order_index import (
    MAX_SAME_CUSTOMER_DIFFERENCE,
    MAX_TIME_DIFFERENCE,
    list_order_spellings,
    normalize_order_name,
)
from comordo.shop.models import ErasureTombstone
from comordo.shop.privacy.retention import get_retention_start
from comordo.shop.privacy.tombstones import ORDER_NAME, find_tombstones, has_tombstones
from comordo.shop.times import MINUTE, LocalTimes
from comordo.shop.write_context import WriteContext

ERASED_CUSTOMER = "erased customer"
EXPIRED = "older than the retention period"

ORDER_COLUMNS = ("order_id", "order_alias")

col = pl.col


class _Event(NamedTuple):
    identifiers: Identifiers
    order_names: list[str]
    time: int
    is_order_line: bool  # the shop's own line of a purchase, which may be cancelled


def filter_erased_events(client: Client, events: pl.DataFrame, *, is_api_write: bool = False) -> pl.DataFrame:
    """Return `events`, whose phone numbers are digests, with those that may not be stored marked as skipped.

    An event without a time is happening now if `is_api_write` is set, and is otherwise from before any erasure.
    """
    if start := get_retention_start(client):
        events = _skip_rows(events, col("timestamp") < start, EXPIRED)
    if not has_tombstones(client):
        return events
    identifiers = {column: _map_identifiers(column, events[column]) for column in (*IDENTIFIER_COLUMNS, *ORDER_COLUMNS)}
    tombstones = find_tombstones(client, {identifier for texts in identifiers.values() for identifier in texts})
    if not tombstones:
        return events
    erased_texts = {
        column: [text for identifier in tombstones for text in texts.get(identifier, ())]
        for column, texts in identifiers.items()
    }
    is_affected = pl.any_horizontal(col(name).is_in(texts) for name, texts in erased_texts.items()).fill_null(False)
    # The other rows of the same ids and addresses show which of those are placeholders.
    is_related = is_affected | pl.any_horizontal(
        col(name).is_in(col(name).filter(is_affected).implode()) for name in ("customer_id", "email")
    )
    rows = events.with_row_index().filter(is_related)
    event_filter = _ErasureFilter(client, tombstones, _parse_events(rows), is_api_write)

    def select_flagged_rows(flags: Sequence[bool]) -> pl.Expr:
        return pl.int_range(pl.len()).is_in(rows["index"].filter(flags).to_list())

    # Someone else who used the same browser or phone keeps their events, but not its identifier.
    return _skip_rows(events, select_flagged_rows(event_filter.list_erased_flags()), ERASED_CUSTOMER).with_columns(
        pl.when(~select_flagged_rows(event_filter.list_slot_flags(slot))).then(IDENTIFIER_COLUMNS[slot])
        for slot in (PHONE_SLOT, VISITOR_SLOT)
    )


class _ErasureFilter:
    def __init__(
        self, client: Client, tombstones: dict[Identifier, ErasureTombstone], events: list[_Event], is_api_write: bool
    ) -> None:
        self.client = client
        self.tombstones = tombstones
        self.local_times = LocalTimes(client)
        self.is_api_write = is_api_write
        self.now = times.get_current_time()
        placeholders = _find_placeholders(client, {event.identifiers for event in events})
        self.events = [
            event._replace(
                identifiers=tuple(
                    None if identifier in placeholders else identifier for identifier in event.identifiers
                )
            )
            for event in events
        ]

    def list_erased_flags(self) -> list[bool]:
        """Return for each event whether it belongs to an erased customer."""
        flags = [self._has_erased_buyer(event) or self._is_erased_order_line(event) for event in self.events]
        accepted_events = [event for event, flag in zip(self.events, flags, strict=True) if not flag]
        order_times = self._find_reused_orders(accepted_events)
        return [
            flag or self._refers_to_erased_order(event, order_times)
            for event, flag in zip(self.events, flags, strict=True)
        ]

    def list_slot_flags(self, slot: int) -> list[bool]:
        """Return for each event whether its identifier in `slot` was erased after the event."""
        return [self._is_erased(event.identifiers[slot], event) for event in self.events]

    def _is_erased(self, identifier: Identifier | None, event: _Event) -> bool:
        if identifier is None or (tombstone := self.tombstones.get(identifier)) is None:
            return False
        if not event.time:
            return not self.is_api_write
        return event.time <= tombstone.time or any(
            time in (tombstone.event_times or ()) for time in self.local_times.list_equivalent_times(event.time)
        )

    def _has_erased_buyer(self, event: _Event) -> bool:
        if self._is_erased(next(filter(None, event.identifiers), None), event):
            return True
        # Beside another id, the address is that of a different customer only if the erased one had an id too.
        email = event.identifiers[EMAIL_SLOT]
        return email is not None and self._is_erased(email, event) and not self.tombstones[email].had_shop_id

    def _is_erased_order_line(self, event: _Event) -> bool:
        if not event.is_order_line:
            return False
        buyer = next(filter(None, event.identifiers[:VISITOR_SLOT]), None)
        is_other_buyer = buyer is not None and buyer not in self.tombstones
        return any(
            self._is_same_order(event, tombstone, is_other_buyer) for tombstone in self._list_order_tombstones(event)
        )

    def _is_same_order(self, event: _Event, tombstone: ErasureTombstone, is_other_buyer: bool) -> bool:
        order_times = tombstone.event_times or []
        if not event.time:
            return not is_other_buyer or not (self.is_api_write or order_times)
        if not order_times:
            return event.time <= tombstone.time + (0 if is_other_buyer else MAX_SAME_CUSTOMER_DIFFERENCE)
        tolerance = MINUTE if is_other_buyer else MAX_SAME_CUSTOMER_DIFFERENCE
        return any(
            abs(event.time - time) < tolerance or self.local_times.is_same_time(event.time, time)
            for time in order_times
        )

    def _list_order_tombstones(self, event: _Event) -> list[ErasureTombstone]:
        names = [(ORDER_NAME, spelling) for name in event.order_names for spelling in list_order_spellings(name)]
        return [self.tombstones[name] for name in names if name in self.tombstones]

    def _refers_to_erased_order(self, event: _Event, order_times: dict[str, list[int]]) -> bool:
        """A return, a cancellation or a replay refers to the latest order before it, whatever buyer it names."""
        if event.is_order_line or not (tombstones := self._list_order_tombstones(event)):
            return False
        max_time = (event.time or self.now) + MAX_TIME_DIFFERENCE
        stored_times = [time for name in event.order_names for time in order_times[normalize_order_name(name)]]
        erased_times = [time for tombstone in tombstones for time in tombstone.event_times or [0]]
        last_stored, last_erased = (
            max((time for time in candidates if time <= max_time), default=-1)
            for candidates in (stored_times, erased_times)
        )
        return last_erased > last_stored

    def _find_reused_orders(self, accepted_events: list[_Event]) -> dict[str, list[int]]:
        """Return, by normalized name, the times of other customers' orders under the erased orders' names."""
        names = [text for kind, text in self.tombstones if kind == ORDER_NAME]
        query = f"SELECT name, time FROM shop_order WHERE client_id = %s AND name {sql.IN_ARRAY} AND evidence > 0"
        spellings = sql.encode_array(spelling for name in names for spelling in list_order_spellings(name))
        orders = sql.fetch_rows(query, self.client.pk, spellings)
        for event in accepted_events:
            if event.is_order_line:
                orders += [(name, event.time or (self.now if self.is_api_write else 0)) for name in event.order_names]
        order_times = defaultdict(list)
        for name, time in orders:
            order_times[normalize_order_name(name)].append(time)
        return order_times


def _map_identifiers(column: str, texts: pl.Series) -> dict[Identifier, list[str]]:
    """Return the distinct `texts` of `column` by each identifier that they can stand for."""
    result = defaultdict(list)
    for text in texts.drop_nulls().unique().to_list():
        if column in ORDER_COLUMNS:
            for spelling in list_order_spellings(text):
                result[ORDER_NAME, spelling].append(text)
        else:
            identifiers = parse_identifiers(*(text if name == column else None for name in IDENTIFIER_COLUMNS))
            result[next(filter(None, identifiers), (EMAIL, ""))].append(text)
    return result


def _parse_events(rows: pl.DataFrame) -> list[_Event]:
    has_product = pl.coalesce("product_id", "sku", "title").is_not_null()
    values = rows.select(
        *IDENTIFIER_COLUMNS,
        *ORDER_COLUMNS,
        col("timestamp").dt.epoch("us").fill_null(0),
        is_order_line=(col("type") == "purchase").fill_null(False)
        & has_product
        & ~col("is_analytics").fill_null(False),
    )
    return [_Event(parse_identifiers(*row[:4]), list(filter(None, row[4:6])), *row[6:]) for row in values.iter_rows()]


def _find_placeholders(client: Client, combinations: set[Identifiers]) -> set[Identifier]:
    """Return the identifiers that are stored as placeholders, or that `combinations` alone show to be."""
    combinations_by_identifier: dict[Identifier, list[Identifiers]] = defaultdict(list)
    for identifiers in combinations:
        for identifier in filter(None, identifiers):
            combinations_by_identifier[identifier].append(identifiers)
    aliases = IdentityGraph(WriteContext(client.pk, 0)).find_aliases(combinations_by_identifier)
    placeholders = {identifier for identifier, alias in aliases.items() if alias.is_placeholder}
    return placeholders | {
        identifier
        for identifier, rows in combinations_by_identifier.items()
        if is_placeholder(identifier, rows, lambda key: key)
    }


def _skip_rows(events: pl.DataFrame, condition: pl.Expr, reason: str) -> pl.DataFrame:
    """A cancelled row and a row with a quantity of 0 are skipped already, but would still store their order."""
    is_blocked = condition.fill_null(False) & col("rejected").is_null()
    return events.with_columns(
        pl.when(~is_blocked).then(col("cancelled", "quantity")).name.keep(),
        skipped=pl.coalesce("skipped", pl.when(is_blocked).then(pl.lit(reason))),
    )
