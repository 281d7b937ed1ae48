"""URL patterns of the customers section."""

from django.urls import path

from dashboards.customers import views

urlpatterns = [
    path("", views.list_customers, name="customers"),
    path("<int:pk>/", views.show_customer, name="customer"),
    path("<int:pk>/compare/", views.compare_algorithms, name="customer-compare"),
]
