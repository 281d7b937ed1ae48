"""URL patterns of the placements section."""

from django.urls import path

from dashboards.placements import views

urlpatterns = [
    path("", views.list_placements, name="placements"),
    path("<int:pk>/", views.edit_placement, name="placement"),
    path("<int:pk>/delete/", views.delete_placement, name="placement-delete"),
    path("shop-wide/", views.edit_shop_rules, name="shop-rules"),
    path("wording/", views.edit_reason_templates, name="wording"),
    path("new-rule/<str:action>/", views.show_blank_rule, name="placement-new-rule"),
    path("suggest/<str:source>/", views.suggest_terms, name="placement-suggest"),
]
