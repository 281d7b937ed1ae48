"""Matrix pruning, summary statistics and binning."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse

from recommender import DataError
from recommender.analysis.binning import MAX_BINS, BinnedAxis, bin_adjacency_matrix, bin_interaction_matrix
from recommender.analysis.core import Core
from recommender.analysis.counts import count

THESIS_MATRIX = sparse.csr_array(np.array([[0, 1, 0, 1], [0, 1, 1, 1], [1, 0, 1, 0]], np.float32))


def generate_zipf_matrix(seed, user_count=300, item_count=200):
    """Return a random pruned matrix whose item popularity follows Zipf's law."""
    rng = np.random.default_rng(seed)
    draws = rng.random((user_count, item_count))
    return Core.of(draws < 0.5 / np.arange(1, item_count + 1)[rng.permutation(item_count)]).matrix


def test_core_is_binary_and_has_no_empty_rows_or_columns():
    core = Core.of(sparse.csr_array([[0, 0, 0], [3, 0, 0.5], [0, 0, 1]]))
    assert core.matrix.toarray().tolist() == [[1, 1], [0, 1]]
    assert (core.users.tolist(), core.items.tolist()) == ([1, 2], [0, 2])


def test_empty_matrix_raises_data_error():
    with pytest.raises(DataError, match="no interactions"):
        Core.of(sparse.csr_array((3, 3)))


def test_statistics_of_the_thesis_example():
    counts = count(THESIS_MATRIX)
    users, items = counts.users, counts.items
    assert (users.count, items.count, counts.interactions, counts.density) == (3, 4, 7, 7 / 12)
    assert (users.singleton_count, items.singleton_count, users.maximum, items.median) == (0, 1, 3, 2)
    assert (counts.reach.needed, counts.needed_share, counts.reach.shares) == (2, 0.5, [2 / 3, 1, 1, 1])


def test_reach_target_of_95_percent_is_inclusive():
    assert count(Core.of(np.eye(2)[[0] * 19 + [1]]).matrix).reach.needed == 1


@pytest.mark.parametrize("seed", range(3))
def test_reach_is_the_share_of_users_with_any_of_the_top_items(seed):
    matrix = generate_zipf_matrix(seed)
    dense = matrix.toarray()
    ranked_items = sorted(range(dense.shape[1]), key=lambda item: -dense[:, item].sum())
    expected_shares = [dense[:, ranked_items[:n]].any(axis=1).mean() for n in range(len(ranked_items) + 1)]
    reach = count(matrix).reach
    assert reach.shares == [expected_shares[n] for n in reach.items]
    assert expected_shares[reach.needed - 1] < 0.95 <= expected_shares[reach.needed]


@pytest.mark.parametrize("seed", range(3))
def test_histograms_count_every_user_and_item_in_the_bin_of_its_degree(seed):
    matrix = generate_zipf_matrix(seed)
    counts = count(matrix)
    for distribution, degrees in ((counts.users, matrix.sum(axis=1)), (counts.items, matrix.sum(axis=0))):
        for histogram in (distribution.linear, distribution.logarithmic):
            expected = [((degrees >= low) & (degrees < high)).sum() for low, high in pairwise(histogram.edges)]
            assert histogram.counts == expected
            assert sum(histogram.counts) == len(degrees)


def test_binned_adjacency_matrix_equals_the_reordered_bipartite_adjacency():
    dense = THESIS_MATRIX.toarray()
    adjacency = np.block([[np.zeros((3, 3)), dense], [dense.T, np.zeros((4, 4))]])
    order = np.array([4, 0, 6, 2, 1, 5, 3])
    binned = bin_adjacency_matrix(THESIS_MATRIX, BinnedAxis.from_order(order))
    assert binned.counts == adjacency[order][:, order].tolist()


def test_binning_sums_the_reordered_matrix_in_at_most_max_bins():
    matrix = generate_zipf_matrix(0, user_count=1000)
    labels = np.arange(matrix.shape[0]) % 3
    item_order = np.random.default_rng(0).permutation(matrix.shape[1])
    binned = bin_interaction_matrix(matrix, BinnedAxis.from_labels(labels, 3), BinnedAxis.from_order(item_order))
    reordered = np.vstack([matrix.toarray()[labels == label] for label in range(3)])[:, item_order]
    height, width = binned.row_step, binned.column_step
    assert binned.counts == [
        [reordered[row : row + height, column : column + width].sum() for column in range(0, reordered.shape[1], width)]
        for row in range(0, len(reordered), height)
    ]
    assert max(np.shape(binned.counts)) <= MAX_BINS
    assert binned.row_sizes == np.bincount(labels).tolist()
