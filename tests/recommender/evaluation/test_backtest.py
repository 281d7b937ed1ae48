"""Backtest folds and evaluation sets do not leak the ground truth."""

import numpy as np
import pytest

from recommender.evaluation.backtest import generate_folds
from recommender.tasks import Task
from tests.recommender import shops


def test_folds_are_consecutive_and_training_data_ends_where_test_data_starts():
    data = shops.generate_orders(shops.compute_taste_weights)
    folds, end_time = list(generate_folds(data, 3)), np.inf
    assert len(folds) == 3
    for fold in folds:
        assert fold.train_data.events.time.max() < fold.train_data.now <= fold.test_data.events.time.min()
        assert len(fold.train_data.events) + len(fold.test_data.events) == (data.events.time < end_time).sum()
        end_time = fold.train_data.now


@pytest.mark.parametrize(
    ("task", "max_history_length"), [(Task.PERSONAL, 160), (Task.SHORT, 5), (Task.TOGETHER, 1), (Task.CART, 3)]
)
def test_histories_and_ground_truth_are_disjoint_and_nonempty(task, max_history_length):
    fold = next(generate_folds(shops.generate_orders(shops.compute_taste_weights), 1))
    evaluation_set = fold.build_evaluation_set(task, 200)
    history_lengths = np.diff(evaluation_set.histories.indptr)
    assert len(evaluation_set) == 200
    assert not evaluation_set.histories.matrix().multiply(evaluation_set.ground_truth.matrix()).nnz
    assert 1 <= history_lengths.min() <= history_lengths.max() <= max_history_length
    assert np.diff(evaluation_set.ground_truth.indptr).min() >= 1
