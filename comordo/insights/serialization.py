"""The stored JSON of `Analysis.counts`, `Analysis.compactness` and `Analysis.connectivity`.

The keys are literals, independent of the Python field names. Changing one takes a data migration.
"""

from collections.abc import Mapping
from typing import Any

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


def serialize_counts(counts: Counts) -> dict[str, Any]:
    """Return `counts` in the format of `Analysis.counts`."""
    return {
        "interactions": counts.interactions,
        "users": _serialize_degrees(counts.users),
        "items": _serialize_degrees(counts.items),
        "reach": {"items": counts.reach.items, "shares": counts.reach.shares, "needed": counts.reach.needed},
    }


def deserialize_counts(stored: Mapping[str, Any]) -> Counts:
    """Return the statistics that `serialize_counts` stored."""
    reach = stored["reach"]
    return Counts(
        interactions=stored["interactions"],
        users=_deserialize_degrees(stored["users"]),
        items=_deserialize_degrees(stored["items"]),
        reach=Reach(items=reach["items"], shares=reach["shares"], needed=reach["needed"]),
    )


def serialize_compactness(compactness: Compactness) -> dict[str, Any]:
    """Return `compactness` in the format of `Analysis.compactness`."""
    return {
        "clusters": [
            {"users": cluster.users, "interactions": cluster.interactions} for cluster in compactness.clusters
        ],
        "in_original_order": _serialize_matrix(compactness.in_original_order),
        "by_popularity": _serialize_matrix(compactness.by_popularity),
    }


def deserialize_compactness(stored: Mapping[str, Any]) -> Compactness:
    """Return the clustering that `serialize_compactness` stored."""
    return Compactness(
        clusters=[Cluster(cluster["users"], cluster["interactions"]) for cluster in stored["clusters"]],
        in_original_order=_deserialize_matrix(stored["in_original_order"]),
        by_popularity=_deserialize_matrix(stored["by_popularity"]),
    )


def serialize_connectivity(connectivity: Connectivity) -> dict[str, Any]:
    """Return `connectivity` in the format of `Analysis.connectivity`."""
    return {
        "eigenvalues": connectivity.eigenvalues,
        "components": connectivity.components,
        "small_components": connectivity.small_components,
        "regularised": connectivity.regularised,
        "clusters": [_serialize_bicluster(cluster) for cluster in connectivity.clusters],
        "unclustered": _serialize_bicluster(connectivity.unclustered) if connectivity.unclustered else None,
        "interactions": _serialize_matrix(connectivity.interactions),
        "adjacency": _serialize_matrix(connectivity.adjacency),
        "sorted_adjacency": _serialize_matrix(connectivity.sorted_adjacency),
        "clustered_adjacency": _serialize_matrix(connectivity.clustered_adjacency),
        "clustered": _serialize_matrix(connectivity.clustered),
    }


def deserialize_connectivity(stored: Mapping[str, Any]) -> Connectivity:
    """Return the clustering that `serialize_connectivity` stored."""
    return Connectivity(
        eigenvalues=stored["eigenvalues"],
        components=stored["components"],
        small_components=stored["small_components"],
        regularised=stored["regularised"],
        clusters=[_deserialize_bicluster(cluster) for cluster in stored["clusters"]],
        unclustered=_deserialize_bicluster(stored["unclustered"]) if stored["unclustered"] else None,
        interactions=_deserialize_matrix(stored["interactions"]),
        adjacency=_deserialize_matrix(stored["adjacency"]),
        sorted_adjacency=_deserialize_matrix(stored["sorted_adjacency"]),
        clustered_adjacency=_deserialize_matrix(stored["clustered_adjacency"]),
        clustered=_deserialize_matrix(stored["clustered"]),
    )


def _serialize_degrees(degrees: DegreeDistribution) -> dict[str, Any]:
    return {
        "count": degrees.count,
        "singleton_count": degrees.singleton_count,
        "median": degrees.median,
        "mean": degrees.mean,
        "maximum": degrees.maximum,
        "linear": {"edges": degrees.linear.edges, "counts": degrees.linear.counts},
        "logarithmic": {"edges": degrees.logarithmic.edges, "counts": degrees.logarithmic.counts},
    }


def _deserialize_degrees(stored: Mapping[str, Any]) -> DegreeDistribution:
    return DegreeDistribution(
        count=stored["count"],
        singleton_count=stored["singleton_count"],
        median=stored["median"],
        mean=stored["mean"],
        maximum=stored["maximum"],
        linear=Histogram(stored["linear"]["edges"], stored["linear"]["counts"]),
        logarithmic=Histogram(stored["logarithmic"]["edges"], stored["logarithmic"]["counts"]),
    )


def _serialize_bicluster(cluster: Bicluster) -> dict[str, Any]:
    return {
        "users": cluster.users,
        "interactions": cluster.interactions,
        "items": cluster.items,
        "internal_interactions": cluster.internal_interactions,
    }


def _deserialize_bicluster(stored: Mapping[str, Any]) -> Bicluster:
    return Bicluster(
        users=stored["users"],
        interactions=stored["interactions"],
        items=stored["items"],
        internal_interactions=stored["internal_interactions"],
    )


def _serialize_matrix(matrix: BinnedMatrix) -> dict[str, Any]:
    return {
        "counts": matrix.counts,
        "row_step": matrix.row_step,
        "column_step": matrix.column_step,
        "row_sizes": matrix.row_sizes,
        "column_sizes": matrix.column_sizes,
    }


def _deserialize_matrix(stored: Mapping[str, Any]) -> BinnedMatrix:
    return BinnedMatrix(
        counts=stored["counts"],
        row_step=stored["row_step"],
        column_step=stored["column_step"],
        row_sizes=stored["row_sizes"],
        column_sizes=stored["column_sizes"],
    )
