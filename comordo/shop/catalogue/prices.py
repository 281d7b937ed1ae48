"""A product's price as a step function of time, so that sales start and end without a write."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any, NamedTuple


class Price(NamedTuple):
    """A price, with the regular price that a sale has reduced."""

    amount: float | None
    regular_amount: float | None  # higher than `amount` during a sale
    currency: str  # empty for the client's implied currency


# Stored as JSON: [time in microseconds, *Price] for each change, in ascending order of time.
PriceChanges = Sequence[Sequence[Any]]


def get_price_at(initial_price: Price, changes: PriceChanges, time: int) -> tuple[Price, int | None]:
    """Return the price at `time`, and the time of its next change or None."""
    index = bisect_right(changes, time, key=lambda change: change[0])
    price = Price(*changes[index - 1][1:]) if index else initial_price
    return price, changes[index][0] if index < len(changes) else None
