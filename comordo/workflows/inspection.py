"""One customer's history beside their recommendations, for checking what a model does."""

from dataclasses import dataclass
from typing import Any

from comordo.clients.models import Client
from comordo.core.errors import ApplicationError
from comordo.serving.context import get_serving_context
from comordo.serving.pipeline import recommend_products
from comordo.serving.request import RecommendationRequest
from comordo.shop.queries import browse, history

MAX_HISTORY_ENTRIES = 15


@dataclass(frozen=True)
class CustomerInspection:
    """The latest history entries of a customer, and their recommended items as the API serializes them."""

    is_known: bool
    history_entries: list[browse.HistoryEntry]
    items: list[dict[str, Any]]


def inspect_customer(client: Client, identifier: str, placement_name: str, n: int | None) -> CustomerInspection:
    """Return the history and the `n` recommendations of the customer `identifier`, who need not be known."""
    serving_context = get_serving_context(client.pk)
    if (placement := serving_context.get_placement(placement_name)) is None:
        raise ApplicationError(f"{client.name} has these placements: {', '.join(serving_context.placements)}.")
    customer = history.find_customer(client.pk, identifier)
    entries = browse.list_history_entries(client, customer.pk, MAX_HISTORY_ENTRIES) if customer else []
    result = recommend_products(serving_context, placement, RecommendationRequest(customer=identifier, n=n))
    return CustomerInspection(bool(customer), entries, result.serialize_items())
