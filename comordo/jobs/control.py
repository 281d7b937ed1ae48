"""Cancelling and retrying a job on behalf of a user or an API key, with a permission check and an audit log entry."""

from django.contrib.auth.models import User

from comordo.clients.audit import write_audit_log
from comordo.clients.models import ApiKey
from comordo.jobs import queue
from comordo.jobs.models import Job
from comordo.jobs.registry import JobPermissionError as JobPermissionError
from comordo.jobs.registry import get_job_kind, get_job_kinds


def can_control_job(job: Job, actor: User | ApiKey) -> bool:
    """Return whether `actor` may cancel and retry `job`."""
    return job.kind in get_job_kinds() and get_job_kind(job).is_permitted(job.client, actor)


def cancel_job(job: Job, actor: User | ApiKey) -> None:
    """Request that `job` stop. A finished job is left unchanged."""
    _check_permission(job, actor)
    if not (job.finished or job.cancel_requested):
        queue.cancel_job(job)
        write_audit_log(job.client, actor, f"Cancelled the job “{job}”.")


def retry_job(job: Job, user: User) -> Job:
    """Enqueue and return a new job with the arguments of the failed or cancelled `job`."""
    _check_permission(job, user)
    new_job = queue.retry_job(job, user)
    write_audit_log(job.client, user, f"Tried the job “{job}” again.")
    return new_job


def _check_permission(job: Job, actor: User | ApiKey) -> None:
    get_job_kind(job).check_permission(job.client, actor, "cancel this job or try it again")
