"""Finds the stored interactions that may be other versions of incoming rows."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import polars as pl

from comordo.shop import sql
from comordo.shop.ingestion.orders import OrderRegistry
from comordo.shop.ingestion.rows import ORDER_ROWS, REMOVAL, InteractionRow, get_customer_identities, select_rows
from comordo.shop.times import MAX_ZONE_DIFFERENCE

col = pl.col

# The stored values as their source stated them, by the incoming column that each is compared with.
_CONTENT = {
    **{name: f"i.{name}" for name in ("order_key", "time", "type", "reference_id", "quantity", "currency", "value")},
    **{name: f"i.{name}" for name in ("event_id", "recommendation_id")},
    "price": "CASE WHEN i.has_inherited_price THEN i.list_price ELSE i.price END",
    "list_price": "CASE WHEN i.has_inherited_price THEN NULL ELSE i.list_price END",
    "identity_id": "COALESCE(i.stated_identity_id, i.identity_id)",
}


def find_duplicate_candidates(orders: OrderRegistry, rows: pl.DataFrame) -> list[InteractionRow]:
    """Return the stored rows that may share a key with `rows`, with the key of a merged order in place of its own.

    An import gets the visible rows and the removals. The API also gets hidden rows, since its write must persist
    whether or not their import is committed or undone.
    """
    candidates = [row for query in _build_queries(orders, rows) for row in select_rows(orders.context, *query)]
    if not orders.merged_keys:
        return candidates
    order_keys = {other: key for key in rows["order_key"].unique() for other in orders.merged_keys.get(key, ())}
    return [row._replace(order_key=order_keys.get(row.order_key, row.order_key)) for row in candidates]


def find_changed_rows(orders: OrderRegistry, rows: pl.DataFrame) -> pl.Series | None:
    """Return a mask of the rows that need a comparison, or None if there are no stored rows to compare with.

    Most of an overlapping export is stored already with identical values, which is much faster to establish.
    """
    # Stored values of a column that the file lacks are kept, so they cannot differ.
    names = [name for name in _CONTENT if rows[name].null_count() < rows.height]
    columns = ", ".join(_CONTENT[name] for name in names)
    stored: list[Any] = []
    for source, condition, *parameters in _build_queries(orders, rows):
        stored += sql.fetch_rows(f"SELECT {columns} FROM {source} WHERE {condition}", *parameters)
    if not stored:
        return None
    differences = Counter(stored).items() ^ Counter(convert_to_tuples(rows[names])).items()
    order_keys = {content[0] for content, _ in differences if content[0]}
    if orders.cancelled_by or orders.replaced_keys or orders.merged_keys:
        special_orders = orders.cancelled_by, orders.replaced_keys, orders.merged_keys
        order_keys.update(key for key in rows["order_key"].unique() if any(key in keys for keys in special_orders))
    times = {content[1] for content, _ in differences if not content[0]}
    is_changed = (
        pl.when(col("order_key") > 0).then(col("order_key").is_in(order_keys)).otherwise(col("time").is_in(times))
    )
    return rows.select(is_changed).to_series()


def convert_to_tuples(rows: pl.DataFrame) -> Iterator[tuple[Any, ...]]:
    """Return the values of each row, faster than `rows.iter_rows` does."""
    return zip(*(column.to_list() for column in rows), strict=True)


def _build_queries(orders: OrderRegistry, rows: pl.DataFrame) -> Iterator[tuple[Any, ...]]:
    """Yield a FROM clause, a condition and their parameters for each kind of duplicate key among `rows`."""
    context = orders.context
    is_candidate = "TRUE"
    if not context.is_api_write:
        is_candidate = f"""i.insert_import_id <= {context.import_id:d}
            AND (i.delete_import_id IS NULL OR i.delete_import_id = {REMOVAL})
            AND NOT (i.insert_import_id = {context.import_id:d} AND i.as_of = {orders.as_of:d})"""
    all_order_keys = set(rows["order_key"].unique())
    if order_keys := all_order_keys - {0}:
        keys = sql.encode_array(
            [*order_keys, *(other for key in order_keys for other in orders.merged_keys.get(key, ()))]
        )
        yield ORDER_ROWS, is_candidate, keys, keys, context.client_id
    if 0 not in all_order_keys:
        return
    rows = rows.filter(order_key=0) if order_keys else rows
    is_candidate += " AND i.client_id = %s AND i.order_key = 0"
    if rows["event_id"].count():
        event_ids = sql.encode_array(rows["event_id"].drop_nulls())
        yield "shop_interaction i", f"{is_candidate} AND i.event_id {sql.IN_ARRAY}", context.client_id, event_ids
    if rows["event_id"].has_nulls():
        identity_keys = get_customer_identities(context, set(rows["customer"].unique()))
        if not context.is_api_write:
            # Rows that were stored under a placeholder alone.
            identity_keys += filter(None, get_customer_identities(context, {0}))
        margin = MAX_ZONE_DIFFERENCE if orders.local_times.has_former_zones else 0
        times = rows["time"].to_list()
        first_time, last_time = min(times) - margin, max(times) + margin
        condition = (
            f"{is_candidate} AND i.identity_id {sql.IN_ARRAY} AND i.time BETWEEN %s AND %s AND i.event_id IS NULL"
        )
        yield "shop_interaction i", condition, context.client_id, sql.encode_array(identity_keys), first_time, last_time
