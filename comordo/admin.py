"""Django's admin, where superusers can list every table. Changes go through the dashboard, which keeps invariants."""

from typing import Any

from django.apps import apps
from django.contrib import admin
from django.db import models
from django.http import HttpRequest

from comordo.clients.models import Client, Membership

MAX_LIST_COLUMNS = 9


class ReadOnlyAdmin(admin.ModelAdmin):
    show_full_result_count = False
    ordering = ["-pk"]

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        large_field_types = (models.BinaryField, models.JSONField)
        fields = [field for field in self.opts.concrete_fields if not isinstance(field, large_field_types)]
        return [field.attname for field in fields[:MAX_LIST_COLUMNS]]

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        return ["client"] if hasattr(self.model, "client") else []

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False


@admin.register(Client)
class ClientAdmin(ReadOnlyAdmin):
    search_fields = ["slug", "name"]


@admin.register(Membership)
class MembershipAdmin(admin.ModelAdmin):
    list_display = ["user", "client", "role"]
    list_filter = ["client"]


admin.site.site_header = admin.site.site_title = "Comordo admin"
for model in apps.get_models():
    if model.__module__.startswith("comordo.") and not admin.site.is_registered(model):
        admin.site.register(model, ReadOnlyAdmin)
