"""A customer's paginated history, recommendation lists, and the comparison of algorithms."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from django.http import HttpRequest
from django.utils.timezone import localdate

from comordo.serving.context import ServingContext
from comordo.serving.models import Kind
from comordo.serving.pipeline import recommend_products
from comordo.serving.placements import PlacementSettings
from comordo.serving.request import RecommendationRequest
from comordo.shop.models import Customer
from comordo.shop.queries.browse import HistoryEntry, list_history_entries
from dashboards.pagination import Page, paginate_rows

HISTORY_PAGE_SIZE = 15


@dataclass(frozen=True)
class LazyHistory:
    """A customer's history as a sequence that queries only the requested slice."""

    customer: Customer

    def __getitem__(self, row_slice: slice) -> list[HistoryEntry]:
        row_count = row_slice.stop - row_slice.start
        return list_history_entries(self.customer.client, self.customer.pk, row_count, row_slice.start)


def paginate_history(request: HttpRequest, customer: Customer) -> Page[HistoryEntry]:
    """Return the requested page of the history of `customer`, newest first."""
    return paginate_rows(request, LazyHistory(customer), HISTORY_PAGE_SIZE)


def group_by_order_and_day(entries: list[HistoryEntry]) -> list[list[HistoryEntry]]:
    """Group consecutive `entries` that have the same order id and local date."""
    groups = groupby(entries, lambda entry: (entry.order_id, entry.time and localdate(entry.time)))
    return [list(group) for _, group in groups]


def get_default_placement_items(
    serving_context: ServingContext, kind: Kind, recommendation_request: RecommendationRequest
) -> list[dict[str, Any]]:
    """Return the serialized recommendations of the built-in placement for `kind`. No impression is recorded."""
    placement = serving_context.get_placement(kind.value)
    return recommend_products(serving_context, placement, recommendation_request).serialize_items() if placement else []


@dataclass(frozen=True)
class ComparisonColumn:
    title: str
    items: list[dict[str, Any]]

    @property
    def product_ids(self) -> set[str]:
        return {item["product_id"] for item in self.items}


def build_comparison_columns(
    serving_context: ServingContext, customer: Customer, live_algorithm: str, algorithms: Sequence[str]
) -> list[ComparisonColumn]:
    """Return the lists for `customer` from the live model, each of the fitted `algorithms`, and best-sellers."""

    def build_column(title: str, kind: Kind, algorithm: str | None = None) -> ComparisonColumn:
        # Fallbacks would hide that an algorithm has few candidates.
        settings = PlacementSettings(name=kind.value, kind=kind, algorithm=algorithm, fallbacks=())
        placement = serving_context.compile_placement(settings)
        result = recommend_products(serving_context, placement, RecommendationRequest(customer=customer.customer_id))
        return ComparisonColumn(title, result.serialize_items())

    return [
        build_column(f"Live: {live_algorithm}", Kind.FOR_YOU),
        *(build_column(algorithm, Kind.FOR_YOU, algorithm) for algorithm in algorithms),
        build_column("Best-sellers", Kind.POPULAR),
    ]
