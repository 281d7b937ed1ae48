"""The base class of the commands `serve`, `web` and `worker`."""

import os
from argparse import ArgumentParser

from django.conf import settings

from comordo.clients.accounts import get_or_create_initial_login
from comordo.management import base
from comordo.operations import server
from comordo.operations.server import WebServer


class ProcessCommand(base.Command):
    """A command that runs the web server, the worker or both, until it is interrupted."""

    def add_web_arguments(self, parser: ArgumentParser) -> None:
        """Add `--host`, `--port` and `--processes` to `parser`."""
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
        parser.add_argument("--port", type=int, default=8000, help="default: 8000")
        process_count = min(os.cpu_count() or 1, 4)
        parser.add_argument(
            "--processes", type=int, default=process_count, help="web processes (default: one a core, to 4)"
        )

    def run_processes(self, web_server: WebServer | None, *, with_worker: bool) -> None:
        """Run `web_server` and, if `with_worker`, a worker. Print the URL and any initial login once they are up."""
        server.run_processes(
            web_server, with_worker=with_worker, on_ready=lambda: self._write_startup_message(web_server)
        )

    def _write_startup_message(self, web_server: WebServer | None) -> None:
        lines = ["The worker is running.", ""]
        if web_server:
            lines = [f"Comordo is running at http://{web_server.connect_host}:{web_server.port}/", ""]
            if login := get_or_create_initial_login():
                lines += [f"  Username: {login.username}", f"  Password: {login.password}", ""]
        lines.append(f"Its files are in {settings.HOME}. Press Ctrl-C to stop.")
        self.stdout.write("\n".join(["", *lines, ""]))
        self.stdout.flush()
