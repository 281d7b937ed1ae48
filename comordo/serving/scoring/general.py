"""Model rankings that are the same for every user: `popular`, `trending` and `new`."""

from collections.abc import Iterator, Sequence

import numpy as np

from comordo.serving.candidate_cache import CacheBatch, CacheKey, Scope
from comordo.serving.models import Kind
from comordo.serving.reasons import Reason
from comordo.serving.request import UserContext
from comordo.serving.scoring.model import ModelScorer
from comordo.shop.queries.dataset import Dataset
from recommender import Interactions
from recommender.tasks import Task


class GeneralScorer(ModelScorer):
    """Scores an empty history."""

    priority = 20
    is_user_independent = True

    def load_interactions(self, users: Sequence[UserContext]) -> Interactions:
        return Interactions.from_lists([[]] * len(users), self.item_count)


class PopularScorer(GeneralScorer):
    """Ranks by recent sales. Its one ranking is cached, since most placements fall back on it."""

    kinds = (Kind.POPULAR,)
    task = Task.POPULAR
    cache_scope = Scope.GENERAL
    default_reason = Reason.POPULAR

    def get_cache_key(self, user: UserContext) -> CacheKey:
        return 0, 0

    def iter_cache_batches(self, dataset: Dataset, interactions: Interactions) -> Iterator[CacheBatch]:
        yield CacheBatch(Interactions.from_lists([[]], self.item_count), np.zeros(1, int), np.zeros(1, int))


class TrendingScorer(GeneralScorer):
    """Ranks by growth in sales."""

    kinds = (Kind.TRENDING,)
    task = Task.TRENDING
    default_reason = Reason.TRENDING


class NewScorer(GeneralScorer):
    """Ranks the model's items by age."""

    kinds = (Kind.NEW,)
    task = Task.NEW
    default_reason = Reason.NEW
