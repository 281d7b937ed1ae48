"""Selects the rows of a normalized events table that the write path acts on."""

import polars as pl

from comordo.shop.identity.identifiers import IDENTIFIER_COLUMNS, compute_phone_digests
from comordo.shop.ingestion.order_index import Role
from comordo.shop.ingestion.rows import PURCHASE, RETURN
from readers.tables import EVENT_TYPES

REFERENCE_COLUMNS = ["code", "sku", "title", "name"]

col = pl.col


def replace_phone_numbers(client_id: int, events: pl.DataFrame) -> pl.DataFrame:
    """Return `events` with a keyed digest in place of each phone number."""
    if not events["phone"].count():
        return events
    numbers = events["phone"].drop_nulls().unique()
    digests = compute_phone_digests(client_id, numbers)
    return events.with_columns(col("phone").replace_strict(numbers, digests, default=None, return_dtype=pl.String))


def prepare_events(events: pl.DataFrame, first_row: int = 0) -> pl.DataFrame:
    """Return the rows that store an event, remove an order line or cancel an order. `key` is the row's index."""
    rows = (
        events.lazy()
        .with_row_index("key", first_row)
        .with_columns(
            col("cancelled").fill_null(False),
            order=pl.coalesce("order_id", "order_alias"),
            type=col("type").cast(pl.Enum(EVENT_TYPES)).to_physical().cast(pl.Int8),
            time=col("timestamp").dt.epoch("us").fill_null(0),
        )
    )
    has_order = col("order").is_not_null()
    has_product = pl.coalesce("product_id", "sku", "title").is_not_null()
    is_usable = col("skipped").is_null() & col("rejected").is_null()
    is_purchase = (col("type") == PURCHASE).fill_null(False)
    if events["cancelled"].any():
        # If the order has other valid lines, the status applies to this line only.
        has_valid_line = (is_usable & is_purchase).any().over("order", "time")
        cancels_line = col("cancelled") & has_order & has_product & is_purchase & has_valid_line
        rows = rows.with_columns(
            quantity=pl.when(cancels_line).then(0.0).otherwise("quantity"), cancelled=col("cancelled") & ~cancels_line
        )
    is_removal = is_purchase & (col("quantity") == 0) & col("rejected").is_null() & has_product
    role = (
        pl.when(col("cancelled"))
        .then(pl.when(has_product).then(Role.CANCELLED_LINE.value).otherwise(Role.CANCELLATION.value))
        .when(is_purchase)
        .then(Role.PURCHASE.value)
        .when(col("type") == RETURN)
        .then(Role.RETURN.value)
    )
    return (
        rows.filter(is_usable | (has_order & (col("cancelled") | is_removal)))
        .select(
            *("key", "type", "time", "price", "list_price", "currency", "value", "event_id", "recommendation_id"),
            *("customer_attributes", "cancelled"),
            col(*IDENTIFIER_COLUMNS, "sku", "title", "name").fill_null(""),
            col("is_analytics").fill_null(False),
            code=col("product_id").fill_null(""),
            role=role.cast(pl.Int8),
            order=pl.when(role.is_not_null()).then("order"),
            order_alias=pl.when(col("order_alias") != col("order")).then("order_alias"),
            quantity=col("quantity").fill_null(1),
            is_skipped=~is_usable,
        )
        .collect(engine="in-memory")
    )
