"""Decides when a client is due for retraining or retuning."""

from datetime import datetime, timedelta
from enum import Enum, auto

from django.utils import timezone

from comordo.clients.models import Client
from comordo.jobs.kinds import TRAIN
from comordo.shop.aggregates.stats import get_stats
from comordo.shop.write_context import get_dataset_state
from comordo.training.models import AUTOMATIC, Schedule
from comordo.training.parameters import get_tuned_parameter_set
from comordo.training.versions import compute_input_fingerprint, get_finished_versions


class DueAction(Enum):
    """What the schedule calls for."""

    RETRAIN = auto()
    RETUNE = auto()


def get_schedule(client: Client) -> Schedule:
    """Return the schedule of `client`, or an unsaved one with the defaults."""
    return Schedule.across_clients.filter(client=client).first() or Schedule(client_id=client.pk)


def has_changed_inputs(client: Client) -> bool:
    """Return whether the data, the event weights, the pins or the tuned plan changed since the latest version."""
    latest_version = get_finished_versions(client).only("input_fingerprint", "created_at", "client").first()
    if latest_version is None:
        return get_stats(client).interactions > 0
    if latest_version.input_fingerprint != compute_input_fingerprint(client, get_dataset_state(client).revision):
        return True
    return client.parameter_sets.filter(algorithm=AUTOMATIC, created_at__gt=latest_version.created_at).exists()


def get_next_training_time(client: Client) -> datetime | None:
    """Return the earliest time of the next scheduled training, or None if training is off or already under way.

    The interval counts from the last attempt, so that a failing training is not retried every minute.
    """
    interval_hours = get_schedule(client).retrain_hours
    last_job = client.jobs.filter(kind=TRAIN.name).only("status", "created_at", "client").first()
    if client.suspended or not interval_hours or (last_job and not last_job.finished):
        return None
    return max((last_job or client).created_at + timedelta(hours=interval_hours), timezone.now())


def get_due_action(client: Client) -> DueAction | None:
    """Return whether `client` is now due for retraining, for retuning, or for neither."""
    training_time = get_next_training_time(client)
    if training_time is None or training_time > timezone.now() or not has_changed_inputs(client):
        return None
    retune_interval = timedelta(days=get_schedule(client).retune_days)
    tuned_set = get_tuned_parameter_set(client)
    if (
        retune_interval
        and tuned_set
        and not tuned_set.pinned
        and training_time - tuned_set.created_at > retune_interval
    ):
        return DueAction.RETUNE
    return DueAction.RETRAIN
