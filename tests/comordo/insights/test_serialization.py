"""Pins the stored formats of the insights app. If a test here fails, existing rows need a data migration."""

from comordo.insights import serialization
from comordo.insights.persona_members import PK_DTYPE
from comordo.insights.sales import DAILY_SALES_DTYPE
from recommender.analysis.results import (
    Bicluster,
    BinnedMatrix,
    Cluster,
    Compactness,
    Connectivity,
    Counts,
    DegreeDistribution,
    Histogram,
    Reach,
)


def build_matrix(count):
    """Return a one-cell BinnedMatrix with `count` entries, and its stored form."""
    stored = {"counts": [[count]], "row_step": 2, "column_step": 3, "row_sizes": [4], "column_sizes": [5]}
    return BinnedMatrix([[count]], 2, 3, [4], [5]), stored


def build_degrees(count):
    """Return a DegreeDistribution over `count` nodes, and its stored form."""
    stored = {
        "count": count,
        "singleton_count": 1,
        "median": 2.0,
        "mean": 2.5,
        "maximum": 3,
        "linear": {"edges": [1, 5], "counts": [6]},
        "logarithmic": {"edges": [1, 4], "counts": [7]},
    }
    return DegreeDistribution(count, 1, 2.0, 2.5, 3, Histogram([1, 5], [6]), Histogram([1, 4], [7])), stored


def test_counts_format():
    (users, stored_users), (items, stored_items) = build_degrees(10), build_degrees(20)
    counts = Counts(30, users, items, Reach([1, 2], [0.5, 1.0], 2))
    stored = {
        "interactions": 30,
        "users": stored_users,
        "items": stored_items,
        "reach": {"items": [1, 2], "shares": [0.5, 1.0], "needed": 2},
    }
    assert serialization.serialize_counts(counts) == stored
    assert serialization.deserialize_counts(stored) == counts


def test_compactness_format():
    matrices, stored_matrices = zip(*map(build_matrix, range(2)), strict=True)
    compactness = Compactness([Cluster(8, 9)], *matrices)
    stored = {
        "clusters": [{"users": 8, "interactions": 9}],
        "in_original_order": stored_matrices[0],
        "by_popularity": stored_matrices[1],
    }
    assert serialization.serialize_compactness(compactness) == stored
    assert serialization.deserialize_compactness(stored) == compactness


def test_connectivity_format():
    matrices, stored_matrices = zip(*map(build_matrix, range(5)), strict=True)
    connectivity = Connectivity([0.0, 0.5], 3, 2, True, [Bicluster(4, 5, 6, 7)], Bicluster(8, 9, 10, 11), *matrices)
    stored = {
        "eigenvalues": [0.0, 0.5],
        "components": 3,
        "small_components": 2,
        "regularised": True,
        "clusters": [{"users": 4, "interactions": 5, "items": 6, "internal_interactions": 7}],
        "unclustered": {"users": 8, "interactions": 9, "items": 10, "internal_interactions": 11},
        "interactions": stored_matrices[0],
        "adjacency": stored_matrices[1],
        "sorted_adjacency": stored_matrices[2],
        "clustered_adjacency": stored_matrices[3],
        "clustered": stored_matrices[4],
    }
    assert serialization.serialize_connectivity(connectivity) == stored
    assert serialization.deserialize_connectivity(stored) == connectivity


def test_packed_array_layouts():
    assert PK_DTYPE.str == "<i8"
    assert DAILY_SALES_DTYPE.descr == [
        ("product", "<i8"),
        ("day", "<i4"),
        ("orders", "<i4"),
        ("units", "<f4"),
        ("revenue", "<f8"),
    ]
