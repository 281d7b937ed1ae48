"""URLs of the insights section."""

from django.urls import path

from dashboards.insights import views

urlpatterns = [
    path("", views.list_personas, name="insights"),
    path("personas/<int:pk>/rename/", views.rename_persona, name="persona-rename"),
    path("personas/<int:pk>/customers.csv", views.download_persona_customers, name="persona-customers"),
    path("start/", views.start_analysis, name="analysis-start"),
    path("summary/", views.show_summary, name="analysis"),
    path("compactness/", views.show_compactness, name="analysis-compactness"),
    path("connectivity/", views.show_connectivity, name="analysis-connectivity"),
]
