"""Finds the stored order that a line, a return or a cancellation refers to.

Shops reuse order numbers, so one name can have several orders. They are distinguished by time and buyer.
"""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

import polars as pl

from comordo.shop import sql
from comordo.shop.identity.buyers import Buyer, BuyerCache
from comordo.shop.identity.identifiers import Identifiers
from comordo.shop.models import Order
from comordo.shop.times import HOUR, MINUTE, LocalTimes
from comordo.shop.write_context import WriteContext

NO_EVIDENCE, ANALYTICS, RECEIVED, STATED = Order.Evidence.values

# Two sources' times for one order differ by a time zone at most, or for a known customer by a late payment.
MAX_TIME_DIFFERENCE = 20 * HOUR
MAX_SAME_CUSTOMER_DIFFERENCE = 36 * HOUR
NEIGHBOUR_COUNT = 8  # the records on each side of a time that are compared, which bounds the cost of a common name

_COLUMNS = """insert_import_id, name, COALESCE(canonical_order_id, id), merged_key, identity_id, evidence, time,
    confirmed_time, cancelled_time"""


class Role(IntEnum):
    PURCHASE = 0
    CANCELLED_LINE = 1  # restates a line of the order
    RETURN = 2
    CANCELLATION = 3  # names nothing but the order


class OrderMention(NamedTuple):
    """The rows of one file or batch that have the same order name, role, buyer and time."""

    name: str
    second_name: str | None
    role: int
    identity_id: int
    time: int
    evidence: int
    identifiers: Identifiers | None = None  # of a cancelled line, whose buyer is not registered


class OrderRecord(NamedTuple):
    insert_import_id: int
    name: str
    key: int
    merged_key: int | None
    identity_id: int
    evidence: int
    time: int
    confirmed_time: int
    cancelled_time: int


@dataclass(slots=True, eq=False)
class IndexedOrder:
    key: int  # 0 until it is saved
    records: list[OrderRecord] = field(default_factory=list)
    names: set[str] = field(default_factory=set)  # normalized
    merged_keys: list[int] = field(default_factory=list)  # of the orders that were merged into this one
    evidence: int = NO_EVIDENCE  # the strongest of its records
    first_time: int = 0


def normalize_order_name(name: str) -> str:
    """Return `name` without the leading `#` that only some sources write."""
    return name.removeprefix("#")


def normalize_order_names(names: pl.Expr) -> pl.Expr:
    """Return the result of `normalize_order_name` for each of `names`."""
    return names.str.strip_prefix("#")


def list_order_spellings(name: str) -> tuple[str, str]:
    """Return the order name `name` without and with a leading `#`."""
    name = normalize_order_name(name)
    return name, f"#{name}"


