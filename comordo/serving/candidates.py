"""The array format of scored candidates, shared by scorers, the reranker and the candidate cache."""

from enum import IntEnum

import numpy as np

# The layout is stored in `CandidateCacheEntry.candidates`; the field names are not. `reason_item` is the history item
# that explains the candidate, or a negative `recommender.tasks.FallbackReason`.
CANDIDATE_DTYPE = np.dtype([("item", "<i4"), ("score", "<f4"), ("reason_item", "<i4"), ("reason_event_type", "i1")])
Candidate = tuple[int, float, int, int]  # one element of CANDIDATE_DTYPE


class ReasonEventType(IntEnum):
    """The strongest interaction that the user had with a candidate's `reason_item`. The values are stored."""

    VIEWED = 0
    RATED = 1
    BOUGHT = 2


def trim_padding(candidates: np.ndarray) -> list[np.ndarray]:
    """Split users × depth `candidates` into one array per user, keeping at most one padding element (item -1).

    An array that ends with the padding element is complete: its scorer has no further candidates.
    """
    counts = (candidates["item"] >= 0).sum(axis=1).tolist()
    return [candidates[row, : count + 1] for row, count in enumerate(counts)]
