"""URL patterns of the products section."""

from django.urls import path

from dashboards.products import views

urlpatterns = [
    path("", views.list_products, name="products"),
    path("find/", views.redirect_to_product, name="product-find"),
    path("<int:pk>/", views.show_product, name="product"),
    path("<int:pk>/switch/", views.toggle_never_recommend, name="product-switch"),
    path("<int:pk>/audience.csv", views.download_audience, name="product-audience"),
]
