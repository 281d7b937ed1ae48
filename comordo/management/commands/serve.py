"""`comordo serve`: runs the web server and the worker."""

import subprocess
from argparse import ArgumentParser
from typing import Any

from comordo.core.errors import ApplicationError
from comordo.core.processes import build_module_command
from comordo.management.process_command import ProcessCommand
from comordo.operations.server import WebServer


class Command(ProcessCommand):
    help = "Run the web server and the worker together, until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_web_arguments(parser)
        parser.add_argument("--demo", action="store_true", help="load and train a generated demo shop first")

    def handle(self, *args: Any, host: str, port: int, processes: int, demo: bool, **options: Any) -> None:
        web_server = WebServer(host, port, processes)
        web_server.check_settings()
        if demo and subprocess.call(build_module_command("comordo", "demo")):
            raise ApplicationError("The demo shop could not be made.")
        self.run_processes(web_server, with_worker=True)
