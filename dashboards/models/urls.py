"""URLs of the model section."""

from django.urls import path

from dashboards.models import views

urlpatterns = [
    path("", views.list_versions, name="models"),
    path("train/", views.start_training, name="train"),
    path("train/<int:pk>/", views.show_training_progress, name="training-state"),
    path("schedule/", views.edit_schedule, name="schedule"),
    path("<int:number>/", views.show_version, name="version"),
    path("<int:number>/publish/", views.publish_version, name="version-publish"),
]
