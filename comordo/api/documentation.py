"""The views that need no key: the OpenAPI schema, Swagger UI, and the 404 for unknown URLs."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.renderers import OpenApiJsonRenderer2
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.renderers import TemplateHTMLRenderer

show_schema = SpectacularAPIView.as_view(throttle_classes=[], renderer_classes=[OpenApiJsonRenderer2])
# The split view serves its script from a separate URL, so the page has no inline script.
show_documentation = SpectacularSwaggerSplitView.as_view(
    url_name="api-schema", throttle_classes=[], renderer_classes=[TemplateHTMLRenderer]
)


@csrf_exempt
@login_not_required
def respond_not_found(request: HttpRequest, **kwargs: Any) -> JsonResponse:
    """Return a 404 in the API's error format."""
    detail = "The API has no such address. /api/docs lists those that it has."
    return JsonResponse({"code": "not_found", "detail": detail}, status=404)
