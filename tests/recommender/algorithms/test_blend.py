"""The blend against its formula, the demand features, and the trending, new and buy-again algorithms."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from recommender import Events, EventType, Interactions, algorithms
from recommender.algorithms.model_cache import FittedModelCache
from recommender.data.events import SECONDS_PER_DAY
from recommender.features.demand import TEMPORAL_FEATURES, DemandFeatures
from recommender.tasks import FallbackReason, ModelSet, Task, TrainingPlan
from tests.recommender import shops

WEIGHTS = {"ease": 0.7, "recent_ease": 0.2, "item_knn": 0.5, "order_ease": 0.3, "order_knn": 0.4, "katz_eig": 0.6}


@pytest.mark.parametrize("max_items", [40, 3000])
def test_blend_scores_and_contributions_match_the_formula(max_items):
    data = shops.generate_orders(shops.compute_trending_weights, users=40, orders=400)
    model_cache, weights = FittedModelCache(data), WEIGHTS | {"link_analysis": 0.1}
    blend = algorithms.create("blend", **weights, loyalty=0.2, neighbours=6, max_items=max_items).fit(data)
    buyer_counts = data.matrix().sum(axis=0)
    head_items = np.argsort(-buyer_counts, kind="stable")[:max_items]
    personal_scores = np.zeros(data.shape)
    for name, weight in weights.items():
        model = model_cache.get_or_fit(blend.get_member_config(name, model_cache))
        columns = np.arange(160) if "knn" in name else model.head_items if "ease" in name else head_items
        values = (model.scores(data).clip(0) / (buyer_counts + 10) ** 0.4)[:, columns]
        scales = np.sqrt((values**2).sum(axis=1, keepdims=True) / min(len(columns), max_items))
        personal_scores[:, columns] += weight * np.log1p(values / scales)
    prior_scores = sum(getattr(blend.params, name) * values for name, values in model_cache.demand.features.items())
    lengths = np.diff(data.indptr)[:, None]
    staples = np.log(lengths.mean() / lengths) * np.log((buyer_counts + 1) / (buyer_counts[head_items].min() + 1)).clip(
        0
    )
    assert_allclose(blend.scores(data), personal_scores + prior_scores + 0.1 * staples, atol=1e-4)

    items = blend.top(data, 30).items
    contribution_sums = np.add.reduceat(blend.contributions(data, items), data.indptr[:-1])
    assert_allclose(contribution_sums, np.take_along_axis(personal_scores, items, axis=1), atol=1e-3)


def test_memoized_history_gets_the_same_contributions_as_in_a_batch():
    data = shops.generate_orders(shops.compute_trending_weights, users=40, orders=400)
    blend, history = algorithms.create("blend", **WEIGHTS), data.select([3])
    for training_data in (data.select(range(20)), data):
        items = blend.fit(training_data).top(history).items
        batch_contributions = blend.contributions(data.select([3, 3]), items.repeat(2, axis=0))
        assert batch_contributions.any()
        assert_allclose(blend.contributions(history, items), batch_contributions[: history.n_pairs], atol=1e-6)


def test_neighbours_cover_the_long_tail_and_content_covers_unsold_items():
    histories = [[0, 1, 2, 3]] * 4 + [[4, 5]] * 3
    catalogue = replace(shops.build_catalogue(), labels=[[f"category:{category}"] for category in "aaaabbcb"])
    data = replace(Interactions.from_lists(histories, 8), catalogue=catalogue)
    blend = algorithms.create("blend", max_items=4).fit(data)
    related = blend.top(Interactions.from_lists([[4], [7], []], 8), 2)
    assert [set(row) for row in related.items.tolist()] == [{5, 7}, {4, 5}, {0, 1}]
    assert related.personal.tolist() == [True, True, False]


def build_sales(*days_ago):
    """Return data with one item per argument, sold to a different user at each of its ages in days."""
    items = np.repeat(np.arange(len(days_ago)), [len(days) for days in days_ago])
    times = shops.START_TIME - SECONDS_PER_DAY * np.concatenate(days_ago)
    return Interactions.from_events(Events(np.arange(len(items)), items, time=times), len(items), len(days_ago))


STEADY_SALE_AGES = np.linspace(0, 420, 2000)


@pytest.mark.parametrize("feature", ["trend", "surge"])
def test_trend_features_are_positive_for_rising_and_negative_for_falling_sales(feature):
    steady, rising, falling = DemandFeatures(
        build_sales(STEADY_SALE_AGES, STEADY_SALE_AGES[:40], STEADY_SALE_AGES[1000:1100])
    ).features[feature]
    assert falling < steady < 0.1 < 0.5 < rising


def test_burst_feature_separates_concentrated_from_steady_sales():
    steady, burst = DemandFeatures(build_sales(STEADY_SALE_AGES, np.full(200, 10))).features["burst"]
    assert abs(steady) < 0.3 < 1.5 < burst


def test_season_feature_reflects_the_previous_year_and_is_zero_without_it():
    sales_after, sales_before = np.linspace(340, 360, 50), np.linspace(368, 388, 50)
    assert DemandFeatures(build_sales(STEADY_SALE_AGES, sales_after, sales_before)).features["season"] == pytest.approx(
        [0, 2.87, -2.87], abs=0.05
    )
    assert not DemandFeatures(build_sales(STEADY_SALE_AGES[:1700], sales_after)).features["season"].any()


def test_temporal_features_are_zero_for_data_without_times():
    features = DemandFeatures(Interactions.from_lists([[0, 1], [1]], 3)).features
    assert not any(features[name].any() for name in TEMPORAL_FEATURES)


def test_trending_lists_rising_items_with_enough_buyers_and_new_lists_the_latest_first():
    data, empty_history = (
        build_sales(STEADY_SALE_AGES, STEADY_SALE_AGES[:40], [1, 2], STEADY_SALE_AGES[1000:1100]),
        Interactions.from_lists([[]], 4),
    )
    assert algorithms.create("trending").fit(data).top(empty_history, 2).items.tolist() == [[1, -1]]
    assert algorithms.create("new").fit(data).top(empty_history, 4).items.tolist() == [[2, 1, 3, 0]]


def test_reason_is_popular_or_trending_when_the_prior_dominates():
    models = ModelSet.fit(
        TrainingPlan(), build_sales(STEADY_SALE_AGES, STEADY_SALE_AGES[:60], STEADY_SALE_AGES[1000:1100])
    )
    reasons = models.explain_items(Task.PERSONAL, Interactions.from_lists([[2]], 3), [[0, 1]])
    assert reasons.tolist() == [[FallbackReason.POPULAR, FallbackReason.TRENDING]]


def test_buy_again_ranks_repeat_purchases_first_and_omits_returned_and_viewed_items():
    items, days = [0, 0, 0, 1, 2, 2, 3], np.array([90, 60, 30, 90, 10, 5, 0])
    types = [*[EventType.PURCHASE] * 5, EventType.RETURN, EventType.VIEW]
    data = Interactions.from_events(Events(0, items, types, shops.START_TIME - days * SECONDS_PER_DAY), 1, 5)
    assert algorithms.create("buy-again").fit(data).top(data, 3).items.tolist() == [[0, 1, -1]]
