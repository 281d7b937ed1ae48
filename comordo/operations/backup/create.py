"""Writes a point-in-time backup of the installation while it keeps running."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from django.apps import apps
from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from comordo.clients.models import Client
from comordo.core import artifacts
from comordo.core.db import read_snapshot
from comordo.core.errors import ApplicationError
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
from comordo.shop.imports import uploads
from comordo.training.bundle import list_override_directories
from comordo.training.models import ModelVersion

MAX_ATTEMPTS = 3


def create_backup(path: Path, on_progress: RowProgressCallback = lambda row_count: None) -> BackupSummary:
    """Write a backup to `path` atomically, readable only by its owner, and return its summary."""
    try:
        with tempfile.TemporaryDirectory(prefix=".comordo-backup-", dir=path.parent) as temporary_directory:
            temporary_path = Path(temporary_directory, "partial")
            summary = _write_consistent_archive(temporary_path, on_progress)
            temporary_path.chmod(0o600)
            with temporary_path.open("rb") as file:
                os.fsync(file.fileno())
            temporary_path.replace(path)
    except artifacts.StorageUnavailableError:
        raise
    except OSError as error:
        raise ApplicationError(f"The backup could not be written to {path}: {error.strerror}.") from error
    return summary


def _write_consistent_archive(path: Path, on_progress: RowProgressCallback) -> BackupSummary:
    """Write the archive, and start again if a model version was deleted while it was being written."""
    for _ in range(MAX_ATTEMPTS):
        with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            manifest, unreadable_versions = _write_archive(archive, on_progress)
        # An unreadable version is corrupt only if its row still exists. Otherwise it was deleted concurrently.
        existing_versions = ModelVersion.across_clients.filter(pk__in=[version.pk for version in unreadable_versions])
        if existing_versions.count() == len(unreadable_versions):
            warnings = [
                f"{version} of {version.client.slug} is damaged, so its files are left out."
                for version in unreadable_versions
            ]
            return BackupSummary.from_manifest(manifest, warnings)
    raise ApplicationError("Models were deleted while they were being copied. Try again.")


def _write_archive(archive: ZipFile, on_progress: RowProgressCallback) -> tuple[BackupManifest, list[ModelVersion]]:
    """Write all members to `archive`. Return the manifest, and the model versions whose files were unreadable."""
    manifest = BackupManifest(
        format_version=FORMAT_VERSION, created_at=timezone.now(), migrations=[], tables={}, directories={}
    )
    with read_snapshot():
        manifest.migrations = list(MigrationRecorder(connection).applied_migrations())
        unreadable_versions = _write_files(archive, manifest)
        for label, model in tables.get_models_by_label(apps).items():
            if label not in tables.EXCLUDED_MODELS:
                with archive.open(get_table_member(label), "w", force_zip64=True) as member:
                    manifest.tables[label] = tables.dump_table(model, member, on_progress)
    archive.writestr(SECRET_KEY_MEMBER, settings.SECRET_KEY)
    archive.writestr(MANIFEST_MEMBER, manifest.model_dump_json(indent=1))
    return manifest, unreadable_versions


def _write_files(archive: ZipFile, manifest: BackupManifest) -> list[ModelVersion]:
    """Add models, uploads and plugins to `archive` and `manifest`. Return the versions whose files were unreadable."""

    def add_directory(directory: Path, paths: list[Path]) -> None:
        modification_times = {}
        for path in paths:
            member_name = path.relative_to(settings.HOME).as_posix()
            with path.open("rb") as file, archive.open(member_name, "w", force_zip64=True) as member:
                modification_times[path.relative_to(directory).as_posix()] = os.fstat(file.fileno()).st_mtime_ns
                shutil.copyfileobj(file, member)
        manifest.directories[directory.relative_to(settings.HOME).as_posix()] = modification_times

    def try_add_artifact(directory: Path) -> bool:
        with suppress(FileNotFoundError, artifacts.CorruptArtifactError):
            add_directory(directory, artifacts.fetch_artifact(directory))
            return True
        return False

    unreadable_versions = []
    for version in ModelVersion.across_clients.exclude(status=ModelVersion.Status.BUILDING).select_related("client"):
        if try_add_artifact(version.directory):
            for directory in list_override_directories(version):
                try_add_artifact(directory)
        else:
            unreadable_versions.append(version)
    for client in Client.objects.all():
        for upload_id in uploads.list_upload_ids(client):
            try_add_artifact(uploads.get_upload_directory(client, upload_id))
    add_directory(settings.PLUGINS_DIR, sorted(settings.PLUGINS_DIR.rglob("*.py")))
    return unreadable_versions
