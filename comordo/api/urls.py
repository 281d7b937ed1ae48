"""The URLs of the API."""

from django.urls import path, re_path

from comordo.api import (
    documentation,
    events,
    exports,
    history,
    imports,
    jobs,
    placements,
    privacy,
    products,
    recommendations,
    results,
    training,
)

# Patterns are tried in order, so the most requested come first.
urlpatterns = [
    path("v1/recommendations/<str:placement>", recommendations.RecommendationsEndpoint.as_view()),
    path("v1/recommendations", recommendations.BatchRecommendationsEndpoint.as_view()),
    path("v1/events", events.EventsEndpoint.as_view()),
    path("v1/products", products.ProductsEndpoint.as_view()),
    path("v1/customers", privacy.CustomerEndpoint.as_view()),
    path("v1/exports", exports.ExportsEndpoint.as_view()),
    path("v1/customers/history", history.HistoryEndpoint.as_view()),
    path("v1/placements", placements.PlacementListEndpoint.as_view()),
    path("v1/placements/<slug:name>", placements.PlacementDetailEndpoint.as_view()),
    path("v1/rules", placements.ShopRulesEndpoint.as_view()),
    path("v1/wording", placements.ReasonTemplatesEndpoint.as_view()),
    path("v1/imports", imports.ImportsEndpoint.as_view()),
    path("v1/training", training.TrainingEndpoint.as_view()),
    path("v1/models", training.ModelVersionsEndpoint.as_view()),
    path("v1/jobs", jobs.JobListEndpoint.as_view()),
    path("v1/jobs/<int:number>", jobs.JobDetailEndpoint.as_view()),
    path("v1/jobs/<int:number>/cancel", jobs.JobCancelEndpoint.as_view()),
    path("v1/jobs/<int:number>/confirm", imports.ImportConfirmationEndpoint.as_view()),
    path("v1/jobs/<int:number>/rejected-rows", imports.RejectedRowsEndpoint.as_view()),
    path("v1/results", results.ResultsEndpoint.as_view()),
    path("v1/schema", documentation.show_schema, name="api-schema"),
    path("docs", documentation.show_documentation, name="api-docs"),
    re_path("", documentation.respond_not_found),
]
