"""Aggregates the daily metrics over a period: in total, and by day, placement and product."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, Self

from django.db.models import Q, QuerySet, Sum

from comordo.clients.models import Client
from comordo.core.errors import ApplicationError
from comordo.results.attribution.state import get_attribution_state
from comordo.results.currencies import get_current_currency, get_default_currency
from comordo.results.deltas import METRIC_FIELDS
from comordo.results.models import ALL_PLACEMENTS, HAS_ENGAGEMENT, MONEY_UNITS, DailyProductMetrics
from comordo.results.retention import get_current_day, get_first_product_metrics_date
from comordo.shop.models import Product
from comordo.shop.write_context import get_dataset_state

DEFAULT_PERIOD_DAYS = 30
MAX_PERIOD_DAYS = 1_100
MIN_DATE = date(2000, 1, 1)
MAX_PRODUCT_COUNT = 1_000

_SUM_ANNOTATIONS = {f"total_{name}": Sum(name) for name in METRIC_FIELDS}


@dataclass(frozen=True)
class Period:
    """A range of whole days in the shop's time zone, `end` included."""

    start: date
    end: date

    @classmethod
    def for_client(
        cls, client: Client, start: date | None = None, end: date | None = None, days: int = DEFAULT_PERIOD_DAYS
    ) -> Self:
        """Return a validated period. `end` defaults to the client's current day. Without `start`, it is `days` long."""
        end = end or get_current_day(client)
        if min(start or end, end) < MIN_DATE:
            raise ApplicationError(f"There are no results from before {MIN_DATE.year}.")
        period = cls(start or end - timedelta(days - 1), end)
        if period.day_count < 1:
            raise ApplicationError("The first day must not come after the last.")
        if period.day_count > MAX_PERIOD_DAYS:
            raise ApplicationError(f"Choose at most {MAX_PERIOD_DAYS:,} days at a time.")
        return period

    @property
    def day_count(self) -> int:
        return (self.end - self.start).days + 1

    @property
    def days(self) -> list[date]:
        return [self.start + timedelta(offset) for offset in range(self.day_count)]

    @property
    def previous(self) -> "Period":
        """The period of equal length that ends the day before `start`."""
        return Period(self.start - timedelta(self.day_count), self.start - timedelta(1))


@dataclass(frozen=True)
class EngagementMetrics:
    """The sum of some daily metrics rows, with revenue in currency units."""

    impression_count: int = 0
    click_count: int = 0
    order_count: int = 0
    revenue: float = 0  # in the report's currency
    unpriced_count: int = 0  # credited purchases that add nothing to `revenue`
    other_revenue: dict[str, float] = field(default_factory=dict)  # by currency
    other_currency_count: int = 0  # of `unpriced_count`, the purchases that are in `other_revenue`

    @property
    def missing_price_count(self) -> int:
        return self.unpriced_count - self.other_currency_count

    @property
    def click_rate(self) -> float | None:
        """Clicks per impression."""
        return self.click_count / self.impression_count if self.impression_count else None


@dataclass(frozen=True)
class _Aggregator:
    """Sums daily metrics rows, keeping currencies apart. `currency` is that of `EngagementMetrics.revenue`."""

    currency: str
    default_currency: str

    @classmethod
    def for_period(cls, client: Client, period: Period) -> Self:
        """Use the current currency, unless `period` has revenue only in others and the shop has mainly used another."""
        dataset_state = get_dataset_state(client)
        currency = get_current_currency(client, dataset_state)
        default_currency = get_default_currency(client, dataset_state)
        if client.original_currency or currency != (dataset_state.totals.get("currency") or currency):
            rows = client.placement_metrics.filter(placement=ALL_PLACEMENTS, day__range=(period.start, period.end))
            codes = rows.exclude(revenue=0).order_by("-day", "currency").values_list("currency", flat=True)
            currencies = [code or default_currency for code in codes]
            if currencies and currency not in currencies:
                currency = currencies[0]
        return cls(currency, default_currency)

    def sum_rows(self, rows: Iterable[Sequence[Any]]) -> EngagementMetrics:
        """Return the total of `rows`, each of which is a currency followed by `METRIC_FIELDS`."""
        totals, revenue_units = Counter[str](), Counter[str]()
        for code, *values in rows:
            metrics, currency = dict(zip(METRIC_FIELDS, map(int, values), strict=True)), code or self.default_currency
            totals.update(metrics, other_currency_count=metrics["priced_count"] if currency != self.currency else 0)
            revenue_units[currency] += metrics["revenue"]
        amounts = {code: round(units / MONEY_UNITS, 2) for code, units in sorted(revenue_units.items()) if units}
        return EngagementMetrics(
            impression_count=totals["impression_count"],
            click_count=totals["click_count"],
            order_count=totals["order_count"],
            revenue=amounts.pop(self.currency, 0.0),
            unpriced_count=totals["unpriced_count"] + totals["other_currency_count"],
            other_revenue=amounts,
            other_currency_count=totals["other_currency_count"],
        )

    def group_rows(self, queryset: QuerySet[Any], column: str) -> dict[Any, EngagementMetrics]:
        """Return the total for each value of `column`, by descending revenue, clicks and impressions."""
        rows_by_key = defaultdict(list)
        for key, *row in queryset.values_list(column, "currency").annotate(**_SUM_ANNOTATIONS).order_by(column):
            rows_by_key[key].append(row)
        totals = [(key, self.sum_rows(rows)) for key, rows in rows_by_key.items()]
        totals.sort(key=lambda pair: (-pair[1].revenue, -pair[1].click_count, -pair[1].impression_count))
        return dict(totals)

    def build_revenue_sum(self) -> Sum:
        """Return the SQL aggregate of the revenue in `currency`."""
        codes = [self.currency, ""] if self.currency == self.default_currency else [self.currency]
        return Sum("revenue", filter=Q(currency__in=codes), default=0)


