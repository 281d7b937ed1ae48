"""Runs the web server and the worker as supervised child processes, until a stop signal arrives."""

import http.client
import logging
import os
import resource
import secrets
import signal
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

from django.conf import settings
from django.db import DatabaseError

from comordo.core.artifacts import shared_storage
from comordo.core.errors import ApplicationError
from comordo.core.processes import build_module_command
from comordo.jobs import heartbeat
from comordo.jobs.watchdog import WorkerWatchdog
from comordo.operations import artifact_cache
from comordo.operations.supervisor import Supervisor
from comordo.workflows import periodic_tasks

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
WEB_PROCESS_NAME, WORKER_PROCESS_NAME = "web server", "worker"
EVICTION_INTERVAL_SECONDS = 60
SHARED_MEMORY_DIRECTORY = Path("/dev/shm")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class WebServer:
    """The configuration of the Granian web server."""

    host: str
    port: int
    process_count: int

    @property
    def command(self) -> list[str]:
        """The command line that starts the server."""
        return build_module_command(
            *("granian", "comordo.wsgi:application", "--interface=wsgi", f"--host={self.host}", f"--port={self.port}"),
            *(f"--workers={self.process_count}", "--blocking-threads=4", "--respawn-failed-workers"),
            *("--log-level=error", "--backpressure-timeout=10000"),
        )

    @property
    def connect_host(self) -> str:
        """The host at which a client on this machine reaches the server."""
        return "127.0.0.1" if self.host == "0.0.0.0" else self.host

    def check_settings(self) -> None:
        """Raise `ApplicationError` if `process_count` is below 1, or `host` and `port` cannot be bound."""
        if self.process_count < 1:
            raise ApplicationError("--processes must be at least 1.")
        # Granian would not fail by itself, since it shares a port with another Granian.
        try:
            socket.create_server((self.host, self.port)).close()
        except (OSError, OverflowError) as error:
            address = f"{self.host}:{self.port}"
            raise ApplicationError(f"Cannot listen on {address}. Choose another port with --port. ({error})") from error

    def is_healthy(self) -> bool:
        """Return whether the server responds to `/healthz` with status 200."""
        with (
            suppress(OSError),
            closing(http.client.HTTPConnection(self.connect_host, self.port, timeout=30)) as connection,
        ):
            connection.request("GET", "/healthz", headers={"Host": "localhost"})
            return connection.getresponse().status == 200
        return False


def run_processes(web_server: WebServer | None, *, with_worker: bool, on_ready: Callable[[], None]) -> None:
    """Start `web_server` and, if `with_worker`, a worker. Call `on_ready`, then supervise them until a stop signal."""
    is_partial_deployment = not (web_server and with_worker)
    if shared_storage.is_configured() and is_partial_deployment and not os.environ.get("COMORDO_SECRET_KEY"):
        raise ApplicationError("Set COMORDO_SECRET_KEY, to the same long random text on every machine.")
    _raise_open_file_limit()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        for stop_signal in STOP_SIGNALS:
            signal.signal(stop_signal, _handle_stop_signal)
        commands = {}
        if web_server and settings.METRICS_TOKEN:
            _create_metrics_directory(stack)
        if web_server:
            commands[WEB_PROCESS_NAME] = web_server.command
        if with_worker:
            _register_worker(stack)
            commands[WORKER_PROCESS_NAME] = build_module_command("comordo", "qcluster", "--skip-checks")
        supervisor = stack.enter_context(Supervisor(commands))
        while web_server and not web_server.is_healthy():
            if exited_names := supervisor.list_exited_processes():
                raise ApplicationError(f"The {exited_names[0]} could not start.")
            time.sleep(0.1)
        on_ready()
        _supervise_processes(supervisor, WorkerWatchdog() if with_worker else None)


def _supervise_processes(supervisor: Supervisor, watchdog: WorkerWatchdog | None) -> NoReturn:
    """Every second, restart exited processes and a stalled worker. Periodically evict stale artifacts."""
    last_eviction_time = time.monotonic()
    while True:
        supervisor.restart_exited_processes()
        if watchdog and watchdog.detect_stall():
            logger.error("The worker has stalled, and is being started again")
            supervisor.restart_process(WORKER_PROCESS_NAME)
        if time.monotonic() - last_eviction_time > EVICTION_INTERVAL_SECONDS:
            last_eviction_time = time.monotonic()
            with suppress(DatabaseError, OSError):
                artifact_cache.evict_stale_artifacts()
        time.sleep(1)


def _register_worker(stack: ExitStack) -> None:
    """Assign a unique worker name and install the periodic tasks. Closing `stack` deregisters the worker."""

    def deregister_worker() -> None:
        with suppress(DatabaseError):
            heartbeat.deregister_worker()

    settings.WORKER_NAME = os.environ["COMORDO_WORKER_NAME"] = f"{socket.gethostname()[:80]}-{secrets.token_hex(3)}"
    stack.callback(deregister_worker)
    periodic_tasks.install_schedule()


def _create_metrics_directory(stack: ExitStack) -> None:
    """Create the directory of the web processes' memory-mapped counters, from which any of them can report all."""
    # Shared memory is preferred, since writing to a mapped file on a full disk kills the process.
    parent_directory = SHARED_MEMORY_DIRECTORY if SHARED_MEMORY_DIRECTORY.is_dir() else None
    directory = stack.enter_context(TemporaryDirectory(prefix="comordo-metrics-", dir=parent_directory))
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = directory


def _raise_open_file_limit() -> None:
    """Raise the soft limit on open files, often 1,024, since each mapped array of each client's model takes one."""
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft_limit = 10_240 if hard_limit == resource.RLIM_INFINITY else hard_limit
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft_limit, hard_limit))


def _handle_stop_signal(signal_number: int, frame: object) -> None:
    """Raise `KeyboardInterrupt`, and ignore further stop signals so that they cannot interrupt the shutdown."""
    for stop_signal in STOP_SIGNALS:
        signal.signal(stop_signal, signal.SIG_IGN)
    raise KeyboardInterrupt
