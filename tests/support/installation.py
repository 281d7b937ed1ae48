"""Runs the commands, web server and worker as subprocesses, with a separate home directory, on loopback."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"The condition was still false after {timeout_seconds} s."
        time.sleep(0.1)
    return result


class Installation:
    def __init__(self, home, command=(sys.executable, "-m", "comordo"), **variables):
        self.home = home
        self.command = list(command)
        self.environment = {
            **os.environ,
            "COMORDO_HOME": str(home),
            "DJANGO_SETTINGS_MODULE": "comordo.settings",
            "PYTHONDONTWRITEBYTECODE": "",  # otherwise every subprocess compiles the same modules
            # Use the embedded services, even when the test suite runs on PostgreSQL.
            **dict.fromkeys(["DATABASE_URL", "REDIS_URL", "STORAGE_URL", "DASK_SCHEDULER"], ""),
            **variables,
        }
        self.server_process = None

    def start_command(self, *arguments, **options):
        return subprocess.Popen([*self.command, *map(str, arguments)], env=self.environment, text=True, **options)

    def run_command(self, *arguments):
        process = self.start_command(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        output, error_output = process.communicate()
        assert process.returncode == 0, error_output
        return output

    def run_json_command(self, *arguments):
        return json.loads(self.run_command(*arguments, "--json"))

    def start_server(self, *arguments, command="serve", log=None):
        """Start `comordo serve` or `web`, and store the URL and credentials that it prints."""
        return self.launch_server(command, "--port", find_free_port(), *arguments, log=log).wait_until_ready()

    def launch_server(self, *arguments, log=None):
        self.log_path = log or self.home / "serve.log"
        with self.log_path.open("w") as output:
            self.server_process = self.start_command(*arguments, stdout=output, stderr=output, start_new_session=True)
        return self

    def wait_until_ready(self):
        wait_until(
            lambda: "Ctrl-C" in self.log_path.read_text() or self.server_process.poll() is not None, timeout_seconds=300
        )
        log_text = self.log_path.read_text()
        assert self.server_process.poll() is None, log_text
        url_match = re.search(r"running at (\S+)/", log_text)
        self.url = url_match and url_match[1]
        login_match = re.search(r"Username: (\S+)\s+Password: (\S+)", log_text)
        self.username, self.password = login_match.groups() if login_match else (None, None)
        return self

    def get_child_processes(self, argument=None):
        """Return the server's descendant processes, or only those whose command line contains `argument`."""
        processes = []
        for process in psutil.Process(self.server_process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                processes += [process] if argument is None or argument in process.cmdline() else []
        return processes

    def stop_server(self):
        """Send SIGINT to the server's process group, as Ctrl-C does, and return its exit code."""
        with suppress(ProcessLookupError):
            os.killpg(self.server_process.pid, signal.SIGINT)
        return self.server_process.wait(30)
