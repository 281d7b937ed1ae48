"""Scorers that need no model. They cover untrained shops, and products that the model does not know."""

from collections.abc import Sequence

import numpy as np

from comordo.serving.candidates import CANDIDATE_DTYPE
from comordo.serving.models import Kind
from comordo.serving.reasons import Reason
from comordo.serving.request import UserContext
from comordo.serving.scoring.base import Scorer

PREFIX_FACTOR = 8  # A prefix of this many times the depth nearly always suffices, and a large catalogue scans slowly.


class CatalogueScorer(Scorer[Sequence[UserContext]]):
    """Ranks items in a fixed order from the catalogue index, with a score of 0."""

    def get_item_order(self, user: UserContext) -> np.ndarray:
        """Return the items that the scorer offers to `user`, best first."""
        raise NotImplementedError

    def accepts_user(self, user: UserContext) -> bool:
        return len(self.get_item_order(user)) > 0

    def load_histories(self, users: Sequence[UserContext]) -> Sequence[UserContext]:
        return users

    def score_items(self, histories: Sequence[UserContext], item_mask: np.ndarray, depth: int) -> np.ndarray:
        depth = min(depth, len(item_mask) + 1)
        candidates = np.zeros((len(histories), depth), CANDIDATE_DTYPE)
        items = candidates["item"]
        items.fill(-1)
        for row, user in enumerate(histories):
            top_items = _take_top_items(self.get_item_order(user), item_mask, depth)
            items[row, : len(top_items)] = top_items
        return candidates


class AddedProductsScorer(CatalogueScorer):
    """Ranks the products that were added after training, newest first."""

    kinds = (Kind.NEW,)
    priority = 10
    source = Kind.NEW.value
    default_reason = Reason.NEW

    def get_item_order(self, user: UserContext) -> np.ndarray:
        return user.catalogue.new_items


class SameCategoryScorer(CatalogueScorer):
    """Ranks the products in the viewed products' categories by purchase count."""

    kinds = (Kind.RELATED,)
    priority = 30
    source = "category"
    default_reason = Reason.CATEGORY

    def accepts_user(self, user: UserContext) -> bool:
        return user.catalogue.has_indexed_category(user.viewed_items)

    def get_item_order(self, user: UserContext) -> np.ndarray:
        return user.catalogue.list_same_category_by_sales(user.viewed_items)


class SalesCountScorer(CatalogueScorer):
    """Ranks the products that have been bought by purchase count."""

    kinds = (Kind.POPULAR,)
    priority = 30
    source = Kind.POPULAR.value
    default_reason = Reason.POPULAR

    def get_item_order(self, user: UserContext) -> np.ndarray:
        return user.catalogue.items_by_sales[: user.catalogue.sold_item_count]


class WholeCatalogueScorer(CatalogueScorer):
    """Ranks every product, as the last fallback."""

    kinds = (Kind.POPULAR,)
    priority = 40
    source = "catalogue"
    default_reason = Reason.OTHER

    def get_item_order(self, user: UserContext) -> np.ndarray:
        return user.catalogue.items_by_sales


def _take_top_items(order: np.ndarray, item_mask: np.ndarray, depth: int) -> np.ndarray:
    """Return the first `depth` items of `order` that are in `item_mask`."""
    prefix = order[: PREFIX_FACTOR * depth]
    items = prefix.compress(item_mask.take(prefix))
    if len(items) < depth and len(prefix) < len(order):
        items = order.compress(item_mask.take(order))
    return items[:depth]
