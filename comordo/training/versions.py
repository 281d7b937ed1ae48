"""The lifecycle of model versions: publishing, holding back, retiring and pruning."""

from django.db.models import QuerySet
from django.utils import timezone

from comordo.clients.models import Client
from comordo.clients.updates import bump_revision
from comordo.core import artifacts
from comordo.core.db import delete_in_batches, write_transaction
from comordo.core.errors import ApplicationError
from comordo.training.models import AUTOMATIC, ModelVersion

Status = ModelVersion.Status

MAX_VERSIONS_BY_STATUS = {Status.RETIRED: 4, Status.HELD: 2, Status.BUILDING: 0}
MAX_AUTOMATIC_TUNING_RUNS = 5


def get_live_version(client: Client) -> ModelVersion | None:
    """Return the version that serves `client`, if there is one."""
    return client.versions.filter(status=Status.LIVE).first()


def get_finished_versions(client: Client) -> QuerySet[ModelVersion]:
    """Return the live, held and retired versions of `client`, newest first."""
    return client.versions.exclude(status=Status.BUILDING)


def publish_version(version: ModelVersion) -> None:
    """Make a new, held or retired `version` live. Raise ApplicationError if it failed validation."""
    if version.validation_error:
        raise ApplicationError(f"{version} is broken and cannot go live. {version.validation_error}")
    version.status, version.published_at = Status.LIVE, timezone.now()
    with write_transaction(version.client_id):
        retire_live_version(version.client)
        version.save(update_fields=["status", "published_at"])


def retire_live_version(client: Client) -> None:
    """Retire the live version, so that `client` has none."""
    with write_transaction(client.pk):
        client.versions.filter(status=Status.LIVE).update(status=Status.RETIRED)
        bump_revision(client)


def hold_version(version: ModelVersion) -> None:
    """Mark `version` as finished but not published."""
    version.status = Status.HELD
    version.save(update_fields=["status"])


def prune_versions(client: Client) -> None:
    """Delete old versions, old automatic tuning runs, and the remains of killed trainings.

    Call it only from a job of `client`, which guarantees that no other training is building a version.
    """
    for status, max_count in MAX_VERSIONS_BY_STATUS.items():
        for version in client.versions.filter(status=status).order_by("-published_at", "-number")[max_count:]:
            with write_transaction(client.pk):
                client.versions.filter(pk=version.pk, status=status).delete()
    used_directories = {version.directory for version in client.versions.only("client")}
    client_directory = ModelVersion(client=client).directory.parent
    for directory in set(artifacts.list_subdirectories(client_directory)) - used_directories:
        artifacts.delete_artifact(directory)
    for tuning_run in client.tuning_runs.filter(algorithm=AUTOMATIC)[MAX_AUTOMATIC_TUNING_RUNS:]:
        delete_in_batches(tuning_run.trials.all())
        with write_transaction(client.pk):
            tuning_run.delete()
    delete_in_batches(client.parameter_sets.filter(algorithm=AUTOMATIC, run=None, pinned=False))


def compute_input_fingerprint(client: Client, data_revision: int) -> str:
    """Return a string of a routine training's inputs: `data_revision`, the event weights and the pinned sets.

    It is compared with `ModelVersion.input_fingerprint`, so a change to its format would make every client retrain.
    """
    pinned_pks = sorted(client.parameter_sets.filter(pinned=True).values_list("pk", flat=True))
    return f"{data_revision} {sorted(client.event_weights.items())} {pinned_pks}"
