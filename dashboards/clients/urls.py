"""URL patterns of the clients section."""

from django.urls import path

from dashboards.clients import views

urlpatterns = [
    path("", views.redirect_to_home, name="home"),
    path("clients/", views.list_clients, name="clients"),
    path("new-client/", views.create_client, name="client-create"),
    path("clients/<slug:slug>/", views.show_overview, name="overview"),
    path("clients/<slug:slug>/progress/<int:pk>/", views.show_job_progress, name="overview-job"),
]
