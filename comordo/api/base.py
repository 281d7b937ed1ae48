"""The base class of endpoints: principal, client, input parsing and response headers."""

from typing import Any, cast

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from rest_framework.request import Request
from rest_framework.views import APIView

from comordo.api import serialization
from comordo.api.authentication import ApiPrincipal
from comordo.api.serialization import Model
from comordo.clients.audit import write_audit_log
from comordo.clients.models import Client
from comordo.serving.context import ServingContext, get_serving_context


class Endpoint(APIView):
    """Requires a secret key unless `allows_public_key` is set. `errors.handle_exception` maps its exceptions."""

    allows_public_key = False

    @property
    def principal(self) -> ApiPrincipal:
        return cast(ApiPrincipal, self.request.auth)

    @property
    def client(self) -> Client:
        """A new instance of the key's client, since Django caches related rows on an instance."""
        return Client.objects.get(pk=self.principal.key.client_id)

    @property
    def serving_context(self) -> ServingContext:
        return get_serving_context(self.principal.key.client_id, self.principal.revisions)

    def parse_query(self, model: type[Model]) -> Model:
        """Return the query string, validated as `model`."""
        return serialization.parse_query_string(self.request._request.META.get("QUERY_STRING", ""), model)

    def parse_body(self, model: type[Model]) -> Model:
        """Return the JSON body, validated as `model`. An empty body counts as `{}`."""
        return serialization.parse_model(self._read_body() or b"{}", model)

    def parse_json_body(self) -> Any:
        """Return the decoded JSON body, without validation."""
        return serialization.parse_json(self._read_body())

    def write_audit_log(self, text: str) -> None:
        """Add `text` to the client's audit log, with the API key as the actor."""
        write_audit_log(self.principal.key.client, self.principal.key, text)

    def _read_body(self) -> bytes:
        max_bytes = serialization.MAX_PUBLIC_BODY_BYTES if self.principal.is_public else serialization.MAX_BODY_BYTES
        return serialization.read_body(self.request._request.META, max_bytes)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """Run authentication, permissions and throttling, except for a CORS preflight, which carries no key."""
        if request.method != "OPTIONS":
            super().initial(request, *args, **kwargs)
        else:
            self.format_kwarg = None

    def options(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        """Answer a CORS preflight. The origin is checked on the request that follows."""
        response = HttpResponse(status=204)
        if self.allows_public_key and (origin := request.META.get("HTTP_ORIGIN")):
            response["Access-Control-Allow-Origin"] = origin
            response["Access-Control-Allow-Methods"] = self.headers["Allow"]
            response["Access-Control-Allow-Headers"] = "Authorization, Content-Type"
            response["Access-Control-Max-Age"] = "86400"
            response["Vary"] = "Origin"
        return response

    def finalize_response(self, request: Request, response: HttpResponseBase, *args: Any, **kwargs: Any) -> Any:
        """Add the headers of every response. CORS is allowed only for a public key on one of the client's origins."""
        response["Cache-Control"] = "no-store"
        response["X-Content-Type-Options"] = "nosniff"
        origin = request._request.META.get("HTTP_ORIGIN")
        principal = getattr(request, "_auth", None)
        if origin and principal and principal.is_public and origin in principal.key.client.origins:
            response["Access-Control-Allow-Origin"] = origin
            response["Access-Control-Expose-Headers"] = "Retry-After"
        return super().finalize_response(request, response, *args, **kwargs)  # type: ignore[arg-type]
