"""Runs a job from a command, with a progress bar."""

import time

from tqdm import tqdm

from comordo.core.errors import ApplicationError
from comordo.jobs import queue, runner
from comordo.jobs.models import Job

POLL_INTERVAL_SECONDS = 0.2
PROGRESS_BAR_FORMAT = "{percentage:3.0f}% {bar:24} {elapsed} {desc}"


def run_in_foreground(job: Job) -> Job:
    """Block until `job` has finished and return it, refreshed. Raise ApplicationError if it did not succeed.

    The client's earlier jobs run first. Those that no worker has claimed run in this process, so no server is needed.
    """
    with tqdm(total=1, leave=False, disable=None, bar_format=PROGRESS_BAR_FORMAT) as progress_bar:

        def show_progress(fraction: float, stage: str) -> None:
            progress_bar.n = fraction
            progress_bar.set_description_str(stage)

        try:
            while (next_job := queue.get_next_job(job.client)) and next_job.pk <= job.pk:
                queue.reserve_job(job)
                if queue.claim_job(next_job):
                    runner.execute_job(next_job, on_progress=show_progress)
                else:
                    stage = next_job.stage if next_job == job else f"Waiting for: {next_job.title}"
                    show_progress(next_job.progress, stage)
                    queue.fail_dead_jobs()
                    time.sleep(POLL_INTERVAL_SECONDS)
        except KeyboardInterrupt:
            queue.cancel_job(job)
            raise
    job.refresh_from_db()
    if job.status != Job.Status.DONE:
        raise ApplicationError(job.error or "The job was cancelled.")
    return job
