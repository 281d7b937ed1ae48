"""The three clusterings, on matrices with planted clusters, and the description and matching of clusters."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from recommender.analysis.compactness import analyse_compactness, cluster_user_factors
from recommender.analysis.connectivity import Spectrum, connectivity
from recommender.analysis.core import Core
from recommender.analysis.counts import count
from recommender.analysis.distinctive_features import find_distinctive_features
from recommender.analysis.tastes import match_clusters, taste_groups
from recommender.synthetic import generate


def generate_planted_clusters(cluster_count, noise=0.01, seed=0, users_per_cluster=60, items_per_cluster=30):
    """Return a shuffled block matrix, the users' cluster labels and the items' cluster labels."""
    rng = np.random.default_rng(seed)
    user_labels, item_labels = (
        rng.permutation(cluster_count * size) % cluster_count for size in (users_per_cluster, items_per_cluster)
    )
    probabilities = np.where(user_labels[:, None] == item_labels, 0.4, noise)
    return sparse.csr_array(rng.random(probabilities.shape) < probabilities, dtype=np.float32), user_labels, item_labels


def generate_disconnected_clusters(isolated_pair_count=50):
    """Return the matrix and labels of components with 3, 2 and 1 clusters, and of isolated pairs with label -1."""
    matrices, user_labels, item_labels = [], [], []
    for cluster_count, first_label in ((3, 0), (2, 3), (1, 5)):
        matrix, component_user_labels, component_item_labels = generate_planted_clusters(
            cluster_count, seed=cluster_count
        )
        matrices.append(matrix)
        user_labels.extend(component_user_labels + first_label)
        item_labels.extend(component_item_labels + first_label)
    matrix = sparse.csr_array(sparse.block_diag([*matrices, sparse.eye(isolated_pair_count)]), dtype=np.float32)
    return matrix, user_labels + [-1] * isolated_pair_count, item_labels + [-1] * isolated_pair_count


def compute_dense_laplacian(matrix):
    """Return the random-walk Laplacian of the bipartite graph of `matrix`, by its definition."""
    dense = matrix.toarray().astype(float)
    adjacency = np.block([[np.zeros((len(dense),) * 2), dense], [dense.T, np.zeros((dense.shape[1],) * 2)]])
    degrees = np.diag(adjacency.sum(axis=1))
    return np.linalg.inv(degrees) @ (degrees - adjacency)


@pytest.mark.parametrize("cluster_count", [2, 5, 8])
def test_every_method_recovers_planted_clusters(cluster_count):
    matrix, user_labels, item_labels = generate_planted_clusters(cluster_count)
    node_labels = Spectrum.from_matrix(matrix, 20).cluster_nodes(cluster_count)
    assert adjusted_rand_score(user_labels, cluster_user_factors(matrix, cluster_count)) > 0.95
    assert adjusted_rand_score([*user_labels, *item_labels], node_labels) > 0.95
    assert adjusted_rand_score(user_labels, taste_groups(matrix, cluster_count)) > 0.95


@pytest.mark.parametrize("cluster_count", [2, 5, 8])
def test_automatic_cluster_count_equals_the_planted_count(cluster_count):
    assert taste_groups(generate_planted_clusters(cluster_count)[0]).max() + 1 == cluster_count


def test_planted_clusters_are_recovered_in_a_disconnected_graph():
    matrix, user_labels, item_labels = generate_disconnected_clusters()
    assert adjusted_rand_score([*user_labels, *item_labels], Spectrum.from_matrix(matrix, 20).cluster_nodes(6)) > 0.97
    assert adjusted_rand_score(user_labels, taste_groups(matrix)) > 0.97
    result = connectivity(matrix, 6)
    assert (result.components, result.small_components, len(result.clusters), result.regularised) == (53, 50, 6, False)
    assert (result.unclustered.users, result.unclustered.items, result.unclustered.internal_share) == (50, 50, 1)
    assert all(cluster.internal_share > 0.9 for cluster in result.clusters)


def test_largest_components_get_one_cluster_each_if_components_outnumber_clusters():
    result = connectivity(generate_disconnected_clusters()[0], 2)
    assert [cluster.users for cluster in result.clusters] == [180, 120]
    assert result.unclustered.users == 60 + 50


def test_eigenvalues_match_the_dense_laplacian_without_the_zeros_of_small_components():
    matrix = generate_disconnected_clusters(isolated_pair_count=4)[0]
    expected = np.sort(np.linalg.eigvals(compute_dense_laplacian(matrix)).real)
    assert connectivity(matrix, 6).eigenvalues == pytest.approx(expected[4:24], abs=1e-5)


def test_eigenvectors_satisfy_the_eigenvalue_equation():
    matrix = generate_planted_clusters(8)[0]
    (component,) = Spectrum.from_matrix(matrix, 10).components
    expected = component.eigenvectors * component.eigenvalues
    assert compute_dense_laplacian(matrix) @ component.eigenvectors == pytest.approx(expected, abs=1e-5)


def test_second_eigenvector_separates_two_clusters():
    matrix, user_labels, item_labels = generate_planted_clusters(2)
    sorted_labels = np.append(user_labels, item_labels)[Spectrum.from_matrix(matrix, 5).sort_by_second_eigenvector()]
    assert np.count_nonzero(np.diff(sorted_labels)) == 1


def test_tiny_weakly_connected_subgraphs_trigger_regularisation():
    main_component = generate_planted_clusters(3, noise=0.05)[0]
    matrix = sparse.lil_array(sparse.block_diag([main_component, *[np.ones((2, 4))] * 4]))
    matrix[[180, 182, 184, 186], [0, 1, 2, 3]] = 1
    result = connectivity(Core.of(matrix).matrix, 3)
    assert result.regularised
    assert all(55 <= cluster.users <= 70 for cluster in result.clusters)


def test_few_heavy_buyers_do_not_form_a_cluster():
    shop = generate(600, 200, 8000, group_count=5)
    heavy_buyers = np.random.default_rng(0).random((6, 200)) < 0.7
    labels = taste_groups(Core.of(sparse.vstack([shop.matrix(), sparse.csr_array(heavy_buyers)])).matrix)
    assert len(np.bincount(labels)) == 5
    assert np.bincount(labels).min() > 80
    assert adjusted_rand_score(shop.customer_groups, labels[:600]) > 0.5


def test_categories_cluster_users_who_share_no_item():
    item_categories = np.arange(90) % 3
    category_matrix = sparse.csr_array(np.eye(3, dtype=np.float32)[item_categories])
    assert adjusted_rand_score(item_categories, taste_groups(Core.of(np.eye(90)).matrix, None, category_matrix)) == 1


@pytest.mark.parametrize("dense", [np.ones((1, 1)), np.ones((40, 1)), np.ones((1, 40)), np.ones((40, 5)), np.eye(300)])
@pytest.mark.filterwarnings("error")
def test_degenerate_matrix_keeps_all_interactions_and_has_no_taste_groups(dense):
    matrix = Core.of(dense).matrix
    assert count(matrix).interactions == dense.sum()
    assert np.sum(analyse_compactness(matrix, 10).by_popularity.counts) == dense.sum()
    assert np.sum(connectivity(matrix, 10).clustered.counts) == dense.sum()
    assert (taste_groups(matrix) == -1).all()


def test_distinctive_features_are_relative_to_the_cluster_total():
    counts = sparse.csr_array(np.array([[800, 100, 100, 2], [80, 10, 110, 0]]))
    large_cluster_features, small_cluster_features = find_distinctive_features(counts, counts.sum(axis=1), 5)
    assert [feature.column for feature in large_cluster_features] == [0, 1]
    assert [(feature.column, feature.count) for feature in small_cluster_features] == [(2, 110)]
    assert small_cluster_features[0].lift == pytest.approx((110 / 200) / (100 / 1002), rel=0.01)


def test_clusters_match_if_they_share_enough_users():
    old_labels = np.repeat([0, 1, 2], 20)
    new_labels = np.array([5] * 20 + [4] * 15 + [0] * 5 + [0, 1, 2, 3] * 5)
    assert match_clusters(old_labels, new_labels) == [(0, 5), (1, 4)]
