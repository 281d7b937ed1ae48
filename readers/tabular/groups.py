"""Groups of rows: the lines of an order, the variants of a product, and a product's stock locations."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import polars as pl

from readers.fields import CUSTOMER_IDENTIFIER_FIELDS

MAX_GROUP_ROWS = 10_000  # more than the lines of an order, or the variants of a product
ORPHANED_LINE = "the first row of its order was rejected"


def iter_complete_groups(chunks: Iterable[pl.DataFrame], key: str) -> Iterator[pl.DataFrame]:
    """Yield the rows of `chunks`, split so that adjacent rows with the same `key`, or a null one, share a chunk."""
    last_group = None
    for chunk in chunks:
        chunk = chunk if last_group is None else pl.concat([last_group, chunk])
        group_ids = chunk[key].forward_fill().rle_id()
        last_group_size = int((group_ids == group_ids.max()).sum()) if chunk.height else 0
        split_index = chunk.height - last_group_size if last_group_size <= MAX_GROUP_ROWS else chunk.height
        last_group = chunk[split_index:]
        yield chunk[:split_index]
    if last_group is not None:
        yield last_group


def fill_order_fields(rows: pl.DataFrame, fields: Sequence[str], is_continuation: pl.Expr) -> pl.DataFrame:
    """Return `rows` with the gaps in `order_id` and `fields` filled from the first row of each order.

    A row without an `order_id` continues the order above it if `is_continuation` holds.
    """
    order_id = pl.col("order_id")
    incomplete_fields = [name for name in ("order_id", *fields) if 0 < rows[name].count() < rows.height]
    if not incomplete_fields or not rows["order_id"].count():
        return rows
    is_standalone = order_id.is_null() & ~is_continuation.fill_null(False)
    is_new_number = order_id.ne_missing(order_id.forward_fill().shift()) | is_standalone.shift().fill_null(False)
    # A row with another buyer or date is a return or a reuse of the number, and inherits nothing.
    identifying_values = [pl.col(name) for name in CUSTOMER_IDENTIFIER_FIELDS if name in fields]
    identifying_values += (
        [pl.col("timestamp").cast(pl.String).str.head(len("2026-03-02"))] if "timestamp" in fields else []
    )
    has_other_values = pl.any_horizontal(
        False, *(value.is_not_null() & value.ne_missing(value.shift()) for value in identifying_values)
    )
    is_first = is_standalone | (order_id.is_not_null() & (is_new_number | has_other_values))
    first_indices = rows.select(pl.when(is_first).then(pl.int_range(pl.len())).forward_fill()).to_series()
    first_rows = rows.select(pl.col(*dict.fromkeys(["order_id", "rejected", *incomplete_fields])).gather(first_indices))
    in_order = first_rows["order_id"].is_not_null()
    # The cells of a rejected row may be in the wrong columns.
    is_orphaned = in_order & first_rows["rejected"].is_not_null()
    return rows.with_columns(
        *(
            rows[name].fill_null(first_rows[name]).zip_with(in_order & ~is_orphaned, rows[name])
            for name in incomplete_fields
        ),
        rejected=pl.coalesce("rejected", pl.when(is_orphaned & order_id.is_null()).then(pl.lit(ORPHANED_LINE))),
    )


# Stock that a file states for each location separately.

ADDITIONAL_LOCATION = "a further location of a product"


def sum_stock_over_locations(read_chunks: Callable[[], Iterator[pl.DataFrame]]) -> Iterator[pl.DataFrame]:
    """Yield the product rows with the total `stock` on each product's first row, and its other rows skipped.

    The rows need `product_id`, `sku`, a numeric `stock` and `is_in_stock`, which is true for the product if it is in
    any location. The file is read twice, since it may be sorted by location.
    """
    key = pl.concat_str(pl.col("product_id", "sku").cast(pl.String).fill_null(""), separator="\0").alias("stock_key")
    is_usable = pl.col("rejected").is_null() & pl.any_horizontal(pl.col("product_id", "sku").is_not_null())
    stock = pl.col("stock")
    locations = [rows.filter(is_usable).select(key, "line", "stock", "is_in_stock") for rows in read_chunks()]
    if not locations:
        return
    totals = (
        pl.concat(locations)
        .group_by("stock_key")
        .agg(
            pl.col("is_in_stock").max(),
            first_line=pl.col("line").min(),
            stock=pl.when(stock.count() > 0).then(stock.sum()),
        )
    )
    for rows in read_chunks():
        rows = rows.drop("stock", "is_in_stock").with_columns(key)
        rows = rows.join(totals, on="stock_key", how="left", maintain_order="left")
        yield rows.with_columns(
            skipped=pl.when(pl.col("line") > pl.col("first_line")).then(pl.lit(ADDITIONAL_LOCATION))
        )
