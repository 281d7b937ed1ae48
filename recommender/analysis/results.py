"""The results of an analysis: JSON-serializable values whose size is bounded for any dataset."""

from dataclasses import dataclass

TARGET_REACH = 0.95  # a fraction of the users


@dataclass(frozen=True)
class Histogram:
    """`counts[i]` is the number of values in [`edges[i]`, `edges[i + 1]`)."""

    edges: list[int]
    counts: list[int]


@dataclass(frozen=True)
class DegreeDistribution:
    """The distribution of the number of interactions per user, or per item."""

    count: int  # of users or items
    singleton_count: int  # of those with exactly one interaction
    median: float
    mean: float
    maximum: int
    linear: Histogram
    logarithmic: Histogram

    @property
    def singleton_share(self) -> float:
        return self.singleton_count / self.count


@dataclass(frozen=True)
class Reach:
    """Popularity concentration: the `items[i]` most popular items reach the fraction `shares[i]` of the users."""

    items: list[int]
    shares: list[float]
    needed: int  # the number of items that reaches TARGET_REACH


@dataclass(frozen=True)
class Counts:
    """The summary statistics of an interaction matrix."""

    interactions: int
    users: DegreeDistribution
    items: DegreeDistribution
    reach: Reach

    @property
    def density(self) -> float:
        return self.interactions / (self.users.count * self.items.count)

    @property
    def needed_share(self) -> float:
        """The fraction of the items that reaches TARGET_REACH."""
        return self.reach.needed / self.items.count


@dataclass(frozen=True)
class BinnedMatrix:
    """A downsampled matrix: each of `counts` is the sum over `row_step` rows and `column_step` columns."""

    counts: list[list[int]]
    row_step: int
    column_step: int
    row_sizes: list[int]  # the number of rows in each cluster
    column_sizes: list[int]  # the number of columns in each cluster


@dataclass(frozen=True)
class Cluster:
    """The number of users in a cluster, and of their interactions."""

    users: int
    interactions: int

    @property
    def mean_interactions(self) -> float:
        return self.interactions / max(self.users, 1)


@dataclass(frozen=True)
class Compactness:
    """User clusters, and the matrix with its rows sorted by cluster and its columns in two orders."""

    clusters: list[Cluster]
    in_original_order: BinnedMatrix
    by_popularity: BinnedMatrix


@dataclass(frozen=True)
class Bicluster(Cluster):
    """A cluster of both users and items."""

    items: int
    internal_interactions: int  # between its users and its items

    @property
    def internal_share(self) -> float:
        return self.internal_interactions / max(self.interactions, 1)


@dataclass(frozen=True)
class Connectivity:
    """The spectral clustering of the user-item graph."""

    eigenvalues: list[float]  # the smallest, without the zeros of the small components
    components: int
    small_components: int
    regularised: bool  # whether the clusters, but never the eigenvalues, come from the regularised Laplacian
    clusters: list[Bicluster]
    unclustered: Bicluster | None  # the components without a cluster; last in the clustered matrices
    interactions: BinnedMatrix
    adjacency: BinnedMatrix
    sorted_adjacency: BinnedMatrix
    clustered_adjacency: BinnedMatrix
    clustered: BinnedMatrix
