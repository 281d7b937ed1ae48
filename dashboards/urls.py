"""The dashboard's root URL patterns. `AccessMiddleware` resolves `slug` to a client."""

from django.urls import include, path

client_patterns = [
    path("customers/", include("dashboards.customers.urls")),
    path("exports/", include("dashboards.exports.urls")),
    path("imports/", include("dashboards.imports.urls")),
    path("insights/", include("dashboards.insights.urls")),
    path("jobs/", include("dashboards.jobs.urls")),
    path("models/", include("dashboards.models.urls")),
    path("placements/", include("dashboards.placements.urls")),
    path("products/", include("dashboards.products.urls")),
    path("research/", include("dashboards.research.urls")),
    path("results/", include("dashboards.results.urls")),
    path("settings/", include("dashboards.settings.urls")),
]

urlpatterns = [
    path("", include("dashboards.clients.urls")),
    path("accounts/", include("dashboards.accounts.urls")),
    path("clients/<slug:slug>/", include(client_patterns)),
]
