"""`for-you` for a known customer or visitor."""

from collections.abc import Iterator, Sequence

import numpy as np

from comordo.serving.candidate_cache import CacheBatch, Scope
from comordo.serving.candidates import ReasonEventType
from comordo.serving.models import Kind
from comordo.serving.reasons import Reason
from comordo.serving.request import UserContext, load_interactions, prefetch_cache_entries
from comordo.serving.scoring.model import ALL_ROWS, CACHE_BATCH_SIZE, HistoryGroup, ModelScorer
from comordo.shop.queries.dataset import Dataset
from comordo.training.bundle import ModelBundle
from recommender import Interactions
from recommender.tasks import Task


class PersonalScorer(ModelScorer):
    """Scores the user's whole history, with the short-history model if it consists of a few recent items."""

    kinds = (Kind.FOR_YOU,)
    priority = 20
    handles_consumed_items = True
    cache_scope = Scope.PERSONAL
    default_reason = Reason.FOR_YOU
    item_reasons = {
        ReasonEventType.BOUGHT: Reason.BOUGHT,
        ReasonEventType.RATED: Reason.RATED,
        ReasonEventType.VIEWED: Reason.VIEWED,
    }

    def __init__(self, kind: Kind, model_bundle: ModelBundle, allow_repeats: bool) -> None:
        super().__init__(kind, model_bundle, allow_repeats)
        self.keeps_consumed_items = allow_repeats

    def accepts_user(self, user: UserContext) -> bool:
        return user.is_known

    def read_cached_candidates(self, users: Sequence[UserContext]) -> list[np.ndarray | None]:
        """Read through `UserContext.cache_entry`, which also supplies the consumed items to pins and fallbacks."""
        if self.keeps_consumed_items or not self.has_cached_candidates:
            return [None] * len(users)
        prefetch_cache_entries(users)
        return [user.cache_entry.candidates if user.cache_entry else None for user in users]

    def load_interactions(self, users: Sequence[UserContext]) -> Interactions:
        return load_interactions(users, self.models[Task.PERSONAL].type_weights)

    def group_by_task(self, interactions: Interactions) -> list[HistoryGroup]:
        is_short = self.models.is_short_history(interactions)
        if np.count_nonzero(is_short) in (0, len(is_short)):
            return [HistoryGroup(Task.SHORT if is_short[0] else Task.PERSONAL, ALL_ROWS, interactions)]
        rows_by_task = {Task.PERSONAL: np.flatnonzero(~is_short), Task.SHORT: np.flatnonzero(is_short)}
        return [HistoryGroup(task, rows, interactions.select(rows)) for task, rows in rows_by_task.items()]

    def iter_cache_batches(self, dataset: Dataset, interactions: Interactions) -> Iterator[CacheBatch]:
        for start in range(0, interactions.n_users, CACHE_BATCH_SIZE):
            stop = min(start + CACHE_BATCH_SIZE, interactions.n_users)
            histories = interactions.slice_users(start, stop)
            yield CacheBatch(histories, dataset.customer_pks[start:stop], dataset.customer_revisions[start:stop])
