"""Rolling-origin backtests: the folds, and each task's evaluation set within a fold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recommender.algorithms.base import Algorithm
from recommender.algorithms.model_cache import FittedModelCache
from recommender.data.events import SECONDS_PER_DAY, Events
from recommender.data.interactions import Interactions
from recommender.evaluation import metrics
from recommender.evaluation.splits import build_ground_truth, select_target_events, split_at_time
from recommender.linalg.csr import CsrArrays
from recommender.tasks import MAX_SHORT_HISTORY_LENGTH, Task

LIST_LENGTH = 10
MAX_FOLDS = 3  # A test period is at most a quarter of the history, so at least a quarter remains to train on.
MIN_TEST_PERIOD_SECONDS = 28 * SECONDS_PER_DAY
MIN_TEST_EVENTS = 1500  # The test period of a low-volume shop is extended to hold this many events.
RANDOM_TEST_FRACTION = 0.2  # for data without timestamps
MAX_CART_ITEMS = 10
DISTANT_PAST = -1e12  # Unix seconds


@dataclass(frozen=True, eq=False)
class EvaluationSet:
    """Test cases: each is a row of `histories`, with the same row of `ground_truth`."""

    histories: Interactions
    ground_truth: Interactions

    def __len__(self) -> int:
        return self.histories.n_users

    @cached_property
    def ground_truth_rows(self) -> CsrArrays:
        return self.ground_truth.to_csr()

    @property
    def ideal_dcg(self) -> np.ndarray:
        """The highest possible DCG@10 of each case."""
        return metrics.compute_ideal_dcg(np.diff(self.ground_truth_rows.indptr), LIST_LENGTH)

    def compute_ndcg(self, rankings: np.ndarray) -> np.ndarray:
        """Return the NDCG@10 of each row of `rankings`, which is cases × 10 item indices."""
        hit_mask = metrics.compute_hit_mask(rankings, self.ground_truth_rows)
        return metrics.compute_ndcg(hit_mask, np.diff(self.ground_truth_rows.indptr), use_blas=True)

    def generate_rankings(self, model: Algorithm, repeats: bool = False) -> np.ndarray:
        """Return the top 10 items of `model` for each history. With `repeats`, purchased items are eligible."""
        return model.top(self.histories, LIST_LENGTH, repeats=repeats).items


@dataclass(frozen=True, eq=False)
class BacktestFold:
    """Training data, and the target events of the test period that follows it."""

    train_data: Interactions
    test_data: Interactions
    test_days: float | None  # None for a random split

    @cached_property
    def model_cache(self) -> FittedModelCache:
        """The models fitted on `train_data`."""
        return FittedModelCache(self.train_data)

    def build_evaluation_set(
        self, task: Task, max_cases: int | None = None, reserved: bool | None = None, seed: int = 0
    ) -> EvaluationSet:
        """Return the test cases of `task`, sampled down to `max_cases`.

        A third of the users and guest orders are reserved for the final assessment, and never select parameters.
        `reserved` selects that third if true, the others if false, and everyone if None.
        """
        rng, test_data = np.random.default_rng(seed), self.test_data
        if reserved is not None:
            test_data = test_data.filter_events(
                _is_reserved(test_data.events.user) == reserved, _is_reserved(test_data.guests.order) == reserved
            )
        if task in (Task.TOGETHER, Task.CART) and test_data.has_orders:
            return _build_completion_set(test_data.baskets(), task, max_cases, rng)
        if task in (Task.SHORT, Task.TOGETHER, Task.CART):
            return _build_completion_set(_add_guests_as_users(test_data), task, max_cases, rng)
        ground_truth, users = build_ground_truth(self.train_data, test_data, repeats=task == Task.BUY_AGAIN)
        users = _sample_rows(users, max_cases, rng)
        return EvaluationSet(self.train_data.select(users), ground_truth.select(users))


def generate_folds(data: Interactions, fold_count: int, seed: int = 0) -> Iterator[BacktestFold]:
    """Yield up to `fold_count` consecutive folds, latest first. Data without timestamps gives one random fold."""
    period_seconds = _compute_test_period(data)
    if period_seconds is None or data.now is None:
        yield _build_random_fold(data, seed)
        return
    for fold_index in range(min(fold_count, MAX_FOLDS)):
        stop = data.now - fold_index * period_seconds
        start = stop - period_seconds
        train_data, test_data = split_at_time(data, start, stop if fold_index else np.inf)
        test_data = select_target_events(test_data, data, include_guests=True)
        yield BacktestFold(_backdate_future_items(train_data, start), test_data, period_seconds / SECONDS_PER_DAY)


def _compute_test_period(data: Interactions) -> float | None:
    """Return the length of a fold's test period in seconds, or None if `data` cannot be split by time."""
    if not data.has_times or data.now is None:
        return None
    times = np.sort(np.concatenate([data.events.time, data.guests.time]))
    times = times[times <= data.now]
    span_seconds = data.now - times[len(times) // 100] if len(times) else 0
    if not (span_seconds > 0 and times[len(times) // 2] < data.now):
        return None
    seconds_for_min_events = data.now - times[-min(MIN_TEST_EVENTS, len(times))]
    return min(max(MIN_TEST_PERIOD_SECONDS, seconds_for_min_events), span_seconds / 4)


def _build_random_fold(data: Interactions, seed: int) -> BacktestFold:
    """Hold out a random sample of whole orders, and of user-item pairs for events without an order."""
    rng = np.random.default_rng(seed)
    in_test_pair = (rng.random(data.n_pairs) < RANDOM_TEST_FRACTION).repeat(np.diff(data.event_offsets))
    order_count = max(data.events.order.max(initial=0), data.guests.order.max(initial=0)) + 1
    is_test_order = rng.random(order_count) < RANDOM_TEST_FRACTION
    event_mask = np.where(data.events.order >= 0, is_test_order[data.events.order], in_test_pair)
    guest_mask = is_test_order[data.guests.order] & (data.guests.order >= 0)
    test_data = select_target_events(data.filter_events(event_mask, guest_mask), data, include_guests=True)
    return BacktestFold(data.filter_events(~event_mask, ~guest_mask), test_data, None)


def _backdate_future_items(train_data: Interactions, cutoff: float) -> Interactions:
    """Return `train_data` with a creation time of DISTANT_PAST for the items that did not exist at `cutoff`.

    Otherwise the content model would boost them as new items, which leaks the test period into training.
    """
    catalogue, item_count = train_data.catalogue, train_data.n_items
    if catalogue is None:
        return train_data
    creation_times = np.full(item_count, np.nan) if catalogue.created is None else catalogue.created
    interaction_counts = np.bincount(np.r_[train_data.indices, train_data.guests.item], minlength=item_count)
    is_future_item = ~(creation_times < cutoff) & (interaction_counts == 0)
    creation_times = np.where(is_future_item, DISTANT_PAST, creation_times)
    return replace(train_data, catalogue=replace(catalogue, created=creation_times))


def _add_guests_as_users(data: Interactions) -> Interactions:
    """Return `data` with one additional user row for each guest order."""
    guest_orders = data.guest_orders
    guest_events = guest_orders.events[:]
    guest_events.user = guest_events.user + np.int32(data.n_users)
    all_events = Events.concatenate([data.events, guest_events])
    return Interactions.from_events(all_events, data.n_users + guest_orders.n_users, data.n_items)


def _build_completion_set(
    data: Interactions, task: Task, max_cases: int | None, rng: np.random.Generator
) -> EvaluationSet:
    """Split each row of `data` into its earliest items, as a history without timestamps, and the ground truth."""
    data = data.select(_sample_rows(np.flatnonzero(np.diff(data.indptr) > 1), max_cases, rng))
    row_lengths, pair_users = np.diff(data.indptr), data.pair_users
    match task:
        case Task.TOGETHER:
            history_lengths = np.ones(data.n_users, int)
        case Task.CART:
            history_lengths = rng.integers(1, np.minimum(row_lengths, MAX_CART_ITEMS + 1))
        case _:
            max_lengths = np.minimum(row_lengths - 1, MAX_SHORT_HISTORY_LENGTH)
            history_lengths = np.minimum(rng.geometric(0.45, data.n_users), max_lengths)
    first_event_times = np.nan_to_num(data.reduce_by_pair(np.fmin, data.events.time))
    chronological_order = np.lexsort((rng.random(data.n_pairs), first_event_times, pair_users))
    in_history = np.empty(data.n_pairs, bool)
    in_history[chronological_order] = np.arange(data.n_pairs) - data.indptr[pair_users] < history_lengths[pair_users]
    histories = Interactions.from_events(Events(pair_users[in_history], data.indices[in_history]), *data.shape)
    return EvaluationSet(histories, data.filter_pairs(~in_history))


def _sample_rows(rows: np.ndarray, max_count: int | None, rng: np.random.Generator) -> np.ndarray:
    """Return at most `max_count` of `rows`, sampled without replacement, in ascending order."""
    if max_count is None or len(rows) <= max_count:
        return rows
    return np.sort(rng.choice(rows, max_count, replace=False))


def _is_reserved(indices: np.ndarray) -> np.ndarray:
    """Return a mask of a third of `indices`, spread evenly by Fibonacci hashing."""
    return indices * 0.6180339887498949 % 1 > 2 / 3
