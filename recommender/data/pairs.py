"""Events grouped by user and item, and their aggregates: matrix values, ratings, order counts and masks."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np

from recommender.data.events import Events, EventType, TypeWeights, compute_time_decay, find_end_time
from recommender.linalg.csr import CsrArrays

if TYPE_CHECKING:
    from scipy import sparse

T = TypeVar("T")
ValueTransform = Literal["binary", "weighted", "log", "ratings"]

# Plain integers, since NumPy is slow to compare an array with an enum member.
PURCHASE, RETURN, RATING = int(EventType.PURCHASE), int(EventType.RETURN), int(EventType.RATING)
NO_EVENTS = Events([], [])
DEFAULT_TYPE_WEIGHTS = TypeWeights()
MAX_VALUE = 1e9  # Values are clipped to this, so that their products do not overflow float32.


@dataclass(frozen=True, eq=False, repr=False)
class UserItemPairs:
    """The base class of `Interactions`, which aggregates the events.

    A *pair* is a user and an item with at least one event. Pairs are in CSR order: user `u` has those from `indptr[u]`
    to `indptr[u + 1]`, and their items are in `indices`. `hidden`, `returned`, `order_counts()`, `last_event_times`,
    `ratings` and `to_csr().values` have one entry per pair.
    """

    n_items: int
    indptr: np.ndarray
    indices: np.ndarray
    events: Events  # the identified users' events, sorted by pair
    event_offsets: np.ndarray  # pair p has the events from event_offsets[p] to event_offsets[p + 1]
    guests: Events = NO_EVENTS
    type_weights: TypeWeights = DEFAULT_TYPE_WEIGHTS
    cutoff: float | None = None
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        return f"<Interactions: {self.n_users:,} users, {self.n_items:,} items, {self.n_pairs:,} pairs>"

    @property
    def n_users(self) -> int:
        """The number of rows."""
        return len(self.indptr) - 1

    @property
    def n_pairs(self) -> int:
        """The number of user-item pairs with an event."""
        return len(self.indices)

    @property
    def shape(self) -> tuple[int, int]:
        """`(n_users, n_items)`."""
        return self.n_users, self.n_items

    @property
    def pair_users(self) -> np.ndarray:
        """The user index of each pair."""
        return self.events.user[self.event_offsets[:-1]]

    @cached_property
    def now(self) -> float | None:
        """The reference time from which the age of an event is measured; None for data without times."""
        if self.cutoff is not None:
            return self.cutoff
        return find_end_time(np.concatenate([self.events.time, self.guests.time]))

    @cached_property
    def has_times(self) -> bool:
        """Whether most events have a time, and those times are not all equal."""
        times = np.concatenate([self.events.time, self.guests.time])
        finite_times = times[np.isfinite(times)]
        return bool(2 * len(finite_times) > len(times) and finite_times.min() < finite_times.max())

    @property
    def has_orders(self) -> bool:
        """Whether any event belongs to an order."""
        return bool((self.events.order >= 0).any() or (self.guests.order >= 0).any())

    @cached_property
    def mean_rating(self) -> float | None:
        """The mean of all ratings; None for data without ratings."""
        ratings = self.events.value[(self.events.type == RATING) & np.isfinite(self.events.value)]
        return float(ratings.mean(dtype=np.float64)) if len(ratings) else None

    @property
    def hidden(self) -> np.ndarray:
        """The mask of pairs that were bought or rated, and are not recommended again. A return implies a purchase."""
        return self.reduce_by_pair(np.logical_or, self.events.type >= PURCHASE)

    @property
    def returned(self) -> np.ndarray:
        """The mask of pairs whose purchased units were all returned."""
        is_return = self.events.type == RETURN
        if not is_return.any():
            return np.zeros(self.n_pairs, bool)
        units = np.where(np.isnan(self.events.quantity), 1.0, np.abs(self.events.quantity))
        returned_units = self.reduce_by_pair(np.add, units * is_return)
        purchased_units = self.reduce_by_pair(np.add, units * (self.events.type == PURCHASE))
        return (returned_units > 0) & (returned_units >= purchased_units * (1 - 1e-6))

    @property
    def last_event_times(self) -> np.ndarray:
        """The time of each pair's latest event other than a return; NaN where there is none."""
        return self.reduce_by_pair(np.fmax, np.where(self.events.type == RETURN, np.nan, self.events.time))

    @property
    def ratings(self) -> np.ndarray:
        """The latest rating of each pair; NaN where there is none."""
        is_rating = self.events.type == RATING
        times = np.where(is_rating, np.fmax(self.events.time, -np.inf), np.nan)
        is_latest = times == self.reduce_by_pair(np.fmax, times).repeat(np.diff(self.event_offsets))
        return self.reduce_by_pair(np.fmax, np.where(is_latest, self.events.value, np.nan))

    def order_counts(self, half_life: float | None = None, now: float | None = None) -> np.ndarray:
        """Return the number of orders of each pair, decayed by `half_life` days from `now`.

        A purchase without an order counts as one order.
        """
        events = self.events
        purchase_rows = np.flatnonzero(events.type == PURCHASE)
        pairs = self.event_offsets.searchsorted(purchase_rows, "right") - 1
        orders = np.where(events.order[purchase_rows] < 0, 2**31 + purchase_rows, events.order[purchase_rows])
        first_of_order = np.unique(pairs << 32 | orders, return_index=True)[1]
        order_times = events.time[purchase_rows[first_of_order]]
        weights = self._apply_time_decay(np.ones(len(first_of_order)), order_times, half_life, now)
        return np.bincount(pairs[first_of_order], weights, self.n_pairs).astype(np.float32)

    def reduce_by_pair(self, operation: np.ufunc, column: np.ndarray) -> np.ndarray:
        """Reduce `column`, which has one entry per event, to one entry per pair with `operation`, such as `np.add`."""
        return column if len(column) == self.n_pairs else operation.reduceat(column, self.event_offsets[:-1])

    def to_csr(
        self,
        form: ValueTransform = "binary",
        half_life: float | None = None,
        now: float | None = None,
        default_rating: float | None = None,
    ) -> CsrArrays:
        """Return the users × items matrix, with an entry for every pair.

        Each event adds its type's weight, halved for every `half_life` days before `now`. `form` selects the value:

        binary:   that sum, capped at 1
        weighted: the sum with each event multiplied by its value, where it has one
        log:      log2(1 + weighted)
        ratings:  binary × the latest rating; an unrated purchase takes `default_rating`, or else the mean rating
        """
        arguments = form, half_life, now, default_rating
        return self.memoize_result(arguments, lambda: self._build_csr(*arguments))

    def matrix(self, form: ValueTransform = "binary", half_life: float | None = None) -> "sparse.csr_array":
        """Return `to_csr(form, half_life)` as a SciPy matrix."""
        return self.to_csr(form, half_life).to_scipy(self.n_items)

    def memoize_result(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, cached under `key` if the data is a single history.

        The members of a blend and their explanations request the same values repeatedly.
        """
        if self.n_users != 1:
            return compute()
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]

    def _build_csr(
        self, form: ValueTransform, half_life: float | None, now: float | None, default_rating: float | None
    ) -> CsrArrays:
        events = self.events
        weights = np.array(self.type_weights, np.float32).take(events.type)
        weights = self._apply_time_decay(weights, events.time, half_life, now)
        if form in ("weighted", "log"):
            has_value = np.isfinite(events.value) & (events.type != RATING)
            weights = np.where(has_value, weights * events.value.clip(0, MAX_VALUE), weights)
            values = self.reduce_by_pair(np.add, weights)
            if form == "log":
                values = np.log1p(values) / np.log(2)
        else:
            values = np.minimum(self.reduce_by_pair(np.add, weights), 1)
            if form == "ratings":
                if default_rating is None:
                    default_rating = self.mean_rating or 1.0
                ratings = self.ratings
                ratings = np.where(np.isfinite(ratings), ratings, default_rating * self.hidden)
                values = values * ratings.clip(-MAX_VALUE, MAX_VALUE)
        return CsrArrays(self.indptr, self.indices, values.astype(np.float32, copy=False))

    def _apply_time_decay(
        self, weights: np.ndarray, times: np.ndarray, half_life: float | None, now: float | None
    ) -> np.ndarray:
        if half_life is None:
            return weights
        now = self.now if now is None else now
        return weights if now is None else weights * compute_time_decay(times, now, half_life)
