"""Distributes a job's tuning trials and scoring blocks over the Dask cluster at DASK_SCHEDULER, if that is set."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings

from comordo.jobs.context import JobContext
from comordo.jobs.registry import get_job_kind

CONNECT_TIMEOUT_SECONDS = 5


@contextmanager
def use_dask_cluster(job_context: JobContext) -> Iterator[None]:
    """Use the cluster within the block if the job's kind supports it. Local threads give the same results otherwise."""
    with ExitStack() as stack:
        if settings.DASK_SCHEDULER and get_job_kind(job_context.job).uses_dask:
            job_context.write_log(_connect_to_cluster(stack))
        yield


def _connect_to_cluster(stack: ExitStack) -> str:
    """Make the cluster the executor until `stack` closes, and return a log message that states the outcome."""
    from distributed import Client

    from recommender.resources import using

    try:
        dask_client = stack.enter_context(
            Client(settings.DASK_SCHEDULER, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        )
    except OSError:
        return "The Dask scheduler does not answer, so the work stays on this machine"
    if not (thread_count := sum(dask_client.nthreads().values())):
        return "The Dask cluster has no workers, so the work stays on this machine"
    stack.enter_context(using(dask_client.get_executor(pure=False), rows=settings.DASK_ROWS))
    return f"Using the Dask cluster, with {thread_count} threads"
