"""Parity of the duplicate key's two forms: for a row and for a frame."""

from itertools import product

import polars as pl

from comordo.shop.ingestion.duplicate_key import (
    IS_KEYED_BY_TIME,
    build_key_columns,
    get_duplicate_key,
    is_keyed_by_time,
)
from comordo.shop.ingestion.rows import InteractionRow

KEY_VALUES = {
    "type": [0, 3],
    "product": [1, 2],
    "order_key": [0, 1, 2],
    "event_id": [None, "a", "b"],
    "customer": [0, 1],
    "time": [0, 1],
}


def test_row_and_frame_keys_group_the_same_interactions():
    frame = pl.DataFrame(list(product(*KEY_VALUES.values())), list(KEY_VALUES), orient="row")
    rows = [InteractionRow(**dict.fromkeys(InteractionRow._fields) | values) for values in frame.to_dicts()]
    row_keys, frame_keys = list(map(get_duplicate_key, rows)), frame.select(**build_key_columns()).rows()
    assert list(map(row_keys.index, row_keys)) == list(map(frame_keys.index, frame_keys))
    assert list(map(is_keyed_by_time, rows)) == frame.select(IS_KEYED_BY_TIME).to_series().to_list()
