"""URL patterns of the exports section."""

from django.urls import path

from dashboards.exports import views

urlpatterns = [
    path("", views.show_export_form, name="exports"),
    path("download/", views.download_export, name="export-download"),
    path("personal-data/", views.find_personal_data, name="personal-data"),
    path("personal-data/retention/", views.edit_retention, name="retention"),
    path("personal-data/<int:pk>/", views.download_personal_data, name="personal-data-download"),
    path("personal-data/<int:pk>/erase/", views.erase_personal_data, name="erase-customer"),
]
