"""Stage 3, rules: selects a list's items from each scorer's candidates, with pins, boosts, limits and diversity.

The selection depends only on each scorer's order, never on how deep it was scored, so cached and live lists agree.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from comordo.serving.candidates import Candidate
from comordo.serving.compiled_placement import CompiledPlacement, RuleEffects
from comordo.serving.request import RecommendationRequest, UserContext, prefetch_consumed_items
from comordo.serving.retrieval import build_item_mask
from comordo.serving.scoring.base import Scorer
from comordo.serving.scoring.candidate_list import CandidateList
from recommender import Lists
from recommender.diversity import diversify

WINDOW_FACTOR = 3  # With limits or diversity, a window has this many candidates for each open position.
# Above this many users × items, a batch rebuilds each user's masks for every scorer instead of keeping them in memory.
MAX_RETAINED_MASK_SIZE = 4_000_000
NO_VECTORS = np.zeros((0, 1), np.float32)


class RuleReranker:
    """The state of one user's list while the scorers fill it."""

    def __init__(self, placement: CompiledPlacement, request: RecommendationRequest, user: UserContext) -> None:
        self.placement = placement
        self.request = request
        self.user = user
        self.open_count = request.n or placement.settings.length
        self.pinned_items: dict[int, int] = {}  # by index in the list
        self.hides_consumed_items = user.is_known and not placement.allow_repeats
        self._selected_items: list[int] = []
        # Tuples, since an empty one is not allocated. A batch's live containers add to garbage collection time.
        self._hidden_items: tuple[np.ndarray, ...] = ()
        self._full_groups: tuple[tuple[np.ndarray, int], ...] = ()  # the limit's group ids, and the group that is full
        self._limits: Sequence[tuple[np.ndarray, int, dict[int, int]]] = ()  # each with its selected items per group
        if placement.limits:
            self._limits = [(group_ids, max_count, {}) for group_ids, max_count in placement.limits]
        self._masks: tuple[RuleEffects, np.ndarray] | None = None
        self._masked_group_count = 0

    def select_pins(self) -> None:
        """Select the placement's pinned items that fit in the list and that no other rule removes."""
        length, (_, item_mask) = self.open_count, self._update_masks()
        for index, item in sorted(self.placement.pins.items()):
            if index >= length or not item_mask[item]:
                continue
            is_hidden = self.hides_consumed_items and item in self.user.get_consumed_items(item + 1)
            if not is_hidden and self._select_item(item):
                self.pinned_items[index] = item

    def select_candidates(self, candidate_list: CandidateList) -> list[Candidate]:
        """Select from `candidate_list` until the list is full or the scorer is exhausted, and return the selection."""
        placement, scorer = self.placement, candidate_list.scorer
        if self.hides_consumed_items and not scorer.handles_consumed_items:
            self._hide_items(self.user.get_consumed_items(scorer.get_item_count(placement.catalogue)))
        window_factor = WINDOW_FACTOR if placement.limits or placement.diversity else 1
        selection = []
        while self.open_count:
            # The mask changes only between windows, so that ranks are stable while a window is read deeper.
            effects, item_mask = self._update_masks()
            unread_count = self.open_count * window_factor
            window = _iter_boosted_candidates(candidate_list, effects, item_mask, unread_count)
            for candidate in self._diversify_window(list(window)) if placement.diversity else window:
                unread_count -= 1
                if self._select_item(candidate[0]):
                    selection.append(candidate)
                    if not self.open_count:
                        break
            if unread_count:
                break
        return selection

    def release_masks(self) -> None:
        """Free the catalogue-sized arrays. They are rebuilt if another scorer is needed."""
        self._masks = None
        self.user.release_masks()

    def _select_item(self, item: int) -> bool:
        """Count `item` as selected, unless one of its groups is full. Return whether it was selected."""
        if self._limits:
            for group_ids, max_count, counts in self._limits:
                if counts.get(group_ids.item(item), 0) >= max_count:
                    return False
            for group_ids, max_count, counts in self._limits:
                if (group := group_ids.item(item)) >= 0:
                    counts[group] = count = counts.get(group, 0) + 1
                    if count == max_count:
                        self._full_groups += ((group_ids, group),)
        self.open_count -= 1
        self._selected_items.append(item)
        return True

    def _hide_items(self, items: np.ndarray) -> None:
        """Make `items` ineligible for the current scorer and all later ones."""
        self._hidden_items += (items,)
        if self._masks:
            self._masks[1][items] = False

    def _update_masks(self) -> tuple[RuleEffects, np.ndarray]:
        """Return the rule effects for the user, and the mask of the items that can still be selected."""
        if self._masks is None:
            effects = self.placement.get_effects(self.user)
            item_mask = build_item_mask(self.placement, effects, self.request, self.user)
            for items in self._hidden_items:
                item_mask[items] = False
            self._masks, self._masked_group_count = (effects, item_mask), 0
        if self._selected_items:
            item_mask = self._masks[1]
            for item in self._selected_items:
                item_mask[item] = False
            for group_ids, group in self._full_groups[self._masked_group_count :]:
                item_mask &= group_ids != group
            self._masked_group_count = len(self._full_groups)
        return self._masks

    def _diversify_window(self, window: list[Candidate]) -> list[Candidate]:
        """Return `window` reordered by maximal marginal relevance."""
        if not window:
            return window
        candidate_by_item = {candidate[0]: candidate for candidate in window}
        # Boosts have changed the order, so the scores are reassigned to descend along it.
        scores = sorted((candidate[1] for candidate in window), reverse=True)
        ranking = Lists(np.array([list(candidate_by_item)]), np.array([scores]), np.ones(1, bool))
        model_bundle = self.placement.model_bundle
        item_vectors = model_bundle.item_vectors if model_bundle else NO_VECTORS
        diversified = diversify(ranking, item_vectors, self.placement.diversity, len(window))
        return [candidate_by_item[item] for item in diversified.items[0].tolist()]


