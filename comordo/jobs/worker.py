"""The django-q2 task. It starts each job in a new process, since numba and polars are unsafe in a forked worker."""

import subprocess
import time
from contextlib import suppress

from django.conf import settings
from django.db import DatabaseError
from django.utils import timezone

from comordo.core.db import write_transaction
from comordo.core.processes import build_module_command
from comordo.jobs import heartbeat, queue
from comordo.jobs.models import Job
from comordo.jobs.registry import JobQueue, get_job_kinds

CANCEL_GRACE_SECONDS = 5
POLL_INTERVAL_SECONDS = 0.2


def run_next_job() -> None:
    """Record this worker's heartbeat, and run a job if one is ready and a slot is free."""
    heartbeat.record_heartbeat()
    queue.fail_dead_jobs()
    if job := claim_next_job():
        _run_in_subprocess(job)


def claim_next_job() -> Job | None:
    """Claim and return the oldest ready job for which this worker has a free slot, if there is one."""
    if not _find_claimable_job():
        return None
    # The slots are counted across clients, so this takes the global write lock.
    with write_transaction():
        job = _find_claimable_job()
        return job if job and queue.claim_job(job, settings.WORKER_NAME) else None


def _find_claimable_job() -> Job | None:
    """A worker has JOB_WORKERS slots for any job, and one more that only urgent jobs may use."""
    urgent_kinds = [name for name, kind in get_job_kinds().items() if kind.queue == JobQueue.URGENT]
    running_jobs = Job.across_clients.filter(status=Job.Status.RUNNING, worker=settings.WORKER_NAME)
    running_kinds = list(running_jobs.values_list("kind", flat=True))
    if len(running_kinds) > settings.JOB_WORKERS:
        return None
    if sum(kind not in urgent_kinds for kind in running_kinds) >= settings.JOB_WORKERS:
        return queue.get_unreserved_jobs().filter(kind__in=urgent_kinds).first()
    return queue.get_unreserved_jobs().first()


def _run_in_subprocess(job: Job) -> None:
    with subprocess.Popen(build_module_command("comordo", "runjob", str(job.pk))) as process:
        try:
            _wait_for_process(process, job)
        finally:
            process.kill()
    # If the process recorded its own outcome, `finish_job` changes nothing.
    if job.as_queryset().filter(cancel_requested=True).exists():
        queue.finish_job(job, Job.Status.CANCELLED)
    else:
        queue.finish_job(job, Job.Status.FAILED, error=queue.KILLED_MESSAGE)
    queue.wake_worker()


def _wait_for_process(process: subprocess.Popen[bytes], job: Job) -> None:
    """Block until `process` exits, or until CANCEL_GRACE_SECONDS after `job` was cancelled."""
    last_active_time = time.monotonic()
    while process.poll() is None and time.monotonic() - last_active_time < CANCEL_GRACE_SECONDS:
        time.sleep(POLL_INTERVAL_SECONDS)
        if _refresh_job_heartbeat(job):
            last_active_time = time.monotonic()


def _refresh_job_heartbeat(job: Job) -> bool:
    """Write the heartbeat of `job` if its process is too busy to. Return False if the job is cancelled or deleted."""
    with suppress(DatabaseError):  # The job may outlast a restart of the database.
        active_job = job.as_queryset().filter(cancel_requested=False)
        heartbeat_at = active_job.values_list("heartbeat_at", flat=True).first()
        if heartbeat_at and (timezone.now() - heartbeat_at).total_seconds() > settings.HEARTBEAT_TIMEOUT_SECONDS / 4:
            with write_transaction(job.client_id):
                job.as_queryset().update(heartbeat_at=timezone.now())
        return heartbeat_at is not None
    return True
