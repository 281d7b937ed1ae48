"""URL patterns of the jobs section."""

from django.urls import path

from dashboards.jobs import views

urlpatterns = [
    path("", views.list_jobs, name="jobs"),
    path("<int:pk>/", views.show_job, name="job"),
    path("<int:pk>/cancel/", views.cancel_job, name="job-cancel"),
    path("<int:pk>/retry/", views.retry_job, name="job-retry"),
]
