"""Computes a customer's net sales: purchases minus returns."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from comordo.clients.models import Client
from comordo.clients.time_zones import SECOND, TimeZoneHistory, get_local_date, get_midnight
from comordo.shop.ingestion.rows import PURCHASE, RETURN
from comordo.shop.times import get_import_times

MINUTE, DAY = 60 * SECOND, 86_400 * SECOND
EPSILON = 1e-6


class InteractionRecord(NamedTuple):
    """The columns of one interaction that attribution reads. Times are in microseconds."""

    type: int
    product: int
    order_key: int  # 0 without an order id
    time: int
    quantity: float
    price: float | None
    recommendation_id: str | None
    as_of: int
    currency: str  # "" if unspecified
    import_id: int  # 0 if the API wrote it


class RecordInterpreter:
    """Interprets the times and currencies of records by the client's settings at the time that each was stored."""

    def __init__(self, client: Client, default_currency: str) -> None:
        self.default_currency = default_currency
        self._zone_history = TimeZoneHistory(client)
        self._import_times = get_import_times(client) if client.time_zone_history else {}

    def get_currency(self, record: InteractionRecord) -> str:
        """Return the currency of `record`, or the default if it specifies none."""
        return record.currency or self.default_currency

    def get_latest_time(self, record: InteractionRecord) -> int:
        """Return the latest time at which `record` may have happened, given a precision of a second, minute or day."""
        if zone := self._find_midnight_zone(record):
            return get_midnight(get_local_date(record.time, zone) + timedelta(1), zone) - 1
        if record.time % SECOND:
            return record.time
        return record.time + (SECOND if record.time % MINUTE else MINUTE) - 1

    def get_day(self, record: InteractionRecord) -> date:
        """Return the reporting day of `record`. It is never after `as_of`, even if the sender's clock was ahead."""
        history, write_time = self._zone_history, self._get_write_time(record)
        time = min(record.time, record.as_of or record.time)
        zone, zone_index = self._find_midnight_zone(record), history.get_zone_index(write_time)
        if zone is None and history.get_zone_index(time) >= zone_index:
            return history.get_day(time)
        return min(get_local_date(time, zone or history.zones[zone_index]), history.get_day(max(time, write_time)))

    def _get_write_time(self, record: InteractionRecord) -> int:
        return self._import_times.get(record.import_id, record.as_of)

    def _find_midnight_zone(self, record: InteractionRecord) -> ZoneInfo | None:
        """Return the zone that a date-only `record` was parsed in. A resent one may keep an earlier zone's midnight."""
        time = record.time
        if time % MINUTE:
            return None
        zones = self._zone_history.zones[self._zone_history.get_zone_index(self._get_write_time(record)) :: -1]
        return next((zone for zone in zones if get_midnight(get_local_date(time, zone), zone) == time), None)


@dataclass(slots=True)
class Sale:
    """A purchase, with its quantity and revenue net of returns."""

    purchase: InteractionRecord
    quantity: float
    revenue: float

    @property
    def is_retained(self) -> bool:
        """Whether any quantity or revenue remains. Partly refunded and zero-price purchases are retained."""
        return self.quantity > EPSILON or self.revenue > EPSILON


def compute_net_sales(
    records: Iterable[InteractionRecord], interpreter: RecordInterpreter, *, is_single_customer: bool = True
) -> list[Sale]:
    """Return the purchases in `records` that were not fully returned, in time order.

    A return is subtracted from its own order. If that order lacks the product and `is_single_customer` is true, it is
    subtracted from the latest earlier purchases of the product.
    """
    records = sorted(records, key=lambda record: record.time)
    sales = [
        Sale(record, record.quantity, record.quantity * (record.price or 0))
        for record in records
        if record.type == PURCHASE
    ]
    sales_by_product = defaultdict(list)
    for sale in reversed(sales):
        sales_by_product[sale.purchase.product].append(sale)
    for record in records:
        if record.type == RETURN:
            product_sales, order_key = sales_by_product[record.product], record.order_key
            order_sales = [sale for sale in product_sales if order_key and sale.purchase.order_key == order_key]
            max_time = interpreter.get_latest_time(record)
            earlier_sales = [sale for sale in product_sales if is_single_customer and sale.purchase.time <= max_time]
            _subtract_return(record, order_sales or earlier_sales, interpreter)
    return [sale for sale in sales if sale.is_retained]


def _subtract_return(return_record: InteractionRecord, sales: list[Sale], interpreter: RecordInterpreter) -> None:
    """Subtract the returned quantity and its refund from `sales`, in order and in place."""
    remaining_quantity = return_record.quantity
    for sale in sales:
        quantity = min(remaining_quantity, sale.quantity)
        is_same_currency = interpreter.get_currency(return_record) == interpreter.get_currency(sale.purchase)
        refund_price = return_record.price if is_same_currency else None
        if refund_price is None:
            refund_price = sale.purchase.price or 0
        sale.quantity -= quantity
        sale.revenue = max(sale.revenue - quantity * refund_price, 0)
        remaining_quantity -= quantity
