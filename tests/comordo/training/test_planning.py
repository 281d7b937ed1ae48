"""The plan that a training gets. Automatic tuning is mocked, so that its calls can be counted."""

import pytest

from comordo.jobs import queue
from comordo.jobs.context import JobContext
from comordo.training import parameters, planning
from recommender import Interactions, TypeWeights, tuning
from recommender.algorithms.model_cache import AlgorithmConfig
from recommender.tasks import Task, TrainingPlan

TUNED_PLAN = TrainingPlan.from_algorithm("item-knn", {"k": 33})
EMPTY_ASSESSMENT = tuning.Assessment(days=None, tasks={})


@pytest.fixture
def tuning_calls(monkeypatch):
    """Mock automatic tuning to return TUNED_PLAN. The fixture's value lists the data of each call."""
    calls = []

    def mock_choose(data, progress, on_trial, live):
        calls.append(data)
        on_trial(tuning.Trial(1, Task.PERSONAL, "ease", {"regularization": 7}, {"ndcg": 0.1}, 0.5))
        on_trial(tuning.Trial(2, Task.PERSONAL, "ease", {"regularization": 70}, {"ndcg": 0.05}, 0.5))
        return tuning.Outcome(TUNED_PLAN, [], ["More data would help."], EMPTY_ASSESSMENT)

    monkeypatch.setattr(tuning, "choose", mock_choose)
    monkeypatch.setattr(tuning, "assess", lambda *arguments: EMPTY_ASSESSMENT)
    return calls


@pytest.fixture
def decide_plan(shop, tuning_calls):
    """A function that returns the PlanDecision for synthetic data of `event_count` events."""
    job_context = JobContext(queue.create_job(shop, "train", "Train", {}))

    def decide_plan(event_count=100, algorithm=None, overrides=None, retune=False, **columns):
        users, items = list(range(event_count)), [index % 7 for index in range(event_count)]
        data = Interactions.from_columns(users=users, items=items, **columns)
        return planning.decide_plan(job_context, data, lambda done, total=1: None, algorithm, overrides or {}, retune)

    return decide_plan


def test_first_training_tunes_and_later_ones_reuse_the_result(shop, decide_plan, tuning_calls):
    first, second = decide_plan(), decide_plan()
    assert (first.plan, second.plan, len(tuning_calls)) == (TUNED_PLAN, TUNED_PLAN, 1)
    assert second.notes == ["More data would help."]
    tuning_run = shop.tuning_runs.get()
    assert (tuning_run.trials.count(), tuning_run.data_summary["pairs"]) == (2, 100)
    assert parameters.get_best_config(shop, "ease").params["regularization"] == 7
    decide_plan(retune=True)
    assert len(tuning_calls) == 2


def test_training_retunes_when_the_event_count_changes_by_a_factor_of_1_5(decide_plan, tuning_calls):
    for event_count, expected_call_count in [(100, 1), (149, 1), (68, 1), (150, 2), (101, 2), (99, 3)]:
        decide_plan(event_count)
        assert len(tuning_calls) == expected_call_count, event_count


def test_training_retunes_after_new_event_weights_or_timestamps(decide_plan, tuning_calls):
    decide_plan()
    decide_plan(type_weights=TypeWeights(view=0.9))
    decide_plan(type_weights=TypeWeights(view=0.9), times=[1e9 + 86_400 * day for day in range(100)])
    assert len(tuning_calls) == 3


def test_pinned_config_overrides_retuning_until_it_is_unpinned(shop, decide_plan):
    config = AlgorithmConfig.from_params("ease", regularization=12, on_orders=True)
    pinned_set = parameters.save_parameter_set(shop, Task.CART, config, "Typed", pinned=True)
    parameters.save_parameter_set(shop, Task.PERSONAL, AlgorithmConfig.from_params("ease"), "Typed, and not pinned")
    decision = decide_plan(retune=True)
    assert decision.plan == TUNED_PLAN.with_config(Task.CART, config) == parameters.get_routine_plan(shop)
    assert decision.notes[-1] == "“Goes with the cart” uses pinned parameters of ease."
    parameters.set_pinned(pinned_set, False)
    assert decide_plan().plan == TUNED_PLAN


def test_pinned_plan_is_never_retuned(shop, decide_plan, tuning_calls):
    decide_plan()
    parameters.set_pinned(parameters.get_tuned_parameter_set(shop))
    assert decide_plan(1000, retune=True).plan == TUNED_PLAN
    assert len(tuning_calls) == 1


def test_requested_parameters_override_the_saved_ones(shop, decide_plan, tuning_calls):
    parameters.save_parameter_set(shop, Task.PERSONAL, AlgorithmConfig.from_params("katz-eig", k=5, beta=0.9), "Tuned")
    parameters.save_parameter_set(shop, Task.SHORT, AlgorithmConfig.from_params("katz-eig", k=2), "Tuned")
    plan = decide_plan(algorithm="katz-eig", overrides={"beta": "0.5"}).plan
    assert plan[Task.PERSONAL] == AlgorithmConfig.from_params("katz-eig", k=5, beta=0.5)
    assert plan[Task.SHORT] == AlgorithmConfig.from_params("katz-eig", k=2, beta=0.5)
    assert not tuning_calls


def test_invalid_stored_parameters_break_neither_training_nor_pages(client, staff, trained_shop, decide_plan):
    decide_plan()
    invalid_config = {"algorithm": "katz-eig", "params": {"rank": 3}}
    trained_shop.parameter_sets.update(values={"choices": {"personal": invalid_config}}, pinned=True)
    trained_shop.parameter_sets.create(algorithm="katz-eig", task="personal", values=invalid_config, pinned=True)
    trained_shop.versions.update(plan={"choices": {task: {"algorithm": "removed-knn", "params": {}} for task in Task}})
    decision = decide_plan()
    assert (decision.plan, trained_shop.tuning_runs.count()) == (TUNED_PLAN, 2)
    assert "no longer valid" in decision.notes[-1]
    assert decide_plan(algorithm="katz-eig").plan[Task.PERSONAL] == AlgorithmConfig.from_params("katz-eig")
    client.force_login(staff)
    assert "removed-knn" in client.get("/clients/north/models/").text
    assert "No longer valid" in client.get("/clients/north/research/parameters/").text


def test_task_has_one_pinned_set_and_old_unpinned_sets_are_deleted(shop, other_shop):
    ease_config = AlgorithmConfig.from_params("ease")
    other_shop_set = parameters.save_parameter_set(other_shop, Task.PERSONAL, ease_config, "", pinned=True)
    parameters.save_parameter_set(shop, Task.PERSONAL, ease_config, "", pinned=True)
    for k in range(1, 8):
        config = AlgorithmConfig.from_params("katz-eig", k=k)
        parameters.save_parameter_set(shop, Task.PERSONAL, config, "", pinned=k == 1)
    retained_sets = shop.parameter_sets.filter(algorithm="katz-eig")
    assert [row.values["params"]["k"] for row in retained_sets] == [7, 6, 5, 1]
    assert parameters.get_pinned_configs(shop) == {Task.PERSONAL: AlgorithmConfig.from_params("katz-eig", k=1)}
    assert parameters.get_best_config(shop, "katz-eig").params["k"] == 1
    other_shop_set.refresh_from_db()
    assert other_shop_set.pinned
