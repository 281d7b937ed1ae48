"""`comordo web`: runs only the web server."""

from argparse import ArgumentParser
from typing import Any

from comordo.management.process_command import ProcessCommand
from comordo.operations.server import WebServer


class Command(ProcessCommand):
    help = "Run the web server alone, until Ctrl-C. Jobs wait for `comordo worker`."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_web_arguments(parser)

    def handle(self, *args: Any, host: str, port: int, processes: int, **options: Any) -> None:
        web_server = WebServer(host, port, processes)
        web_server.check_settings()
        self.run_processes(web_server, with_worker=False)
