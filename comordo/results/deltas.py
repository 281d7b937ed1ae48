"""Additive changes to the daily metrics."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

ALL_PRODUCTS = 0
METRIC_FIELDS = ("impression_count", "click_count", "order_count", "revenue", "unpriced_count", "priced_count")


class MetricDelta(NamedTuple):
    """Amounts to add to one metrics row. `CustomerAttribution` stores it as an array, so keep the field order."""

    day: str  # in ISO 8601
    placement: str
    product: int
    impression_count: int = 0
    click_count: int = 0
    order_count: int = 0
    revenue: int = 0
    unpriced_count: int = 0
    priced_count: int = 0
    currency: str = ""


def sum_deltas(added: Iterable[MetricDelta], subtracted: Iterable[MetricDelta] = ()) -> list[MetricDelta]:
    """Return `added` minus `subtracted`, as one delta for each metrics row that changes, sorted by key."""
    sums_by_key: dict[tuple[str, str, int, str], list[int]] = defaultdict(lambda: [0] * len(METRIC_FIELDS))
    for sign, deltas in ((1, added), (-1, subtracted)):
        for delta in deltas:
            sums = sums_by_key[delta.day, delta.placement, delta.product, delta.currency]
            for index, amount in enumerate(delta[3:-1]):
                sums[index] += sign * amount
    return [
        MetricDelta._make((*key, *sums, currency))
        for (*key, currency), sums in sorted(sums_by_key.items())
        if any(sums)
    ]
