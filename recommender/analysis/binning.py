"""Reorders matrices and downsamples them to a bounded size, for heat maps."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from recommender.analysis.results import BinnedMatrix

MAX_BINS = 128  # per axis


@dataclass(frozen=True)
class BinnedAxis:
    """A permutation of rows or columns, and the sizes of the consecutive clusters in it."""

    order: np.ndarray
    cluster_sizes: list[int]

    @classmethod
    def from_order(cls, order: np.ndarray) -> "BinnedAxis":
        """Return an axis in the given `order`, as a single cluster."""
        return cls(order, [len(order)])

    @classmethod
    def from_labels(cls, labels: np.ndarray, cluster_count: int) -> "BinnedAxis":
        """Return an axis sorted by the cluster `labels`."""
        return cls(np.argsort(labels, kind="stable"), np.bincount(labels, minlength=cluster_count).tolist())

    @property
    def bin_width(self) -> int:
        return -(-len(self.order) // MAX_BINS)

    @property
    def bin_count(self) -> int:
        return -(-len(self.order) // self.bin_width)

    def compute_bin_indices(self) -> np.ndarray:
        """Return the bin of each row or column, by its original index."""
        bin_indices = np.empty(len(self.order), np.int32)
        bin_indices[self.order] = np.arange(len(self.order)) // self.bin_width
        return bin_indices


def bin_interaction_matrix(matrix: sparse.csr_array, user_axis: BinnedAxis, item_axis: BinnedAxis) -> BinnedMatrix:
    """Return `matrix` with its rows binned by `user_axis` and its columns by `item_axis`."""
    shape = user_axis.bin_count, item_axis.bin_count
    counts = _count_entries_per_bin(matrix, user_axis.compute_bin_indices(), item_axis.compute_bin_indices(), shape)
    return BinnedMatrix(
        counts.tolist(), user_axis.bin_width, item_axis.bin_width, user_axis.cluster_sizes, item_axis.cluster_sizes
    )


def bin_adjacency_matrix(matrix: sparse.csr_array, node_axis: BinnedAxis) -> BinnedMatrix:
    """Return `[[0, A], [Aᵀ, 0]]` binned by `node_axis`, where A is `matrix`. Users precede items."""
    user_bins, item_bins = np.split(node_axis.compute_bin_indices(), [matrix.shape[0]])
    counts = _count_entries_per_bin(matrix, user_bins, item_bins, (node_axis.bin_count, node_axis.bin_count))
    bin_width, cluster_sizes = node_axis.bin_width, node_axis.cluster_sizes
    return BinnedMatrix((counts + counts.T).tolist(), bin_width, bin_width, cluster_sizes, cluster_sizes)


def _count_entries_per_bin(
    matrix: sparse.csr_array, row_bins: np.ndarray, column_bins: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    flat_bins = (row_bins * shape[1]).repeat(np.diff(matrix.indptr)) + column_bins[matrix.indices]
    return np.bincount(flat_bins, minlength=shape[0] * shape[1]).reshape(shape)
