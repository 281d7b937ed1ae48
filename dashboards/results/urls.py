"""URLs of the results section."""

from django.urls import path

from dashboards.results import views

urlpatterns = [
    path("", views.show_results, name="results"),
    path("download/", views.download_results, name="results-download"),
    path("window/", views.update_attribution_window, name="results-window"),
    path("experiments/", views.list_experiments, name="experiments"),
    path("experiments/new/", views.create_experiment, name="experiment-new"),
    path("experiments/new/settings/", views.edit_treatment_settings, name="experiment-settings"),
    path("experiments/<int:pk>/", views.show_experiment, name="experiment"),
    path("experiments/<int:pk>/end/", views.end_experiment, name="experiment-end"),
    path("experiments/<int:pk>/adopt/", views.adopt_treatment, name="experiment-adopt"),
]
