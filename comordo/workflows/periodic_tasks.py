"""The tasks that a worker runs once a minute: the roll-up of results, and the schedulers of the job kinds."""

import logging

from django.utils.module_loading import import_string
from django_q.models import Schedule

from comordo.jobs.registry import get_job_kinds

SCHEDULE_NAME = "upkeep"  # This and the next path are stored in django-q2's Schedule row.
SCHEDULE_FUNCTION = "comordo.workflows.periodic_tasks.run_periodic_tasks"
ROLLUP_TASK = "comordo.results.rollup.maintain_results"  # It is not a job, so it never waits in a client's queue.

logger = logging.getLogger(__name__)


def install_schedule() -> None:
    """Create or update the django-q2 schedule that calls `run_periodic_tasks` every minute."""
    defaults = {"func": SCHEDULE_FUNCTION, "schedule_type": Schedule.MINUTES, "minutes": 1}
    Schedule.objects.update_or_create(name=SCHEDULE_NAME, defaults=defaults)


def run_periodic_tasks() -> None:
    """Run each periodic task. A failure is logged, and does not stop the remaining tasks."""
    scheduler_paths = [path for kind in get_job_kinds().values() for path in kind.schedulers]
    for task_path in (ROLLUP_TASK, *scheduler_paths):
        try:
            import_string(task_path)()
        except Exception:
            logger.exception("%s failed", task_path)
