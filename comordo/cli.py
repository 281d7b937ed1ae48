"""The `comordo` command: Django's command line, on a database that is created and migrated on first use."""

import atexit
import gc
import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command, execute_from_command_line
from django.db import OperationalError

COMMANDS_WITHOUT_MIGRATION = {
    *("evaluate", "qcluster", "runjob"),
    *("check", "help", "makemigrations", "migrate", "showmigrations", "version"),
}


def main() -> None:
    """Apply pending migrations if the command needs the database, then run the command in `sys.argv`."""
    # Most objects are created by imports and never freed, so garbage collection at start-up and exit is wasted time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "comordo.settings")
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    try:
        if command not in COMMANDS_WITHOUT_MIGRATION and not command.startswith("-") and "--help" not in sys.argv:
            django.setup()
            _apply_pending_migrations()
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except OperationalError as error:
        sys.exit(f"The database cannot be used: {error}")
    execute_from_command_line(["comordo", *sys.argv[1:]])


def _apply_pending_migrations() -> None:
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    from comordo.core.db import lock_migrations

    with lock_migrations():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)
