"""The event table, with users and items as indices; its encoding from columns of ids; and time decay."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from recommender.errors import DataError

SECONDS_PER_DAY = 86_400.0


class EventType(IntEnum):
    """The codes of `Events.type`."""

    VIEW = 0
    CLICK = 1
    CART = 2
    PURCHASE = 3
    RETURN = 4
    RATING = 5


class TypeWeights(NamedTuple):
    """The weight that one event of each type adds to a history, in the order of `EventType`."""

    view: float = 0.1
    click: float = 0.15
    cart: float = 0.4
    purchase: float = 1.0
    returned: float = 0.0
    rating: float = 1.0


@dataclass(init=False, eq=False, slots=True)
class Events:
    """Columns of equal length, one row per event, in any order. A scalar argument is broadcast to every row."""

    user: np.ndarray  # index; -1 for a guest
    item: np.ndarray  # index; -1 for an item that is not in the model
    type: np.ndarray  # an EventType
    time: np.ndarray  # Unix seconds; NaN where unknown
    order: np.ndarray  # index; -1 for none
    quantity: np.ndarray  # units bought or returned; NaN counts as one
    value: np.ndarray  # the rating, or the weight of another type of event; NaN for none

    def __init__(
        self,
        user: ArrayLike,
        item: ArrayLike,
        type: ArrayLike = EventType.PURCHASE,
        time: ArrayLike = np.nan,
        order: ArrayLike = -1,
        quantity: ArrayLike = 1.0,
        value: ArrayLike = np.nan,
    ) -> None:
        self.item = np.asarray(item, np.int32)
        row_count = len(self.item)
        self.user = _to_column(user, np.int32, row_count)
        self.type = _to_column(type, np.int8, row_count)
        self.time = _to_column(time, np.float64, row_count)
        self.order = _to_column(order, np.int32, row_count)
        self.quantity = _to_column(quantity, np.float32, row_count)
        self.value = _to_column(value, np.float32, row_count)

    def __len__(self) -> int:
        return len(self.item)

    def __getitem__(self, rows: np.ndarray | slice) -> "Events":
        return Events(*[getattr(self, name)[rows] for name in _COLUMN_NAMES])

    @classmethod
    def concatenate(cls, tables: Sequence["Events"]) -> "Events":
        """Return one table with the rows of all `tables`, in order."""
        return cls(*[np.concatenate([getattr(table, name) for table in tables]) for name in _COLUMN_NAMES])


_COLUMN_NAMES = tuple(field.name for field in fields(Events))


def _to_column(values: ArrayLike, dtype: type, row_count: int) -> np.ndarray:
    column: np.ndarray = np.asarray(values, dtype)
    if column.ndim == 0:
        return column.repeat(row_count)
    if len(column) != row_count:
        raise DataError(f"The columns of the events differ in length: {len(column)} and {row_count}.")
    return column


def encode_columns(
    users: ArrayLike,
    items: ArrayLike,
    types: ArrayLike | None,
    times: ArrayLike | None,
    orders: ArrayLike | None,
    quantities: ArrayLike | None,
    values: ArrayLike | None,
) -> tuple[Events, np.ndarray, np.ndarray]:
    """Encode columns of ids and type names as indices. Return the events, the sorted user ids and the item ids."""
    user_indices, user_ids = _encode_ids(users)
    item_indices, item_ids = _encode_ids(items)
    events = Events(
        user_indices,
        item_indices,
        EventType.PURCHASE if types is None else _encode_event_types(types),
        np.nan if times is None else _to_unix_seconds(np.asarray(times)),
        -1 if orders is None else _encode_ids(orders)[0],
        1.0 if quantities is None else quantities,
        np.nan if values is None else values,
    )
    return events, user_ids, item_ids


def _encode_ids(ids: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of each of `ids` among the sorted distinct ids (-1 for None and NaN), and the distinct ids."""
    column = np.asarray(ids, object).tolist()
    try:
        distinct_ids = sorted(value for value in set(column) if value is not None and value == value)
    except TypeError:
        raise DataError("A column of ids must be all text or all numbers.") from None
    index_by_id = {value: index for index, value in enumerate(distinct_ids)}
    return np.array([index_by_id.get(value, -1) for value in column], np.int32), np.array(distinct_ids, object)


def _encode_event_types(types: ArrayLike) -> ArrayLike:
    """Return the `EventType` code of one type name or of a column of them. A missing name is a purchase."""
    name_indices, names = _encode_ids([types] if isinstance(types, str) else types)
    type_by_name = {event_type.name.lower(): event_type for event_type in EventType}
    if unknown_names := [name for name in names if name not in type_by_name]:
        raise DataError(f"Unknown event type {unknown_names[0]!r}. The types are: {', '.join(type_by_name)}.")
    codes = np.array([*(type_by_name[name] for name in names), EventType.PURCHASE])[name_indices]
    return codes[0] if isinstance(types, str) else codes


def _to_unix_seconds(times: np.ndarray) -> np.ndarray:
    try:
        if times.dtype.kind == "M":
            return (times - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        return times.astype(float)
    except (TypeError, ValueError):
        raise DataError("Times must be Unix seconds or NumPy datetime64 values.") from None


def find_end_time(times: np.ndarray) -> float | None:
    """Return the latest of `times` that is not an outlier, or None if none is finite.

    Times in the last 5% are outliers if they follow a gap of over 30 days that is also over a quarter of the span of
    the other times.
    """
    times = np.sort(times[np.isfinite(times)])
    if not len(times):
        return None
    max_outliers = min(max(len(times) // 20, 3), (len(times) - 1) // 3)
    tail = times[-max_outliers - 1 :]
    long_gaps = np.flatnonzero(np.diff(tail) > max(30 * SECONDS_PER_DAY, (tail[0] - times[max_outliers]) / 4))
    return float(tail[long_gaps[0] if len(long_gaps) else -1])


def compute_time_decay(times: np.ndarray, now: float, half_life: float) -> np.ndarray:
    """Return `0.5 ** (age / half_life)` for each of `times`, in days. Times after `now` and NaN give 1.

    The age is capped at 30 half-lives, so that the scores of an inactive user do not underflow in float32.
    """
    return np.exp2(np.maximum(np.fmin((times - now) * (1 / (half_life * SECONDS_PER_DAY)), 0.0), -30.0))
