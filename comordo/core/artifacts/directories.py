"""Publishing and fetching artifacts. A directory becomes an artifact once it has a manifest of its files."""

import io
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO

from django.conf import settings
from isal.isal_zlib import crc32
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from comordo.core.artifacts import shared_storage
from comordo.core.errors import ApplicationError

FORMAT_VERSION = 1
MANIFEST_FILE_NAME = "manifest.json"


class CorruptArtifactError(ApplicationError, OSError):
    """Neither this machine nor the shared storage has an intact copy of the artifact."""


class ManifestEntry(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    checksum: int = Field(alias="checksum")  # CRC-32
    modified_ns: int = Field(alias="modified_ns")


class Manifest(BaseModel):
    """The contents of manifest.json. The aliases are the stored keys."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    format_version: int = Field(alias="format")
    published_at: float = Field(alias="sealed_at")  # seconds since 1970
    files: dict[str, ManifestEntry] = Field(alias="files")  # by relative path


def publish_artifact(directory: Path) -> None:
    """Write the manifest of `directory`, sync its files to disk, and upload them to the shared storage.

    Call this before any database row refers to the artifact. Until then, files may be added and published again.
    """
    manifest_path = directory / MANIFEST_FILE_NAME
    published_entries = read_manifest(directory).files if manifest_path.exists() else {}
    paths = sorted(path for path in directory.rglob("*") if path.is_file() and path != manifest_path)
    entries = {
        path.relative_to(directory).as_posix(): ManifestEntry(
            checksum=_get_checksum(path), modified_ns=path.stat().st_mtime_ns
        )
        for path in paths
    }
    manifest = Manifest(format_version=FORMAT_VERSION, published_at=time.time(), files=entries)
    with _write_atomically(manifest_path) as file:
        file.write(manifest.model_dump_json().encode())
    for path in (*directory.rglob("*"), directory, directory.parent, directory.parent.parent):
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)
    if shared_storage.is_configured():
        changed_names = [name for name, entry in entries.items() if entry != published_entries.get(name)]
        for name in (*changed_names, MANIFEST_FILE_NAME):
            shared_storage.upload_file(directory / name)


def fetch_artifact(directory: Path) -> list[Path]:
    """Verify the files of the artifact `directory`, download any that are missing or corrupt, and return their paths.

    Raise FileNotFoundError if it was never published, and otherwise CorruptArtifactError or StorageUnavailableError.
    """
    entries = read_manifest(directory).files
    for name, entry in entries.items():
        path = directory / name
        if shared_storage.is_configured() and not _is_intact(path, entry):
            with suppress(FileNotFoundError), _write_atomically(path) as file:
                shared_storage.download_file(path, file)
                file.flush()
                os.utime(file.name, ns=(entry.modified_ns, entry.modified_ns))
        if not _is_intact(path, entry):
            raise CorruptArtifactError(f"The file {name} is missing or damaged.")
    return [directory / name for name in entries]


def list_subdirectories(directory: Path) -> list[Path]:
    """Return the subdirectories of `directory`, published or not, on this machine or on the shared storage."""
    names = {path.name for path in directory.glob("*/")}
    if shared_storage.is_configured():
        with suppress(shared_storage.StorageUnavailableError):
            names.update(shared_storage.list_directory(directory)[0])
    return [directory / name for name in sorted(names)]


def delete_artifact(directory: Path) -> None:
    """Delete `directory` locally and on the shared storage. Other machines evict their cached copies later."""
    if shared_storage.is_configured():
        shared_storage.delete_directory(directory)
    shutil.rmtree(directory, ignore_errors=True)


def delete_client_artifacts(client_id: int) -> None:
    """Delete all model versions and uploads of the client `client_id`."""
    for root in (settings.MODELS_DIR, settings.UPLOADS_DIR):
        delete_artifact(root / str(client_id))


def read_manifest(directory: Path) -> Manifest:
    """Return the manifest of `directory`, raising the same errors as `fetch_artifact`.

    The shared storage's copy is authoritative. While the storage is unavailable, the local copy is used.
    """
    path = directory / MANIFEST_FILE_NAME
    if shared_storage.is_configured():
        try:
            shared_storage.download_file(path, shared_copy := io.BytesIO())
        except shared_storage.StorageUnavailableError:
            if not path.exists():
                raise
        else:
            if not path.exists() or path.read_bytes() != shared_copy.getvalue():
                with _write_atomically(path) as file:
                    file.write(shared_copy.getvalue())
    try:
        manifest = Manifest.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise CorruptArtifactError("The list of its files is damaged.") from error
    if manifest.format_version != FORMAT_VERSION:
        raise CorruptArtifactError(
            f"Its files have format {manifest.format_version}, and this version of Comordo reads {FORMAT_VERSION}."
        )
    return manifest


@contextmanager
def _write_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Yield a file that then replaces `path`. Readers see the old or the new file, and memory maps stay valid."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as temporary_directory:
        temporary_path = Path(temporary_directory, "partial")
        with temporary_path.open("wb") as file:
            yield file
        temporary_path.replace(path)


def _is_intact(path: Path, entry: ManifestEntry) -> bool:
    return path.is_file() and _get_checksum(path) == entry.checksum


def _get_checksum(path: Path) -> int:
    stat = path.stat()
    return _compute_checksum(path, (stat.st_ino, stat.st_size, stat.st_ctime_ns))


@lru_cache(maxsize=8192)
def _compute_checksum(path: Path, file_version: tuple[int, int, int]) -> int:
    """Return the CRC-32 of `path`. `file_version` is only part of the cache key."""
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            checksum = crc32(chunk, checksum)
    return checksum
