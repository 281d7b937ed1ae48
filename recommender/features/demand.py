"""Demand features of items: popularity, repeat rate, trends, seasonality and cold start."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from recommender.data.events import SECONDS_PER_DAY, compute_time_decay
from recommender.data.interactions import Interactions

TREND_HALF_LIFE_DAYS = 10.0
SURGE_HALF_LIFE_DAYS = 3.0
NOVELTY_HALF_LIFE_DAYS = 60.0
PRIOR_BUYER_COUNT = 3.0  # The additive smoothing of ratios of buyer counts.
GUEST_ORDER_WEIGHT = 0.25  # A guest's order predicts a user's next purchase less well than another user's order does.
MAX_EVENTS_PER_PAIR = 20  # One user's events on one item are down-weighted to at most this total.
BURST_WINDOW_WEEKS, BURST_HALF_LIFE_WEEKS = 26, 6.0
YEAR_DAYS, SEASON_WINDOW_DAYS = 364, 28

TEMPORAL_FEATURES = ("trend", "surge", "burst", "season")


class WeightedEvents(NamedTuple):
    """Columns with one entry per event."""

    items: np.ndarray
    weights: np.ndarray
    times: np.ndarray


class DemandFeatures:
    """The demand features of the items of `data`, computed lazily. Every array has one entry per item."""

    def __init__(self, data: Interactions) -> None:
        self.data = data

    @cached_property
    def buyer_counts(self) -> np.ndarray:
        """The number of buyers, guests included."""
        return self.data.popularity()

    @cached_property
    def launch_times(self) -> np.ndarray:
        """The creation time in the catalogue, or else the time of the first event; NaN where there is neither."""
        first_event_times = np.full(self.data.n_items, np.nan)
        for events in (self.data.events, self.data.guests):
            np.fmin.at(first_event_times, events.item, events.time)
        created = self.data.catalogue.created if self.data.catalogue else None
        return first_event_times if created is None else np.where(np.isfinite(created), created, first_event_times)

    @cached_property
    def cold_start_weights(self) -> np.ndarray:
        """1 for a new item without buyers, falling to 0 as its buyer count or its age grows."""
        prior_shares = PRIOR_BUYER_COUNT / (PRIOR_BUYER_COUNT + self.buyer_counts)
        if self.data.now is None:
            return prior_shares
        age_days = np.nan_to_num((self.data.now - self.launch_times) / SECONDS_PER_DAY, nan=NOVELTY_HALF_LIFE_DAYS)
        return prior_shares * np.exp2(-np.maximum(age_days, 0) / NOVELTY_HALF_LIFE_DAYS)

    @cached_property
    def features(self) -> dict[str, np.ndarray]:
        """A blend's non-personal features on a log scale, by parameter name: popularity, loyalty and the temporal."""
        all_events, first_events = self._collect_all_events(), self._first_events
        sales = np.bincount(all_events.items, all_events.weights, self.data.n_items)
        features = {
            "popularity": np.log1p(self.buyer_counts),
            "loyalty": _compute_log_lift(sales, self.buyer_counts, PRIOR_BUYER_COUNT),
        }
        features |= dict.fromkeys(TEMPORAL_FEATURES, np.zeros(self.data.n_items))
        if self.data.has_times:
            guest_factors = np.where(np.arange(len(first_events.items)) < self.data.n_pairs, 1, GUEST_ORDER_WEIGHT)
            first_events = first_events._replace(weights=first_events.weights * guest_factors)
            features |= {
                "trend": self._compute_recent_lift(first_events, TREND_HALF_LIFE_DAYS),
                "surge": self._compute_recent_lift(all_events, SURGE_HALF_LIFE_DAYS),
                "burst": self._compute_burstiness(all_events),
                "season": self._compute_seasonal_lift(all_events),
            }
        return {name: values.astype(np.float32) for name, values in features.items()}

    def compute_trend(self, half_life: float = TREND_HALF_LIFE_DAYS, smoothing: float = 1.0) -> np.ndarray:
        """Return the recent log lift in first purchases, which include every guest purchase. 0 is no change.

        Reorders are excluded, since they say little about the demand among users who do not have the item.
        """
        return self._compute_recent_lift(self._first_events, half_life, smoothing)

    def _compute_recent_lift(self, events: WeightedEvents, half_life: float, smoothing: float = 1.0) -> np.ndarray:
        """Return the log of each item's time-decayed count over the count expected from its all-time share."""
        if self.data.now is None:
            return np.zeros(self.data.n_items)
        items, weights, times = events
        decayed_weights = weights * np.isfinite(times) * compute_time_decay(times, self.data.now, half_life)
        return self._compute_item_lift(items, decayed_weights, weights, smoothing)

    def _compute_burstiness(self, events: WeightedEvents) -> np.ndarray:
        """Return about 0 for an item with even weekly sales, and more as they concentrate in a few recent weeks."""
        age_weeks = self._to_age_days(events.times) // 7
        in_window = age_weeks < BURST_WINDOW_WEEKS
        cells = events.items[in_window] * np.int64(BURST_WINDOW_WEEKS) + age_weeks[in_window].astype(int)
        weekly_sales = np.bincount(cells, events.weights[in_window], self.data.n_items * BURST_WINDOW_WEEKS)
        weekly_sales = weekly_sales.reshape(-1, BURST_WINDOW_WEEKS)
        week_weights = np.exp2(-np.arange(BURST_WINDOW_WEEKS) / BURST_HALF_LIFE_WEEKS) * weekly_sales.any(axis=0)
        week_weights /= max(week_weights.sum(), 1e-9)
        return np.log((weekly_sales @ week_weights + 0.09) / (np.sqrt(weekly_sales) @ week_weights + 0.3) ** 2)

    def _compute_seasonal_lift(self, events: WeightedEvents) -> np.ndarray:
        """Return the log lift in each item's share a year ago, from the weeks before that day to the weeks after."""
        age_days, half_window = self._to_age_days(events.times), SEASON_WINDOW_DAYS / 2
        weights_before, weights_after = (
            events.weights * (np.abs(age_days - YEAR_DAYS - sign * half_window) < half_window) for sign in (1, -1)
        )
        if not (age_days > YEAR_DAYS + SEASON_WINDOW_DAYS).any() or not weights_before.any():
            return np.zeros(self.data.n_items)
        return self._compute_item_lift(events.items, weights_after, weights_before, PRIOR_BUYER_COUNT)

    def _compute_item_lift(
        self, items: np.ndarray, weights: np.ndarray, baseline_weights: np.ndarray, smoothing: float
    ) -> np.ndarray:
        """Sum the per-event `weights` and `baseline_weights` by item, and return the log lift of the former."""
        counts, baseline = (np.bincount(items, column, self.data.n_items) for column in (weights, baseline_weights))
        return _compute_log_lift(counts, baseline, smoothing)

    def _to_age_days(self, times: np.ndarray) -> np.ndarray:
        return np.maximum((self.data.now or 0) - times, 0) / SECONDS_PER_DAY

    def _collect_all_events(self) -> WeightedEvents:
        """Return every event of users and guests, reorders included, weighted by its type."""
        data, events_per_pair = self.data, np.diff(self.data.event_offsets)
        items = np.concatenate([data.events.item, data.guests.item])
        times = np.concatenate([data.events.time, data.guests.time])
        weights = np.array(data.type_weights, np.float32)[np.concatenate([data.events.type, data.guests.type])]
        weights[: len(data.events)] *= np.minimum(MAX_EVENTS_PER_PAIR / events_per_pair, 1).repeat(events_per_pair)
        return WeightedEvents(items, weights, times)

    @cached_property
    def _first_events(self) -> WeightedEvents:
        """One entry per pair, at the time of its first event: the users' pairs, then the guest orders'."""
        datasets = self.data, self.data.guest_orders
        return WeightedEvents(
            np.concatenate([data.indices for data in datasets]),
            np.concatenate([data.to_csr().values for data in datasets]),
            np.concatenate([data.reduce_by_pair(np.fmin, data.events.time) for data in datasets]),
        )


def _compute_log_lift(counts: np.ndarray, baseline: np.ndarray, smoothing: float) -> np.ndarray:
    """Return the smoothed log ratio of `counts` to `baseline`, after scaling `baseline` to the same total."""
    return np.log((counts + smoothing) / (baseline * counts.sum() / max(baseline.sum(), 1e-9) + smoothing))
