"""Clusters users by their preferences, for personas.

k-means on `U·S` mostly sorts users by purchase volume, and the Laplacian's eigenvectors mostly separate small groups of
outliers. So this module uses the regularised spectral embedding of Qin and Rohe (2013), and clusters by direction only.
"""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from recommender.analysis.core import compute_degree_scales, normalize_by_degree
from recommender.analysis.counts import compute_degrees
from recommender.analysis.kmeans import assign_clusters, build_membership_matrix, fit_centroids, sample_indices
from recommender.linalg.svd import compute_truncated_svd

MAX_AUTOMATIC_CLUSTERS = 12
MIN_USERS_PER_CLUSTER = 10  # on average
MIN_CLUSTER_FRACTION = 0.02  # of the users; preferred when the cluster count is selected automatically
MIN_MATCH_JACCARD = 0.3


def taste_groups(
    matrix: sparse.csr_array, k: int | None = None, categories: sparse.csr_array | None = None
) -> np.ndarray:
    """Return each user's cluster label, with 0 for the largest, and -1 for a user who shares no item with any cluster.

    Without `k`, the cluster count with the highest modularity is used. There is at most one cluster per ten users.
    `categories`, items × categories, makes users similar who bought different items of the same category.
    """
    max_clusters = min(k or MAX_AUTOMATIC_CLUSTERS, matrix.shape[0] // MIN_USERS_PER_CLUSTER)
    labels = np.full(matrix.shape[0], -1)
    features = matrix if categories is None else sparse.hstack([matrix, matrix @ categories], format="csr")
    features = features[:, compute_degrees(features)[1] > 1]  # A column with one user adds no similarity.
    if max_clusters < 2 or not features.nnz:
        return labels
    normalized = normalize_by_degree(features, regularised=True)
    embedding = normalized @ compute_truncated_svd(normalized, max_clusters)[1].astype(np.float32)
    k = max_clusters if k else _select_cluster_count(embedding, features, max_clusters)
    embedded_users, directions = _compute_directions(embedding[:, :k])
    embedded_labels = assign_clusters(directions, fit_centroids(directions, k))
    if embedded_labels.any():
        labels[embedded_users] = embedded_labels
    return labels


def match_clusters(old_labels: np.ndarray, new_labels: np.ndarray) -> list[tuple[int, int]]:
    """Return the (old, new) label pairs with a Jaccard index of at least MIN_MATCH_JACCARD, most similar first.

    `old_labels` and `new_labels` label the same users.
    """
    if not len(old_labels):
        return []
    intersections = (build_membership_matrix(old_labels) @ build_membership_matrix(new_labels).T).toarray()
    unions = intersections.sum(axis=1, keepdims=True) + intersections.sum(axis=0) - intersections
    jaccard = intersections / np.maximum(unions, 1)
    pairs = [(int(old), int(new)) for old, new in np.argwhere(jaccard >= MIN_MATCH_JACCARD)]
    return sorted(pairs, key=lambda pair: -jaccard[pair])


def _compute_directions(embedding: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the users with a non-zero `embedding`, and their mean-centred unit vectors."""
    norms = np.linalg.norm(embedding, axis=1)
    users = np.flatnonzero(norms > 1e-6 * norms.max())
    unit_vectors = embedding[users] / norms[users, None]
    return users, normalize((unit_vectors - unit_vectors.mean(axis=0, dtype=np.float64)).astype(np.float32).round(5))


def _select_cluster_count(embedding: np.ndarray, features: sparse.csr_array, max_clusters: int) -> int:
    """Return the count from 2 to `max_clusters` with the highest modularity, preferring those without tiny clusters."""
    nonempty_users = np.flatnonzero(np.diff(features.indptr))
    users = nonempty_users[sample_indices(len(nonempty_users))]
    # Dividing by the regularised degree limits a heavy buyer's weight to about twice the average user's.
    weighted = features[users]
    weighted = sparse.csr_array(weighted * compute_degree_scales(weighted, regularised=True)[0][:, None] ** 2)

    def score_cluster_count(k: int) -> tuple[bool, float]:
        embedded_users, directions = _compute_directions(embedding[users, :k])
        labels = assign_clusters(directions, fit_centroids(directions, k))
        has_no_tiny_cluster = np.bincount(labels).min() >= MIN_CLUSTER_FRACTION * len(labels)
        return has_no_tiny_cluster, _compute_modularity(weighted[embedded_users], labels) * len(embedded_users)

    return max(range(2, max_clusters + 1), key=score_cluster_count)


def _compute_modularity(matrix: sparse.csr_array, labels: np.ndarray) -> float:
    """Return Barber's (2007) bipartite modularity of the user `labels`, with each item in its best cluster."""
    observed = (build_membership_matrix(labels) @ matrix).toarray() / matrix.sum()
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0))
    return float((observed - expected).max(axis=0).sum())
