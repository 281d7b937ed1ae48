"""A shop's summary statistics. They come from the stored totals, so reading them takes constant time."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from comordo.clients.models import Client
from comordo.shop.aggregates.totals import Totals
from comordo.shop.times import from_microseconds
from comordo.shop.write_context import get_dataset_state
from readers.tables import EVENT_TYPES


@dataclass(frozen=True)
class Stats:
    """The field names are public: they are the keys of `comordo stats --json`, and of `shop` in an import's report."""

    customers: int  # with at least one interaction
    visitors: int  # with at least one interaction, and no identifier but a visitor id
    buyers: int
    products: int
    interactions: int
    purchases: int  # order lines
    units: float
    returns: int
    views: int
    clicks: int
    carts: int
    ratings: int
    guest_rows: int
    pairs: int  # distinct combinations of a customer and a purchased product
    first: datetime | None
    last: datetime | None
    revenue: dict[str, float]  # net of returns, by currency; "" if the currency is unknown
    currency: str  # of `Customer.spend`

    def to_json(self) -> dict[str, Any]:
        period = {"first": self.first and self.first.isoformat(), "last": self.last and self.last.isoformat()}
        return asdict(self) | period


def get_stats(client: Client) -> Stats:
    """Return the current statistics of `client`."""
    dataset_state = get_dataset_state(client)
    return build_stats(client, Totals.from_json(dataset_state.totals), dataset_state.product_count)


def build_stats(client: Client, totals: Totals, product_count: int) -> Stats:
    """Return the statistics that `client` has with `totals` and `product_count` products."""
    counts = totals.counts
    revenue: dict[str, float] = defaultdict(float)
    for currency, amount in totals.revenue.items():
        revenue[currency or client.implied_currency] += amount
    unit_count = round(counts["units"], 3)
    return Stats(
        customers=counts["customers"],
        visitors=counts["visitors"],
        buyers=counts["buyers"],
        products=product_count,
        interactions=sum(counts[event_type] for event_type in EVENT_TYPES),
        purchases=counts["purchase"],
        units=int(unit_count) if unit_count == int(unit_count) else unit_count,
        returns=counts["return"],
        views=counts["view"],
        clicks=counts["click"],
        carts=counts["cart"],
        ratings=counts["rating"],
        guest_rows=counts["guest_rows"],
        pairs=counts["pairs"],
        first=from_microseconds(totals.first_event_time),
        last=from_microseconds(totals.last_event_time),
        revenue={currency: round(amount, 2) for currency, amount in sorted(revenue.items()) if round(amount, 2)},
        currency=totals.currency or client.implied_currency,
    )
