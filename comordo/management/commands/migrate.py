"""`comordo migrate`: Django's command, which creates a new database's tables without replaying the migrations."""

from typing import Any

from django.core.management.commands import migrate
from django.db import connections

from comordo.core.schema import create_latest_schema


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        connection = connections[options["database"]]
        applies_all_migrations = not any(options[name] for name in ("app_label", "fake", "plan", "check_unapplied"))
        if applies_all_migrations and not connection.introspection.table_names():
            create_latest_schema(connection)
        super().handle(*args, **options)
