"""The seven search strategies, their budgets, and the work that trials share."""

import multiprocessing
import pickle
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from dataclasses import asdict
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from recommender import DataError, Events, EventType, Interactions, ParameterError, algorithms, evaluation, resources
from recommender.parameters import Choices, Search
from recommender.tasks import Task
from recommender.tuning import METRICS, strategies, tune
from recommender.tuning.space import Space
from tests.recommender import shops

STRATEGY_NAMES = ["adaptive-hill", "annealing", "bayesian", "grid", "hill", "random", "stochastic-hill"]


@cache
def get_data():
    return shops.generate_orders(shops.compute_taste_weights, users=150, orders=600)


def list_params_and_metrics(search_result):
    return [(trial.params, trial.metrics) for trial in search_result.trials]


class BudgetExhausted(Exception):
    pass


def maximize_function(strategy, function, max_points):
    """Return the best (γ, η) that `strategy` finds for `function(gamma, eta)` within `max_points` distinct points."""
    space, evaluated = Space.from_axes(algorithms.create("link-analysis").params, ["gamma", "eta"]), {}

    def evaluate_points(points):
        values = []
        for point in points:
            arguments = tuple(space.get_values(point).values())
            values.append(evaluated.setdefault(arguments, function(*arguments)))
            if len(evaluated) == max_points:
                raise BudgetExhausted
        return values

    try:
        strategies.get_strategy(strategy).search(space, evaluate_points, np.random.default_rng(0))
    except BudgetExhausted:
        assert len(evaluated) == max_points
    return max(evaluated, key=evaluated.get)


class PicklingExecutor(Executor):
    """Runs tasks in this process, but pickles them and their results as a cluster would."""

    task_count = 0

    def submit(self, function, *arguments):
        self.task_count += 1
        function, arguments = pickle.loads(pickle.dumps((function, arguments)))
        future = Future()
        future.set_result(pickle.loads(pickle.dumps(function(*arguments))))
        return future


def test_all_strategies_are_discovered_and_have_a_description():
    assert strategies.list_strategy_names() == STRATEGY_NAMES
    assert all(strategies.get_strategy(name).description.endswith(".") for name in STRATEGY_NAMES)


@pytest.mark.parametrize("strategy", STRATEGY_NAMES)
def test_strategy_is_deterministic_respects_the_budget_and_repeats_no_point(strategy):
    trials = []
    result = tune(get_data(), "katz-eig", strategy, trials=8, axes=["k", "beta"], seed=3, on_trial=trials.append)
    assert trials == result.trials
    assert [trial.number for trial in trials] == list(range(1, len(trials) + 1))
    assert 4 <= len({(trial.params["k"], trial.params["beta"]) for trial in trials}) == len(trials) <= 8
    assert result.best.metrics["ndcg"] == max(trial.metrics["ndcg"] for trial in trials)
    assert result.config.params == result.best.params
    repeated_result = tune(get_data(), "katz-eig", strategy, trials=8, axes=["k", "beta"], seed=3)
    assert list_params_and_metrics(repeated_result) == list_params_and_metrics(result)


@pytest.mark.parametrize("strategy", STRATEGY_NAMES)
def test_strategy_finds_the_maximum_of_a_concave_function(strategy):
    max_points = {"grid": 441, "bayesian": 16, "random": 200}.get(strategy, 100)
    best = maximize_function(strategy, lambda gamma, eta: 1 - ((gamma - 4) ** 2 + (eta + 3) ** 2) / 400, max_points)
    assert best == pytest.approx((4, -3), abs=1.5)


def test_adaptive_hill_tries_the_opposite_sign_and_hill_does_not():
    def compute_bimodal_value(gamma, eta):
        return -abs(gamma - 1) + (2 if eta == -1 else 1 if eta == 1 else 0)

    assert maximize_function("hill", compute_bimodal_value, 200) == (1, 1)
    assert maximize_function("adaptive-hill", compute_bimodal_value, 200) == (1, -1)


@pytest.mark.parametrize("strategy", STRATEGY_NAMES)
def test_search_ends_when_the_space_is_exhausted(strategy):
    result = tune(get_data(), "katz-eig", strategy, trials=50, axes={"k": Choices((2, 4))})
    assert sorted(trial.params["k"] for trial in result.trials) == [2, 4]


