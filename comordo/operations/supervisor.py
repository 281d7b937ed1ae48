"""Restarts child processes that exit, and stops all of them together."""

import logging
import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress

import psutil

STOP_GRACE_SECONDS = 4

logger = logging.getLogger(__name__)


class Supervisor:
    """A context manager that runs a process for each of the named `commands`, and stops all descendants on exit."""

    def __init__(self, commands: dict[str, list[str]]) -> None:
        self.commands = commands
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.descendants: dict[str, set[psutil.Process]] = {name: set() for name in commands}

    def __enter__(self) -> "Supervisor":
        for name in self.commands:
            self._start_process(name)
        return self

    def __exit__(self, *exception: object) -> None:
        _stop_processes(set(psutil.Process().children(recursive=True)).union(*self.descendants.values()))

    def list_exited_processes(self) -> list[str]:
        """Return the names of the processes that have exited."""
        return [name for name, process in self.processes.items() if process.poll() is not None]

    def restart_exited_processes(self) -> None:
        """Restart each process that has exited. Call this about once a second."""
        for name in self.list_exited_processes():
            logger.error("The %s stopped, and is being started again", name)
            self.restart_process(name)
        for name in self.processes:
            self._record_descendants(name)

    def restart_process(self, name: str) -> None:
        """Kill the process `name` with its descendants, and start it again. Jobs keep running: they need no parent."""
        self._record_descendants(name)
        _stop_processes((process for process in self.descendants[name] if not _is_job(process)), grace_seconds=0)
        self.processes[name].wait()
        self._start_process(name)

    def _start_process(self, name: str) -> None:
        self.processes[name] = subprocess.Popen(self.commands[name], stdin=subprocess.DEVNULL)

    def _record_descendants(self, name: str) -> None:
        """Record the process tree of `name` while its root is alive, since orphans cannot be found afterwards."""
        descendants = self.descendants[name] = set(filter(_is_alive, self.descendants[name]))
        if self.processes[name].poll() is None:
            with suppress(psutil.NoSuchProcess):
                parent = psutil.Process(self.processes[name].pid)
                descendants.update([parent, *parent.children(recursive=True)])


def _is_job(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return "runjob" in process.cmdline()
    return False


def _stop_processes(processes: Iterable[psutil.Process], grace_seconds: float = STOP_GRACE_SECONDS) -> None:
    """Send SIGTERM to `processes`, and SIGKILL to those that are still alive after `grace_seconds`."""
    remaining = list(processes)
    for process in remaining:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
    deadline = time.monotonic() + grace_seconds
    while (remaining := list(filter(_is_alive, remaining))) and time.monotonic() < deadline:
        time.sleep(0.05)
    for process in remaining:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
