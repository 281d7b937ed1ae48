"""Stage 1, retrieval: the items that a user may be shown, and the candidates that the cache already has."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from comordo.serving.compiled_placement import CompiledPlacement, RuleEffects
from comordo.serving.request import RecommendationRequest, UserContext
from comordo.serving.scoring.base import Scorer
from comordo.serving.scoring.candidate_list import CandidateList


def retrieve_candidates(scorer: Scorer[Any], users: Sequence[UserContext]) -> list[CandidateList]:
    """Return a candidate list of `scorer` for each of `users`, filled from the cache where it has a valid entry."""
    cached = scorer.read_cached_candidates(users)
    return [CandidateList(scorer, user, cached[row]) for row, user in enumerate(users)]


def build_item_mask(
    placement: CompiledPlacement, effects: RuleEffects, request: RecommendationRequest, user: UserContext
) -> np.ndarray:
    """Return a new mask of the items that `effects` and the filters of `request` allow for `user`."""
    if request.categories:
        item_mask = effects.eligible & placement.catalogue.match_facet("category", request.categories)
    else:
        item_mask = effects.eligible.copy()
    if user.viewed_items or user.excluded_items:
        item_mask.put([*user.viewed_items, *user.excluded_items], False)
    return item_mask
