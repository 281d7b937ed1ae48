"""Registers the orders of a file or batch, and determines which are cancelled.

A cancelled order is restored only on evidence that it was valid after the cancellation, so an old export cannot do so.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from comordo.shop import sql
from comordo.shop.identity.registration import IdentityObservation
from comordo.shop.ingestion.order_index import (
    ANALYTICS,
    NO_EVIDENCE,
    STATED,
    IndexedOrder,
    OrderIndex,
    OrderMention,
    OrderRecord,
    Role,
    normalize_order_name,
    select_order_records,
)
from comordo.shop.times import LocalTimes
from comordo.shop.write_context import WriteContext

MAX_ORDER_NAMES = 8  # further second names are ignored

_COLUMNS = (
    "name",
    "canonical_order_id",
    "merged_key",
    "identity_id",
    "evidence",
    "time",
    "confirmed_time",
    "cancelled_time",
)


class OrderMatch(NamedTuple):
    key: int
    is_replay: bool  # an analytics copy of a purchase that is known from the shop, or from an earlier event


@dataclass(slots=True)
class _OrderUpdate:
    """What one call of `register_orders` learns about one order."""

    stored_records: list[OrderRecord]
    first_mention: OrderMention
    roles: set[int] = field(default_factory=set)
    confirmed_time: int = 0
    new_records: list[OrderRecord] = field(default_factory=list)
    merged_orders: list[IndexedOrder] = field(default_factory=list)
    # The strongest evidence, and whether it has a time, by name and identity. Undoable records do not count.
    known_evidence: dict[tuple[str, int], tuple[int, bool]] = field(default_factory=dict)
    known_times: set[int] = field(default_factory=set)


@dataclass
class OrderRegistry:
    """The orders that one file or batch names, by their keys."""

    context: WriteContext
    local_times: LocalTimes
    as_of: int
    merged_keys: dict[int, list[int]] = field(default_factory=dict)  # the orders that were merged into each one
    cancelled_by: dict[int, int] = field(default_factory=dict)  # the import that cancelled each one; 0 for the API
    replaced_keys: set[int] = field(default_factory=set)  # those whose stored lines from analytics are replaced
    buyer_links: list[IdentityObservation] = field(default_factory=list)  # for the caller to register
    related_keys: set[int] = field(default_factory=set)  # for the API: those whose returns may have changed

    def register_orders(self, mentions: Sequence[OrderMention], confirmed_time: int = 0) -> list[OrderMatch]:
        """Return the order of each mention. Call it inside a transaction, with all mentions of each name.

        The purchases are known to have been valid at `confirmed_time`, and at their own times.
        """
        index = OrderIndex(self.context, self.local_times)
        index.load_orders(name for mention in mentions for name in mention[:2] if name)
        index.buyers.load_buyers(
            mention.identity_id
            for previous, mention in pairwise(mentions)
            if previous.name == mention.name and previous.identity_id != mention.identity_id
        )
        updates: dict[IndexedOrder, _OrderUpdate] = {}
        matches = []
        for mention in mentions:
            order = index.find_order(mention.name, mention)
            other = index.find_order(mention.second_name, mention) if mention.second_name else None
            if (
                other is not order
                and sum(len(candidate.names) for candidate in (order, other) if candidate) >= MAX_ORDER_NAMES
            ):
                mention, other = mention._replace(second_name=None), None
            if order and other and order is not other:
                order, other = sorted((order, other), key=lambda candidate: (not candidate.key, candidate.key))
            else:
                order, other = order or other or IndexedOrder(0), None
            update = updates.get(order) or updates.setdefault(order, self._start_update(order, mention))
            if other and other not in update.merged_orders:
                update.merged_orders.append(other)
                update.stored_records += other.records if other.key else []
                order.evidence = max(order.evidence, other.evidence)
            if update.stored_records and mention.role == Role.PURCHASE:
                self._link_buyers(index, update.stored_records[-MAX_ORDER_NAMES:], mention)
            is_replay = self._compare_sources(order, mention)
            if not is_replay:
                self._add_mention(index, order, update, mention, confirmed_time)
            matches.append((order, is_replay))
        self._save_updates(updates)
        if self.context.is_api_write:
            self.related_keys |= {
                *index.orders,
                *(candidate.key for candidate in updates if Role.RETURN in updates[candidate].roles),
            }
        return [OrderMatch(order.key, is_replay) for order, is_replay in matches]

    def _start_update(self, order: IndexedOrder, mention: OrderMention) -> _OrderUpdate:
        update = _OrderUpdate(list(order.records), mention, known_times={record.time for record in order.records})
        for record in order.records:
            if record.key == order.key and not self.context.must_detach(record.insert_import_id):
                key = normalize_order_name(record.name), record.identity_id
                strength = record.evidence, record.time != 0
                update.known_evidence[key] = max(strength, update.known_evidence.get(key, strength))
        return update

    def _link_buyers(self, index: OrderIndex, records: list[OrderRecord], mention: OrderMention) -> None:
        """Note the identifiers of a buyer whom one source calls by an id, and another by an address or a visitor id."""
        for record in records:
            if 0 != record.identity_id != mention.identity_id != 0 and index.is_same_moment(mention, record):
                buyers = map(index.buyers.get_buyer, (record.identity_id, mention.identity_id))
                if identifiers := index.buyers.combine_buyers(*buyers):
                    self.buyer_links.append(IdentityObservation(identifiers, mention.time))

    def _compare_sources(self, order: IndexedOrder, mention: OrderMention) -> bool:
        """Return whether `mention` is a replay. The shop's own lines count, or else the first analytics event."""
        if mention.role != Role.PURCHASE or order.evidence == NO_EVIDENCE:
            return False
        if mention.evidence == ANALYTICS and (order.evidence > ANALYTICS or mention.time > order.first_time):
            return True
        if (
            order.key
            and order.evidence == ANALYTICS
            and (mention.evidence > ANALYTICS or mention.time < order.first_time)
        ):
            self.replaced_keys.add(order.key)
        return False

    def _add_mention(
        self, index: OrderIndex, order: IndexedOrder, update: _OrderUpdate, mention: OrderMention, confirmed_time: int
    ) -> None:
        """Apply `mention` to `update`, with a new record for each name if it adds a time or stronger evidence."""
        update.roles.add(mention.role)
        if mention.role == Role.PURCHASE and mention.evidence == STATED:
            update.confirmed_time = max(
                update.confirmed_time, confirmed_time, mention.time if mention.time <= self.as_of else 0
            )
        # A cancelled line dates a new order, so that a later use of its number is not taken for it.
        dates_order = mention.role == Role.PURCHASE or (
            mention.role == Role.CANCELLED_LINE and mention.evidence == STATED and not order.records
        )
        evidence, time = (mention.evidence, mention.time) if dates_order else (NO_EVIDENCE, 0)
        # Each stated time gets a record, so that a resend finds this order and not a nearer one with the same number.
        is_new_time = evidence in (ANALYTICS, STATED) and time != 0 and time not in update.known_times
        update.known_times.add(time)
        for name in filter(None, mention[:2]):
            key = normalize_order_name(name), mention.identity_id
            if is_new_time or update.known_evidence.get(key, (-1, False)) < (evidence, time != 0):
                update.known_evidence[key] = evidence, time != 0
                record = OrderRecord(
                    self.context.import_id, name, order.key, None, mention.identity_id, evidence, time, 0, 0
                )
                update.new_records.append(record)
                index.add_record(order, record)

    def _save_updates(self, updates: dict[IndexedOrder, _OrderUpdate]) -> None:
        """Insert the new records of `updates`, and give each new order its key."""
        new_orders = [order for order in updates if not order.key]
        first_rows = [self._build_row(updates[order].new_records.pop(0), None, updates[order]) for order in new_orders]
        for order, key in zip(new_orders, insert_order_records(self.context, first_rows), strict=True):
            order.key = key
        rows = []
        for order, update in updates.items():
            records = update.new_records
            if self._update_cancellation(order, update) and not records:
                records = [self._build_marker_record(update, None)]
            records += [self._build_marker_record(update, other.key) for other in update.merged_orders]
            rows += [self._build_row(record, order.key, update) for record in records]
            if order.merged_keys or update.merged_orders:
                merged_keys = [key for other in update.merged_orders for key in (other.key, *other.merged_keys)]
                self.merged_keys[order.key] = [*order.merged_keys, *merged_keys]
        insert_order_records(self.context, rows)

    def _update_cancellation(self, order: IndexedOrder, update: _OrderUpdate) -> bool:
        """Note whether the order is cancelled, and return whether a stored order needs a record of that."""
        cancelled_time = self._get_cancellation_time(update)
        if not update.stored_records:
            if cancelled_time:
                self.cancelled_by[order.key] = self.context.import_id
            return False
        last_confirmed_time = max(record.confirmed_time for record in update.stored_records)
        last_cancelled_time = max(record.cancelled_time for record in update.stored_records)
        was_cancelled = 0 < last_cancelled_time >= last_confirmed_time
        is_cancelled = (
            0
            < max(last_cancelled_time, cancelled_time)
            >= max(last_confirmed_time, 0 if cancelled_time else update.confirmed_time)
        )
        if is_cancelled:
            import_ids = [
                record.insert_import_id
                for record in update.stored_records
                if 0 < record.cancelled_time >= last_confirmed_time
            ]
            self.cancelled_by[order.key] = self.context.import_id if cancelled_time else min(import_ids)
        return was_cancelled != is_cancelled or cancelled_time > last_cancelled_time

    def _get_cancellation_time(self, update: _OrderUpdate) -> int:
        roles = update.roles
        is_cancelled = Role.CANCELLATION in roles or (Role.CANCELLED_LINE in roles and Role.PURCHASE not in roles)
        return self.as_of if is_cancelled else 0

    def _build_marker_record(self, update: _OrderUpdate, merged_key: int | None) -> OrderRecord:
        """Return a record without a time, which marks a merge or a change of the cancellation status."""
        mention = update.first_mention
        return OrderRecord(
            self.context.import_id, mention.name, 0, merged_key, mention.identity_id, NO_EVIDENCE, 0, 0, 0
        )

    def _build_row(self, record: OrderRecord, canonical_order_id: int | None, update: _OrderUpdate) -> tuple:
        """Return the values of _COLUMNS for `record`."""
        cancelled_time = self._get_cancellation_time(update)
        return (
            record.name,
            canonical_order_id,
            *record[3:7],
            0 if cancelled_time else update.confirmed_time,
            cancelled_time,
        )


def ensure_order_records(context: WriteContext, pairs: Collection[tuple[int, int]]) -> None:
    """Give each pair of an order key and an identity a record, through which its lines are found."""
    if not pairs:
        return
    records = select_order_records(context, {key for key, _ in pairs})
    names = {record.key: record.name for record in records}
    recorded = {
        (record.key, record.identity_id) for record in records if not context.must_detach(record.insert_import_id)
    }
    missing = [pair for pair in pairs if pair not in recorded and pair[0] in names]
    insert_order_records(
        context, [(names[key], key, None, identity, NO_EVIDENCE, 0, 0, 0) for key, identity in missing]
    )


def insert_order_records(context: WriteContext, rows: Sequence[tuple]) -> Sequence[int]:
    """Insert `rows`, which have the values of _COLUMNS, and return their primary keys."""
    return sql.insert_rows(
        "shop_order", _COLUMNS, rows, client_id=context.client_id, insert_import_id=context.import_id
    )
