"""`comordo runjob`: the process in which a worker runs one job."""

import signal
from argparse import ArgumentParser
from typing import Any

from comordo.jobs import runner
from comordo.jobs.models import Job
from comordo.management import base


class Command(base.Command):
    help = "Run a job that a worker has claimed. Workers call this; you need not."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("job", type=int)

    def handle(self, *args: Any, job: int, **options: Any) -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        # The job may have been marked as failed, or deleted with its client, while this process started.
        if claimed_job := Job.across_clients.filter(pk=job, status=Job.Status.RUNNING).first():
            runner.execute_job(claimed_job)
