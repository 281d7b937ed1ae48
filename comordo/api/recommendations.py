"""The recommendation endpoints: one list by GET or POST, and several in a batch."""

from dataclasses import replace
from typing import Any

import orjson
from django.http import HttpResponse
from drf_spectacular.utils import OpenApiExample, OpenApiParameter, extend_schema
from pydantic import BaseModel, Field
from rest_framework.request import Request

from comordo.api.base import Endpoint
from comordo.api.errors import ApiError
from comordo.api.products import ProductSummary
from comordo.api.schema import build_query_parameters
from comordo.api.serialization import JSON_MEDIA_TYPE, Id, RequestModel, ShopId
from comordo.core.errors import ApplicationError
from comordo.results.tracking import serve_recommendations
from comordo.serving.context import ServingContext
from comordo.serving.request import RecommendationRequest
from comordo.serving.rules import MAX_LIST_LENGTH
from comordo.workflows.public_access import authorize_customer

MAX_BATCH_LISTS, MAX_PUBLIC_BATCH_LISTS = 100, 10

PLACEMENT_PARAMETER = OpenApiParameter(
    "placement",
    str,
    "path",
    description="`for-you`, `related`, `bought-together`, `cart`, `buy-again`, `popular`, `trending`, `new`, or one "
    "of the shop's own.",
    examples=[OpenApiExample("for-you", "for-you")],
)


class Question(RequestModel):
    """The parameters of one list."""

    customer: ShopId | None = Field(None, description="The customer's id or e-mail address.")
    visitor: ShopId | None = Field(None, description="The id of a browser, with or without a customer.")
    product: list[ShopId] = Field([], max_length=200, description="The product in view, or those in the cart.")
    n: int | None = Field(None, ge=1, le=MAX_LIST_LENGTH, description="How many. By default, the placement's length.")
    exclude: list[ShopId] = Field([], max_length=1000, description="Products to leave out.")
    category: list[ShopId] = Field([], max_length=100, description="Only products in one of these categories.")
    token: Id | None = Field(None, description="With a public key, the customer's token from the shop's server.")
    preview: bool = Field(False, description="For trying things out: the list is not counted in the shop's results.")


class PlacedQuestion(Question):
    """The parameters of one list in a batch."""

    placement: Id


class Questions(RequestModel):
    """A batch of list requests."""

    requests: list[PlacedQuestion] = Field(max_length=MAX_BATCH_LISTS)
    distinct: bool = Field(False, description="For lists on one page: no list repeats a product of an earlier one.")


class Item(ProductSummary):
    """A recommended product, with its score and reason."""

    score: float = Field(description="Comparable only within one source of one list.")
    source: str = Field(description="A kind of placement, or `pinned`, `category` or `catalogue`.")
    reason: str = Field(description="Plain text to show to the shopper.")
    because: str | None = Field(description="The id of the product that the reason names.")


class RecommendationList(BaseModel):
    """A placement's list for one request."""

    id: str = Field(description="Send it as `recommendation_id` with a click on this list.")
    placement: str
    model: str | None = Field(description="The model version; null until the shop is trained.")
    source: str = Field(description="The source of the first item that is not pinned; `none` if there is none.")
    locale: str = Field(description="How the shop writes prices.")
    unknown: list[str] = Field(description="The request's customer and products that the shop's data does not have.")
    items: list[Item]


class RecommendationLists(BaseModel):
    """The lists of a batch, in the order of its requests."""

    lists: list[RecommendationList]


class BaseRecommendationEndpoint(Endpoint):
    """Validates list requests, which a public key may make."""

    allows_public_key = True

    def build_request(self, context: ServingContext, placement: str, query: Question) -> RecommendationRequest:
        """Return `query` as a request. Raise if `placement` is unknown, or the key may not name the customer."""
        if placement not in context.placements:
            raise ApiError(404, "not_found", f"The shop has no placement called “{placement[:50]}”.")
        principal = self.principal
        if query.customer and principal.is_public:
            authorize_customer(principal.key.client, query.customer, query.token)
        return RecommendationRequest(
            customer=query.customer or None,
            visitor=query.visitor or None,
            products=[value for value in query.product if value],
            n=query.n,
            exclude=query.exclude,
            categories=[value for value in query.category if value],
            anonymous=principal.is_public and not query.customer,
        )


@extend_schema(tags=["Recommendations"], responses=RecommendationList)
class RecommendationsEndpoint(BaseRecommendationEndpoint):
    """`GET` and `POST recommendations/{placement}`."""

    @extend_schema(
        operation_id="recommend",
        summary="Get a list",
        parameters=[PLACEMENT_PARAMETER, *build_query_parameters(Question)],
    )
    def get(self, request: Request, placement: str) -> HttpResponse:
        """Return a list, even for an unknown customer or product or an untrained shop. A public key may call this."""
        return self._build_response(placement, self.parse_query(Question))

    @extend_schema(
        operation_id="recommend_by_post", summary="Get a list", parameters=[PLACEMENT_PARAMETER], request=Question
    )
    def post(self, request: Request, placement: str) -> HttpResponse:
        """Return the same list as GET does. Use it for long carts, and to keep ids out of URLs."""
        return self._build_response(placement, self.parse_body(Question))

    def _build_response(self, placement: str, query: Question) -> HttpResponse:
        context = self.serving_context
        recommendation_request = self.build_request(context, placement, query)
        return _build_json_response(_serve_list(context, placement, recommendation_request, query.preview))


class BatchRecommendationsEndpoint(BaseRecommendationEndpoint):
    """`POST recommendations`."""

    @extend_schema(
        operation_id="recommend_batch",
        summary="Get several lists",
        tags=["Recommendations"],
        request=Questions,
        responses=RecommendationLists,
    )
    def post(self, request: Request) -> HttpResponse:
        """Return up to 100 lists, in the order of the requests. A public key may request 10."""
        batch, context = self.parse_body(Questions), self.serving_context
        if self.principal.is_public and len(batch.requests) > MAX_PUBLIC_BATCH_LISTS:
            raise ApplicationError(f"A public key may ask for {MAX_PUBLIC_BATCH_LISTS} lists at once.")
        # Every request is validated first, so that a rejected batch records no impression.
        requests = [self.build_request(context, query.placement, query) for query in batch.requests]
        lists, listed_ids = [], list[str]()
        for query, list_request in zip(batch.requests, requests, strict=True):
            distinct_request = replace(list_request, exclude=[*list_request.exclude, *listed_ids])
            lists.append(_serve_list(context, query.placement, distinct_request, query.preview))
            if batch.distinct:
                listed_ids += [item["product_id"] for item in lists[-1]["items"]]
        return _build_json_response({"lists": lists})


def _serve_list(
    context: ServingContext, placement: str, request: RecommendationRequest, preview: bool
) -> dict[str, Any]:
    """Return the list in the shape of `RecommendationList`, and record its impression unless `preview` is set."""
    tracked = serve_recommendations(context, placement, request, preview=preview)
    assert tracked
    result = tracked.result
    return {
        "id": tracked.id,
        "placement": placement,
        "model": result.model_label,
        "source": result.source,
        "locale": context.client.locale,
        "unknown": result.unknown_ids,
        "items": result.serialize_items(),
    }


def _build_json_response(payload: dict[str, Any]) -> HttpResponse:
    """Return `payload` as JSON, without the overhead of Django REST framework's renderers."""
    return HttpResponse(orjson.dumps(payload), content_type=JSON_MEDIA_TYPE)
