"""The interface of a scorer."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Generic, TypeVar

import numpy as np

from comordo.serving.catalogue_index import CatalogueIndex
from comordo.serving.models import Kind
from comordo.serving.reasons import Reason
from comordo.serving.request import UserContext
from comordo.training.bundle import ModelBundle

Histories = TypeVar("Histories")


class Scorer(Generic[Histories]):
    """Ranks a set of items for a batch of histories. Threads share an instance, so it keeps no request state."""

    kinds: ClassVar[tuple[Kind, ...]]  # the placement kinds that it serves
    priority: ClassVar[int]  # within a kind, the scorer with the lowest value fills the list first
    requires_model: ClassVar[bool] = False
    # Whether one call for a whole batch is cheaper than a call for each user, and whether all users get one ranking.
    supports_batching: ClassVar[bool] = False
    is_user_independent: ClassVar[bool] = False
    # Whether the scorer itself decides if bought or rated items are listed. Otherwise the reranker removes them.
    handles_consumed_items: ClassVar[bool] = False

    source: str  # the `source` of its items in the API
    default_reason: Reason
    # By `ReasonEventType`, the reasons that name a history item. None if `default_reason` applies to every item.
    item_reasons: Mapping[int, Reason] | None = None

    def __init__(self, kind: Kind, model_bundle: ModelBundle | None, allow_repeats: bool) -> None:
        self.kind = kind
        self.allow_repeats = allow_repeats

    def accepts_user(self, user: UserContext) -> bool:
        """Return whether the scorer can have candidates for `user`, without reading the user's history."""
        return True

    def get_item_count(self, catalogue: CatalogueIndex) -> int:
        """Return the exclusive upper bound of the item indices that the scorer ranks."""
        return catalogue.size

    def read_cached_candidates(self, users: Sequence[UserContext]) -> list[np.ndarray | None]:
        """Return the precomputed candidates of each of `users`, or None for a cache miss."""
        return [None] * len(users)

    def load_histories(self, users: Sequence[UserContext]) -> Histories:
        """Return the input of `score_items` for `users`."""
        raise NotImplementedError

    def score_items(self, histories: Histories, item_mask: np.ndarray, depth: int) -> np.ndarray:
        """Return the top `depth` items in `item_mask` for each history, as a 2-D array of `CANDIDATE_DTYPE`.

        A row with fewer candidates is padded with item -1, at least once. The order of two items must not depend on
        `item_mask` or `depth`: that is what makes cached, batched and live lists equal.
        """
        raise NotImplementedError

    def fill_reasons(self, histories: Histories, candidates: np.ndarray) -> None:
        """Set `reason_item` and `reason_event_type` in the 2-D `candidates`. Required if `item_reasons` is set."""
        raise NotImplementedError
