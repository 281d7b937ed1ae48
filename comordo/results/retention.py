"""Retention periods of results data. Only metrics by day and placement and experiments' statistics never expire."""

from datetime import date, timedelta

from django.utils import timezone

from comordo.clients.models import Client
from comordo.clients.time_zones import TimeZoneHistory
from comordo.core.db import delete_in_batches, write_transaction
from comordo.results.experiments.lifecycle import end_experiment
from comordo.results.models import AttributionState, Experiment
from comordo.shop.times import to_microseconds

MUTABLE_DAYS = 90  # for which late files and returns still change a day's metrics
PRODUCT_METRICS_DAYS = 180
MAX_EXPERIMENT_DAYS = 180
EXPERIMENT_GRACE_DAYS = 14  # for which late files and returns still change an ended experiment's statistics


def get_current_day(client: Client) -> date:
    """Return today's reporting day in the time zone of `client`."""
    return TimeZoneHistory(client).get_day(to_microseconds(timezone.now()))


def compute_first_mutable_date(client: Client, state: AttributionState) -> date:
    """Return the first day whose metrics a roll-up may still change.

    A day becomes final before the client's retention period deletes its clicks, which would remove its credit.
    """
    mutable_days = MUTABLE_DAYS
    if client.retention_days:
        mutable_days = min(mutable_days, max(client.retention_days - state.window_days - 2, 1))
    return get_current_day(client) - timedelta(mutable_days)


def get_first_product_metrics_date(client: Client) -> date:
    """Return the first day whose per-product metrics are retained."""
    return get_current_day(client) - timedelta(PRODUCT_METRICS_DAYS)


def delete_expired_product_metrics(client: Client) -> None:
    """Delete the per-product metrics of `client` that are older than `PRODUCT_METRICS_DAYS`."""
    expired_rows = client.product_metrics.filter(day__lt=get_first_product_metrics_date(client))
    if expired_rows.exists():
        delete_in_batches(expired_rows)


def get_max_experiment_days(client: Client) -> int:
    """Return the maximum duration of an experiment, which the retention period of `client` may shorten."""
    return min(MAX_EXPERIMENT_DAYS, client.retention_days or MAX_EXPERIMENT_DAYS)


def expire_experiment(experiment: Experiment) -> None:
    """End `experiment` at its maximum duration or without a placement. Delete its assignments once they expire."""
    client, now = experiment.client, timezone.now()
    age_days = (now - experiment.started_at).days
    if experiment.ended_at is None and (
        age_days >= get_max_experiment_days(client) or not client.placements.filter(name=experiment.placement).exists()
    ):
        end_experiment(experiment)
    is_past_retention = client.retention_days is not None and age_days >= client.retention_days
    if experiment.ended_at and (is_past_retention or (now - experiment.ended_at).days >= EXPERIMENT_GRACE_DAYS):
        experiment_row = client.experiments.filter(pk=experiment.pk)
        # `needs_refresh` stays set until the deletion is complete, so that an interrupted one is repeated.
        with write_transaction(client.pk):
            experiment_row.update(is_finalized=True, needs_refresh=True)
        delete_in_batches(client.experiment_assignments.filter(experiment=experiment))
        with write_transaction(client.pk):
            experiment_row.update(needs_refresh=False)
