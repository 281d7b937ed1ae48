"""The optional storage that machines share. A file's name there is its path relative to COMORDO_HOME."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.files import File
from django.core.files.storage import Storage, storages

from comordo.core.errors import ApplicationError

logger = logging.getLogger(__name__)


class StorageUnavailableError(ApplicationError, OSError):
    """The shared storage failed, and the operation may succeed later."""


def is_configured() -> bool:
    """Return whether the installation has a shared storage."""
    return "shared" in settings.STORAGES


def upload_file(path: Path) -> None:
    """Copy the local file `path` to the storage, replacing any earlier copy."""
    with path.open("rb") as file, _open_storage() as storage:
        storage.delete(_get_storage_name(path))
        storage.save(_get_storage_name(path), File(file))


def download_file(path: Path, output_file: IO[bytes]) -> None:
    """Write the storage's copy of `path` to `output_file`. Raise FileNotFoundError if there is none."""
    with _open_storage() as storage, storage.open(_get_storage_name(path)) as file:
        shutil.copyfileobj(file, output_file)


def list_directory(directory: Path) -> tuple[list[str], list[str]]:
    """Return the names of the subdirectories and of the files that `directory` has on the storage."""
    with suppress(FileNotFoundError), _open_storage() as storage:
        return storage.listdir(_get_storage_name(directory))
    return [], []


def delete_directory(directory: Path) -> None:
    """Delete `directory` and its contents from the storage."""
    directory_names, file_names = list_directory(directory)
    for name in directory_names:
        delete_directory(directory / name)
    with _open_storage() as storage:
        for path in (*(directory / name for name in file_names), directory):
            storage.delete(_get_storage_name(path))


def _get_storage_name(path: Path) -> str:
    return path.relative_to(settings.HOME).as_posix()


@contextmanager
def _open_storage() -> Iterator[Storage]:
    """Yield the storage, and convert every error in the block except FileNotFoundError to StorageUnavailableError."""
    try:
        yield storages["shared"]
    except FileNotFoundError:
        raise
    except Exception as error:  # Each storage backend has its own exception types.
        logger.warning("The file storage failed: %r", error)
        raise StorageUnavailableError(
            "The file storage cannot be used just now. The server's log has the details."
        ) from error
