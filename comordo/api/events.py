"""The endpoint that ingests events."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from comordo.api.base import Endpoint
from comordo.api.batches import BatchResult, build_batch_response, build_batch_schema, parse_rows
from comordo.shop.ingestion.api_writes import write_events
from comordo.workflows.public_access import TOKEN_FIELD_NAME, write_public_events
from readers.fields import EVENT_FIELDS, Field, FieldType

TOKEN_FIELD = Field(
    TOKEN_FIELD_NAME, FieldType.TEXT, "Only with a public key: the customer's token from the shop's server."
)
EXAMPLE = {"type": "purchase", "customer_id": "17", "product_id": "tea", "order_id": "1001", "price": 49.5}


class EventsEndpoint(Endpoint):
    """`POST events`."""

    allows_public_key = True

    @extend_schema(
        operation_id="send_events",
        summary="Send events",
        tags=["Data"],
        request=build_batch_schema("Event", [*EVENT_FIELDS.values(), TOKEN_FIELD], EXAMPLE),
        responses=BatchResult,
    )
    def post(self, request: Request) -> Response:
        """Store up to 10,000 events. They are durable when the response is sent, and affect the next list.

        A public key may send 100 view, click and cart events, for products that the shop already has.
        """
        rows = parse_rows(self)
        write_rows = write_public_events if self.principal.is_public else write_events
        return build_batch_response(write_rows(self.client, rows))
