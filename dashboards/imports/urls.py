"""URL patterns of the imports section."""

from django.urls import path

from dashboards.imports import views

urlpatterns = [
    path("", views.list_imports, name="imports"),
    path("<int:pk>/", views.show_import, name="import"),
    path("<int:pk>/rejected.csv", views.download_rejected_rows, name="import-rejected"),
    path("<int:pk>/undo/", views.undo_import, name="import-undo"),
    path("uploads/", views.upload_files, name="upload"),
    path("uploads/<int:pk>/", views.review_upload, name="upload-review"),
    path("uploads/<int:pk>/discard/", views.discard_upload, name="upload-discard"),
    path("held/<int:pk>/confirm/", views.confirm_import, name="import-confirm"),
    path("held/<int:pk>/guest-sales/", views.answer_guest_sales, name="import-guest-sales"),
    path("held/<int:pk>/discard/", views.discard_import, name="import-discard"),
    path("unmatched/", views.list_unmatched_products, name="unmatched"),
    path("unmatched/<int:pk>/", views.merge_unmatched_product, name="unmatched-merge"),
    path("merged/<int:pk>/part/", views.undo_product_merge, name="merged-part"),
]
