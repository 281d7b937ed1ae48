"""Rename the function paths that django-q2 has stored in its schedule and in queued tasks."""

from functools import partial

from django.apps.registry import Apps
from django.db import migrations

NEW_PATHS = {
    "comordo.jobs.worker.work": "comordo.jobs.worker.run_next_job",
    "comordo.workflows.upkeep.tick": "comordo.workflows.periodic_tasks.run_periodic_tasks",
}
OLD_PATHS = {new_path: old_path for old_path, new_path in NEW_PATHS.items()}


def rename_functions(renamed_paths: dict[str, str], apps: Apps, schema_editor: object) -> None:
    from django_q.signing import BadSignature, SignedPackage

    for source_path, target_path in renamed_paths.items():
        apps.get_model("django_q", "Schedule").objects.filter(func=source_path).update(func=target_path)
    for queued_task in apps.get_model("django_q", "OrmQ").objects.all():
        try:
            task = SignedPackage.loads(queued_task.payload)
        except BadSignature:
            continue  # It was signed with another secret key, so no worker would run it.
        if task["func"] in renamed_paths:
            queued_task.payload = SignedPackage.dumps(task | {"func": renamed_paths[task["func"]]})
            queued_task.save(update_fields=["payload"])


class Migration(migrations.Migration):
    dependencies = [
        ("django_q", "0018_task_success_index"),
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.RunPython(partial(rename_functions, NEW_PATHS), partial(rename_functions, OLD_PATHS)),
    ]
