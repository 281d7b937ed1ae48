"""Finds the items, categories or words that are over-represented in each cluster."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

MIN_PURCHASE_COUNT = 3
MIN_LIFT = 1.2


@dataclass(frozen=True)
class DistinctiveFeature:
    """A column that is over-represented in one cluster."""

    column: int
    count: int
    lift: float  # its share of the cluster's interactions, divided by its share of the other clusters'
    deviance: float


def find_distinctive_features(
    counts: sparse.csr_array, totals: np.ndarray, max_count: int
) -> list[list[DistinctiveFeature]]:
    """Return up to `max_count` over-represented columns for each row of `counts`, which is clusters × features.

    Counts are relative to the cluster's entry in `totals`, so that heavy buyers do not score high on everything.
    Features are ranked by Poisson deviance, which accounts for both the lift and the number of purchases.
    """
    column_totals, features_by_cluster = counts.sum(axis=0, dtype=np.float64), []
    for cluster, cluster_total in enumerate(totals):
        row = counts[[cluster]]
        columns, observed = row.indices, row.data.astype(np.float64)
        # A pseudocount of 0.5 keeps the lift finite if no other cluster has the feature.
        expected = (column_totals[columns] - observed + 0.5) * cluster_total / max(totals.sum() - cluster_total, 1)
        lifts = observed / expected
        pooled_expected = column_totals[columns] * cluster_total / totals.sum()
        deviances = observed * np.log(observed / pooled_expected) - observed + pooled_expected
        eligible = np.flatnonzero((observed >= MIN_PURCHASE_COUNT) & (lifts >= MIN_LIFT))
        top_indices = eligible[np.lexsort((columns[eligible], -deviances[eligible]))[:max_count]]
        features_by_cluster.append(
            [
                DistinctiveFeature(int(columns[i]), int(observed[i]), float(lifts[i]), float(deviances[i]))
                for i in top_indices
            ]
        )
    return features_by_cluster
