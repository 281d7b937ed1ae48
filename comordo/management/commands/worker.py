"""`comordo worker`: runs only a worker."""

from typing import Any

from comordo.management.process_command import ProcessCommand


class Command(ProcessCommand):
    help = "Run a worker alone, until Ctrl-C. It takes on imports, training and other jobs."

    def handle(self, *args: Any, **options: Any) -> None:
        self.run_processes(None, with_worker=True)
