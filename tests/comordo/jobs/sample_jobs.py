"""Job kinds for the tests of the runner and the worker. Importing this module registers them."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from comordo.core.errors import ApplicationError
from comordo.jobs.registry import JobArguments, JobKind, register_job_kind, stored_as


@dataclass(frozen=True)
class RenameArguments(JobArguments):
    new_name: str = stored_as("name")
    pause_path: str | None = stored_as("pause", default=None)


def rename_client(job_context, arguments):
    """Rename the client. If the file `pause_path` exists, write the process id to it and wait until it is deleted."""
    on_progress = job_context.start_stage("Renaming", 0, 0.8)
    if arguments.pause_path and (pause_path := Path(arguments.pause_path)).exists():
        pause_path.write_text(str(os.getpid()))
        while pause_path.exists():
            on_progress(0.5)
            time.sleep(0.02)
    with job_context.commit_result():
        job_context.client.name = arguments.new_name
        job_context.client.save()
    return {"name": arguments.new_name}


def ignore_cancellation(job_context):
    job_context.start_stage("Sleeping", 0, 1)
    time.sleep(600)


def raise_application_error(job_context):
    raise ApplicationError("There is nothing to do.")


def raise_unexpected_error(job_context):
    raise KeyError("a customer's id")


def register_sample_kind(name, function, **options):
    return register_job_kind(JobKind(name=name, title=name, function=f"{__name__}.{function.__name__}", **options))


RENAME = register_sample_kind("rename", rename_client, arguments_type=RenameArguments)
HANG = register_sample_kind("hang", ignore_cancellation)
FAIL = register_sample_kind("fail", raise_application_error)
CRASH = register_sample_kind("crash", raise_unexpected_error)
