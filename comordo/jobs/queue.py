"""A job's state transitions. Each is a conditional UPDATE, so workers can safely compete for the same job.

Nothing here checks permissions: create jobs through their `JobKind`, and cancel or retry them for users in `control`.
"""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from comordo.clients.models import Client
from comordo.core.db import NO_CLIENT, write_transaction
from comordo.core.errors import ApplicationError
from comordo.core.locks import acquire_file_lock, get_lock_path
from comordo.jobs.heartbeat import get_heartbeat_cutoff
from comordo.jobs.models import Job

WORKER_TASK = "comordo.jobs.worker.run_next_job"  # Queued django-q2 tasks store this path.
KILLED_MESSAGE = (
    "The job was stopped from outside before it finished: the machine may have restarted or run out of memory."
)


def create_job(client: Client, kind: str, title: str, arguments: dict[str, Any], user: User | None = None) -> Job:
    """Append a job to the queue of `client` and return it, without waking a worker."""
    return client.jobs.create(kind=kind, title=title[:200], arguments=arguments, created_by=user)


def dispatch_job(job: Job) -> Job:
    """Wake a worker for the queued `job`, and return the job."""
    wake_worker()
    return job


def wake_worker(worker_name: str | None = None) -> None:
    """Make the worker `worker_name`, or any worker if it is None, look for a job."""
    from django_q.tasks import async_task

    with write_transaction(NO_CLIENT):
        async_task(WORKER_TASK, cluster=worker_name)


def get_ready_jobs() -> QuerySet[Job]:
    """Return the queued jobs whose client has no earlier unfinished job, oldest first."""
    earlier_jobs = Job.across_clients.filter(
        client=OuterRef("client"), pk__lt=OuterRef("pk"), status__in=Job.UNFINISHED
    )
    return Job.across_clients.filter(~Exists(earlier_jobs), status=Job.Status.QUEUED).order_by("pk")


def reserve_job(job: Job) -> None:
    """Hide the queued `job` from workers for one heartbeat timeout: a command's files may exist only on its machine."""
    with write_transaction(job.client_id):
        job.as_queryset().filter(status=Job.Status.QUEUED).update(heartbeat_at=timezone.now())


def get_unreserved_jobs() -> QuerySet[Job]:
    """Return the ready jobs that no command has reserved, oldest first."""
    return get_ready_jobs().exclude(heartbeat_at__gt=get_heartbeat_cutoff())


def get_next_job(client: Client) -> Job | None:
    """Return the oldest unfinished job of `client`, which may be running."""
    return client.jobs.filter(status__in=Job.UNFINISHED).order_by("pk").first()


def dispatch_next_job(client: Client) -> None:
    """Wake a worker if the oldest unfinished job of `client` is queued."""
    job = get_next_job(client)
    if job and job.status == Job.Status.QUEUED:
        dispatch_job(job)


def claim_job(job: Job, worker_name: str = "") -> bool:
    """Mark `job` as running on `worker_name` if it is ready and unclaimed, and return whether it was."""
    now = timezone.now()
    with write_transaction(job.client_id):
        ready_job = get_ready_jobs().filter(pk=job.pk)
        return bool(ready_job.update(status=Job.Status.RUNNING, worker=worker_name, started_at=now, heartbeat_at=now))


def finish_job(job: Job, status: Job.Status, *, error: str = "", result: dict[str, Any] | None = None) -> None:
    """Give `job` the final `status` and dispatch its client's next job. A finished job is left unchanged."""
    with write_transaction(job.client_id):
        unfinished_job = job.as_queryset().filter(status__in=Job.UNFINISHED)
        progress = 1 if status == Job.Status.DONE else F("progress")
        if unfinished_job.update(
            status=status, error=error, result=result or {}, progress=progress, finished_at=timezone.now()
        ):
            dispatch_next_job(job.client)
    get_lock_path(get_lock_name(job)).unlink(missing_ok=True)


def cancel_job(job: Job) -> None:
    """Cancel `job` at once if it is queued, or request that it stop if it is running."""
    with write_transaction(job.client_id):
        job.as_queryset().filter(status__in=Job.UNFINISHED).update(cancel_requested=True)
        if job.as_queryset().filter(status=Job.Status.QUEUED).exists():
            finish_job(job, Job.Status.CANCELLED)


def retry_job(job: Job, user: User | None = None) -> Job:
    """Enqueue and return a copy of the failed or cancelled `job`, created by `user`."""
    if not job.can_retry:
        raise ApplicationError("Only a failed or cancelled job can be tried again.")
    return dispatch_job(create_job(job.client, job.kind, job.title, job.arguments, user))


def fail_dead_jobs() -> None:
    """Mark every running job whose process has died as failed."""
    for job in Job.across_clients.filter(status=Job.Status.RUNNING).defer("log"):
        if not _is_process_alive(job):
            finish_job(job, Job.Status.FAILED, error=KILLED_MESSAGE)


def get_lock_name(job: Job) -> str:
    """Return the name of the file lock that the process running `job` holds."""
    return f"job-{job.pk}"


def _is_process_alive(job: Job) -> bool:
    """Test the file lock of `job` if it ran on this machine, which needs no timeout. Otherwise use its heartbeat."""
    # `stage` is first written while the lock is held.
    if not job.stage or not get_lock_path(get_lock_name(job)).exists():
        return job.heartbeat_at is not None and job.heartbeat_at >= get_heartbeat_cutoff()
    try:
        with acquire_file_lock(get_lock_name(job), wait=False):
            return False
    except BlockingIOError:
        return True