def test_time_budget_allows_at_least_one_trial():
    assert len(tune(get_data(), "item-knn", "random", seconds=1e-9).trials) == 1


@pytest.mark.parametrize(
    ("algorithm", "axes"),
    [
        ("katz-eig", {"k": Search(1, 13, step=4), "beta": Choices((0.1, 1.0))}),
        ("link-analysis", {"gamma": Choices((-2, 1)), "eta": Choices((-3, 0, 0.5, 4))}),
        ("ease", {"half_life": Choices((None, 30)), "regularization": Choices((3, 300))}),
        ("blend", {"trend": Choices((0, 1))}),
    ],
)
def test_trials_that_share_work_match_independent_evaluations(algorithm, axes):
    holdout = evaluation.split_data(get_data()).holdout("validation")
    for trial in tune(get_data(), algorithm, "grid", axes=axes, holdout=holdout).trials:
        expected = asdict(evaluation.evaluate(get_data(), algorithm, trial.params, part="validation").metrics)
        assert trial.metrics == pytest.approx({name: expected[name] for name in trial.metrics}, abs=1e-4)


@pytest.mark.parametrize("metric", METRICS)
def test_any_metric_can_be_optimized_and_errors_are_minimized(metric):
    events = get_data().events
    ratings = np.where(events.item % 4 == events.user % 4, 5, 2) - events.item % 3 // 2
    data = Interactions.from_events(
        Events(events.user, events.item, EventType.RATING, value=ratings), *get_data().shape
    )
    result = tune(data, "user-knn", "grid", metric, axes={"k": Choices((2, 40))}, fixed={"form": "ratings"})
    values = [trial.metrics[metric] for trial in result.trials]
    assert values[0] != values[1]
    assert result.best.metrics[metric] == (min if metric in ("mse", "rmse") else max)(values)


def test_task_determines_the_training_data_and_the_ground_truth():
    assert tune(get_data(), "item-knn", task=Task.CART, trials=2).config.on_orders
    assert not tune(get_data(), "item-knn", task=Task.SHORT, trials=2).config.on_orders
    assert tune(get_data(), "buy-again", task=Task.BUY_AGAIN, trials=2).best.metrics["ndcg"] > 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "unknown"}, "The strategies are"),
        ({"metric": "unknown"}, "The metrics are"),
        ({"metric": "rmse"}, "needs ratings"),
        ({"trials": 0}, "budget"),
        ({"trials": 10**6}, "up to 20,000 trials"),
        ({"axes": ["unknown"]}, "cannot be searched"),
        ({"axes": {"beta": Search(0.1, 5)}}, "less than or equal to 1"),
        ({"task": Task.BUY_AGAIN}, "only tuned together"),
    ],
)
def test_invalid_options_raise_parameter_error(options, message):
    with pytest.raises(ParameterError, match=message):
        tune(get_data(), "katz-eig", **options)


def test_too_little_data_raises_data_error():
    with pytest.raises(DataError, match="too little data"):
        tune(Interactions.from_matrix([[1]]), "ease")


def test_remote_trials_equal_local_trials():
    axes = {"gamma": Choices((0, 1, 2)), "eta": Choices((-1, 1))}
    with resources.using(executor := PicklingExecutor()):
        remote_result = tune(get_data(), "link-analysis", "grid", axes=axes)
    assert executor.task_count == 3
    local_result = tune(get_data(), "link-analysis", "grid", axes=axes)
    assert list_params_and_metrics(remote_result) == list_params_and_metrics(local_result)


def test_rankings_and_reasons_from_a_process_pool_equal_local_ones():
    data, done_counts = get_data(), []
    model = algorithms.create("blend").fit(data)
    local_top_n = model.top(data, exclude=[0])
    local_reasons = model.reasons(data, local_top_n.items)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor, resources.using(executor, rows=60):
        remote_top_n = model.top(data, exclude=[0], progress=lambda done, total: done_counts.append(done))
        assert_array_equal(model.reasons(data, local_top_n.items), local_reasons)
    assert done_counts == [60, 120, 150]
    assert_array_equal(remote_top_n.items, local_top_n.items)
    assert_array_equal(remote_top_n.scores, local_top_n.scores)