@dataclass(frozen=True)
class ResultsSummary:
    """A period's metrics, in total and by day."""

    period: Period
    totals: EngagementMetrics
    previous_totals: EngagementMetrics  # of `period.previous`
    daily_metrics: dict[date, EngagementMetrics]  # for every day of `period`
    currency: str
    window_days: int
    simulated: bool  # true if any day of `period` has simulated metrics


def get_summary(client: Client, period: Period | None = None, placement: str = ALL_PLACEMENTS) -> ResultsSummary:
    """Return the metrics of `placement` in `period`, which defaults to the last `DEFAULT_PERIOD_DAYS` days."""
    period, state = period or Period.for_client(client), get_attribution_state(client)
    aggregator = _Aggregator.for_period(client, period)
    queryset = client.placement_metrics.filter(placement=placement, day__range=(period.previous.start, period.end))
    rows_by_day = defaultdict(list)
    for day, *row in queryset.values_list("day", "currency", *METRIC_FIELDS):
        rows_by_day[day].append(row)

    def sum_days(days: list[date]) -> EngagementMetrics:
        return aggregator.sum_rows(row for day in days for row in rows_by_day[day])

    return ResultsSummary(
        period=period,
        totals=sum_days(period.days),
        previous_totals=sum_days(period.previous.days),
        daily_metrics={day: sum_days([day]) for day in period.days},
        currency=aggregator.currency,
        window_days=state.window_days,
        simulated=state.simulated_until is not None and period.start <= state.simulated_until,
    )


def get_placement_metrics(
    client: Client, period: Period, placement: str = ALL_PLACEMENTS
) -> dict[str, EngagementMetrics]:
    """Return the metrics of `period` by placement name, by descending revenue."""
    rows = client.placement_metrics.filter(day__range=(period.start, period.end)).exclude(placement=ALL_PLACEMENTS)
    return _Aggregator.for_period(client, period).group_rows(_filter_by_placement(rows, placement), "placement")


def get_top_product_metrics(
    client: Client, period: Period, placement: str = ALL_PLACEMENTS, max_count: int = 10
) -> dict[Product, EngagementMetrics]:
    """Return the metrics of up to `max_count` clicked or purchased products, by descending revenue.

    A product's `impression_count` is the number of lists that contained it.
    """
    engaged_rows = _select_product_rows(client, period, placement).filter(HAS_ENGAGEMENT).values("product")
    aggregator = _Aggregator.for_period(client, period)
    totals = engaged_rows.annotate(total_revenue=aggregator.build_revenue_sum(), total_clicks=Sum("click_count"))
    ranked_totals = totals.order_by("-total_revenue", "-total_clicks", "product")
    pks = list(ranked_totals.values_list("product", flat=True)[:max_count])
    # An IN list of days, with no range condition, lets the index seek directly to these products.
    min_day, max_day = get_first_product_metrics_date(client), get_current_day(client) + timedelta(1)
    days = [day for day in period.days if min_day <= day <= max_day]
    rows = client.product_metrics.filter(day__in=days, product__in=pks)
    metrics = aggregator.group_rows(_filter_by_placement(rows, placement), "product")
    products = client.products.only("client", "product_id", "name", "image_url").in_bulk(pks)
    return {products[pk]: metrics[pk] for pk in pks if pk in products and pk in metrics}


def iter_product_metrics(
    client: Client, period: Period, placement: str = ALL_PLACEMENTS
) -> Iterator[tuple[str, str, EngagementMetrics]]:
    """Yield the id, name and metrics of every product that has metrics in `period`."""
    labels = {
        pk: (product_id, name) for pk, product_id, name in client.products.values_list("pk", "product_id", "name")
    }
    rows = _select_product_rows(client, period, placement)
    for pk, metrics in _Aggregator.for_period(client, period).group_rows(rows, "product").items():
        if pk in labels:
            yield *labels[pk], metrics


def _select_product_rows(client: Client, period: Period, placement: str) -> QuerySet[DailyProductMetrics]:
    retained_range = max(period.start, get_first_product_metrics_date(client)), period.end
    return _filter_by_placement(client.product_metrics.filter(day__range=retained_range), placement)


def _filter_by_placement(queryset: QuerySet[Any], placement: str) -> QuerySet[Any]:
    return queryset if placement == ALL_PLACEMENTS else queryset.filter(placement=placement)
