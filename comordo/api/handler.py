"""A WSGI handler for the API. It skips the dashboard's middleware, which would take as long as a recommendation."""

import time
from functools import lru_cache
from typing import Any

from django.core.handlers.exception import convert_exception_to_response
from django.core.handlers.wsgi import WSGIHandler, WSGIRequest
from django.http import HttpRequest, HttpResponseBase
from django.urls import resolve

from comordo.operations import monitoring

API_PREFIX = "/api/v1/"
RECOMMENDATIONS_PREFIX = f"{API_PREFIX}recommendations"

_resolve_path = lru_cache(maxsize=1024)(resolve)


class ApiHandler(WSGIHandler):
    """Dispatches requests without middleware."""

    def load_middleware(self, is_async: bool = False) -> None:
        self._middleware_chain = convert_exception_to_response(_dispatch_request)

    def __call__(self, environ: Any, start_response: Any) -> Any:
        if not environ["PATH_INFO"].startswith(RECOMMENDATIONS_PREFIX):
            return super().__call__(environ, start_response)
        # A recommendation request leaves no file or transaction open, so Django's request signals are skipped.
        response: Any = self._middleware_chain(WSGIRequest(environ))
        start_response(f"{response.status_code} {response.reason_phrase}", list(response.items()))
        return [response.content]


def _dispatch_request(request: HttpRequest) -> HttpResponseBase:
    """Return the view's rendered response to `request`, and record the request's metrics."""
    start_time = time.perf_counter()
    match = request.resolver_match = _resolve_path(request.path_info)
    response = match.func(request, **match.kwargs)
    if hasattr(response, "render"):
        response.render()
    monitoring.record_request(match.route, request.method or "", response.status_code, time.perf_counter() - start_time)
    return response
