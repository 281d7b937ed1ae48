"""Top-N selection from scores. Ties go to the lower item index."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from recommender.data.interactions import Interactions


@dataclass(frozen=True, eq=False)
class Lists:
    """One top-N list per history, by descending score."""

    items: np.ndarray  # rows × n item indices, padded with -1 where fewer are eligible
    scores: np.ndarray  # rows × n; 0 in the padding
    personal: np.ndarray  # per row; False if the history gave the model no signal, so that best-sellers would do better

    @classmethod
    def allocate_empty(cls, row_count: int, n: int) -> "Lists":
        """Return `row_count` uninitialized lists of length `n`, for a kernel to fill."""
        return cls(np.empty((row_count, n), np.int32), np.empty((row_count, n), np.float32), np.zeros(row_count, bool))

    @classmethod
    def concatenate(cls, blocks: Sequence["Lists"]) -> "Lists":
        """Return the rows of all `blocks`, in order."""
        if len(blocks) == 1:
            return blocks[0]
        return cls(
            np.concatenate([block.items for block in blocks]),
            np.concatenate([block.scores for block in blocks]),
            np.concatenate([block.personal for block in blocks]),
        )

    def with_personal_from_scores(self) -> "Lists":
        """Return the lists with `personal` set where a score is non-zero. An all-zero list is just in index order."""
        return Lists(self.items, self.scores, np.logical_or.reduce(self.scores != 0, axis=1))

    def filter_by_min_score(self, min_score: float) -> "Lists":
        """Return the lists with the items that score below `min_score` replaced by padding."""
        retained = self.scores >= min_score
        return Lists(np.where(retained, self.items, -1), np.where(retained, self.scores, 0), self.personal)


def select_top_items(
    scores: np.ndarray,
    data: Interactions,
    n: int,
    eligible: np.ndarray | None = None,
    hidden: np.ndarray | None = None,
    column_items: np.ndarray | None = None,
) -> Lists:
    """Return the top `n` items of each row of `scores` (rows × items), which is not modified.

    `eligible` is a mask of items. `hidden` is a mask of the pairs of `data` to exclude, by default `data.hidden`. An
    item that scores -inf is never listed. If `scores` covers only some items, `column_items` lists them in ascending
    order, and the others score 0.
    """
    from recommender.kernels.top_n import select_top_from_scores

    column_items = get_item_range(data.n_items) if column_items is None else column_items
    if scores.shape != (data.n_users, len(column_items)):
        raise ValueError(f"scores has the shape {scores.shape}, expected {(data.n_users, len(column_items))}.")
    lists = Lists.allocate_empty(len(scores), n)
    select_top_from_scores(
        np.ascontiguousarray(scores, np.float32),
        column_items,
        data.indptr,
        data.indices,
        data.hidden if hidden is None else hidden,
        np.ones(data.n_items, bool) if eligible is None else eligible,
        lists.items,
        lists.scores,
    )
    return lists.with_personal_from_scores()


@lru_cache(maxsize=8)
def get_item_range(n_items: int) -> np.ndarray:
    """Return the item indices from 0 to `n_items - 1`. The array is cached, so do not modify it."""
    return np.arange(n_items, dtype=np.int32)
