"""Weight estimation, on candidate features that are generated from known weights."""

import numpy as np
import pytest
from scipy import optimize

from recommender import Interactions
from recommender.evaluation.backtest import EvaluationSet
from recommender.tuning.candidates import CandidateFeatures
from recommender.tuning.logit import QuadraticApproximation
from recommender.tuning.weight_estimation import BlendWeightEstimator

PRIOR_WEIGHTS = {"ease": 0.5, "trend": 0.3}
BOUNDS = {"ease": (0, 10), "trend": (-5, 5)}
ITEM_COUNT = 60


def generate_fold_features(seed, case_count=2000, **true_weights):
    """Return random features. Each case has one relevant item, drawn from a logit model with `true_weights`."""
    rng, shape = np.random.default_rng(seed), (case_count, ITEM_COUNT)
    features = {name: rng.normal(size=shape).astype(np.float32) for name in true_weights}
    utilities = sum(weight * features[name] for name, weight in true_weights.items()) + rng.gumbel(size=shape)
    ground_truth = Interactions.from_lists(utilities.argmax(axis=1)[:, None].tolist(), ITEM_COUNT)
    items = np.tile(np.arange(ITEM_COUNT, dtype=np.int32), (case_count, 1))
    return CandidateFeatures(EvaluationSet(ground_truth, ground_truth), items, features)


def estimate_weights(fold_features):
    return BlendWeightEstimator(fold_features, PRIOR_WEIGHTS, BOUNDS).estimate_weights()


def test_true_weights_are_recovered():
    fold_features = [generate_fold_features(seed, ease=1.2, trend=0.8) for seed in range(3)]
    assert estimate_weights(fold_features) == pytest.approx({"ease": 1.2, "trend": 0.8}, abs=0.08)


def test_weights_stay_near_the_prior_with_few_cases():
    fold_features = [generate_fold_features(0, case_count=2, ease=2, trend=2)]
    assert estimate_weights(fold_features) == pytest.approx(PRIOR_WEIGHTS, abs=0.6)


def test_trend_weight_shrinks_to_zero_if_its_sign_varies_between_folds():
    fold_features = [generate_fold_features(seed, ease=1, trend=trend) for seed, trend in enumerate([1.5, -0.5, 1.2])]
    assert abs(estimate_weights(fold_features)["trend"]) < 0.1


@pytest.mark.parametrize("seed", range(20))
def test_bounded_maximizer_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    curvature_factor, lower_bounds = rng.normal(size=(9, 6)), rng.choice([-5.0, 0, 0.1], 6)
    quadratic = QuadraticApproximation(5 * rng.normal(size=6), curvature_factor.T @ curvature_factor)
    upper_bounds = lower_bounds + rng.choice([0, 0.5, 10], 6)
    bounds = list(zip(lower_bounds, upper_bounds, strict=True))
    expected = optimize.minimize(lambda weights: -quadratic.compute_value(weights), lower_bounds, bounds=bounds).x
    assert quadratic.find_maximizer(lower_bounds, upper_bounds) == pytest.approx(expected, abs=5e-3)
