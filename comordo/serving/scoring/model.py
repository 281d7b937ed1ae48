"""The base class of scorers that use a trained model."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from comordo.serving import candidate_cache
from comordo.serving.candidate_cache import CacheBatch, CacheKey, Scope
from comordo.serving.candidates import CANDIDATE_DTYPE, ReasonEventType
from comordo.serving.catalogue_index import CatalogueIndex
from comordo.serving.models import Kind
from comordo.serving.request import UserContext
from comordo.serving.scoring.base import Scorer
from comordo.shop.queries.dataset import Dataset
from comordo.training.bundle import ModelBundle
from recommender import EventType, Interactions
from recommender.tasks import Task

CACHE_BATCH_SIZE = 10_000
ALL_ROWS = slice(None)


class HistoryGroup(NamedTuple):
    """The `rows` of a batch that the model of `task` scores, and their histories."""

    task: Task
    rows: np.ndarray | slice
    interactions: Interactions


class ModelScorer(Scorer[list[HistoryGroup]]):
    """Scores with the bundle's model for `task`. A subclass defines the histories and, optionally, their cache."""

    requires_model = True
    supports_batching = True

    task: Task
    cache_scope: Scope | None = None  # None if its candidates are not precomputed

    def __init__(self, kind: Kind, model_bundle: ModelBundle, allow_repeats: bool) -> None:
        super().__init__(kind, model_bundle, allow_repeats)
        self.source = kind.value
        self.models = model_bundle.models
        self.model_version = model_bundle.version
        self.has_cached_candidates = model_bundle.has_cached_candidates
        self.item_count = len(model_bundle.product_pks)
        self.keeps_consumed_items = False

    def load_interactions(self, users: Sequence[UserContext]) -> Interactions:
        """Return the history to score for each of `users`."""
        raise NotImplementedError

    def get_cache_key(self, user: UserContext) -> CacheKey | None:
        """Return the key of the entry in `cache_scope` for `user`, or None if no entry applies."""
        raise NotImplementedError

    def iter_cache_batches(self, dataset: Dataset, interactions: Interactions) -> Iterator[CacheBatch]:
        """Yield the histories whose candidates fill `cache_scope`, from the training data."""
        raise NotImplementedError

    def get_item_count(self, catalogue: CatalogueIndex) -> int:
        return self.item_count

    def read_cached_candidates(self, users: Sequence[UserContext]) -> list[np.ndarray | None]:
        if self.cache_scope is None or not self.has_cached_candidates:
            return [None] * len(users)
        keys = [self.get_cache_key(user) for user in users]
        entries = candidate_cache.read_entries(self.model_version, self.cache_scope, keys)
        return [entry.candidates if entry else None for entry in entries]

    def load_histories(self, users: Sequence[UserContext]) -> list[HistoryGroup]:
        return self.group_by_task(self.load_interactions(users))

    def group_by_task(self, interactions: Interactions) -> list[HistoryGroup]:
        """Partition the rows of `interactions` by the task whose model scores them."""
        return [HistoryGroup(self.task, ALL_ROWS, interactions)]

    def score_items(self, histories: list[HistoryGroup], item_mask: np.ndarray, depth: int) -> np.ndarray:
        depth = min(depth, self.item_count + 1)
        item_mask = item_mask[: self.item_count]
        candidates = np.zeros((sum([group.interactions.n_users for group in histories]), depth), CANDIDATE_DTYPE)
        for task, rows, interactions in histories:
            top = self.models[task].top(interactions, depth, eligible=item_mask, repeats=self.keeps_consumed_items)
            # A ranking ends at its first score of 0: ties would be ordered by item index, and a fallback does better.
            # Only Task.NEW gives 0 a meaning, as the age of the newest product.
            has_evidence = task == Task.NEW or np.logical_and.accumulate(top.scores != 0, axis=1)
            candidates["item"][rows] = np.where(has_evidence, top.items, -1)
            candidates["score"][rows] = top.scores
        return candidates

    def fill_reasons(self, histories: list[HistoryGroup], candidates: np.ndarray) -> None:
        for task, rows, interactions in histories:
            reason_items = self.models.explain_items(task, interactions, candidates["item"][rows])
            candidates["reason_item"][rows] = reason_items
            if interactions.n_pairs:
                candidates["reason_event_type"][rows] = _get_event_types(interactions, reason_items)


def _get_event_types(interactions: Interactions, items: np.ndarray) -> np.ndarray:
    """Return each row's strongest `ReasonEventType` on each of its `items`. It is undefined for a negative item."""
    types = interactions.events.type
    reason_types = np.maximum(
        (types == EventType.PURCHASE.value) * ReasonEventType.BOUGHT.value, types == EventType.RATING.value
    )
    pair_keys = interactions.pair_users * np.int64(interactions.n_items) + interactions.indices
    item_keys = np.arange(interactions.n_users)[:, None] * interactions.n_items + items
    return interactions.reduce_by_pair(np.maximum, reason_types).take(pair_keys.searchsorted(item_keys), mode="clip")
