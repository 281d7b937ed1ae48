"""The endpoint that reports attributed results and experiments."""

from datetime import date, datetime
from typing import Literal, Self

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response

from comordo.api.base import Endpoint
from comordo.api.errors import ApiError, Error
from comordo.api.schema import build_query_parameters
from comordo.api.serialization import JSON_MEDIA_TYPE, Id, RequestModel
from comordo.core.errors import ApplicationError
from comordo.results import reports, rollup
from comordo.results.csv_export import Breakdown, build_csv_response
from comordo.results.currencies import get_default_currency
from comordo.results.experiments.analysis import ExperimentAnalysis, Verdict, analyse_experiment
from comordo.results.experiments.sequential import Estimate, VariantStatistics
from comordo.results.models import Experiment
from comordo.shop.write_context import get_dataset_state

MAX_EXPERIMENTS = 50
ATTRIBUTION_NOTE = (
    "Credited revenue is not the same as added revenue: some of these purchases would have been made anyway. "
    "An experiment measures what is added."
)


class ResultsQuery(RequestModel):
    """The period, filter and format of a report."""

    start: date | None = Field(None, description="The first day, in the shop's time zone.")
    end: date | None = Field(None, description="The last day. By default, today.")
    days: int = Field(
        reports.DEFAULT_PERIOD_DAYS, ge=1, le=reports.MAX_PERIOD_DAYS, description="How many, without `start`."
    )
    placement: Id = Field("", description="Only this placement.")
    products: int = Field(100, ge=0, le=reports.MAX_PRODUCT_COUNT, description="How many of those that earned most.")
    format: Literal["json", "csv"] = "json"
    by: Breakdown = Field("day", description="What the rows of a CSV file are.")


class Figures(BaseModel):
    """Impressions, clicks and attributed orders and revenue."""

    lists: int = Field(description="Lists shown.")
    clicks: int
    click_rate: float | None = Field(description="Clicks per list.")
    orders: int = Field(description="Orders with at least one credited product.")
    revenue: float = Field(description="Of the credited products, less returns, in the answer's `currency`.")
    other_revenue: dict[str, float] = Field(
        {},
        exclude_if=lambda amounts: not amounts,
        description="The same in other currencies, by code. Absent if there is none.",
    )
    unpriced: int = Field(description="Credited purchases that had no price in the answer's `currency`.")

    @classmethod
    def from_metrics(cls, metrics: reports.EngagementMetrics, **extra_fields: object) -> Self:
        """Return `metrics` under their public names, with the `extra_fields` of a subclass."""
        return cls.model_validate(
            {
                "lists": metrics.impression_count,
                "clicks": metrics.click_count,
                "click_rate": metrics.click_rate,
                "orders": metrics.order_count,
                "revenue": metrics.revenue,
                "other_revenue": metrics.other_revenue,
                "unpriced": metrics.unpriced_count,
                **extra_fields,
            }
        )


class DayFigures(Figures):
    """The figures of one day."""

    day: date


class PlacementFigures(Figures):
    """The figures of one placement."""

    placement: str


class ProductFigures(Figures):
    """The figures of one product."""

    product_id: str
    name: str


class Interval(BaseModel):
    """An estimate with its confidence interval."""

    value: float
    low: float
    high: float


class Variant(BaseModel):
    """The totals of one variant of an experiment."""

    customers: int
    buyers: int
    revenue: float


class ExperimentFigures(BaseModel):
    """An experiment and its current analysis."""

    id: int
    placement: str
    title: str
    goal: Literal["revenue", "conversion"]
    share: int = Field(description="The percentage of customers planned for the challenger.")
    started_at: datetime
    ended_at: datetime | None
    adopted: bool
    simulated: bool
    currency: str | None = Field(description="Of the variants' revenue. Amounts in other currencies are left out.")
    verdict: Verdict
    original: Variant
    challenger: Variant
    revenue_lift: Interval | None = Field(description="Of revenue per customer: 0.1 is 10% more. 95% at every look.")
    conversion_lift: Interval | None
    days_left: int | None = Field(description="A rough estimate, while the verdict is open.")


