"""Clusters users by their whole histories: k-means on the rows of `U·S` (Hietala 2015, 5.3.1)."""

import numpy as np
from scipy import sparse

from recommender.analysis.binning import BinnedAxis, bin_interaction_matrix
from recommender.analysis.counts import sort_items_by_popularity
from recommender.analysis.kmeans import cluster_points
from recommender.analysis.results import Cluster, Compactness
from recommender.linalg.svd import compute_truncated_svd


def cluster_user_factors(matrix: sparse.csr_array, k: int) -> np.ndarray:
    """Return each user's label among `k` clusters of the rank-`k` SVD user factors of `matrix`."""
    right_vectors = compute_truncated_svd(matrix, k)[1]
    return cluster_points(matrix @ right_vectors.astype(np.float32), k)  # A·V = U·S


def analyse_compactness(matrix: sparse.csr_array, k: int) -> Compactness:
    """Return the sizes of `k` user clusters, and `matrix` binned with its rows sorted by cluster."""
    labels = cluster_user_factors(matrix, k)
    user_axis = BinnedAxis.from_labels(labels, labels.max() + 1)
    interaction_counts = np.bincount(labels, np.diff(matrix.indptr)).astype(int).tolist()
    return Compactness(
        clusters=list(map(Cluster, user_axis.cluster_sizes, interaction_counts)),
        in_original_order=bin_interaction_matrix(matrix, user_axis, BinnedAxis.from_order(np.arange(matrix.shape[1]))),
        by_popularity=bin_interaction_matrix(
            matrix, user_axis, BinnedAxis.from_order(sort_items_by_popularity(matrix))
        ),
    )
