"""The endpoint that exports and erases a customer's personal data."""

from drf_spectacular.utils import OpenApiResponse, extend_schema
from pydantic import BaseModel, Field, RootModel
from rest_framework.request import Request
from rest_framework.response import Response

from comordo.api.base import Endpoint
from comordo.api.errors import ApiError, Error
from comordo.api.schema import build_query_parameters
from comordo.api.serialization import RequestModel
from comordo.workflows import privacy
from readers.fields import MAX_TEXT_LENGTH


class CustomerQuery(RequestModel):
    """The customer to export or erase."""

    customer: str = Field(
        max_length=MAX_TEXT_LENGTH,
        pattern=r"^[^\x00]*[^\x00-\x20][^\x00]*$",
        description="An id, an e-mail address, a visitor's id or a phone number.",
    )


class Erasure(BaseModel):
    """The outcome of an erasure."""

    found: bool = Field(description="Whether the shop knew them. Their earlier orders are kept out either way.")
    interactions: int = Field(description="How many were deleted.")
    job: int = Field(description="The number of the job that replaces the model and deletes kept uploads.")


class PersonalData(RootModel[privacy.PersonalData]):
    """All data that is stored about one customer."""


class CustomerEndpoint(Endpoint):
    """`GET` and `DELETE customers`."""

    @extend_schema(
        operation_id="export_customer",
        summary="Export all that is held about a customer",
        tags=["Personal data"],
        parameters=build_query_parameters(CustomerQuery),
        responses={200: PersonalData, 409: OpenApiResponse(Error, "Several people share this identifier.")},
    )
    def get(self, request: Request) -> Response:
        """Return all data that is stored about the customer."""
        personal_data = privacy.export_personal_data_by_identifier(
            self.client, self.parse_query(CustomerQuery).customer
        )
        if personal_data is None:
            raise ApiError(404, "not_found", "The shop holds nothing about this customer.")
        return Response(personal_data)

    @extend_schema(
        operation_id="erase_customer",
        summary="Erase a customer",
        tags=["Personal data"],
        parameters=build_query_parameters(CustomerQuery),
        responses=Erasure,
    )
    def delete(self, request: Request) -> Response:
        """Erase the customer under all of their identifiers, immediately and permanently. The call is idempotent."""
        erasure = privacy.erase_customer_by_identifier(
            self.client, self.parse_query(CustomerQuery).customer, self.principal.key
        )
        if erasure.found:
            self.write_audit_log("Erased a customer.")
        return Response(Erasure(found=erasure.found, interactions=erasure.interaction_count, job=erasure.job.pk))
