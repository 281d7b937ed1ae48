"""Seeded k-means that fits its centroids on a sample, so that it scales to any number of points."""

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin
from threadpoolctl import threadpool_limits

MAX_SAMPLE_SIZE = 20_000  # enough for a few dozen centroids
RESTART_COUNT = 4


def sample_indices(point_count: int) -> np.ndarray:
    """Return a sorted, seeded sample of at most MAX_SAMPLE_SIZE indices below `point_count`."""
    return np.sort(np.random.default_rng(0).choice(point_count, min(point_count, MAX_SAMPLE_SIZE), replace=False))


def fit_centroids(points: np.ndarray, k: int) -> np.ndarray:
    """Return `k` centroids of a sample of `points`, or fewer if the sample has fewer distinct points."""
    sample = points[sample_indices(len(points))].astype(np.float64).round(5)
    distinct_count = len(np.unique(sample, axis=0))
    # On so few points, thread synchronization costs more than it saves.
    with threadpool_limits(1):
        return KMeans(min(k, distinct_count), n_init=RESTART_COUNT, random_state=0).fit(sample).cluster_centers_


def assign_clusters(points: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Return each point's label by its nearest centroid. Labels are consecutive, and 0 is the largest cluster."""
    with threadpool_limits(1):
        return relabel_by_size(pairwise_distances_argmin(points, centroids.astype(points.dtype)))


def cluster_points(points: np.ndarray, k: int) -> np.ndarray:
    """Return the label of each of `points` among at most `k` clusters."""
    return assign_clusters(points, fit_centroids(points, k))


def relabel_by_size(labels: np.ndarray) -> np.ndarray:
    """Return `labels` renumbered by decreasing cluster size."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def build_membership_matrix(labels: np.ndarray) -> sparse.csr_array:
    """Return the clusters × points indicator matrix of `labels`."""
    return sparse.csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))
