"""File locks between the processes of one machine. The OS releases a lock when its holder exits."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings


def get_lock_path(name: str) -> Path:
    """Return the path of the file for the lock `name`."""
    return settings.LOCKS_DIR / name


@contextmanager
def acquire_file_lock(name: str, *, wait: bool = True) -> Iterator[None]:
    """Hold the exclusive lock `name`. If `wait` is false, raise BlockingIOError when it is already held."""
    with get_lock_path(name).open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
