"""OpenAPI schema generation. Requests and responses are declared once, as pydantic models."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse
from pydantic import BaseModel

from comordo.api.errors import Error

ERROR_DESCRIPTIONS = {
    "400": "The input is wrong; `detail` says how.",
    "401": "The key is missing, unknown or revoked.",
    "403": "This key may not do this.",
    "404": "The shop has nothing of that name or number.",
    "409": "The input is well formed, but contradicts itself or the shop's settings.",
    "413": "The body is too large.",
    "429": "The key's rate limit is reached. Wait for as many seconds as `Retry-After` says.",
    "503": "The database is unavailable. Try again after `Retry-After`.",
}


def build_query_parameters(model: type[BaseModel]) -> list[OpenApiParameter]:
    """Return the fields of `model` as OpenAPI query parameters."""
    model_schema, parameters = model.model_json_schema(), []
    for name, field in model_schema["properties"].items():
        # An optional query parameter is omitted rather than null, so the null branch of `anyOf` is dropped.
        schema = field.pop("anyOf", [{}])[0] | {key: value for key, value in field.items() if value not in (None, [])}
        if "$ref" in schema:
            schema = model_schema["$defs"][schema.pop("$ref").rpartition("/")[2]] | schema
        schema.pop("title", None)
        required = name in model_schema.get("required", ())
        parameters.append(OpenApiParameter(name, schema, required=required, description=schema.pop("description", "")))
    return parameters


class ApiSchema(AutoSchema):
    """Adds the errors common to all operations, and the details that drf-spectacular does not read from pydantic."""

    def _get_response_bodies(self, direction: Any = "response") -> dict[str, Any]:
        errors = {
            status: self._get_response_for_code(OpenApiResponse(Error, text), status, ["application/json"])
            for status, text in ERROR_DESCRIPTIONS.items()
            if status not in ("409", "413") or self.method != "GET"
        }
        # The web server sends 414 and 431 before the request reaches the API.
        too_long_response = {"description": "The URL or the headers are too long. This error has no body."}
        errors |= dict.fromkeys(["414", "431"], too_long_response)
        return dict(sorted((errors | super()._get_response_bodies(direction)).items()))

    def _get_request_body(self, direction: Any = "request") -> Any:
        if not (body := super()._get_request_body(direction)):
            return body
        fields = getattr(self.get_request_serializer(), "model_fields", None)
        return body | {"required": fields is None or any(field.is_required() for field in fields.values())}

    def _get_parameters(self) -> list[dict[str, Any]]:
        parameters = super()._get_parameters()
        for parameter in parameters:
            if "contentSchema" in parameter["schema"]:
                parameter["content"] = {"application/json": {"schema": parameter.pop("schema")["contentSchema"]}}
        return parameters


class BearerScheme(OpenApiAuthenticationExtension):
    """The OpenAPI security scheme of API keys."""

    target_class = "comordo.api.authentication.BearerKeyAuthentication"
    name = "key"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "A secret key (`sk_…`) or a public one (`pk_…`)."}
