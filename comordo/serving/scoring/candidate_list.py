"""A user's candidates from one scorer, and the scoring of a batch of such lists."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from comordo.serving.candidates import trim_padding
from comordo.serving.request import UserContext
from comordo.serving.scoring.base import Scorer

SHARED_RANKING_DEPTH = 2_000  # A ranking that a batch shares must extend past every user's consumed items.


class CandidateList:
    """A prefix of the ranking of `scorer` for `user`. It is extended when the reranker reads past its end."""

    __slots__ = ("candidates", "has_reasons", "histories", "scorer", "user")

    def __init__(self, scorer: Scorer[Any], user: UserContext, cached_candidates: np.ndarray | None) -> None:
        self.scorer = scorer
        self.user = user
        self.candidates = cached_candidates  # in the format of `trim_padding`
        self.has_reasons = True  # The cache stores reasons. Scoring leaves them to the explanation stage.
        self.histories: Any = None  # the scorer's input, once this list has been scored on its own

    def read_eligible(self, item_mask: np.ndarray, seen_count: int, depth: int) -> tuple[np.ndarray, bool]:
        """Return the top candidates in `item_mask`, and whether the scorer has no others.

        If the prefix has no more than `seen_count` of them and is incomplete, it is scored again to `depth`.
        `item_mask` may only lose items between calls.
        """
        if self.candidates is not None:
            items = self.candidates["item"]
            is_eligible, is_complete = item_mask.take(items), items.item(-1) < 0
            if is_complete:
                is_eligible[-1] = False
            candidates = self.candidates.compress(is_eligible)
            if is_complete or len(candidates) > seen_count:
                return candidates, is_complete
        if self.histories is None:
            self.histories = self.scorer.load_histories([self.user])
        candidates = self.scorer.score_items(self.histories, item_mask, depth)[0]
        count = int(np.count_nonzero(candidates["item"] >= 0))
        self.candidates, self.has_reasons = candidates[: count + 1], False
        return candidates[:count], count < len(candidates)

    def has_enough_candidates(self, item_mask: np.ndarray, min_count: int) -> bool:
        """Return whether the prefix is complete, or has at least `min_count` candidates in `item_mask`."""
        if self.candidates is None:
            return False
        items = self.candidates["item"]
        return items.item(-1) < 0 or int(np.count_nonzero(item_mask.take(items))) >= min_count


def score_candidates(
    scorer: Scorer[Any], candidate_lists: Sequence[CandidateList], item_mask: np.ndarray, min_count: int
) -> None:
    """Score, in one call of `scorer`, the `candidate_lists` that have fewer than `min_count` candidates in `item_mask`.

    `item_mask` must include the eligible items of every user. A batch of one is left to `read_eligible`, which scores
    it with the user's own mask, and only if the cached candidates run out.
    """
    if len(candidate_lists) == 1 or not scorer.supports_batching:
        return
    if scorer.is_user_independent:
        histories = scorer.load_histories([candidate_lists[0].user])
        rankings = trim_padding(scorer.score_items(histories, item_mask, SHARED_RANKING_DEPTH)) * len(candidate_lists)
    else:
        candidate_lists = [entry for entry in candidate_lists if not entry.has_enough_candidates(item_mask, min_count)]
        if not candidate_lists:
            return
        histories = scorer.load_histories([entry.user for entry in candidate_lists])
        # Twice the minimum leaves room for the items that are excluded per user.
        rankings = trim_padding(scorer.score_items(histories, item_mask, 2 * min_count))
    for candidate_list, candidates in zip(candidate_lists, rankings, strict=True):
        candidate_list.candidates, candidate_list.has_reasons = candidates, False
