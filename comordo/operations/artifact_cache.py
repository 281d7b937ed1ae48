"""Eviction from this machine's cache of the artifacts on the shared storage."""

import shutil
import time
from contextlib import suppress

from django.conf import settings

from comordo.clients.models import Client
from comordo.core.artifacts import shared_storage
from comordo.core.artifacts.directories import MANIFEST_FILE_NAME
from comordo.training.models import ModelVersion

UPLOAD_GRACE_SECONDS = 600  # A newer upload may still be in transit to the storage.


def evict_stale_artifacts() -> None:
    """Delete local copies of the model versions and uploads that other machines have deleted."""
    if not shared_storage.is_configured():
        return
    # A row is created before its directory, so the directories must be listed before the rows.
    cached_directories = {
        *settings.MODELS_DIR.glob("*/*"),
        *settings.MODELS_DIR.glob("*"),
        *settings.UPLOADS_DIR.glob("*"),
    }
    referenced_directories = {version.directory for version in ModelVersion.across_clients.only("client")}
    for client_id in Client.objects.values_list("pk", flat=True):
        referenced_directories |= {settings.MODELS_DIR / str(client_id), settings.UPLOADS_DIR / str(client_id)}
    for directory in cached_directories - referenced_directories:
        shutil.rmtree(directory, ignore_errors=True)
    for manifest_path in list(settings.UPLOADS_DIR.glob(f"*/*/{MANIFEST_FILE_NAME}")):
        with suppress(FileNotFoundError):
            age_seconds = time.time() - manifest_path.stat().st_mtime
            if age_seconds > UPLOAD_GRACE_SECONDS and not any(shared_storage.list_directory(manifest_path.parent)):
                shutil.rmtree(manifest_path.parent, ignore_errors=True)
