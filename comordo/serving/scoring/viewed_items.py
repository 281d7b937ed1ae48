"""Lists for the viewed product or the cart: `related`, `bought-together`, `cart`, and an unknown user's `for-you`."""

from collections.abc import Iterator, Sequence

import numpy as np

from comordo.serving.candidate_cache import CacheBatch, CacheKey, Scope
from comordo.serving.candidates import ReasonEventType
from comordo.serving.models import Kind
from comordo.serving.reasons import Reason
from comordo.serving.request import UserContext
from comordo.serving.scoring.model import CACHE_BATCH_SIZE, ModelScorer
from comordo.shop.queries.dataset import Dataset
from comordo.training.bundle import ModelBundle
from recommender import Interactions
from recommender.tasks import Task


class ViewedItemsScorer(ModelScorer):
    """Scores the request's products as a history. Products that the model does not know are ignored."""

    priority = 20
    default_reason = Reason.OTHER

    def accepts_user(self, user: UserContext) -> bool:
        return bool(user.viewed_items) and min(user.viewed_items) < self.item_count

    def load_interactions(self, users: Sequence[UserContext]) -> Interactions:
        return Interactions.from_lists([self._get_model_items(user) for user in users], self.item_count)

    def _get_model_items(self, user: UserContext) -> list[int]:
        return [item for item in user.viewed_items if item < self.item_count]


class RelatedScorer(ViewedItemsScorer):
    """Uses the short-history model. The candidates of a single product are cached."""

    kinds = (Kind.RELATED, Kind.FOR_YOU)
    task = Task.SHORT
    cache_scope = Scope.RELATED
    item_reasons = dict.fromkeys(ReasonEventType, Reason.SIMILAR)

    def __init__(self, kind: Kind, model_bundle: ModelBundle, allow_repeats: bool) -> None:
        super().__init__(kind, model_bundle, allow_repeats)
        self.source = Kind.RELATED.value

    def accepts_user(self, user: UserContext) -> bool:
        return not (user.is_known and self.kind == Kind.FOR_YOU) and super().accepts_user(user)

    def get_cache_key(self, user: UserContext) -> CacheKey | None:
        items = self._get_model_items(user)
        return (items[0], 0) if len(items) == 1 else None

    def iter_cache_batches(self, dataset: Dataset, interactions: Interactions) -> Iterator[CacheBatch]:
        for start in range(0, self.item_count, CACHE_BATCH_SIZE):
            items = np.arange(start, min(start + CACHE_BATCH_SIZE, self.item_count))
            histories = Interactions.from_lists(items[:, None].tolist(), self.item_count)
            yield CacheBatch(histories, items, np.zeros_like(items))


class BoughtTogetherScorer(ViewedItemsScorer):
    """Uses the model of products that share an order."""

    kinds = (Kind.BOUGHT_TOGETHER,)
    task = Task.TOGETHER
    item_reasons = dict.fromkeys(ReasonEventType, Reason.TOGETHER)


class CartScorer(ViewedItemsScorer):
    """Uses the model that completes an order."""

    kinds = (Kind.CART,)
    task = Task.CART
    item_reasons = dict.fromkeys(ReasonEventType, Reason.TOGETHER)
