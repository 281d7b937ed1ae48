"""The metrics, against values calculated by hand."""

from math import log2

import numpy as np
import pytest

from recommender import Catalogue, Interactions
from recommender.evaluation import metrics

RANKINGS = np.array([[1, 2, 3], [4, 0, -1], [1, 2, 4]])
GROUND_TRUTH = Interactions.from_lists([[1, 3, 4, 5], [5], []], 6).to_csr()
TRAIN = Interactions.from_lists([[0], [1, 2], [0, 3]], 6)


def test_metrics_match_the_worked_example():
    result = metrics.compute_metrics(RANKINGS, GROUND_TRUTH, TRAIN)
    assert (result.precision, result.recall, result.f1) == pytest.approx((2 / 8, 2 / 5, 4 / 13))
    assert result.ndcg == pytest.approx((1 + 1 / 2) / (1 + 1 / log2(3) + 1 / 2) / 2)
    assert result.hit_rate == 0.5
    assert result.rank_score == pytest.approx((1 + 2**-0.5) / (1 + 2**-0.25 + 2**-0.5 + 1))
    assert result.accuracy == pytest.approx(1 - (6 + 3) / (18 - 5))
    assert result.coverage == pytest.approx(5 / 6)
    assert result.diversity == pytest.approx((2 / 3 + 1 + 2 / 3) / 3)
    assert result.novelty == pytest.approx((7 * log2(3) + log2(3 / 2)) / 8)


@pytest.mark.parametrize("use_blas", [False, True])
def test_ndcg_per_row_matches_the_worked_example(use_blas):
    ndcg = metrics.compute_ndcg(metrics.compute_hit_mask(RANKINGS, GROUND_TRUTH), np.array([4, 1, 0]), use_blas)
    assert ndcg == pytest.approx([(1 + 1 / 2) / (1 + 1 / log2(3) + 1 / 2), 0, 0])


def test_diversity_uses_catalogue_features_if_available():
    train = Interactions.from_matrix([[1, 1, 1]], catalogue=Catalogue(labels=[["a"], ["a", "b"], ["c"]]))
    assert metrics.compute_diversity(np.array([[0, 1, 2]]), train) == pytest.approx(1 - 0.5**0.5 / 3)


def test_empty_rankings_score_zero():
    result = metrics.compute_metrics(np.full((3, 2), -1), GROUND_TRUTH, TRAIN)
    assert (result.f1, result.ndcg, result.coverage, result.diversity, result.novelty) == (0, 0, 0, 0, 0)


@pytest.mark.parametrize(("rounded", "expected"), [(False, (0.2**2 + 0 + 1.4**2) / 3), (True, 1 / 3)])
def test_mse_clips_or_rounds_predictions_to_the_rating_scale(rounded, expected):
    mse = metrics.compute_mse(np.array([3.8, 6, 2.4]), np.array([4, 5, 1]), np.arange(1.0, 6), rounded)
    assert mse == pytest.approx(expected)
