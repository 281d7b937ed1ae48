"""The endpoints for placements, shop-wide rules and reason templates. A change applies from the next list."""

from typing import Annotated

from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import Field, create_model
from rest_framework.request import Request
from rest_framework.response import Response

from comordo.api.base import Endpoint
from comordo.api.errors import translate_conflicts
from comordo.api.pagination import PageQuery, create_page_model
from comordo.api.schema import build_query_parameters
from comordo.api.serialization import Id, RequestModel
from comordo.serving import placements
from comordo.serving.placements import PlacementSettings
from comordo.serving.reasons import MAX_TEMPLATE_LENGTH, Reason, resolve_reason_templates
from comordo.serving.rules import Rules
from comordo.workflows.placements import publish_placement

NAME_PARAMETER = OpenApiParameter("name", PlacementSettings.model_json_schema()["properties"]["name"], "path")
# The body of a PUT. The URL has the name, but the body may repeat it, so that a GET's response can be sent back.
PlacementChange = create_model(  # type: ignore[call-overload]
    "PlacementChange",
    __base__=RequestModel,
    name=(Id, Field("", description="Ignored: the name in the URL is used.")),
    **{name: (field.annotation, field) for name, field in PlacementSettings.model_fields.items() if name != "name"},
)


class ShopRules(RequestModel):
    """The rules that apply to every placement."""

    rules: Rules


class Wording(RequestModel):
    """The templates of the reasons that shoppers read."""

    wording: dict[Reason, Annotated[Id, Field(max_length=MAX_TEMPLATE_LENGTH)]] = Field(
        description="By reason. `{product}` stands for the product's name, in the reasons that have one."
    )


@extend_schema(tags=["Placements"])
class PlacementListEndpoint(Endpoint):
    """`GET placements`."""

    @extend_schema(
        operation_id="list_placements",
        summary="List placements",
        parameters=build_query_parameters(PageQuery),
        responses=create_page_model(PlacementSettings),
    )
    def get(self, request: Request) -> Response:
        """List the placements, oldest first."""
        return self.parse_query(PageQuery).paginate_queryset(
            self.client.placements.all(), PlacementSettings.from_placement, newest_first=False
        )


@extend_schema(tags=["Placements"], parameters=[NAME_PARAMETER], responses=PlacementSettings)
class PlacementDetailEndpoint(Endpoint):
    """`GET`, `PUT` and `DELETE placements/{name}`."""

    @extend_schema(operation_id="get_placement", summary="Read a placement")
    def get(self, request: Request, name: str) -> Response:
        """Return the placement's settings."""
        return Response(PlacementSettings.from_placement(self.client.placements.get(name=name)))

    @extend_schema(operation_id="save_placement", summary="Create or replace a placement", request=PlacementChange)
    def put(self, request: Request, name: str) -> Response:
        """Create the placement or replace its settings. If `algorithm` has no fitted model, a job fits one."""
        with translate_conflicts():
            settings = PlacementSettings(**dict(self.parse_body(PlacementChange)) | {"name": name})
            placement = publish_placement(self.client, settings, self.principal.key)
        self.write_audit_log(f"Saved the placement {name}")
        return Response(PlacementSettings.from_placement(placement))

    @extend_schema(operation_id="delete_placement", summary="Delete a placement", responses={204: None})
    def delete(self, request: Request, name: str) -> Response:
        """Delete the placement. The eight default placements cannot be deleted, nor one with a running experiment."""
        with translate_conflicts():
            placements.delete_placement(self.client.placements.get(name=name))
        self.write_audit_log(f"Deleted the placement {name}")
        return Response(status=204)


@extend_schema(tags=["Placements"], responses=ShopRules)
class ShopRulesEndpoint(Endpoint):
    """`GET` and `PUT rules`."""

    @extend_schema(operation_id="get_rules", summary="Read the rules for all placements")
    def get(self, request: Request) -> Response:
        """Return the shop-wide rules."""
        return Response(ShopRules(rules=placements.get_shop_rules(self.client)))

    @extend_schema(operation_id="save_rules", summary="Replace the rules for all placements", request=ShopRules)
    def put(self, request: Request) -> Response:
        """Replace the shop-wide rules, and return them."""
        with translate_conflicts():
            placements.save_shop_rules(self.client, self.parse_body(ShopRules).rules)
        self.write_audit_log("Saved the rules for all placements")
        return self.get(request)


@extend_schema(tags=["Placements"], responses=Wording)
class ReasonTemplatesEndpoint(Endpoint):
    """`GET` and `PUT wording`."""

    @extend_schema(operation_id="get_wording", summary="Read the wording of reasons")
    def get(self, request: Request) -> Response:
        """Return the template of every reason, default or overridden."""
        client = self.client
        overrides = placements.get_serving_settings(client).reason_templates
        return Response({"wording": resolve_reason_templates(client.language, overrides)})

    @extend_schema(operation_id="save_wording", summary="Replace the wording of reasons", request=Wording)
    def put(self, request: Request) -> Response:
        """Replace the overrides. A reason that is omitted or empty gets the default of the shop's language."""
        with translate_conflicts():
            placements.save_reason_templates(self.client, self.parse_body(Wording).wording)
        self.write_audit_log("Saved the wording of reasons")
        return self.get(request)
