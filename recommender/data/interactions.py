"""`Interactions`: the users × items data that every algorithm is fitted on and scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from recommender.data.catalogue import Catalogue
from recommender.data.events import Events, TypeWeights, encode_columns
from recommender.data.pairs import DEFAULT_TYPE_WEIGHTS, NO_EVENTS, PURCHASE, RATING, UserItemPairs
from recommender.errors import DataError

if TYPE_CHECKING:
    from scipy import sparse


@dataclass(frozen=True, eq=False, repr=False)
class Interactions(UserItemPairs):
    """Users × items, from a whole shop down to one live history. Build it with one of the `from_` methods."""

    catalogue: Catalogue | None = None
    user_ids: np.ndarray | None = None  # set by `from_columns`
    item_ids: np.ndarray | None = None

    @classmethod
    def from_events(
        cls,
        events: Events,
        n_users: int,
        n_items: int,
        *,
        type_weights: TypeWeights = DEFAULT_TYPE_WEIGHTS,
        now: float | None = None,
        catalogue: Catalogue | None = None,
    ) -> "Interactions":
        """Group `events` by user and item, dropping those on unknown items (-1).

        Age is measured from `now`, or else from the end of the data.
        """
        guests = NO_EVENTS
        if len(events):
            if events.user.max() >= n_users or events.item.max() >= n_items:
                raise DataError(f"An event lies outside the {n_users} users and {n_items} items.")
            if events.type.view(np.uint8).max() > RATING:
                raise DataError("An event's type is not an EventType.")
            if (events.user | events.item).min() < 0:
                guests = events[(events.user < 0) & (events.item >= 0)]
                events = events[(events.user | events.item) >= 0]
        pair_keys = events.user * np.int64(n_items) + events.item
        if (pair_keys[1:] < pair_keys[:-1]).any():
            sort_order = pair_keys.argsort(kind="stable")
            events, pair_keys = events[sort_order], pair_keys[sort_order]
        is_pair_boundary = np.ones(len(pair_keys) + 1, bool)
        np.not_equal(pair_keys[1:], pair_keys[:-1], out=is_pair_boundary[1:-1])
        event_offsets = is_pair_boundary.nonzero()[0]
        indptr = events.user[event_offsets[:-1]].searchsorted(np.arange(n_users + 1, dtype=np.int32))
        indices = events.item[event_offsets[:-1]]
        return cls(n_items, indptr, indices, events, event_offsets, guests, type_weights, now, catalogue)

    @classmethod
    def from_matrix(
        cls, matrix: "sparse.sparray | ArrayLike", *, ratings: bool = False, catalogue: Catalogue | None = None
    ) -> "Interactions":
        """Build from a sparse or dense users × items `matrix` of purchase weights or, if `ratings`, of ratings."""
        from scipy import sparse

        entries = sparse.coo_array(matrix)
        if entries.ndim != 2 or not np.isfinite(entries.data).all():
            raise DataError("The matrix must have two dimensions and finite entries, with 0 for no interaction.")
        events = Events(entries.row, entries.col, RATING if ratings else PURCHASE, value=entries.data)
        if not entries.data.all():
            events = events[entries.data != 0]
        return cls.from_events(events, *entries.shape, catalogue=catalogue)

    @classmethod
    def from_lists(cls, histories: Sequence[Sequence[int]], n_items: int) -> "Interactions":
        """Build one row from each list of item indices in `histories`, such as one product or a cart.

        The items count as purchases without a time, so they have full weight and are hidden.
        """
        users = np.arange(len(histories)).repeat([len(history) for history in histories])
        return cls.from_events(Events(users, list(chain.from_iterable(histories))), len(histories), n_items)

    @classmethod
    def from_columns(
        cls,
        users: ArrayLike,
        items: ArrayLike,
        *,
        types: ArrayLike | None = None,
        times: ArrayLike | None = None,
        orders: ArrayLike | None = None,
        quantities: ArrayLike | None = None,
        values: ArrayLike | None = None,
        type_weights: TypeWeights = DEFAULT_TYPE_WEIGHTS,
    ) -> "Interactions":
        """Build from columns of ids, which are stored sorted in `user_ids` and `item_ids`. A missing user is a guest.

        `types` are names such as "view" (or one name for all; "purchase" by default), and `times` are Unix seconds or
        `datetime64`.
        """
        events, user_ids, item_ids = encode_columns(users, items, types, times, orders, quantities, values)
        data = cls.from_events(events, len(user_ids), len(item_ids), type_weights=type_weights)
        return replace(data, user_ids=user_ids, item_ids=item_ids)

    def popularity(self, half_life: float | None = None, now: float | None = None) -> np.ndarray:
        """Return the buyers of each item: the binary matrix's column sums, with each guest order as one more buyer."""
        now = self.now if now is None and half_life else now
        buyer_counts = np.zeros(self.n_items)
        for data in (self, self.guest_orders):
            buyer_counts += np.bincount(data.indices, data.to_csr("binary", half_life, now).values, self.n_items)
        return buyer_counts

    def baskets(self) -> "Interactions":
        """Return orders × items, from the purchases of users and guests that belong to an order."""
        tables = (self.events, self.guests)
        purchases = Events.concatenate([table[(table.type == PURCHASE) & (table.order >= 0)] for table in tables])
        return self._group_events(purchases, purchases.order)

    def before(self, cutoff: float) -> "Interactions":
        """Return the events before `cutoff` and those without a time, with age measured from `cutoff`."""
        data = self.filter_events(~(self.events.time >= cutoff), ~(self.guests.time >= cutoff))
        return replace(data, cutoff=cutoff)

    def between(self, start: float, stop: float = np.inf) -> "Interactions":
        """Return the events from the time `start` up to, but not including, `stop`."""
        event_mask, guest_mask = ((table.time >= start) & (table.time < stop) for table in (self.events, self.guests))
        return self.filter_events(event_mask, guest_mask)

    def filter_events(self, event_mask: np.ndarray, guest_mask: np.ndarray | None = None) -> "Interactions":
        """Return the same users and items, with only `events[event_mask]` and `guests[guest_mask]`."""
        filtered = Interactions.from_events(self.events[event_mask], *self.shape)
        return replace(
            self,
            indptr=filtered.indptr,
            indices=filtered.indices,
            events=filtered.events,
            event_offsets=filtered.event_offsets,
            guests=self.guests if guest_mask is None else self.guests[guest_mask],
        )

    def filter_pairs(self, pair_mask: np.ndarray) -> "Interactions":
        """Return the same users and items, with only the pairs in `pair_mask`."""
        return self.filter_events(pair_mask.repeat(np.diff(self.event_offsets)))

    def select(self, users: ArrayLike) -> "Interactions":
        """Return the rows of `users`, in that order, without guests."""
        users = np.arange(self.n_users)[np.asarray(users) if np.size(users) else slice(0)]
        pairs, indptr = _concatenate_ranges(self.indptr[users], self.indptr[users + 1])
        event_rows, event_offsets = _concatenate_ranges(self.event_offsets[pairs], self.event_offsets[pairs + 1])
        events = self.events[event_rows]
        events.user = np.arange(len(users), dtype=np.int32).repeat(np.diff(event_offsets[indptr]))
        return self._build_user_subset(users, pairs, indptr, events, event_offsets)

    def slice_users(self, start: int, stop: int) -> "Interactions":
        """Return `select(range(start, stop))`, without copying the events."""
        if start == 0 and stop == self.n_users:
            return self
        first_pair, stop_pair = self.indptr[start], self.indptr[stop]
        event_offsets = self.event_offsets[first_pair : stop_pair + 1]
        events = self.events[event_offsets[0] : event_offsets[-1]]
        events.user = events.user - np.int32(start)
        indptr = self.indptr[start : stop + 1] - first_pair
        return self._build_user_subset(
            slice(start, stop), slice(first_pair, stop_pair), indptr, events, event_offsets - event_offsets[0]
        )

    @cached_property
    def guest_orders(self) -> "Interactions":
        """One row for each guest order, and for each guest event that has no order."""
        orders = self.guests.order
        return self._group_events(self.guests[:], np.where(orders < 0, -1 - np.arange(len(orders)), orders))

    def _group_events(self, events: Events, row_keys: np.ndarray) -> "Interactions":
        """Return `events` with one row for each distinct value of `row_keys`. Overwrites `events.user`."""
        distinct_keys, rows = np.unique(row_keys, return_inverse=True)
        events.user = rows.astype(np.int32)
        data = Interactions.from_events(events, len(distinct_keys), self.n_items, type_weights=self.type_weights)
        return replace(data, cutoff=self.now, catalogue=self.catalogue, item_ids=self.item_ids)

    def _build_user_subset(
        self,
        users: np.ndarray | slice,
        pairs: np.ndarray | slice,
        indptr: np.ndarray,
        events: Events,
        event_offsets: np.ndarray,
    ) -> "Interactions":
        """Return the data of `users` and their `pairs`, without guests and with the same reference time."""
        return replace(
            self,
            indptr=indptr,
            indices=self.indices[pairs],
            events=events,
            event_offsets=event_offsets,
            guests=NO_EVENTS,
            cutoff=self.now,
            user_ids=None if self.user_ids is None else self.user_ids[users],
        )


def _concatenate_ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the concatenation of every `range(start, stop)`, and the offset of each range in it."""
    offsets = np.concatenate([[0], np.cumsum(stops - starts)])
    return np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(stops - starts), offsets
