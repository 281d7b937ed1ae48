"""Train, validation and test splits, and the rules that derive the ground truth from held-out events."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from recommender.data.events import EventType
from recommender.data.interactions import Interactions
from recommender.errors import DataError, ParameterError
from recommender.linalg.csr import CsrArrays

SplitKind = Literal["random", "time"]
SplitPart = Literal["validation", "test"]
DEFAULT_RATIOS = (0.7, 0.15, 0.15)
TARGET_EVENT_TYPES = (EventType.PURCHASE, EventType.RATING)


@dataclass(frozen=True, eq=False)
class Holdout:
    """A model is fitted on `train`, and its rankings for `histories` are compared with `ground_truth`."""

    train: Interactions
    users: np.ndarray  # indices of the evaluated users
    ground_truth: Interactions  # one row for each of `users`

    @cached_property
    def histories(self) -> Interactions:
        return self.train.select(self.users)

    @property
    def ground_truth_rows(self) -> CsrArrays:
        return self.ground_truth.to_csr()


@dataclass(frozen=True, eq=False)
class Split:
    """A partition of the events of `full_data` into three parts of the same shape."""

    kind: SplitKind
    train: Interactions
    validation: Interactions
    test: Interactions
    full_data: Interactions
    cutoffs: tuple[float, float] | None = None  # for a time split, the start times of validation and test

    def holdout(self, part: SplitPart = "test") -> Holdout:
        """Return the holdout that evaluates on `part`.

        A random split follows Hietala (2015): it trains on `train` and evaluates every user. A time split trains on
        everything before `part`, as `build_time_holdout` describes.
        """
        if part not in ("validation", "test"):
            raise ParameterError(f"Unknown part {part!r}. Choose validation or test.")
        if self.cutoffs is None:
            ground_truth = select_target_events(getattr(self, part), self.full_data)
            holdout = Holdout(self.train, np.arange(self.train.n_users), ground_truth)
        else:
            start, stop = self.cutoffs if part == "validation" else (self.cutoffs[1], np.inf)
            holdout = build_time_holdout(self.full_data, start, stop)
        if not holdout.ground_truth.n_pairs:
            raise DataError(f"The {part} part holds nothing new to find. It needs more data, or a larger share of it.")
        return holdout


def split_data(
    data: Interactions, kind: str | None = None, ratios: Sequence[float] = DEFAULT_RATIOS, seed: int = 0
) -> Split:
    """Split `data` in the train, validation and test `ratios`. `kind` is "time" or "random".

    The default is "time" if the data has timestamps, because a random split leaks future events into training.
    """
    match kind or ("time" if data.has_times else "random"):
        case "random":
            return split_randomly(data, ratios, seed)
        case "time":
            return split_by_time(data, ratios)
    raise ParameterError(f"Unknown split {kind!r}. Choose random or time.")


def split_randomly(data: Interactions, ratios: Sequence[float] = DEFAULT_RATIOS, seed: int = 0) -> Split:
    """Assign each user-item pair, with all its events, to one part in exactly these `ratios`. Guests stay in train."""
    boundaries = np.round(_compute_boundaries(ratios) * data.n_pairs)
    part_indices = boundaries.searchsorted(np.random.default_rng(seed).permutation(data.n_pairs), "right")
    without_guests = data.select(np.arange(data.n_users)) if len(data.guests) else data
    validation, test = (without_guests.filter_pairs(part_indices == index) for index in (1, 2))
    return Split("random", data.filter_pairs(part_indices == 0), validation, test, data)


def split_by_time(data: Interactions, ratios: Sequence[float] = DEFAULT_RATIOS) -> Split:
    """Split at the quantiles of the users' event times that `ratios` give. Events without a time go to train."""
    times = data.events.time[np.isfinite(data.events.time)]
    if not len(times) or times.min() == times.max():
        raise DataError("The data has no times to split by. Use a random split.")
    quantiles = _compute_boundaries(ratios)
    cutoffs = np.where(quantiles < 1, np.quantile(times, quantiles, method="higher"), np.inf)
    validation_start, test_start = cutoffs.tolist()
    train, validation = split_at_time(data, validation_start, test_start)
    return Split("time", train, validation, data.between(test_start), data, (validation_start, test_start))


def split_at_time(data: Interactions, start: float, stop: float = np.inf) -> tuple[Interactions, Interactions]:
    """Return the events before `start`, to train on, and the held-out events in [`start`, `stop`)."""
    return data.before(start), data.between(start, stop)


def build_time_holdout(data: Interactions, start: float, stop: float = np.inf, repeats: bool = False) -> Holdout:
    """Return a holdout that trains on the events before `start` and evaluates on those in [`start`, `stop`).

    With `repeats`, the ground truth includes items that the user had already bought or rated.
    """
    train, held_out = split_at_time(data, start, stop)
    ground_truth, users = build_ground_truth(train, select_target_events(held_out, data), repeats)
    return Holdout(train, users, ground_truth.select(users))


def build_ground_truth(train: Interactions, targets: Interactions, repeats: bool) -> tuple[Interactions, np.ndarray]:
    """Return every user's ground truth, and the indices of the users who have both it and a history in `train`.

    Unless `repeats` is true, the pairs of `targets` that were already bought or rated in `train` are excluded.
    """
    if not repeats:
        is_repeat = np.isin(get_pair_keys(targets), get_pair_keys(train)[train.hidden], assume_unique=True)
        targets = targets.filter_pairs(~is_repeat)
    return targets, np.flatnonzero((np.diff(train.indptr) > 0) & (np.diff(targets.indptr) > 0))


def select_target_events(held_out: Interactions, full_data: Interactions, include_guests: bool = False) -> Interactions:
    """Return the purchases and ratings in `held_out`, or all its events if `full_data` has neither.

    With `include_guests`, guests' purchases count as purchases of `full_data`, and guests' events are filtered too.
    """
    has_guest_purchases = include_guests and (full_data.guests.type == EventType.PURCHASE).any()
    if not (full_data.hidden.any() or has_guest_purchases):
        return held_out
    guest_mask = np.isin(held_out.guests.type, TARGET_EVENT_TYPES) if include_guests else None
    return held_out.filter_events(np.isin(held_out.events.type, TARGET_EVENT_TYPES), guest_mask)


def get_pair_keys(data: Interactions) -> np.ndarray:
    """Return `user * n_items + item` for each user-item pair of `data`, in ascending order."""
    return data.pair_users * np.int64(data.n_items) + data.indices


def _compute_boundaries(ratios: Sequence[float]) -> np.ndarray:
    """Return the cumulative fractions at which the validation part and the test part start."""
    shares = np.asarray(ratios, float)
    if shares.shape != (3,) or not np.isfinite(shares).all() or shares.min() < 0 or shares[0] == 0:
        raise ParameterError("Give three ratios, for train, validation and test, such as 70, 15, 15.")
    cumulative_shares = shares.cumsum()
    return cumulative_shares[:2] / cumulative_shares[2]
