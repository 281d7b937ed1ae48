"""The object through which a job's function reports progress, writes its log and commits its result."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from django.db.models import Value
from django.db.models.functions import Concat
from django.utils import timezone

from comordo.core.db import write_transaction
from comordo.jobs.models import Job


class JobCancelled(BaseException):
    """Raised inside a cancelled job. Like KeyboardInterrupt, it is not caught by `except Exception`."""


class ProgressCallback(Protocol):
    """Reports that `completed` out of `total` units of a stage are done."""

    def __call__(self, completed: float, total: float = 1, /) -> None: ...


class JobContext:
    """One execution of a job. Progress and log lines are buffered and saved by the heartbeat thread, so reporting
    them is cheap from any thread."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.client = job.client
        self.progress_fraction = 0.0
        self.stage = "Starting"
        self._unsaved_log_lines: list[str] = []
        self._save_lock = threading.Lock()
        self._should_stop = False
        self._is_committed = False

    def report_progress(self, fraction: float) -> None:
        """Record that `fraction` of the whole job is done. Raise JobCancelled if the job has been cancelled."""
        if self._should_stop and not self._is_committed:
            raise JobCancelled
        self.progress_fraction = max(self.progress_fraction, min(fraction, 1))

    def start_stage(self, stage: str, start: float, end: float) -> ProgressCallback:
        """Begin `stage`, which spans the fractions `start` to `end` of the job, and return its progress callback."""
        self.report_progress(start)
        self.stage = stage
        self.write_log(stage)
        return lambda completed, total=1: self.report_progress(start + completed / (total or 1) * (end - start))

    def write_log(self, line: str) -> None:
        """Append `line` to the job's log, prefixed with the client's local time."""
        self._unsaved_log_lines.append(f"{timezone.localtime(timezone=self.client.zone):%H:%M:%S}  {line}\n")

    @contextmanager
    def commit_result(self) -> Iterator[None]:
        """Open the short transaction that makes the job's work visible.

        Raise JobCancelled if the job was cancelled or marked as failed. After it, the job cannot be cancelled.
        """
        with write_transaction(self.client.pk):
            if not self._should_continue():
                raise JobCancelled
            yield
        self._is_committed = True

    def save_progress(self) -> None:
        """Write the progress, the buffered log lines and a heartbeat to the job's row, and poll for cancellation."""
        with self._save_lock:
            log_lines = self._unsaved_log_lines[:]
            with write_transaction(self.client.pk):
                self.job.as_queryset().update(
                    progress=self.progress_fraction,
                    stage=self.stage[:200],
                    log=Concat("log", Value("".join(log_lines))),
                    heartbeat_at=timezone.now(),
                )
                self._should_stop = not self._should_continue()
            del self._unsaved_log_lines[: len(log_lines)]

    def check_still_running(self) -> None:
        """Raise JobCancelled if the job was marked as finished: its client's next job may already be writing."""
        if self.job.as_queryset().exclude(status=Job.Status.RUNNING).exists():
            raise JobCancelled

    def _should_continue(self) -> bool:
        return self.job.as_queryset().filter(status=Job.Status.RUNNING, cancel_requested=False).exists()