class OrderIndex:
    """Holds some orders with all their records. Use it within one transaction."""

    def __init__(self, context: WriteContext, local_times: LocalTimes, *, is_visible_only: bool = False) -> None:
        self.context = context
        self.local_times = local_times
        self.orders: dict[int, IndexedOrder] = {}  # the stored ones, also by their merged keys
        self._is_visible_only = is_visible_only
        self._timed: dict[str, list[tuple[int, OrderRecord, IndexedOrder]]] = defaultdict(list)
        self._untimed: dict[str, list[IndexedOrder]] = defaultdict(list)

    @cached_property
    def buyers(self) -> BuyerCache:
        return BuyerCache(self.context)

    def load_orders(self, names: Iterable[str]) -> None:
        """Load every order that has one of `names`. Call it once."""
        spellings = sql.encode_array({spelling for name in names for spelling in list_order_spellings(name)})
        query = f"""SELECT DISTINCT COALESCE(canonical_order_id, id) FROM shop_order
            WHERE client_id = %s AND name {sql.IN_ARRAY}"""
        missing_keys = {key for (key,) in sql.fetch_rows(query, self.context.client_id, spellings)}
        records: list[OrderRecord] = []
        loaded_keys: set[int] = set()
        merges: dict[int, int] = {}
        while missing_keys:
            records += select_order_records(self.context, missing_keys, is_visible_only=self._is_visible_only)
            loaded_keys |= missing_keys
            merges = {record.merged_key: record.key for record in records if record.merged_key}
            missing_keys = merges.keys() - loaded_keys
        for record in sorted(records, key=lambda record: record.time):
            key = record.key
            while key in merges:  # an order is merged into one with a lower key
                key = merges[key]
            order = self.orders.get(key) or self.orders.setdefault(key, IndexedOrder(key))
            if record.key not in self.orders:
                self.orders[record.key] = order
                order.merged_keys.append(record.key)
            self.add_record(order, record)

    def add_record(self, order: IndexedOrder, record: OrderRecord) -> None:
        """Add `record` to `order`, and index the order by each of its names and times."""
        if (name := normalize_order_name(record.name)) not in order.names:
            order.names.add(name)
            for existing_record in order.records:
                self._index_record(name, existing_record, order)
            if not (order.first_time or record.time):
                self._untimed[name].append(order)
        order.records.append(record)
        order.evidence = max(order.evidence, record.evidence)
        if record.time:
            order.first_time = min(order.first_time or record.time, record.time)
            for name in order.names:
                self._index_record(name, record, order)

    def find_order(self, name: str, mention: OrderMention) -> IndexedOrder | None:
        """Return the order called `name` that `mention` refers to, or None if it is a new order."""
        name = normalize_order_name(name)
        order = None
        if entries := self._timed.get(name):
            index = bisect_right(entries, mention.time, key=itemgetter(0)) if mention.time else len(entries)
            neighbours = entries[max(index - NEIGHBOUR_COUNT, 0) : index + NEIGHBOUR_COUNT]
            neighbours.sort(key=lambda entry: abs(entry[0] - mention.time) if mention.time else -entry[0])
            order = self._select_order(mention, [entry[1:] for entry in neighbours])
        return order or next((order for order in self._untimed.get(name, ()) if not order.first_time), None)

    def is_same_moment(self, mention: OrderMention, record: OrderRecord) -> bool:
        """Return whether both state a time, and differ by no more than the delay of a report."""
        max_delay = MINUTE if mention.evidence == record.evidence == STATED else HOUR
        return bool(mention.time and record.time) and (
            abs(mention.time - record.time) < max_delay or self.local_times.is_same_time(mention.time, record.time)
        )

    def _index_record(self, name: str, record: OrderRecord, order: IndexedOrder) -> None:
        if record.time:
            insort(self._timed[name], (record.time, record, order), key=itemgetter(0))

    def _select_order(
        self, mention: OrderMention, candidates: list[tuple[OrderRecord, IndexedOrder]]
    ) -> IndexedOrder | None:
        """Select among `candidates`, which have the nearest time first."""
        if mention.role in (Role.RETURN, Role.CANCELLATION):
            return self._select_earlier_order(mention, candidates)
        for record, order in candidates:
            if self._is_same_order(mention, record, order):
                return order
        if mention.role == Role.CANCELLED_LINE:
            # Its time may be that of the cancellation.
            buyer = self._get_buyer(mention)
            names_no_buyer = self.context.is_api_write and not any(mention.identifiers or ())
            for record, order in candidates:
                is_match = names_no_buyer or buyer.is_same_customer(self.buyers.get_buyer(record.identity_id))
                if record.time < mention.time and is_match:
                    return order
        return None

    def _select_earlier_order(
        self, mention: OrderMention, candidates: list[tuple[OrderRecord, IndexedOrder]]
    ) -> IndexedOrder:
        """Prefer an order that was placed before `mention`, and among those one of the same customer."""
        if len({order for _, order in candidates}) == 1:
            return candidates[0][1]
        buyer = self._get_buyer(mention)

        def get_rank(candidate: tuple[OrderRecord, IndexedOrder]) -> tuple[bool, bool]:
            record = candidate[0]
            is_later = 0 < mention.time < record.time and not self.local_times.is_same_time(mention.time, record.time)
            return is_later, not buyer.is_same_customer(self.buyers.get_buyer(record.identity_id))

        return min(candidates, key=get_rank)[1]

    def _is_same_order(self, mention: OrderMention, record: OrderRecord, order: IndexedOrder) -> bool:
        """Return whether the purchase `mention` belongs to `order`, judging by the time and buyer of its `record`."""
        delay = mention.time - record.time
        if self.is_same_moment(mention, record):
            return True
        # A confirmation page can be opened again at any later time, in any browser.
        if mention.evidence == ANALYTICS:
            return delay > -MAX_TIME_DIFFERENCE or order.evidence < STATED
        if order.evidence == ANALYTICS:
            return delay < MAX_TIME_DIFFERENCE or mention.evidence == RECEIVED

        buyer, other = self._get_buyer(mention), self.buyers.get_buyer(record.identity_id)
        is_conflict = buyer.conflicts_with(other)
        if not mention.time:
            return not is_conflict
        if RECEIVED in (mention.evidence, record.evidence):
            # The time of receipt only says that the order was placed no later.
            if abs(delay) < MAX_SAME_CUSTOMER_DIFFERENCE:
                return not is_conflict or mention.evidence == record.evidence
            return not is_conflict and (mention.evidence == RECEIVED or delay < 0)
        limit = MAX_SAME_CUSTOMER_DIFFERENCE if buyer.is_same_customer(other) else MAX_TIME_DIFFERENCE
        return not is_conflict and abs(mention.time - order.first_time) < limit

    def _get_buyer(self, mention: OrderMention) -> Buyer:
        if mention.identifiers:
            return self.buyers.find_buyer(mention.identifiers)
        return self.buyers.get_buyer(mention.identity_id)


def select_order_records(
    context: WriteContext, order_keys: Collection[int], *, is_visible_only: bool = False
) -> list[OrderRecord]:
    """Return the records of the orders `order_keys`, oldest first. `is_visible_only` omits uncommitted imports'."""
    is_visible = f"insert_import_id <= {context.visible_import_id:d}" if is_visible_only else "TRUE"
    query = f"""SELECT {_COLUMNS} FROM shop_order WHERE (id {sql.IN_ARRAY} OR canonical_order_id {sql.IN_ARRAY})
        AND {is_visible} AND {context.client_filter} ORDER BY id"""
    keys = sql.encode_array(order_keys)
    return list(map(OrderRecord._make, sql.fetch_rows(query, keys, keys)))
