"""Spectral clustering of the bipartite user-item graph (Hietala 2015, 5.3.2).

The graph's nodes are the users and then the items. Its Laplacian `D⁻¹(D − A_f)` is never formed: with the SVD of
`D_u^-½ A D_i^-½`, the smallest eigenvalues are `1 − σ` and their eigenvectors `D_u^-½ u` over `D_i^-½ v`.

Each connected component has an eigenvalue of zero, and a sparse shop has thousands of components with one or two
users. Their zeros would displace all other eigenvalues, so small components are only counted, and each of the others
is decomposed separately.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.preprocessing import normalize

from recommender.analysis.binning import BinnedAxis, bin_adjacency_matrix, bin_interaction_matrix
from recommender.analysis.core import compute_degree_scales, normalize_by_degree
from recommender.analysis.kmeans import cluster_points, relabel_by_size
from recommender.analysis.results import Bicluster, Connectivity
from recommender.linalg.svd import compute_truncated_svd

MIN_EIGENVALUE_COUNT = 20
MIN_COMPONENT_FRACTION = 0.01  # of the largest component's nodes; components below it count as small
MAX_CLUSTER_FRACTION = 0.8  # of all nodes; a larger cluster triggers regularisation


@dataclass(frozen=True)
class Component:
    """A connected component, with the smallest eigenvalues of its Laplacian."""

    nodes: np.ndarray
    eigenvalues: np.ndarray  # ascending
    eigenvectors: np.ndarray  # nodes × eigenvalues


@dataclass(frozen=True)
class Spectrum:
    """The Laplacian's eigendecomposition, by connected component."""

    component_labels: np.ndarray  # for each node; the largest component has label 0
    components: list[Component]  # without the small ones

    @classmethod
    def from_matrix(cls, matrix: sparse.csr_array, eigenvalue_count: int, regularised: bool = False) -> "Spectrum":
        """Return the `eigenvalue_count` smallest eigenpairs of each of at most that many components of `matrix`."""
        component_labels = _label_components(matrix)
        sizes = np.bincount(component_labels)[:eigenvalue_count]
        components = [
            _solve_component(matrix, np.flatnonzero(component_labels == label), eigenvalue_count, regularised)
            for label in np.flatnonzero(sizes >= MIN_COMPONENT_FRACTION * sizes[0])
        ]
        return cls(component_labels, components)

    @property
    def eigenvalues(self) -> np.ndarray:
        return np.sort(np.concatenate([component.eigenvalues for component in self.components]))

    def sort_by_second_eigenvector(self) -> np.ndarray:
        """Return the node indices sorted by component, and within each by its second eigenvector."""
        second_eigenvector = np.zeros(len(self.component_labels), np.float32)
        for component in self.components:
            second_eigenvector[component.nodes] = component.eigenvectors[:, min(1, len(component.eigenvalues) - 1)]
        return np.lexsort((second_eigenvector, self.component_labels))

    def cluster_nodes(self, k: int) -> np.ndarray:
        """Return each node's cluster label, or -1 in small components and outside the `k` largest ones.

        A component gets one cluster for each of its eigenvalues among the `k` smallest. The eigenvectors' rows are
        normalized to unit length (Ng, Jordan and Weiss 2002), because k-means would otherwise only separate outliers.
        """
        eigenvalues = [component.eigenvalues for component in self.components]
        component_indices = np.concatenate([np.full(len(values), index) for index, values in enumerate(eigenvalues)])
        smallest_indices = np.argsort(np.concatenate(eigenvalues), kind="stable")[:k]
        cluster_counts = np.bincount(component_indices[smallest_indices])
        labels = np.full(len(self.component_labels), -1)
        for component, cluster_count in zip(self.components, cluster_counts, strict=False):
            embedding = normalize(component.eigenvectors[:, :cluster_count])
            labels[component.nodes] = labels.max() + 1 + cluster_points(embedding, cluster_count)
        return labels


