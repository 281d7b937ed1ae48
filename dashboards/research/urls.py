"""URLs of the research section."""

from django.urls import path

from dashboards.research.views import client_comparison, downloads, parameter_sets, studies

urlpatterns = [
    path("", studies.list_studies, name="research"),
    path("new/<slug:kind>/", studies.create_study, name="study-new"),
    path("<int:pk>/", studies.show_study, name="study"),
    path("<int:pk>/state/", studies.show_study_progress, name="study-state"),
    path("<int:pk>/again/", studies.repeat_study, name="study-again"),
    path("<int:pk>/stop/", studies.stop_study, name="study-stop"),
    path("<int:pk>/delete/", studies.delete_study, name="study-delete"),
    path("<int:pk>/trials.csv", downloads.download_trials, name="study-trials"),
    path("<int:pk>/rows.csv", downloads.download_measurements, name="study-rows"),
    path("parameters/", parameter_sets.list_parameter_sets, name="parameters"),
    path("parameters/new/", parameter_sets.create_parameter_set, name="parameters-new"),
    path("parameters/<int:pk>/pin/", parameter_sets.pin_parameter_set, name="parameters-pin"),
    path("parameters/<int:pk>/delete/", parameter_sets.delete_parameter_set, name="parameters-delete"),
    path("across/", client_comparison.show_client_comparison, name="research-across"),
    path("across.csv", client_comparison.download_client_comparison, name="research-across-data"),
]
