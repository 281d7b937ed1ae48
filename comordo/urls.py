"""The root URL configuration."""

from django.contrib import admin
from django.urls import include, path

admin.autodiscover()

urlpatterns = [
    path("", include("dashboards.urls")),
    path("admin/", admin.site.urls),
    path("api/", include("comordo.api.urls")),
    path("", include("comordo.operations.monitoring")),
]
