"""The distribution of interactions over users and items (Hietala 2015, 5.1 and 5.2)."""

import numpy as np
from scipy import sparse

from recommender.analysis.results import TARGET_REACH, Counts, DegreeDistribution, Histogram, Reach

MAX_LINEAR_BINS = 40
MAX_CURVE_POINTS = 300


def count(matrix: sparse.csr_array) -> Counts:
    """Return the number of interactions, the degree distributions and the reach curve of `matrix`."""
    user_degrees, item_degrees = compute_degrees(matrix)
    return Counts(
        int(matrix.nnz), _summarize_degrees(user_degrees), _summarize_degrees(item_degrees), _compute_reach(matrix)
    )


def compute_degrees(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of entries in each row, and in each column, of `matrix`."""
    return np.diff(matrix.indptr), np.bincount(matrix.indices, minlength=matrix.shape[1])


def sort_items_by_popularity(matrix: sparse.csr_array) -> np.ndarray:
    """Return the column indices of `matrix`, by decreasing degree."""
    return np.argsort(-compute_degrees(matrix)[1], kind="stable")


def _summarize_degrees(degrees: np.ndarray) -> DegreeDistribution:
    max_degree = int(degrees.max())
    bin_width = -(-max_degree // MAX_LINEAR_BINS)
    return DegreeDistribution(
        count=len(degrees),
        singleton_count=int((degrees == 1).sum()),
        median=float(np.median(degrees)),
        mean=float(degrees.mean()),
        maximum=max_degree,
        linear=_build_histogram(degrees, np.arange(1, max_degree + bin_width + 1, bin_width)),
        logarithmic=_build_histogram(degrees, 2 ** np.arange(max_degree.bit_length() + 1)),
    )


def _build_histogram(values: np.ndarray, edges: np.ndarray) -> Histogram:
    return Histogram(edges.tolist(), np.histogram(values, edges)[0].tolist())


def _compute_reach(matrix: sparse.csr_array) -> Reach:
    """Return the fraction of users who have any of the n most popular items, for log-spaced values of n."""
    user_count, item_count = matrix.shape
    popularity_ranks = np.argsort(sort_items_by_popularity(matrix)).astype(np.int32)
    best_rank_per_user = np.minimum.reduceat(popularity_ranks[matrix.indices], matrix.indptr[:-1])
    user_shares = np.bincount(best_rank_per_user, minlength=item_count).cumsum() / user_count
    needed_item_count = int(user_shares.searchsorted(TARGET_REACH)) + 1
    item_counts = np.union1d(np.geomspace(1, item_count, MAX_CURVE_POINTS).round().astype(int), [needed_item_count])
    return Reach(item_counts.tolist(), user_shares[item_counts - 1].tolist(), needed_item_count)
