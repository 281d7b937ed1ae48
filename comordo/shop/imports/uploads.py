"""Stores uploaded files until they are imported."""

import os
import secrets
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from comordo.clients.models import Client
from comordo.core import artifacts
from comordo.core.errors import ApplicationError
from readers import limits

MAX_FILES = 20
TOO_LARGE = f"An upload may be at most {limits.format_size(limits.MAX_FILE_BYTES)}. Zip it, or load it in parts."
RETENTION_SECONDS = 7 * 24 * 3600  # for uploads that were never confirmed, or whose import failed

_MISSING_UPLOAD_ERRORS = FileNotFoundError, artifacts.CorruptArtifactError


def save_upload(client: Client, files: list[UploadedFile], modified: Iterable[float] = ()) -> int:
    """Store `files` and return the upload's id. `modified` has each file's modification time, in Unix seconds."""
    if not files:
        raise ApplicationError("Choose at least one file.")
    if len(files) > MAX_FILES:
        raise ApplicationError(f"An import takes at most {MAX_FILES} files. Put them in a zip archive.")
    check_size(sum(file.size or 0 for file in files))
    delete_expired_uploads(client)
    upload_id = secrets.randbits(48)
    modification_times = iter(modified)
    for index, file in enumerate(files):
        # One directory per file, since two files may have the same name. Django has removed any path from the name.
        path = (
            get_upload_directory(client, upload_id)
            / f"{index:02}"
            / (file.name or "file").encode()[-200:].decode(errors="ignore")
        )
        path.parent.mkdir(parents=True)
        with path.open("wb") as output_file:
            shutil.copyfileobj(file, output_file)
        if 0 < (timestamp := next(modification_times, 0)) < time.time():
            os.utime(path, (timestamp, timestamp))
    artifacts.publish_artifact(get_upload_directory(client, upload_id))
    return upload_id


def check_size(size: int) -> None:
    """Raise ApplicationError if `size`, in bytes, exceeds the limit for one upload."""
    if size > limits.MAX_FILE_BYTES:
        raise ApplicationError(TOO_LARGE)


def list_upload_ids(client: Client) -> list[int]:
    """Return the ids of the uploads of `client` that have not been imported, newest first."""
    upload_times = {upload_id: timestamp for upload_id, timestamp in _get_upload_times(client).items() if timestamp}
    return sorted(upload_times, key=lambda upload_id: -upload_times[upload_id])


def get_upload_directory(client: Client, upload_id: int) -> Path:
    """Return the local directory of the upload `upload_id`."""
    return settings.UPLOADS_DIR / str(client.pk) / str(upload_id)


def list_file_names(client: Client, upload_id: int) -> list[str]:
    """Return the names of the upload's files, without downloading them from shared storage."""
    with suppress(*_MISSING_UPLOAD_ERRORS):
        return [Path(name).name for name in artifacts.read_manifest(get_upload_directory(client, upload_id)).files]
    return []


def fetch_files(client: Client, upload_id: int) -> list[Path]:
    """Return the local paths of the upload's files, downloading them if needed. A deleted upload has none."""
    with suppress(*_MISSING_UPLOAD_ERRORS):
        return artifacts.fetch_artifact(get_upload_directory(client, upload_id))
    return []


def delete_upload(client: Client, upload_id: int) -> None:
    """Delete the upload `upload_id`, locally and on shared storage."""
    artifacts.delete_artifact(get_upload_directory(client, upload_id))


def delete_expired_uploads(client: Client) -> None:
    """Delete the uploads of `client` that are older than RETENTION_SECONDS."""
    for upload_id, timestamp in _get_upload_times(client).items():
        # An incomplete upload has no manifest, so its age is that of its directory on the receiving machine.
        with suppress(FileNotFoundError):
            if time.time() - (timestamp or get_upload_directory(client, upload_id).stat().st_mtime) > RETENTION_SECONDS:
                delete_upload(client, upload_id)


def _get_upload_times(client: Client) -> dict[int, float | None]:
    """Return the completion time of each upload by id, in Unix seconds, or None if it is incomplete."""
    upload_times: dict[int, float | None] = {}
    for directory in artifacts.list_subdirectories(settings.UPLOADS_DIR / str(client.pk)):
        if directory.name.isdecimal():
            upload_times[int(directory.name)] = None
            with suppress(OSError):
                upload_times[int(directory.name)] = artifacts.read_manifest(directory).published_at
    return upload_times