def connectivity(matrix: sparse.csr_array, k: int) -> Connectivity:
    """Return the Laplacian's smallest eigenvalues, `k` spectral clusters and the binned matrices of `matrix`."""
    user_count, item_count = matrix.shape
    eigenvalue_count = max(MIN_EIGENVALUE_COUNT, k + 1)
    spectrum = Spectrum.from_matrix(matrix, eigenvalue_count)
    labels = spectrum.cluster_nodes(k)
    # One dominant cluster means that the smallest eigenvalues belong to tiny, weakly connected subgraphs.
    regularised = bool(labels.max() > 0 and np.bincount(labels + 1)[1:].max() > MAX_CLUSTER_FRACTION * len(labels))
    if regularised:
        labels = Spectrum.from_matrix(matrix, k, regularised=True).cluster_nodes(k)
    cluster_count = labels.max() + 1
    labels[labels < 0] = cluster_count
    user_labels, item_labels = np.split(labels, [user_count])
    biclusters = _summarize_clusters(matrix, user_labels, item_labels)
    label_count, component_count = len(biclusters), int(spectrum.component_labels.max()) + 1
    return Connectivity(
        eigenvalues=spectrum.eigenvalues[:eigenvalue_count].tolist(),
        components=component_count,
        small_components=component_count - len(spectrum.components),
        regularised=regularised,
        clusters=biclusters[:cluster_count],
        unclustered=biclusters[-1] if label_count > cluster_count else None,
        interactions=bin_interaction_matrix(
            matrix, BinnedAxis.from_order(np.arange(user_count)), BinnedAxis.from_order(np.arange(item_count))
        ),
        adjacency=bin_adjacency_matrix(matrix, BinnedAxis(np.arange(len(labels)), [user_count, item_count])),
        sorted_adjacency=bin_adjacency_matrix(matrix, BinnedAxis.from_order(spectrum.sort_by_second_eigenvector())),
        clustered_adjacency=bin_adjacency_matrix(matrix, BinnedAxis.from_labels(labels, label_count)),
        clustered=bin_interaction_matrix(
            matrix, BinnedAxis.from_labels(user_labels, label_count), BinnedAxis.from_labels(item_labels, label_count)
        ),
    )


def _summarize_clusters(matrix: sparse.csr_array, user_labels: np.ndarray, item_labels: np.ndarray) -> list[Bicluster]:
    """Return the user, interaction, item and internal interaction counts of each label."""
    entry_labels = user_labels.astype(np.int16).repeat(np.diff(matrix.indptr))
    internal_labels = entry_labels[entry_labels == item_labels.astype(np.int16)[matrix.indices]]
    label_count = max(user_labels.max(), item_labels.max()) + 1
    counts = (
        np.bincount(labels, minlength=label_count).tolist()
        for labels in (user_labels, entry_labels, item_labels, internal_labels)
    )
    return list(map(Bicluster, *counts))


def _label_components(matrix: sparse.csr_array) -> np.ndarray:
    """Return each node's connected component, numbered by decreasing size."""
    user_count, item_count = matrix.shape
    indptr = np.pad(matrix.indptr, (0, item_count), mode="edge")
    adjacency = sparse.csr_array((matrix.data, matrix.indices + user_count, indptr), (user_count + item_count,) * 2)
    return relabel_by_size(connected_components(adjacency, directed=False)[1])


def _solve_component(
    matrix: sparse.csr_array, nodes: np.ndarray, eigenvalue_count: int, regularised: bool
) -> Component:
    """Return the smallest eigenpairs of the Laplacian of the connected component that consists of `nodes`."""
    user_count = matrix.shape[0]
    submatrix = matrix[nodes[nodes < user_count]][:, nodes[nodes >= user_count] - user_count]
    normalized = normalize_by_degree(submatrix, regularised)
    singular_values, right_vectors = compute_truncated_svd(normalized, eigenvalue_count)
    eigenvectors = np.vstack(
        [normalized @ (right_vectors / singular_values).astype(np.float32), right_vectors], dtype=np.float32
    )
    eigenvectors *= np.concatenate(compute_degree_scales(submatrix, regularised))[:, None]
    eigenvalues = np.maximum(1 - singular_values, 0)
    eigenvalues[0] = 0  # Exactly 0, so that every component gets a cluster before any is split.
    return Component(nodes, eigenvalues, eigenvectors)
