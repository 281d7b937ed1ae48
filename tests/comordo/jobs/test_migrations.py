"""The migration of the function paths that django-q2 stores."""

from importlib import import_module

from django.apps import apps
from django.utils.module_loading import import_string
from django_q.models import OrmQ, Schedule
from django_q.signing import SignedPackage
from django_q.tasks import async_task

from comordo.jobs.queue import WORKER_TASK
from comordo.workflows.periodic_tasks import SCHEDULE_FUNCTION

[RENAME_OPERATION] = import_module("comordo.jobs.migrations.0002_rename_task_functions").Migration.operations
RELEASED_WORKER_TASK, RELEASED_SCHEDULE_FUNCTION = "comordo.jobs.worker.work", "comordo.workflows.upkeep.tick"


def list_stored_paths():
    queued_paths = [
        SignedPackage.loads(row.payload)["func"] for row in OrmQ.objects.exclude(key="foreign").order_by("pk")
    ]
    return [*queued_paths, Schedule.objects.get().func]


def test_released_task_paths_migrate_to_existing_functions_and_back(home):
    async_task(RELEASED_WORKER_TASK)
    async_task(RELEASED_SCHEDULE_FUNCTION)
    Schedule.objects.create(name="upkeep", func=RELEASED_SCHEDULE_FUNCTION)
    OrmQ.objects.create(key="foreign", payload="payload:invalid:signature")
    released_paths = list_stored_paths()

    RENAME_OPERATION.code(apps, None)
    assert list_stored_paths() == [WORKER_TASK, SCHEDULE_FUNCTION, SCHEDULE_FUNCTION]
    assert all(callable(import_string(path)) for path in list_stored_paths())

    RENAME_OPERATION.reverse_code(apps, None)
    assert list_stored_paths() == released_paths
