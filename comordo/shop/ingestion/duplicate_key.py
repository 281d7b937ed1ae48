"""The duplicate key, which all versions of one interaction share.

It is the event type and the product, with the order if the row has one, or else its event id, or else its customer and
time. It is defined here for a row and for a frame in the columns of InteractionRow.
"""

from collections.abc import Hashable

import polars as pl

from comordo.shop.ingestion.rows import PURCHASE, RETURN, InteractionRow

col = pl.col

IS_KEYED_BY_TIME = (col("order_key") == 0) & col("event_id").is_null()


def is_keyed_by_time(row: InteractionRow) -> bool:
    """Return whether `row` has neither an order nor an event id, so that its customer and time identify it."""
    return not (row.order_key or row.event_id)


def get_duplicate_key(row: InteractionRow) -> tuple[Hashable, ...]:
    """Return the duplicate key of `row`. Several variants, and several returns, can share a key."""
    if row.order_key:
        return row.type, row.product, row.order_key
    if row.event_id:
        return row.type, row.product, row.event_id
    return row.type, row.product, row.customer, row.time


def build_key_columns(customer: pl.Expr | str = "customer") -> dict[str, pl.Expr]:
    """Return the duplicate key as expressions by column name. A column is null in the rows whose key omits it."""
    return {
        "type": col("type"),
        "product": col("product"),
        "order_key": col("order_key"),
        "event_id": pl.when(col("order_key") == 0).then("event_id"),
        "customer": pl.when(IS_KEYED_BY_TIME).then(customer),
        "time": pl.when(IS_KEYED_BY_TIME).then("time"),
    }


def find_repeated_rows(rows: pl.DataFrame) -> pl.Series:
    """Return a mask of the `rows` of one file or batch that a later row repeats.

    Within one source, purchases and returns add up, unless they have the same event id and product reference.
    """
    if rows.height == 1 or (not rows["event_id"].count() and set(rows["type"].unique()) <= {PURCHASE, RETURN, None}):
        return pl.repeat(False, rows.height, eager=True)
    is_sale = col("type").is_in([PURCHASE, RETURN])
    key_columns = build_key_columns()
    key = pl.struct(
        "type",
        "event_id",
        product=pl.when(is_sale).then("reference_id").otherwise("product"),
        customer=key_columns["customer"],
        time=key_columns["time"],
    )
    can_repeat = (col("event_id").is_not_null() | ~is_sale) & (col("reference_id") > 0)
    return rows.select(can_repeat & ~key.is_last_distinct()).to_series()
