"""Splits, filters, `evaluate` and the curves."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from recommender import DataError, Events, EventType, Interactions, ParameterError
from recommender.data.events import SECONDS_PER_DAY
from recommender.evaluation import Filters, build_time_holdout, evaluate, learning_curve, split_data, training_curve
from tests.recommender import formulas


def generate_ratings(user_count=120, item_count=60, seed=0):
    """Return a dense rating matrix with three clusters. Ratings are more frequent and higher within a cluster."""
    rng = np.random.default_rng(seed)
    in_cluster = np.arange(user_count)[:, None] % 3 == np.arange(item_count) % 3
    is_rated = rng.random(in_cluster.shape) < np.where(in_cluster, 0.6, 0.1)
    return is_rated * (rng.integers(1, 3, in_cluster.shape) + 3 * in_cluster)


RATINGS = generate_ratings()
DATA = Interactions.from_matrix(RATINGS, ratings=True)
TIMESTAMPED_DATA = Interactions.from_columns(
    DATA.pair_users, DATA.indices, times=np.random.default_rng(0).random(DATA.n_pairs) * 99 * SECONDS_PER_DAY
)


def test_random_split_partitions_the_pairs_by_ratios_and_seed():
    split = split_data(DATA, ratios=(60, 10, 30), seed=1)
    matrices = [part.matrix("ratings").toarray() for part in (split.train, split.validation, split.test)]
    assert_array_equal(sum(matrices), RATINGS)
    assert [np.count_nonzero(matrix) / DATA.n_pairs for matrix in matrices] == pytest.approx([0.6, 0.1, 0.3], abs=1e-3)
    assert_array_equal(split_data(DATA, ratios=(6, 1, 3), seed=1).test.indices, split.test.indices)
    assert split_data(DATA, ratios=(6, 1, 3), seed=2).test.indices.tolist() != split.test.indices.tolist()


def test_timestamped_data_is_split_by_time_without_leakage():
    split = split_data(TIMESTAMPED_DATA)
    assert split.kind == "time"
    assert split.train.n_pairs / TIMESTAMPED_DATA.n_pairs == pytest.approx(0.7, abs=1e-3)
    for part, cutoff in zip(("validation", "test"), split.cutoffs, strict=True):
        holdout = split.holdout(part)
        assert holdout.train.events.time.max() < holdout.train.now == cutoff <= holdout.ground_truth.events.time.min()
    assert split.holdout("validation").ground_truth.events.time.max() < split.cutoffs[1]


def test_time_holdout_evaluates_users_with_a_history_on_their_later_purchases():
    purchase, view, return_ = EventType.PURCHASE, EventType.VIEW, EventType.RETURN
    # User, item, type and time.
    rows = [(0, 0, purchase, 0), (0, 1, view, 0), (0, 0, purchase, 5), (0, 1, purchase, 5), (0, 2, view, 5)]
    rows += [(0, 3, return_, 5), (1, 0, purchase, 0), (1, 0, purchase, 5), (1, 2, purchase, 9), (2, 3, purchase, 5)]
    data = Interactions.from_events(Events(*zip(*rows, strict=True)), 3, 4)
    new_only, with_repeats = build_time_holdout(data, 5, 9), build_time_holdout(data, 5, 9, repeats=True)
    assert (new_only.users.tolist(), new_only.ground_truth_rows.indices.tolist()) == ([0], [1])
    assert (with_repeats.users.tolist(), with_repeats.ground_truth_rows.indices.tolist()) == ([0, 1], [0, 1, 0])


def test_views_are_the_ground_truth_without_purchases_or_ratings():
    data = Interactions.from_events(Events(0, [0, 0, 1], EventType.VIEW, [0, 5, 5]), 1, 3)
    assert build_time_holdout(data, 5).ground_truth_rows.indices.tolist() == [0, 1]


def test_random_split_f1_matches_a_dense_reference_computation():
    split = split_data(DATA, seed=3)
    train, test = split.train.matrix().toarray().astype(float), split.test.matrix().toarray()
    top_items = np.argsort(-np.where(train > 0, -np.inf, formulas.score_katz_eig(train, 3, 0.3, 4)))[:, :10]
    hit_count = np.take_along_axis(test, top_items, axis=1).sum()
    result = evaluate(DATA, "katz-eig", {"k": "3"}, seed=3)
    assert result.metrics.f1 == pytest.approx(2 * hit_count / (top_items.size + test.sum()))
    assert result.metrics.f1 > 1.5 * evaluate(DATA, "popular", seed=3).metrics.f1
    assert (result.split, result.users, result.metrics.rmse) == ("random", 120, None)
    assert json.loads(json.dumps(result.to_dict()))["f1"] == result.metrics.f1


def test_predicted_ratings_have_a_lower_error_than_the_mean_rating():
    metrics = evaluate(DATA, "user-knn", {"center": True, "k": 30}).metrics
    assert metrics.rmse == pytest.approx(metrics.mse**0.5)
    assert metrics.rmse < 0.8 * DATA.ratings.std()
    rounded = evaluate(DATA, "user-knn", {"center": True, "k": 30}, round_predictions=True)
    total_squared_error = rounded.metrics.mse * rounded.test_pairs
    assert total_squared_error == pytest.approx(round(total_squared_error))


def test_min_score_increases_precision_and_decreases_recall():
    unfiltered, filtered = (
        evaluate(DATA, "ease", {"regularization": 50}, n=30, min_score=min_score).metrics for min_score in (None, 0.15)
    )
    assert filtered.precision > unfiltered.precision
    assert filtered.recall < unfiltered.recall


@pytest.mark.parametrize(
    ("options", "error_type", "message"),
    [
        ({"split": "time"}, DataError, "no times"),
        ({"split": "users"}, ParameterError, "Unknown split"),
        ({"ratios": (0.5, 0.5)}, ParameterError, "three ratios"),
        ({"ratios": (1, 1, 0)}, DataError, "test part holds nothing"),
        ({"filters": Filters(min_items_per_user=99)}, DataError, "holds nothing"),
        ({"n": 0}, ParameterError, "at least 1"),
        ({"seed": -1}, ParameterError, "negative"),
    ],
)
def test_invalid_options_raise_a_descriptive_error(options, error_type, message):
    with pytest.raises(error_type, match=message):
        evaluate(DATA, "popular", **options)


def test_minimum_filters_are_iterated_until_both_hold():
    matrix = [[1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 1, 1]]
    data, filters = Interactions.from_matrix(matrix), Filters(min_items_per_user=2, min_users_per_item=2)
    subset = filters.select_subset(data)
    assert (subset.user_ids.tolist(), subset.item_ids.tolist(), subset.n_pairs) == ([0, 1], [0, 1], 4)
    assert filters.mask_events(data).matrix().toarray().tolist() == [[1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 0, 0]]
    assert data.matrix().toarray().tolist() == matrix


@pytest.mark.parametrize("seed", range(3))
def test_subset_satisfies_all_four_filters(seed):
    filters = Filters(max_users=40, max_items=30, min_items_per_user=6, min_users_per_item=8)
    subset = filters.select_subset(DATA, seed)
    matrix = subset.matrix("ratings").toarray()
    assert 0 < subset.n_users <= 40
    assert 0 < subset.n_items <= 30
    assert (matrix > 0).sum(axis=1).min() >= 6
    assert (matrix > 0).sum(axis=0).min() >= 8
    assert_array_equal(matrix, RATINGS[np.ix_(subset.user_ids, subset.item_ids)])
    assert_array_equal(filters.select_subset(DATA, seed).user_ids, subset.user_ids)


@pytest.mark.parametrize(("algorithm", "params"), [("katz-eig", {"k": 6, "beta": 0.9}), ("link-analysis", {})])
def test_training_curve_equals_independent_evaluations(algorithm, params):
    points = training_curve(split_data(DATA).holdout("validation"), algorithm, params, iterations=[1, 2, 5])
    expected = [
        evaluate(DATA, algorithm, params | {"iterations": iterations}, part="validation").metrics.f1
        for iterations in (1, 2, 5)
    ]
    assert [point.value for point in points] == expected
    assert points[1].last_term == (pytest.approx(0.81) if algorithm == "katz-eig" else None)


def test_curves_reject_a_non_iterative_algorithm_and_an_unknown_metric():
    holdout = split_data(DATA).holdout()
    with pytest.raises(ParameterError, match="does not iterate"):
        training_curve(holdout, "ease")
    with pytest.raises(ParameterError, match="Unknown metric"):
        learning_curve(holdout, "ease", metric="speed")


def test_learning_curve_converges_to_the_full_evaluation_with_zero_deviation():
    holdout = split_data(DATA).holdout()
    subset_point, full_point = learning_curve(holdout, "katz-eig", {"k": 3}, shares=(0.1, 1), repeats=3)
    assert subset_point.pairs == round(0.1 * holdout.train.n_pairs)
    assert subset_point.mean < full_point.mean == pytest.approx(evaluate(DATA, "katz-eig", {"k": 3}).metrics.f1)
    assert subset_point.deviation > full_point.deviation == pytest.approx(0)
