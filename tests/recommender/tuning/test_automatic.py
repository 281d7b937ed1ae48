"""Automatic model selection, on synthetic shops with known structure."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from recommender import Events, EventType, Interactions
from recommender.algorithms.model_cache import AlgorithmConfig
from recommender.data.events import SECONDS_PER_DAY
from recommender.evaluation.backtest import generate_folds
from recommender.features.demand import TEMPORAL_FEATURES
from recommender.tasks import ModelSet, Task, TrainingPlan
from recommender.tuning import assess, choose, profile
from tests.recommender import shops


@cache
def get_trending_data():
    """Return orders with user clusters, changing trends and a catalogue."""
    return replace(shops.generate_orders(shops.compute_trending_weights), catalogue=shops.build_catalogue())


@cache
def get_trending_outcome():
    """Return the result of automatic model selection on `get_trending_data()`."""
    return choose(get_trending_data())


def generate_taste_data(**options):
    """Return orders with user clusters, and without trends or a catalogue."""
    return shops.generate_orders(shops.compute_taste_weights, **options)


def replace_event_columns(data, **columns):
    """Return a copy of `data` with the given event columns replaced by arrays or scalars."""
    events = data.events[:]
    for name, values in columns.items():
        setattr(events, name, np.broadcast_to(values, len(events)).astype(getattr(events, name).dtype))
    return Interactions.from_events(events, *data.shape, catalogue=data.catalogue)


def test_every_personalized_task_beats_the_baseline_on_reserved_users():
    outcome = get_trending_outcome()
    for task in (Task.PERSONAL, Task.SHORT, Task.TOGETHER, Task.CART, Task.BUY_AGAIN):
        quality = outcome.assessment.tasks[task]
        assert quality.is_reliable
        assert quality.ndcg - quality.best_sellers > 2 * quality.lift_error, task
    assert outcome.assessment == assess(outcome.plan, get_trending_data())


def test_every_candidate_model_gets_a_trial():
    trials = get_trending_outcome().trials
    personal_algorithms = {trial.algorithm for trial in trials if trial.task == Task.PERSONAL}
    assert personal_algorithms == {"katz-eig", "link-analysis", "ease", "item-knn", "content", "popular", "blend"}
    assert [trial.number for trial in trials] == list(range(1, len(trials) + 1))
    assert {trial.task for trial in trials} == set(Task) - {Task.NEW}


def test_selected_plan_follows_trends_and_beats_untuned_models_on_future_data():
    data = shops.generate_orders(shops.compute_trending_weights, orders=2400, days=168, seed=1)
    cutoff = shops.START_TIME + 140 * SECONDS_PER_DAY
    fold = replace(next(generate_folds(data, 1)), train_data=data.before(cutoff), test_data=data.between(cutoff))
    plan, evaluation_set = choose(fold.train_data).plan, fold.build_evaluation_set(Task.PERSONAL)

    def compute_mean_ndcg(config):
        return evaluation_set.compute_ndcg(evaluation_set.generate_rankings(fold.model_cache.get_or_fit(config))).mean()

    tuned_ndcg = compute_mean_ndcg(plan[Task.PERSONAL])
    assert tuned_ndcg > 1.2 * compute_mean_ndcg(AlgorithmConfig.from_params("ease"))
    assert tuned_ndcg > 1.2 * compute_mean_ndcg(AlgorithmConfig.from_params("popular", half_life=7))
    assert plan[Task.POPULAR].params["half_life"] == 7


def test_selected_model_matches_the_baseline_if_only_popularity_matters():
    outcome = choose(shops.generate_orders(lambda user, day: shops.BASE_POPULARITY**2))
    quality = outcome.assessment.tasks[Task.PERSONAL]
    assert quality.ndcg > 0.97 * quality.best_sellers


def test_plan_is_invariant_to_shifting_all_timestamps():
    data = get_trending_data()
    shifted_data = replace_event_columns(data, time=data.events.time - 3653 * SECONDS_PER_DAY)
    assert choose(shifted_data).plan == get_trending_outcome().plan


def test_latest_purchases_of_reserved_users_affect_the_assessment_but_not_the_plan():
    data, original_outcome = get_trending_data(), get_trending_outcome()
    events, fold = data.events, next(generate_folds(data, 1))
    test_users = fold.test_data.pair_users
    reserved_users = test_users[test_users * 0.6180339887498949 % 1 > 2 / 3]
    is_reserved_event = np.isin(events.user, reserved_users) & (events.time >= fold.train_data.cutoff)
    outcome = choose(replace_event_columns(data, item=np.where(is_reserved_event, 159 - events.item, events.item)))
    assert outcome.plan == original_outcome.plan
    assert outcome.assessment.tasks[Task.PERSONAL].ndcg < original_outcome.assessment.tasks[Task.PERSONAL].ndcg / 2


@pytest.mark.parametrize("columns", [{}, {"type": EventType.RATING, "value": 4}, {"type": EventType.VIEW}])
def test_data_without_timestamps_or_orders_is_tuned_on_a_random_split(columns):
    outcome = choose(replace_event_columns(generate_taste_data(), time=np.nan, order=-1, **columns))
    assert outcome.assessment.days is None
    assert outcome.assessment.tasks[Task.PERSONAL].lift > 1.5
    params = outcome.plan[Task.PERSONAL].params
    assert not any(params.get(name) for name in (*TEMPORAL_FEATURES, "recent_ease", "order_knn"))
    assert any("no dates" in note for note in outcome.notes)


def test_thirty_orders_give_relevant_recommendations_and_notes_on_the_data_size():
    data = generate_taste_data(users=28, orders=30, days=7)
    outcome = choose(data)
    assert "Too few customers" in outcome.notes[0]
    assert any("under four weeks" in note for note in outcome.notes)
    models = ModelSet.fit(outcome.plan, data)
    buyers = np.flatnonzero(np.diff(data.indptr))
    top_items = models[Task.PERSONAL].top(data, 1).items[buyers, 0]
    assert (top_items % 4 == buyers % 4).mean() > 0.6


def test_guest_only_data_is_learned_from_orders():
    outcome = choose(replace_event_columns(generate_taste_data(), user=-1))
    assert "No order names its customer" in outcome.notes[0]
    assert all(outcome.assessment.tasks[task].lift > 1.5 for task in (Task.SHORT, Task.TOGETHER, Task.CART))


@pytest.mark.parametrize("seed", range(24))
def test_random_edge_case_data_gives_valid_models(seed):
    rng = np.random.default_rng(seed)
    event_count, user_count, item_count = rng.choice([1, 3, 40, 600]), rng.choice([1, 5, 80]), rng.choice([1, 4, 60])

    def pick_option(*options):
        return options[rng.integers(len(options))]

    times = shops.START_TIME + rng.uniform(0, pick_option(60, 7 * SECONDS_PER_DAY, 900 * SECONDS_PER_DAY), event_count)
    events = Events(
        user=rng.integers(pick_option(-1, 0), user_count, event_count),
        item=rng.integers(0, item_count, event_count),
        type=pick_option(3, 0, 4, rng.integers(0, 6, event_count)),
        time=pick_option(
            times, times, np.nan, shops.START_TIME, np.where(rng.random(event_count) < 0.3, np.nan, times)
        ),
        order=pick_option(-1, np.arange(event_count) // 3, rng.integers(-1, 9, event_count)),
        value=pick_option(np.nan, rng.integers(1, 6, event_count)),
    )
    data = Interactions.from_events(events, user_count, item_count)
    assert ModelSet.fit(choose(data).plan, data).find_validation_error(data) is None


def test_link_analysis_is_skipped_above_its_size_limit(monkeypatch):
    monkeypatch.setattr(profile, "MAX_LINK_ANALYSIS_PAIRS", 100)
    outcome = choose(generate_taste_data(orders=600))
    assert "link-analysis" not in {trial.algorithm for trial in outcome.trials}
    assert "too slow to serve" in outcome.notes[-1]


def test_progress_is_monotonic_and_a_callback_exception_stops_the_selection():
    fractions, data = [], generate_taste_data(orders=100)
    choose(data, lambda done, total: fractions.append(done / total))
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    with pytest.raises(ZeroDivisionError):
        choose(data, lambda done, total: 1 / 0)


def test_only_a_significantly_worse_plan_has_a_regression_reason():
    data, tuned_plan = get_trending_data(), get_trending_outcome().plan
    weak_plan = TrainingPlan.from_algorithm("katz-eig", {"k": 1})
    assert "worse than the live version" in assess(weak_plan, data, live=tuned_plan).regression_reason
    assert assess(tuned_plan, data, live=weak_plan).regression_reason is None
    assert assess(tuned_plan, data, live=tuned_plan).regression_reason is None
    assert assess(weak_plan, generate_taste_data(orders=20), live=tuned_plan).regression_reason is None


def test_plan_round_trips_through_json_and_its_models_through_files(tmp_path):
    data, original_plan = get_trending_data(), get_trending_outcome().plan
    plan = TrainingPlan.model_validate_json(original_plan.model_dump_json())
    assert plan == original_plan
    models = ModelSet.fit(plan, data)
    models.save(tmp_path)
    loaded_models = ModelSet.load(tmp_path)
    for task in Task:
        assert_array_equal(loaded_models[task].top(data).items, models[task].top(data).items)
