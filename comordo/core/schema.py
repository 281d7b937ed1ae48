"""Creates the tables of a new database. Replaying the migrations gives the same schema, but is many times slower."""

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder


def create_latest_schema(connection: BaseDatabaseWrapper) -> None:
    """Create all tables in the empty database of `connection`, and record every migration as applied, atomically."""
    loader, recorder = MigrationLoader(connection), MigrationRecorder(connection)
    with connection.schema_editor() as schema_editor:
        schema_editor.create_model(recorder.migration_qs.model)
        for model in loader.project_state().apps.get_models():
            if model._meta.can_migrate(connection):
                schema_editor.create_model(model)
        recorder.migration_qs.bulk_create(
            recorder.Migration(app=app_label, name=name) for app_label, name in loader.disk_migrations
        )
