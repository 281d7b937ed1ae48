"""Pauses a real job after a given function, so that a test can inject a fault at that point."""

import os
import pkgutil
import time
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

from tests.support.installation import wait_until

DIRECTORY_VARIABLE = "TEST_PAUSES"


class JobPause:
    """Pauses the next job of `client` once `function_path` has returned, until the `with` block ends."""

    def __init__(self, directory, client, function_path):
        self.request_path = directory / client
        self.pid_path = directory / f"{client}.pid"
        self.function_path = function_path

    def __enter__(self):
        self.request_path.write_text(self.function_path)
        return self

    def __exit__(self, *_):
        self.request_path.unlink()
        self.pid_path.unlink(missing_ok=True)

    def wait_for_pid(self):
        """Wait until the job has paused, and return its process id."""
        return int(wait_until(lambda: self.pid_path.exists() and self.pid_path.read_text()))


def pause_if_requested(client):
    """Return a context manager that applies the pause that a test has requested for `client`, if there is one."""
    request_path = Path(os.environ[DIRECTORY_VARIABLE], client.slug)
    return _patch_with_pause(request_path) if request_path.exists() else nullcontext()


def _patch_with_pause(request_path):
    function = pkgutil.resolve_name(request_path.read_text())

    def call_and_pause(*arguments, **options):
        result = function(*arguments, **options)
        if request_path.exists():
            request_path.with_suffix(".pid").write_text(str(os.getpid()))
        while request_path.exists():
            time.sleep(0.05)
        return result

    return mock.patch(request_path.read_text(), call_and_pause)
