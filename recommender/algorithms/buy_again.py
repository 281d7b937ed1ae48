"""Buy again: ranks the items of a history by how likely they are to be reordered soon.

The score is a product of six features, each raised to its weight.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from recommender.algorithms.model_cache import CompositeAlgorithm, FittedModelCache
from recommender.data.events import SECONDS_PER_DAY
from recommender.data.interactions import Interactions
from recommender.data.pairs import PURCHASE
from recommender.parameters import HalfLife, Parameters, Search
from recommender.ranking import Lists
from recommender.storage import Stored

FEATURE_NAMES = ("recency", "frequency", "due", "popularity", "trend", "loyalty")
POPULARITY_HALF_LIFE_DAYS = 10.0
PRIOR_REORDER_INTERVAL_DAYS = 30.0

Weight = Annotated[float, Field(ge=0, le=5)]


class BuyAgain(CompositeAlgorithm):
    """What a user is due to reorder. It lists only what they have bought and kept, so nothing is hidden from it."""

    name = "buy-again"

    class Params(Parameters):
        half_life: HalfLife = 60.0
        recency: Annotated[
            Weight, Field(description="The user's own orders of the item, weighted by age."), Search(0, 2, step=0.2)
        ] = 0.35
        frequency: Annotated[
            Weight, Field(description="The user's own orders of the item, of any age."), Search(0, 2, step=0.2)
        ] = 0.45
        due: Annotated[
            Weight, Field(description="Wait until the usual time between orders has passed."), Search(0, 1, step=0.1)
        ] = 0.1
        popularity: Annotated[Weight, Field(description="The item's recent buyers."), Search(0, 1, step=0.1)] = 0.2
        trend: Annotated[
            Weight, Field(description="The item's recent buyers against its usual number."), Search(0, 1, step=0.1)
        ] = 0.35
        loyalty: Annotated[
            Weight, Field(description="How often the item's buyers order it again."), Search(0, 2, step=0.2)
        ] = 0.3

    item_features: Annotated[np.ndarray, Stored("item_features")]  # items × (popularity, trend, loyalty)
    # For each item, the mean number of days between two orders by one user.
    reorder_intervals: Annotated[np.ndarray, Stored("reorder_intervals")]

    def compute_features(self, data: Interactions) -> np.ndarray:
        """Return pairs × `FEATURE_NAMES` for the histories `data`, on a log scale."""
        order_counts = np.maximum(data.order_counts(), 1)
        decayed_counts = data.order_counts(self.params.half_life, self.now) if self.now is not None else order_counts
        last_purchase_days, span_days = _compute_purchase_spans(data)
        interval_days = (span_days + self.reorder_intervals[data.indices]) / order_counts
        elapsed_days = np.maximum(np.nan_to_num((self.now or 0) / SECONDS_PER_DAY - last_purchase_days, nan=1e9), 0)
        due_factors = 1 - 0.9 * np.exp(-2 * elapsed_days / interval_days)
        pair_features = np.log([decayed_counts + 0.02, order_counts, due_factors]).T
        return np.hstack([pair_features, self.item_features[data.indices]], dtype=np.float32)

    @staticmethod
    def get_reorderable_mask(data: Interactions) -> np.ndarray:
        """Return the mask of the pairs of `data` that were purchased and not fully returned."""
        return data.reduce_by_pair(np.logical_or, data.events.type == PURCHASE) & ~data.returned

    def _fit_from_cache(self, model_cache: FittedModelCache) -> None:
        data, all_time_buyers = model_cache.data, model_cache.demand.buyer_counts
        recent_buyers = data.popularity(POPULARITY_HALF_LIFE_DAYS)
        expected_buyers = all_time_buyers * recent_buyers.sum() / max(all_time_buyers.sum(), 1e-9)
        trend = np.log((recent_buyers + 2) / (expected_buyers + 2))
        order_counts = data.order_counts()
        buyer_counts = np.bincount(data.indices, order_counts > 0, self.n_items)
        reorder_counts = np.bincount(data.indices, np.maximum(order_counts - 1, 0), self.n_items)
        mean_reorder_rate = (reorder_counts.sum() + 1) / (buyer_counts.sum() + 1)
        loyalty = np.log((reorder_counts + 1) / (buyer_counts * mean_reorder_rate + 1))
        self.item_features = np.column_stack([np.log1p(recent_buyers), trend, loyalty]).astype(np.float32)
        total_span_days = np.bincount(data.indices, _compute_purchase_spans(data)[1], self.n_items)
        self.reorder_intervals = (total_span_days + PRIOR_REORDER_INTERVAL_DAYS) / (reorder_counts + 1)

    def _score_pairs(self, data: Interactions) -> np.ndarray:
        weights = np.array([getattr(self.params, name) for name in FEATURE_NAMES])
        log_scores = (self.compute_features(data) * weights).sum(axis=1)
        return (np.exp(log_scores.clip(-80, 80)) * self.get_reorderable_mask(data)).astype(np.float32)

    def _scores(self, data: Interactions) -> np.ndarray:
        scores = np.zeros(data.shape, np.float32)
        scores[data.pair_users, data.indices] = self._score_pairs(data)
        return scores

    def _select_top_items(self, data: Interactions, n: int, eligible: np.ndarray, hidden: np.ndarray) -> Lists:
        from recommender.kernels.top_n import select_top_from_pairs

        lists, pair_scores = Lists.allocate_empty(data.n_users, n), self._score_pairs(data) * eligible[data.indices]
        select_top_from_pairs(data.indptr, data.indices, pair_scores, lists.items, lists.scores)
        lists.personal[:] = lists.items[:, 0] >= 0
        return lists

    def _get_top_block_size(self) -> int:
        return 1024

    def _contributions(self, data: Interactions, items: np.ndarray) -> np.ndarray:
        return self._score_pairs(data)[:, None] * (items[data.pair_users] == data.indices[:, None])


def _compute_purchase_spans(data: Interactions) -> tuple[np.ndarray, np.ndarray]:
    """Return the Unix day of each pair's last purchase (NaN if unknown), and the days from its first to its last."""
    purchase_days = np.where(data.events.type == PURCHASE, data.events.time / SECONDS_PER_DAY, np.nan)
    last_purchase_days = data.reduce_by_pair(np.fmax, purchase_days)
    return last_purchase_days, np.nan_to_num(last_purchase_days - data.reduce_by_pair(np.fmin, purchase_days))
