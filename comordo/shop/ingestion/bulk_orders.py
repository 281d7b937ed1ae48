"""A fast path that registers in bulk the orders of a file that need no matching, which is most of them.

It must give the same result as `OrderRegistry.register_orders`, which `test_bulk_orders.py` checks.
"""

from collections import defaultdict
from typing import NamedTuple

import polars as pl

from comordo.shop import sql
from comordo.shop.ingestion.candidates import convert_to_tuples
from comordo.shop.ingestion.order_index import (
    STATED,
    Role,
    list_order_spellings,
    normalize_order_name,
    normalize_order_names,
)
from comordo.shop.ingestion.orders import insert_order_records
from comordo.shop.write_context import WriteContext

col = pl.col


class _StoredRecord(NamedTuple):
    order_key: int
    record_count: int  # of its order, under all names
    identity_id: int
    time: int
    is_plain_purchase: bool  # stated by the shop, and neither cancelled nor merged


def register_unambiguous_orders(context: WriteContext, mentions: pl.DataFrame, confirmed_time: int) -> list[int | None]:
    """Return the order key of each mention, or None where `OrderRegistry.register_orders` must find it.

    This covers a purchase whose names no other mention has, if they are new, or if their order has exactly the records
    that this mention would create. Call it inside a transaction, with all mentions of each name.
    """
    candidates = _select_candidates(mentions)
    stored_records = _select_stored_records(context, [name for _, names, _, _ in candidates for name in names])
    keys: list[int | None] = [None] * mentions.height
    new_orders = []
    for index, names, identity, time in candidates:
        records = [stored_records.get(normalize_order_name(name)) for name in names]
        if not any(records):
            new_orders.append((index, names, (None, identity, STATED, time, confirmed_time, 0)))
        elif first_records := records[0]:
            key = first_records[0].order_key
            expected = _StoredRecord(key, len(names), identity, time, is_plain_purchase=True)
            if records == [[expected]] * len(names):
                keys[index] = key
    new_keys = insert_order_records(context, [(names[0], None, *values) for _, names, values in new_orders])
    second_records = []
    for (index, names, values), key in zip(new_orders, new_keys, strict=True):
        keys[index] = key
        if len(names) > 1:
            second_records.append((names[1], key, *values))
    insert_order_records(context, second_records)
    return keys


def _select_candidates(mentions: pl.DataFrame) -> list[tuple[int, tuple[str, ...], int, int]]:
    """Return the index, names, identity and time of each purchase that shares no name with another mention."""
    names = normalize_order_names(col("order", "order_alias"))
    all_names = pl.concat(mentions.select(names).get_columns()).drop_nulls()
    shared_names = all_names.filter(all_names.is_duplicated()).implode()
    is_shared = pl.any_horizontal(names.is_in(shared_names))
    candidates = mentions.with_row_index().filter(
        col("role") == Role.PURCHASE.value, ~col("is_analytics"), ~is_shared.fill_null(False)
    )
    rows = convert_to_tuples(candidates["index", "order", "order_alias", "identity_id", "time"])
    return [(index, (name, alias) if alias else (name,), identity, time) for index, name, alias, identity, time in rows]


def _select_stored_records(context: WriteContext, names: list[str]) -> dict[str, list[_StoredRecord]]:
    """Return the records that have one of `names`, by normalized name."""
    query = f"""SELECT name, COALESCE(canonical_order_id, id),
            1 + (SELECT COUNT(*) FROM shop_order other
                WHERE other.canonical_order_id = COALESCE(record.canonical_order_id, record.id)),
            identity_id, time, evidence = {STATED} AND cancelled_time = 0 AND merged_key IS NULL
        FROM shop_order record WHERE client_id = %s AND name {sql.IN_ARRAY}"""
    spellings = sql.encode_array(spelling for name in names for spelling in list_order_spellings(name))
    records = defaultdict(list)
    for row in sql.fetch_rows(query, context.client_id, spellings):
        records[normalize_order_name(row[0])].append(_StoredRecord._make(row[1:]))
    return records
