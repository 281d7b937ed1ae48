"""Stage 4, explanation: the reason for each selected item."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from comordo.serving.candidates import CANDIDATE_DTYPE, Candidate
from comordo.serving.reasons import Reason
from comordo.serving.scoring.base import Scorer
from comordo.serving.scoring.candidate_list import CandidateList
from recommender.tasks import FallbackReason

PINNED_SOURCE = "pinned"
PADDING: Candidate = (-1, 0.0, -1, 0)
REASON_BY_FALLBACK: dict[int, Reason] = {
    FallbackReason.POPULAR: Reason.POPULAR,
    FallbackReason.TRENDING: Reason.TRENDING,
    FallbackReason.NEW: Reason.NEW,
}


class RankedItem(NamedTuple):
    """One item of a finished list. Items are indices into the catalogue index."""

    item: int
    score: float
    source: str
    reason: Reason
    reason_item: int | None = None  # the item that `reason` names


def explain_selections(
    scorer: Scorer[Any], candidate_lists: Sequence[CandidateList], selections: Sequence[list[Candidate]]
) -> list[list[RankedItem]]:
    """Return each of `selections`, which come from `candidate_lists`, with sources and reasons."""
    source, default_reason, item_reasons = scorer.source, scorer.default_reason, scorer.item_reasons
    if item_reasons is None:
        return [
            [RankedItem(item, score, source, default_reason) for item, score, _, _ in selection]
            for selection in selections
        ]
    nameable = candidate_lists[0].user.catalogue.nameable
    ranked_lists = []
    for selection in _add_reason_items(scorer, candidate_lists, selections):
        ranked_items = []
        for item, score, reason_item, event_type in selection:
            if reason_item < 0:
                ranked_items.append(RankedItem(item, score, source, REASON_BY_FALLBACK[reason_item]))
            elif nameable[reason_item]:
                ranked_items.append(RankedItem(item, score, source, item_reasons[event_type], reason_item))
            else:
                ranked_items.append(RankedItem(item, score, source, default_reason))
        ranked_lists.append(ranked_items)
    return ranked_lists


def explain_pin(item: int) -> RankedItem:
    """Return the pinned `item` with its source and reason."""
    return RankedItem(item, 0.0, PINNED_SOURCE, Reason.PINNED)


def _add_reason_items(
    scorer: Scorer[Any], candidate_lists: Sequence[CandidateList], selections: Sequence[list[Candidate]]
) -> Sequence[list[Candidate]]:
    """Return `selections`, with reasons computed in one call of `scorer` for those that are not from the cache."""
    rows = [row for row, entry in enumerate(candidate_lists) if not entry.has_reasons and selections[row]]
    if not rows:
        return selections
    histories = candidate_lists[rows[0]].histories if len(rows) == 1 else None
    if histories is None:
        histories = scorer.load_histories([candidate_lists[row].user for row in rows])
    width = max([len(selections[row]) for row in rows])
    padded = [selections[row] + [PADDING] * (width - len(selections[row])) for row in rows]
    candidates = np.array(padded, CANDIDATE_DTYPE)
    scorer.fill_reasons(histories, candidates)
    explained = list(selections)
    for row, row_candidates in zip(rows, candidates.tolist(), strict=True):
        explained[row] = row_candidates[: len(selections[row])]
    return explained