def apply_pins(placement: CompiledPlacement, rerankers: Sequence[RuleReranker]) -> None:
    """Select the pinned items of `placement` in each of `rerankers`."""
    _prefetch_hidden_items(rerankers, max(placement.pins.values()) + 1)
    releases_masks = _should_release_masks(rerankers)
    for reranker in rerankers:
        reranker.select_pins()
        if releases_masks:
            reranker.release_masks()


def apply_rules(
    scorer: Scorer[Any], rerankers: Sequence[RuleReranker], candidate_lists: Sequence[CandidateList]
) -> list[list[Candidate]]:
    """Return the candidates that each of `rerankers` selects from its list in `candidate_lists`."""
    item_count = 0 if scorer.handles_consumed_items else scorer.get_item_count(rerankers[0].placement.catalogue)
    _prefetch_hidden_items(rerankers, item_count)
    releases_masks = _should_release_masks(rerankers)
    selections = []
    for row, reranker in enumerate(rerankers):
        selections.append(reranker.select_candidates(candidate_lists[row]))
        if releases_masks:
            reranker.release_masks()
    return selections


def estimate_candidate_count(placement: CompiledPlacement, request: RecommendationRequest) -> int:
    """Return how many eligible candidates the rules of `placement` usually read to fill a list for `request`."""
    window_factor = WINDOW_FACTOR if placement.diversity else 2 if placement.limits else 1
    length = request.n or placement.settings.length
    return int(length * window_factor * max(placement.effects.max_boost_factor, 1)) + len(placement.pins)


def _prefetch_hidden_items(rerankers: Sequence[RuleReranker], item_count: int) -> None:
    """Load, in one query, the consumed items below `item_count` that `rerankers` will hide."""
    if item_count and len(rerankers) > 1:
        prefetch_consumed_items([reranker.user for reranker in rerankers if reranker.hides_consumed_items], item_count)


def _should_release_masks(rerankers: Sequence[RuleReranker]) -> bool:
    """Return whether the batch of `rerankers` is too large to keep each user's masks in memory."""
    return len(rerankers) > 1 and len(rerankers) * rerankers[0].placement.catalogue.size > MAX_RETAINED_MASK_SIZE


def _iter_boosted_candidates(
    candidate_list: CandidateList, effects: RuleEffects, item_mask: np.ndarray, count: int
) -> Iterator[Candidate]:
    """Yield the first `count` candidates in `item_mask`, ordered by rank divided by boost factor.

    The candidates that are already scored come first, since the caller may stop before deeper scoring is needed.
    """
    boost_factors, max_boost_factor = effects.boost_factors, effects.max_boost_factor
    yielded_count, seen_count, depth = 0, 0, int(count * max(max_boost_factor, 1))
    while True:
        candidates, is_complete = candidate_list.read_eligible(item_mask, seen_count, depth)
        seen_count = len(candidates)
        if boost_factors is not None and seen_count:
            ranks = np.arange(1, seen_count + 1) / boost_factors.take(candidates["item"])
            # No unseen candidate can be boosted above this rank, so the order up to it is final.
            final_count = seen_count if is_complete else np.count_nonzero(ranks <= (seen_count + 1) / max_boost_factor)
            candidates = candidates.take(ranks.argsort(kind="stable")[:final_count])
        yield from candidates[yielded_count:count].tolist()
        yielded_count = len(candidates)
        if is_complete or yielded_count >= count:
            return
        depth = max(depth, 3 * seen_count)
