"""The pages for creating, copying, pinning and deleting parameter sets."""

import pytest

from comordo.core.errors import ApplicationError
from comordo.training import parameters
from comordo.training.models import AUTOMATIC
from recommender import algorithms
from recommender.tasks import AlgorithmConfig, Task

PARAMETERS_URL = "/clients/north/research/parameters/"


def test_parameter_set_is_created_pinned_unpinned_and_deleted(client, shop, submit_form):
    assert "less than or equal to 1" in submit_form(f"{PARAMETERS_URL}new/", {"value-beta": 3}).text
    submit_form(f"{PARAMETERS_URL}new/", {"value-k": 7, "task": "cart", "on_orders": "on", "pinned": "on"})
    assert parameters.get_pinned_configs(shop) == {
        Task.CART: AlgorithmConfig.from_params("katz-eig", k=7, on_orders=True)
    }
    assert all(text in client.get(PARAMETERS_URL).text for text in ("k=7", "Typed by staff", "Unpin"))
    pk = shop.parameter_sets.get().pk
    client.post(f"{PARAMETERS_URL}{pk}/pin/", {"release": ""})
    assert parameters.get_pinned_configs(shop) == {}
    client.post(f"{PARAMETERS_URL}{pk}/delete/")
    assert (shop.parameter_sets.count(), shop.audit_log_entries.count()) == (0, 3)


def test_unedited_form_round_trips_every_algorithm_config(shop, submit_form):
    for name in algorithms.list_names():
        submit_form(f"{PARAMETERS_URL}new/?algorithm={name}")
        assert AlgorithmConfig(**shop.parameter_sets.first().values) == AlgorithmConfig.from_params(name)
    original_set = parameters.save_parameter_set(
        shop, Task.BUY_AGAIN, AlgorithmConfig.from_params("buy-again", half_life=None, trend=0), ""
    )
    submit_form(f"{PARAMETERS_URL}new/?set={original_set.pk}")
    copy = shop.parameter_sets.first()
    assert (copy.pk > original_set.pk, copy.task, copy.values) == (True, "buy-again", original_set.values)


def test_parameters_are_copied_from_another_client_or_a_trial(client, shop, other_shop, submit_form):
    foreign_set = parameters.save_parameter_set(
        other_shop, Task.PERSONAL, AlgorithmConfig.from_params("ease", regularization=42), ""
    )
    submit_form(f"{PARAMETERS_URL}new/?algorithm=ease&client=south")
    copy = shop.parameter_sets.get()
    assert (copy.values, copy.origin) == (foreign_set.values, "Copied from South")
    assert client.post(f"{PARAMETERS_URL}{foreign_set.pk}/pin/").status_code == 404

    trial_fields = {"number": 4, "task": "bought-together", "algorithm": "item-knn", "metrics": {}, "seconds": 1}
    trial = shop.trials.create(run=shop.tuning_runs.create(), parameters={"k": 12}, **trial_fields)
    submit_form(f"{PARAMETERS_URL}new/?trial={trial.pk}", {"pinned": "on"})
    assert parameters.get_pinned_configs(shop) == {
        Task.TOGETHER: AlgorithmConfig.from_params("item-knn", k=12, on_orders=True)
    }


def test_automatic_tuning_result_cannot_be_deleted(client, shop, staff):
    tuned_set = shop.parameter_sets.create(algorithm=AUTOMATIC, values={})
    client.force_login(staff)
    assert client.post(f"{PARAMETERS_URL}{tuned_set.pk}/delete/").status_code == 404
    with pytest.raises(ApplicationError, match="cannot be deleted"):
        parameters.delete_parameter_set(tuned_set)


def test_on_orders_is_neither_offered_nor_saved_for_unsupported_algorithm(client, shop, staff):
    client.force_login(staff)
    assert "on_orders" not in client.get(f"{PARAMETERS_URL}new/?algorithm=blend").context["usage_form"].fields
    with pytest.raises(ApplicationError, match="cannot learn from orders"):
        parameters.save_parameter_set(shop, Task.CART, AlgorithmConfig.from_params("blend", on_orders=True), "")
