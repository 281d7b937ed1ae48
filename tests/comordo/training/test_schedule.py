"""When retraining and retuning are due."""

from datetime import timedelta

import pytest
from django.db.models import F

from comordo.clients.updates import update_client
from comordo.jobs import queue
from comordo.jobs.models import Job
from comordo.shop.ingestion.api_writes import write_events
from comordo.training import parameters
from comordo.training.models import AUTOMATIC, Schedule
from comordo.training.schedule import DueAction, get_due_action, has_changed_inputs
from comordo.workflows import training
from recommender.algorithms.model_cache import AlgorithmConfig
from recommender.tasks import Task
from tests.support import shops

EASE_CONFIG = AlgorithmConfig.from_params("ease")


def advance_time(client, **duration):
    """Simulate the passing of `duration` by backdating `client` and its jobs, versions and parameter sets."""
    for rows in (client.jobs, client.versions, client.parameter_sets):
        rows.update(created_at=F("created_at") - timedelta(**duration))
    client.created_at -= timedelta(**duration)


def add_purchase(client):
    write_events(client, [shops.build_purchase("newcomer", "tea-1", 130)])


def create_tuned_set(client):
    return client.parameter_sets.create(algorithm=AUTOMATIC, values={})


def test_training_is_due_daily_only_with_new_data_and_an_active_schedule(trained_shop):
    advance_time(trained_shop, days=3)
    assert get_due_action(trained_shop) is None
    add_purchase(trained_shop)
    assert get_due_action(trained_shop) == DueAction.RETRAIN
    update_client(trained_shop, suspended=True)
    assert get_due_action(trained_shop) is None
    update_client(trained_shop, suspended=False)
    Schedule.across_clients.create(client=trained_shop, retrain_hours=0)
    assert get_due_action(trained_shop) is None


@pytest.mark.parametrize(
    "change_input",
    [
        create_tuned_set,
        lambda shop: update_client(shop, event_weights={"view": 0.5}),
        lambda shop: parameters.save_parameter_set(shop, Task.CART, EASE_CONFIG, "", pinned=True),
    ],
    ids=["tuned plan", "event weights", "pinned parameters"],
)
def test_training_settings_count_as_changed_inputs(trained_shop, change_input):
    parameters.save_parameter_set(trained_shop, Task.CART, EASE_CONFIG, "Not pinned")
    assert not has_changed_inputs(trained_shop)
    change_input(trained_shop)
    assert has_changed_inputs(trained_shop)


def test_interval_counts_from_the_last_attempt_even_if_it_failed(shop):
    advance_time(shop, days=2)
    assert get_due_action(shop) is None
    add_purchase(shop)
    assert get_due_action(shop) == DueAction.RETRAIN
    job = training.create_training_job(shop)
    advance_time(shop, days=2)
    assert get_due_action(shop) is None
    queue.finish_job(job, Job.Status.FAILED)
    queue.finish_job(training.create_training_job(shop), Job.Status.FAILED)
    advance_time(shop, hours=23)
    assert get_due_action(shop) is None
    advance_time(shop, hours=1)
    assert get_due_action(shop) == DueAction.RETRAIN


def test_retuning_is_due_monthly_unless_disabled_or_pinned(shop):
    add_purchase(shop)
    tuned_set = create_tuned_set(shop)
    advance_time(shop, days=29)
    assert get_due_action(shop) == DueAction.RETRAIN
    advance_time(shop, days=2)
    assert get_due_action(shop) == DueAction.RETUNE
    parameters.set_pinned(tuned_set)
    assert get_due_action(shop) == DueAction.RETRAIN
    parameters.set_pinned(tuned_set, False)
    Schedule.across_clients.create(client=shop, retune_days=0)
    assert get_due_action(shop) == DueAction.RETRAIN
