"""Restores a backup into an empty installation, whose database and storage may differ from the original's."""

import json
import os
import shutil
import zlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from comordo.clients.models import Client
from comordo.core import artifacts
from comordo.core.db import IS_POSTGRES, execute_sql, write_transaction
from comordo.core.errors import ApplicationError
from comordo.jobs import queue
from comordo.jobs.models import Job
from comordo.operations.backup import tables
from comordo.operations.backup.archive import (
    FORMAT_VERSION,
    MANIFEST_MEMBER,
    SECRET_KEY_MEMBER,
    BackupManifest,
    BackupSummary,
    RowProgressCallback,
    get_table_member,
)
from comordo.settings.home import replace_secret_key

NEWER_VERSION_MESSAGE = "The backup was made by a newer version of Comordo. Upgrade, and try again."


def restore_backup(path: Path, on_progress: RowProgressCallback = lambda row_count: None) -> BackupSummary:
    """Restore the backup at `path` and migrate it to the current schema.

    The tables are loaded in one transaction, so a failed restore leaves the installation empty.
    """
    _check_no_clients()
    try:
        with ZipFile(path) as archive:
            manifest, secret_key = _read_manifest(archive), archive.read(SECRET_KEY_MEMBER).decode()
            _check_secret_key(secret_key)
            try:
                historical_models = _migrate_to_backup_schema(manifest)
                _restore_files(archive, manifest)
                replace_secret_key(settings.HOME, secret_key)
                _restore_tables(archive, manifest, historical_models, on_progress)
            finally:
                call_command("migrate", verbosity=0, skip_checks=True)
    except ApplicationError:
        raise
    except (BadZipFile, KeyError, ValueError, EOFError, zlib.error) as error:
        raise ApplicationError(f"{path} is damaged, or is no backup of Comordo.") from error
    except (OSError, DatabaseError) as error:
        raise ApplicationError(f"The backup could not be restored: {error}") from error
    for job in Job.across_clients.filter(status=Job.Status.RUNNING):
        queue.finish_job(job, Job.Status.FAILED, error="The job had not finished when the backup was made.")
    if IS_POSTGRES:
        execute_sql("ANALYZE")
    return BackupSummary.from_manifest(manifest, [])


def _check_no_clients() -> None:
    if Client.objects.exists():
        raise ApplicationError(
            "This installation has clients already. Restore into a new COMORDO_HOME, or an empty database."
        )


def _read_manifest(archive: ZipFile) -> BackupManifest:
    raw_manifest = json.loads(archive.read(MANIFEST_MEMBER))
    if raw_manifest["format"] != FORMAT_VERSION:
        raise ApplicationError(NEWER_VERSION_MESSAGE)
    return BackupManifest.model_validate(raw_manifest)


def _check_secret_key(backup_secret_key: str) -> None:
    """Reject another COMORDO_SECRET_KEY: erasure tombstones are keyed with it, and would no longer match."""
    if os.environ.get("COMORDO_SECRET_KEY", "") not in ("", backup_secret_key):
        raise ApplicationError(
            f"COMORDO_SECRET_KEY must be the backup's own key, which is its member `{SECRET_KEY_MEMBER}`."
        )


def _migrate_to_backup_schema(manifest: BackupManifest) -> dict[str, tables.ModelClass]:
    """Unapply the migrations that `manifest` does not list, and return the historical models by label."""
    executor = MigrationExecutor(connection)
    graph, backup_migrations = executor.loader.graph, set(manifest.migrations)
    squashed_migrations = {key for migration in executor.loader.replacements.values() for key in migration.replaces}
    if backup_migrations - graph.nodes.keys() - squashed_migrations:
        raise ApplicationError(NEWER_VERSION_MESSAGE)
    forward_order = dict.fromkeys(node for leaf in graph.leaf_nodes() for node in graph.forwards_plan(leaf))
    backward_plan = [(graph.nodes[node], True) for node in reversed(forward_order) if node not in backup_migrations]
    return tables.get_models_by_label(executor.migrate([], plan=backward_plan).apps)


def _restore_files(archive: ZipFile, manifest: BackupManifest) -> None:
    """Extract and publish the directories of `manifest`. Raise BadZipFile for a path outside the allowed roots."""
    allowed_roots = settings.MODELS_DIR, settings.UPLOADS_DIR, settings.PLUGINS_DIR
    for directory_name, modification_times in sorted(manifest.directories.items()):
        directory = settings.HOME / directory_name
        for path in (directory, *(directory / file_name for file_name in modification_times)):
            if ".." in path.parts or not any(map(path.is_relative_to, allowed_roots)):
                raise BadZipFile(path)
        is_artifact = directory != settings.PLUGINS_DIR
        if is_artifact:
            artifacts.delete_artifact(directory)
        for file_name, modified_ns in modification_times.items():
            path = directory / file_name
            path.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(f"{directory_name}/{file_name}") as member, path.open("wb") as file:
                shutil.copyfileobj(member, file)
            os.utime(path, ns=(modified_ns, modified_ns))
        if is_artifact:
            artifacts.publish_artifact(directory)


def _restore_tables(
    archive: ZipFile, manifest: BackupManifest, models: dict[str, tables.ModelClass], on_progress: RowProgressCallback
) -> None:
    """Replace the rows of all `models` with those in `archive`, in one transaction."""
    with write_transaction():
        _check_no_clients()
        for model in models.values():
            execute_sql(f"DELETE FROM {connection.ops.quote_name(model._meta.db_table)}")
        for label, table in manifest.tables.items():
            with archive.open(get_table_member(label)) as member:
                tables.load_table(models[label], table, member, on_progress)
