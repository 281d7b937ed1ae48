"""Most popular items: the general recommendations of Hietala (2015), the baseline, and the last fallback."""

from typing import Annotated

import numpy as np

from recommender.algorithms.base import Algorithm
from recommender.data.interactions import Interactions
from recommender.parameters import HalfLife, Parameters
from recommender.ranking import Lists
from recommender.storage import Stored


class Popular(Algorithm):
    """The items with the most buyers, the same for everyone."""

    name = "popular"

    class Params(Parameters):
        half_life: HalfLife = None

    item_scores: Annotated[np.ndarray, Stored("item_scores")]
    ranked_items: Annotated[np.ndarray, Stored("ranked_items")]  # by descending score

    def _fit(self, data: Interactions) -> None:
        self._set_item_scores(data.popularity(self.params.half_life))

    def _set_item_scores(self, item_scores: np.ndarray) -> None:
        """Set the ranking from `item_scores`. Other non-personalized algorithms inherit it, and call it from `_fit`."""
        self.item_scores = item_scores.astype(np.float32)
        self.ranked_items = np.argsort(-self.item_scores, kind="stable").astype(np.int32)

    def _scores(self, data: Interactions) -> np.ndarray:
        return np.tile(self.item_scores, (data.n_users, 1))

    def _select_top_items(self, data: Interactions, n: int, eligible: np.ndarray, hidden: np.ndarray) -> Lists:
        from recommender.kernels.top_n import select_top_from_ranking

        lists = Lists.allocate_empty(data.n_users, n)
        select_top_from_ranking(
            self.ranked_items, self.item_scores, data.indptr, data.indices, hidden, eligible, lists.items, lists.scores
        )
        return lists

    def _get_top_block_size(self) -> int:
        return 16_384
