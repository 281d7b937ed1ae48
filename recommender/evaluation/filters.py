"""Data set filters (Hietala 2015, 4.5.1). They return new data, and never modify their input."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from recommender.data.events import Events
from recommender.data.interactions import Interactions
from recommender.parameters import Parameters

Limit = Annotated[int, Field(ge=1)] | None


class Filters(Parameters):
    max_users: Annotated[Limit, Field(description="Keep a random sample of at most this many users.")] = None
    max_items: Annotated[Limit, Field(description="Keep a random sample of at most this many items.")] = None
    min_items_per_user: Annotated[int, Field(ge=0, description="Leave out users with fewer items.")] = 0
    min_users_per_item: Annotated[int, Field(ge=0, description="Leave out items with fewer users.")] = 0

    def compute_masks(self, data: Interactions, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Return masks of the retained users and items of `data`, which satisfy all four limits."""
        rng = np.random.default_rng(seed)
        user_mask, item_mask = np.ones(data.n_users, bool), np.ones(data.n_items, bool)
        self._apply_minimums(data, user_mask, item_mask)
        for mask, max_count in ((item_mask, self.max_items), (user_mask, self.max_users)):
            if max_count is not None and mask.sum() > max_count:
                mask[rng.permutation(np.flatnonzero(mask))[max_count:]] = False
                self._apply_minimums(data, user_mask, item_mask)
        return user_mask, item_mask

    def mask_events(self, data: Interactions, seed: int = 0) -> Interactions:
        """Return `data` without the events of excluded users and items. The shape stays, to keep all items."""
        user_mask, item_mask = self.compute_masks(data, seed)
        event_mask = user_mask[data.events.user] & item_mask[data.events.item]
        return data.filter_events(event_mask, item_mask[data.guests.item])

    def select_subset(self, data: Interactions, seed: int = 0) -> Interactions:
        """Return the retained users and items, reindexed. `user_ids` and `item_ids` hold their ids or old indices."""
        users, items = (np.flatnonzero(mask) for mask in self.compute_masks(data, seed))
        events = Events.concatenate([data.select(users).events, data.guests])
        new_item_indices = np.full(data.n_items, -1, np.int32)
        new_item_indices[items] = np.arange(len(items))
        events.item = new_item_indices[events.item]
        return replace(
            Interactions.from_events(events, len(users), len(items), type_weights=data.type_weights, now=data.cutoff),
            catalogue=data.catalogue and data.catalogue.select_items(items),
            user_ids=users if data.user_ids is None else data.user_ids[users],
            item_ids=items if data.item_ids is None else data.item_ids[items],
        )

    def _apply_minimums(self, data: Interactions, user_mask: np.ndarray, item_mask: np.ndarray) -> None:
        """Update both masks in place until `min_items_per_user` and `min_users_per_item` hold (k-core filtering)."""
        pair_users, pair_items = data.pair_users, data.indices
        pair_mask = user_mask[pair_users] & item_mask[pair_items]
        while True:
            pair_users, pair_items = pair_users[pair_mask], pair_items[pair_mask]
            user_mask &= np.bincount(pair_users, minlength=data.n_users) >= self.min_items_per_user
            item_mask &= np.bincount(pair_items, minlength=data.n_items) >= self.min_users_per_item
            pair_mask = user_mask[pair_users] & item_mask[pair_items]
            if pair_mask.all():
                return
