"""The endpoint that lists a customer's events."""

from datetime import datetime

from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response

from comordo.api.base import Endpoint
from comordo.api.pagination import PageQuery, create_page_model
from comordo.api.schema import build_query_parameters
from comordo.api.serialization import Id
from comordo.shop.queries import browse
from comordo.shop.queries.history import find_customer


class HistoryQuery(PageQuery):
    """The customer whose events to list."""

    customer: Id = Field(description="An id, an e-mail address or a visitor's id.")


class PastEvent(BaseModel):
    """One event in a customer's history."""

    type: str
    product_id: str
    name: str
    timestamp: datetime | None = Field(validation_alias="time")
    order_id: str | None
    quantity: float
    price: float | None
    currency: str
    value: float | None
    event_id: str | None
    recommendation_id: str | None


class HistoryEndpoint(Endpoint):
    """`GET customers/history`."""

    @extend_schema(
        operation_id="customer_history",
        summary="Read a customer's history",
        tags=["Data"],
        parameters=build_query_parameters(HistoryQuery),
        responses=create_page_model(PastEvent),
    )
    def get(self, request: Request) -> Response:
        """List the events under all of the customer's identifiers, latest first. An unknown customer has none."""
        query, client = self.parse_query(HistoryQuery), self.client
        customer = find_customer(client.pk, query.customer)
        entries = (
            browse.list_history_entries(client, customer.pk, query.limit + 1, after=query.cursor_key)
            if customer
            else []
        )
        return query.build_page(entries, lambda entry: entry.position, lambda entry: PastEvent(**entry._asdict()))
