"""Runs a claimed job in this process, and records its result, expected failure or unexpected error."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import DatabaseError, OperationalError, connection

from comordo.core.db import scope_to_client
from comordo.core.errors import ApplicationError
from comordo.core.locks import acquire_file_lock
from comordo.jobs import queue
from comordo.jobs.context import JobCancelled, JobContext
from comordo.jobs.dask import use_dask_cluster
from comordo.jobs.models import Job
from comordo.jobs.registry import get_job_kind
from recommender import RecommenderError

HEARTBEAT_INTERVAL_SECONDS = 0.5
DISK_FULL_MESSAGES = ("No space left on device", "disk is full")  # from the OS and PostgreSQL; from SQLite

ProgressListener = Callable[[float, str], None]  # takes the completed fraction and the stage

logger = logging.getLogger(__name__)


def execute_job(job: Job, on_progress: ProgressListener | None = None) -> None:
    """Call the function of the claimed `job` and store its outcome. `on_progress` is called at each heartbeat."""
    job_context = JobContext(job)
    with acquire_file_lock(queue.get_lock_name(job)):
        try:
            with (
                _run_heartbeat_thread(job_context, on_progress),
                scope_to_client(job.client_id, job_context.check_still_running),
                use_dask_cluster(job_context),
            ):
                result = get_job_kind(job).call_function(job_context)
        except JobCancelled:
            queue.finish_job(job, Job.Status.CANCELLED)
        except KeyboardInterrupt:
            queue.finish_job(job, Job.Status.FAILED, error="The job was interrupted before it finished.")
            raise
        except (ApplicationError, RecommenderError) as error:
            queue.finish_job(job, Job.Status.FAILED, error=str(error))
        except Exception as error:
            logger.exception("Job %s failed", job.pk)
            queue.finish_job(job, Job.Status.FAILED, error=_get_user_message(error))
        else:
            queue.finish_job(job, Job.Status.DONE, result=result)


def _get_user_message(error: Exception) -> str:
    """Return the message to show for an unexpected `error`. Its own text is omitted, as it may hold customer data."""
    if any(message in str(error) for message in DISK_FULL_MESSAGES):
        return "The disk is full. Free some space, and try again."
    if isinstance(error, OperationalError):
        return "The database could not be used. The server's log has the details."
    return f"Something went wrong inside Comordo ({type(error).__name__}). The server's log has the details."


@contextmanager
def _run_heartbeat_thread(job_context: JobContext, on_progress: ProgressListener | None) -> Iterator[None]:
    """Save the job's progress before the block, periodically from a thread during it, and after it."""
    stop_event = threading.Event()

    def try_save_progress() -> None:
        try:
            job_context.save_progress()
        except DatabaseError:
            logger.warning("Job %s could not save its progress", job_context.job.pk)

    def send_heartbeats() -> None:
        while not stop_event.wait(HEARTBEAT_INTERVAL_SECONDS):
            if on_progress:
                on_progress(job_context.progress_fraction, job_context.stage)
            try_save_progress()
        connection.close()

    job_context.save_progress()
    thread = threading.Thread(target=send_heartbeats, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
        try_save_progress()
