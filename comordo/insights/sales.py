"""Reads the sales time series of the shop or of a product. They are pre-aggregated, so a page reads one or two rows."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from comordo.clients.models import Client
from comordo.shop.models import Product

# The stored record. `day` counts from 1970 in the shop's time zone, and `revenue` is net of returns.
# The shop's totals have `product` 0.
DAILY_SALES_DTYPE = np.dtype(
    [("product", "<i8"), ("day", "<i4"), ("orders", "<i4"), ("units", "<f4"), ("revenue", "<f8")]
)
MEASURES = ("orders", "units", "revenue")
RECENT_DAYS = 30


class Granularity(NamedTuple):
    """The length of a series' periods, and the longest history for which it is used."""

    interval: str  # a polars duration
    max_days: int


GRANULARITIES = {"day": Granularity("1d", 92), "week": Granularity("1w", 740), "month": Granularity("1mo", 3653)}


@dataclass(frozen=True)
class PeriodComparison:
    """A measure's sum over the last RECENT_DAYS of the data, and over the same number of days before them."""

    current: float
    previous: float | None  # None if the history is too short

    @property
    def growth(self) -> float | None:
        """The relative change, or None unless `previous` is positive."""
        return self.current / self.previous - 1 if self.previous and self.previous > 0 else None


@dataclass(frozen=True)
class SalesSeries:
    """Sales by day, week or month."""

    granularity: str
    periods: pl.DataFrame  # `start`, MEASURES and `days`, without gaps. The first and the last may be partial.
    last_date: date
    currency: str
    recent: dict[str, PeriodComparison]  # by measure

    @property
    def has_revenue(self) -> bool:
        return bool((self.periods["revenue"] != 0).any())


def get_sales_series(client: Client, product: Product | None = None) -> SalesSeries | None:
    """Return the sales of `client`, or of one `product` over the same periods.

    Return None before the first aggregation, and if there are no sales with timestamps.
    """
    history = client.sales_histories.filter(is_current=True).first()
    if history is None or not len(records := np.frombuffer(history.days, DAILY_SALES_DTYPE)):
        return None
    first_date, last_date = (date(1970, 1, 1) + timedelta(int(day)) for day in records["day"][[0, -1]])
    if product:
        chunks = history.product_sales.filter(min_product_pk__lte=product.pk, max_product_pk__gte=product.pk)
        records = np.frombuffer(b"".join(chunks.values_list("packed_days", flat=True)), DAILY_SALES_DTYPE)
        if not len(records := records[records["product"] == product.pk]):
            return None
    day_count = (last_date - first_date).days + 1
    granularity = next((name for name, option in GRANULARITIES.items() if day_count <= option.max_days), "month")
    calendar = pl.DataFrame({"day": pl.date_range(first_date, last_date, eager=True)})
    days_with_sales = pl.from_numpy(records).with_columns(pl.col("day").cast(pl.Date))
    daily_sales = calendar.join(days_with_sales, on="day", how="left", maintain_order="left").fill_null(0)
    periods = daily_sales.group_by(start=pl.col("day").dt.truncate(GRANULARITIES[granularity].interval)).agg(
        pl.col(MEASURES).sum(), days=pl.len()
    )
    recent = {measure: _compare_recent_periods(daily_sales[measure].to_numpy()) for measure in MEASURES}
    return SalesSeries(granularity, periods.sort("start"), last_date, history.currency, recent)


def _compare_recent_periods(daily_values: np.ndarray) -> PeriodComparison:
    has_previous_period = len(daily_values) >= 2 * RECENT_DAYS
    previous = float(daily_values[-2 * RECENT_DAYS : -RECENT_DAYS].sum()) if has_previous_period else None
    return PeriodComparison(float(daily_values[-RECENT_DAYS:].sum()), previous)