class ResultsAnswer(BaseModel):
    """The results of a period."""

    start: date
    end: date
    currency: str | None = Field(description="The shop's, or its former one if the period has no revenue in that.")
    window_days: int
    simulated: bool = Field(description="The figures are the demo shop's made-up ones.")
    note: str
    totals: Figures
    days: list[DayFigures]
    placements: list[PlacementFigures]
    products: list[ProductFigures]
    experiments: list[ExperimentFigures] = Field(description="The latest, whatever the period.")


class ResultsEndpoint(Endpoint):
    """`GET results`."""

    @extend_schema(
        operation_id="results",
        summary="Get lists shown, clicks, orders and revenue",
        tags=["Results"],
        parameters=build_query_parameters(ResultsQuery),
        responses={(200, JSON_MEDIA_TYPE): ResultsAnswer, (200, "text/csv"): bytes, (409, JSON_MEDIA_TYPE): Error},
    )
    def get(self, request: Request) -> HttpResponseBase:
        """Return the results by day, placement and product, and the status of the shop's experiments."""
        query, client = self.parse_query(ResultsQuery), self.client
        try:
            period = reports.Period.for_client(client, query.start, query.end, query.days)
        except ApplicationError as error:
            raise ApiError(409, "conflict", str(error)) from error
        rollup.refresh_metrics(client)
        if query.format == "csv":
            return build_csv_response(client, query.by, period, query.placement)
        summary = reports.get_summary(client, period, query.placement)
        placements = reports.get_placement_metrics(client, period, query.placement)
        products = reports.get_top_product_metrics(client, period, query.placement, query.products)
        experiments = client.experiments.filter(**{"placement": query.placement} if query.placement else {})
        default_currency = get_default_currency(client, get_dataset_state(client))
        body = ResultsAnswer(
            start=period.start,
            end=period.end,
            currency=summary.currency or None,
            window_days=summary.window_days,
            simulated=summary.simulated,
            note=ATTRIBUTION_NOTE,
            totals=Figures.from_metrics(summary.totals),
            days=[DayFigures.from_metrics(metrics, day=day) for day, metrics in summary.daily_metrics.items()],
            placements=[PlacementFigures.from_metrics(metrics, placement=name) for name, metrics in placements.items()],
            products=[
                ProductFigures.from_metrics(metrics, product_id=product.product_id, name=str(product))
                for product, metrics in products.items()
            ],
            experiments=[
                _serialize_experiment(experiment, analyse_experiment(experiment), default_currency)
                for experiment in experiments[:MAX_EXPERIMENTS]
            ],
        )
        return Response(body)


def _serialize_experiment(
    experiment: Experiment, analysis: ExperimentAnalysis, default_currency: str
) -> ExperimentFigures:
    is_undecided = analysis.verdict == Verdict.INCONCLUSIVE and not experiment.ended_at
    fields = {
        "id": experiment.pk,
        "placement": experiment.placement,
        "title": experiment.title,
        "goal": experiment.goal,
        "started_at": experiment.started_at,
        "ended_at": experiment.ended_at,
        "adopted": experiment.adopted,
        "simulated": experiment.simulated,
        "currency": experiment.currency or default_currency or None,
        "share": experiment.treatment_percent,
        "verdict": analysis.verdict,
        "original": _serialize_variant(analysis.control),
        "challenger": _serialize_variant(analysis.treatment),
        "revenue_lift": _serialize_interval(analysis.revenue_comparison.lift if analysis.revenue_comparison else None),
        "conversion_lift": _serialize_interval(
            analysis.conversion_comparison.lift if analysis.conversion_comparison else None
        ),
        "days_left": analysis.days_left if is_undecided else None,
    }
    return ExperimentFigures.model_validate(fields)


def _serialize_variant(statistics: VariantStatistics) -> Variant:
    return Variant(
        customers=statistics.customer_count, buyers=statistics.buyer_count, revenue=round(statistics.value_sum, 2)
    )


def _serialize_interval(estimate: Estimate | None) -> Interval | None:
    return Interval(**estimate._asdict()) if estimate else None
