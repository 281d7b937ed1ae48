"""Aggregates a client's interactions into its stored daily sales."""

import numpy as np
import polars as pl

from comordo.clients.models import Client
from comordo.clients.time_zones import TimeZoneHistory
from comordo.core.db import delete_in_batches, read_snapshot, write_transaction
from comordo.insights.sales import DAILY_SALES_DTYPE, GRANULARITIES
from comordo.shop.aggregates.recount import IS_PURCHASE, REVENUE_SIGN, SIGNED_AMOUNT
from comordo.shop.aggregates.stats import get_stats
from comordo.shop.queries.scan import scan_interactions
from comordo.shop.times import get_import_times
from comordo.shop.write_context import WriteContext, get_dataset_state
from recommender.data.events import SECONDS_PER_DAY, find_end_time

CHUNK_SIZE = 2_000  # product-day records per ProductSales row
SCANNED_COLUMNS = ["type", "order_key", "time", "quantity", "price", "currency"]


def rebuild_sales_history(client: Client) -> None:
    """Aggregate the sales of `client` by day and product. The new history replaces the old only when it is complete."""
    with read_snapshot():
        state, currency = get_dataset_state(client), get_stats(client).currency
        day = _build_day_expression(client)
        columns = sorted({*SCANNED_COLUMNS, *day.meta.root_names()})
        batches = scan_interactions(WriteContext(client.pk, state.committed_import_id), columns)
        lines = _drop_date_outliers(pl.concat(_select_order_lines(batch, day, client, currency) for batch in batches))
    shop_records, product_records = _aggregate_by_day(lines.with_columns(product=0)), _aggregate_by_day(lines)
    with write_transaction(client.pk):
        history = client.sales_histories.create(revision=state.revision, currency=currency, days=shop_records.tobytes())
    for start in range(0, len(product_records), CHUNK_SIZE):
        chunk = product_records[start : start + CHUNK_SIZE]
        min_pk, max_pk = chunk["product"][[0, -1]].tolist()
        with write_transaction(client.pk):
            history.product_sales.create(
                client=client, min_product_pk=min_pk, max_product_pk=max_pk, packed_days=chunk.tobytes()
            )
    with write_transaction(client.pk):
        client.sales_histories.update(is_current=False)
        client.sales_histories.filter(pk=history.pk).update(is_current=True)
    delete_in_batches(client.product_sales.exclude(history=history))
    delete_in_batches(client.sales_histories.exclude(pk=history.pk))


def _build_day_expression(client: Client) -> pl.Expr:
    """Return each row's date in the time zone that was configured when the row was stored."""
    history, utc_time = TimeZoneHistory(client), pl.col("time").cast(pl.Datetime("us", "UTC"))
    *former_dates, current_date = (utc_time.dt.convert_time_zone(zone.key).dt.date() for zone in history.zones)
    if not former_dates:
        return current_date
    write_time = pl.col("insert_import_id").replace_strict(
        get_import_times(client), default=pl.col("as_of"), return_dtype=pl.Int64
    )
    changes = zip(history.change_times, former_dates, strict=True)
    return pl.coalesce(*(pl.when(write_time < change_time).then(day) for change_time, day in changes), current_date)


def _select_order_lines(interactions: pl.DataFrame, day: pl.Expr, client: Client, currency: str) -> pl.DataFrame:
    """Return the product, day, order, units and revenue in `currency` of each dated purchase or return."""
    # Purchases without an order id are one order if they have the same customer and time.
    order_key = pl.col("order_key")
    order_hash = pl.when(order_key == 0).then(pl.struct("customer", "time").hash()).otherwise(order_key.hash())
    line_currency = pl.col("currency").fill_null("").replace("", client.implied_currency)
    return interactions.filter(REVENUE_SIGN != 0, pl.col("time") != 0).select(
        "product",
        day=day.cast(pl.Int32),
        order=pl.when(IS_PURCHASE).then(order_hash),
        units=(IS_PURCHASE * pl.col("quantity")).cast(pl.Float32),
        revenue=pl.when(line_currency == currency).then(SIGNED_AMOUNT),
    )


def _drop_date_outliers(lines: pl.DataFrame) -> pl.DataFrame:
    """Drop the `lines` with isolated dates at either end, so that a mistyped year does not stretch the time axis."""
    if lines.is_empty():
        return lines
    times = lines["day"].to_numpy() * SECONDS_PER_DAY
    first_day, last_day = (sign * (find_end_time(sign * times) or 0) / SECONDS_PER_DAY for sign in (-1, 1))
    return lines.filter(pl.col("day").is_between(max(first_day, last_day - GRANULARITIES["month"].max_days), last_day))


def _aggregate_by_day(lines: pl.DataFrame) -> np.ndarray:
    """Return the totals of `lines` as DAILY_SALES_DTYPE records, sorted by product and day."""
    totals = lines.group_by("product", "day").agg(
        pl.col("order").drop_nulls().n_unique().alias("orders"), pl.col("units", "revenue").sum()
    )
    return totals.sort("product", "day").to_numpy(structured=True).astype(DAILY_SALES_DTYPE)
