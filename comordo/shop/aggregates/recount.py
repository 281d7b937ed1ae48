"""Recomputes all aggregates. They are saved as deltas, so that concurrent API writes are not lost."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl
from django.db.models import F

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.shop import sql
from comordo.shop.aggregates.totals import Totals
from comordo.shop.catalogue import fees, refresh
from comordo.shop.ingestion.deduplication import remove_duplicates
from comordo.shop.ingestion.references import select_most_common_prices
from comordo.shop.ingestion.returns import link_all_returns
from comordo.shop.ingestion.rows import PURCHASE, RETURN
from comordo.shop.ingestion.storage import StoreResult
from comordo.shop.models import DatasetState
from comordo.shop.queries.scan import scan_interactions
from comordo.shop.spool import Spool
from comordo.shop.write_context import WriteContext, get_dataset_state, get_or_create_dataset_state
from readers.tables import EVENT_TYPES

col = pl.col
IS_PURCHASE = col("type") == PURCHASE
REVENUE_SIGN = IS_PURCHASE.cast(pl.Int8) - (col("type") == RETURN).cast(pl.Int8)
SIGNED_AMOUNT = pl.when(REVENUE_SIGN != 0).then(REVENUE_SIGN * col("quantity") * col("price"))
AGGREGATED_COLUMNS = ["type", "reference_id", "order_key", "time", "quantity", "price", "list_price", "currency"]

CUSTOMER_SCHEMA = {
    "id": pl.Int64,
    "interaction_count": pl.Int64,
    "order_count": pl.Int64,
    "spend": pl.Float64,
    "last_purchase_time": pl.Int64,
}
PRODUCT_SCHEMA = {"id": pl.Int64, "buyer_count": pl.Int64, "purchase_count": pl.Int64, "unit_count": pl.Float64}
REFERENCE_SCHEMA = {"id": pl.Int64, "purchase_count": pl.Int64, "price": pl.Float64, "currency": pl.String}
CUSTOMER_BLOCK_SIZE = 50_000


@dataclass
class AggregateSnapshot:
    """Recomputed aggregates, and their differences from those that were stored at the same moment."""

    client: Client
    dataset_state: DatasetState
    totals: Totals
    sales: pl.DataFrame  # the columns of PRODUCT_SCHEMA, and `distinct_price_count` if they were recomputed
    customer_deltas: pl.DataFrame
    product_deltas: pl.DataFrame
    changed_references: pl.DataFrame

    def save_totals(self) -> None:
        """Save the shop's totals, and mark the dataset state as dirty. Call it inside a transaction."""
        dataset_state = get_or_create_dataset_state(self.client)
        current, initial = Totals.from_json(dataset_state.totals), Totals.from_json(self.dataset_state.totals)
        current.add_difference(self.totals, initial)
        has_later_event = current.last_event_time != initial.last_event_time
        last_event_time = self.totals.last_event_time
        current.last_event_time = max(current.last_event_time, last_event_time) if has_later_event else last_event_time
        if self.totals.first_event_time or not current.last_event_time:
            current.first_event_time = self.totals.first_event_time
        current.currency = self.totals.currency
        dataset_state.as_queryset().update(totals=current.to_json(), dirty_count=F("dirty_count") + 1)

    def save_row_aggregates(self, *, is_exact: bool = True) -> None:
        """Save the aggregates of customers, products and references. Then clear the dirty mark if `is_exact`."""
        client, client_filter = self.client, sql.match_client(self.client.pk)
        # Rows that are adjacent in both the table and its index share a transaction, which then writes few pages.
        customer_deltas = self.customer_deltas.sort(col("id") // CUSTOMER_BLOCK_SIZE, "spend", "order_count")
        for table, deltas in (("shop_customer", customer_deltas), ("shop_product", self.product_deltas)):
            columns = deltas.columns[1:]
            assignments = ", ".join(f"{name} = {name} + %s" for name in columns)
            for batch in deltas.select(*columns, "id").iter_slices(sql.BATCH_SIZE):
                sql.execute_many(f"UPDATE {table} SET {assignments} WHERE id = %s AND {client_filter}", batch.rows())
        sql.execute_many(
            f"""UPDATE shop_productreference SET purchase_count = %s, price = %s, currency = %s
            WHERE id = %s AND {client_filter}""",
            self.changed_references.select("purchase_count", "price", "currency", "id").rows(),
        )
        context = WriteContext(client.pk, get_dataset_state(client).committed_import_id)
        refresh.refresh_descriptions_from_order_lines(context, self.changed_references["id"].to_list())
        if "distinct_price_count" in self.sales:
            fees.flag_suspected_fees(client, self.sales)
        cleared_count = self.dataset_state.dirty_count + 1 if is_exact else 0
        with write_transaction(client.pk):
            get_dataset_state(client).as_queryset().update(dirty_count=F("dirty_count") - cleared_count)


class InitialImportCache:
    """A copy of the rows that an import stores in a shop without interactions, which saves reading them back."""

    def __init__(self, dataset_state: DatasetState, spool: Spool) -> None:
        counts = Totals.from_json(dataset_state.totals).counts
        has_interactions = any(counts[event_type] for event_type in EVENT_TYPES)
        self._is_complete = not (dataset_state.dirty_count or has_interactions)
        self._revision = dataset_state.revision
        self._spool = spool

    def add_result(self, result: StoreResult) -> None:
        """Cache the rows that `result` inserted in bulk. Any other change invalidates the cache."""
        if result.bulk_rows is None:
            self._is_complete &= not result.has_changes
        elif self._is_complete:
            self._spool.append_frame(result.bulk_rows[["identity_id", *AGGREGATED_COLUMNS]])

    def invalidate_rows(self) -> None:
        """Stop using the cache. Call it if stored rows have been rewritten since they were added."""
        self._is_complete = False

    def get_frames(self, dataset_state: DatasetState) -> Iterator[pl.DataFrame] | None:
        """Return all of the shop's interactions, or None if the cache is empty or `dataset_state` has changed."""
        is_valid = self._is_complete and self._spool.row_count and dataset_state.revision == self._revision
        return self._spool.iter_frames() if is_valid else None


def recompute_aggregates(client: Client) -> None:
    """Deduplicate, link returns and recompute all aggregates, if they are dirty. Call it from a job of `client`."""
    dataset_state = get_dataset_state(client)
    if not dataset_state.dirty_count:
        return
    context, removed_count = WriteContext(client.pk, dataset_state.committed_import_id), 0
    if dataset_state.needs_deduplication:
        with write_transaction(client.pk):
            dataset_state.as_queryset().update(needs_deduplication=False)
        removed_count = remove_duplicates(client, context)
    if link_all_returns(client, context) or removed_count:
        with write_transaction(client.pk):
            dataset_state.as_queryset().update(history_version=F("history_version") + 1, revision=F("revision") + 1)
    aggregates = compute_aggregates(client, context)
    with write_transaction(client.pk):
        aggregates.save_totals()
    aggregates.save_row_aggregates()


def compute_aggregates(
    client: Client, context: WriteContext, cache: InitialImportCache | None = None
) -> AggregateSnapshot:
    """Return the aggregates of the interactions that `context` sees, which are read from `cache` if it is valid."""
    with sql.read_snapshot(), Spool(client.pk) as spool:
        dataset_state = get_dataset_state(client)
        for frame in scan_interactions(context, AGGREGATED_COLUMNS, cache.get_frames(dataset_state) if cache else None):
            spool.append_frame(frame.with_columns(col("currency").fill_null("")))
        totals = _compute_totals(spool.scan_rows())
        currency = col("currency").replace("", client.implied_currency)
        spend = SIGNED_AMOUNT.filter(currency == (totals.currency or client.implied_currency))
        partitions = spool.iter_partitions(_build_partition_key())
        customer_frames, product_frames = zip(*(_aggregate_partition(rows, spend) for rows in partitions), strict=True)
        customers = pl.concat(customer_frames).cast(CUSTOMER_SCHEMA)
        products = pl.concat(product_frames).group_by("id").sum().cast(PRODUCT_SCHEMA)
        prices = (
            spool.scan_rows()
            .group_by("reference_id", "product", "currency", price=pl.coalesce("list_price", "price"))
            .agg(purchase_count=IS_PURCHASE.sum())
            .collect(engine="streaming")
        )
        price_counts = (
            prices.filter(col("purchase_count") > 0)
            .group_by(id="product")
            .agg(distinct_price_count=col("price").n_unique())
        )
        references = select_most_common_prices(prices.rename({"reference_id": "id"}), ["id"])

        query = "SELECT id FROM shop_customer WHERE client_id = %s AND is_visitor"
        identified = customers.join(sql.fetch_frame({"id": pl.Int64}, query, client.pk), on="id", how="anti")
        totals.counts["customers"], totals.counts["visitors"] = identified.height, customers.height - identified.height
        totals.counts["buyers"] = identified.filter(col("order_count") > 0).height
        totals.counts["pairs"] = int(products["buyer_count"].sum())
        return AggregateSnapshot(
            client=client,
            dataset_state=dataset_state,
            totals=totals,
            sales=products.join(price_counts, on="id"),
            customer_deltas=_compute_deltas(customers, _read_stored_columns("shop_customer", CUSTOMER_SCHEMA, client)),
            product_deltas=_compute_deltas(products, _read_stored_columns("shop_product", PRODUCT_SCHEMA, client)),
            changed_references=_find_changed_references(
                references.cast(REFERENCE_SCHEMA),  # type: ignore[arg-type]
                _read_stored_columns("shop_productreference", REFERENCE_SCHEMA, client),
            ),
        )


def read_stored_aggregates(client: Client) -> AggregateSnapshot | None:
    """Return the stored aggregates of `client`, for an import that changed nothing, or None if they are dirty."""
    with sql.read_snapshot():
        dataset_state = get_dataset_state(client)
        if dataset_state.dirty_count:
            return None
        sales = _read_stored_columns("shop_product", PRODUCT_SCHEMA, client).filter(col("purchase_count") > 0)
    return AggregateSnapshot(
        client=client,
        dataset_state=dataset_state,
        totals=Totals.from_json(dataset_state.totals),
        sales=sales,
        customer_deltas=pl.DataFrame(schema=CUSTOMER_SCHEMA),
        product_deltas=sales.clear(),
        changed_references=pl.DataFrame(schema=REFERENCE_SCHEMA),
    )


def _compute_totals(interactions: pl.LazyFrame) -> Totals:
    """Return the totals of `interactions`, without the counts that need a grouping by customer."""
    time = pl.when(col("time") != 0).then("time")
    query = interactions.group_by("type", "currency").agg(
        row_count=pl.len(),
        guest_row_count=(col("customer") == 0).sum(),
        unit_count=col("quantity").sum(),
        priced_row_count=SIGNED_AMOUNT.count(),
        amount=SIGNED_AMOUNT.sum(),
        first_time=time.min(),
        last_time=time.max(),
    )
    totals = Totals()
    priced_row_counts: Counter[str] = Counter()
    groups = query.collect(engine="streaming").sort("currency")
    for group in groups.iter_rows(named=True):
        totals.counts[EVENT_TYPES[group["type"]]] += group["row_count"]
        totals.counts["guest_rows"] += group["guest_row_count"]
        totals.counts["units"] += group["unit_count"] if group["type"] == PURCHASE else 0
        if group["priced_row_count"]:
            totals.revenue[group["currency"]] += group["amount"]
            priced_row_counts[group["currency"]] += group["priced_row_count"]
    totals.currency = priced_row_counts.most_common(1)[0][0] if priced_row_counts else None
    period = groups.select(col("first_time").min(), col("last_time").max())
    totals.first_event_time, totals.last_event_time = period.fill_null(0).row(0)
    return totals


def _build_partition_key() -> pl.Expr:
    """Return a key that keeps each customer's rows together, and spreads the guests' rows."""
    return pl.when(col("customer") == 0).then(col("product") + col("order_key")).otherwise("customer")


def _aggregate_partition(rows: pl.DataFrame, spend: pl.Expr) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the aggregates of the customers in `rows`, and their contributions to the aggregates of products."""
    # Purchases without an order id are one order if they have the same time.
    order = pl.when(col("order_key") == 0).then("time").otherwise(-col("order_key"))
    customers = (
        rows.lazy()
        .filter(col("customer") > 0)
        .group_by(id="customer")
        .agg(
            interaction_count=pl.len(),
            order_count=order.filter(IS_PURCHASE).n_unique(),
            spend=spend.sum(),
            last_purchase_time=col("time").filter(IS_PURCHASE).max().fill_null(0),
        )
    )
    products = (
        rows.lazy()
        .filter(IS_PURCHASE)
        .group_by(id="product")
        .agg(
            buyer_count=col("customer").filter(col("customer") > 0).n_unique(),
            purchase_count=pl.len(),
            unit_count=col("quantity").sum(),
        )
    )
    return customers.collect(engine="in-memory"), products.collect(engine="in-memory")


def _read_stored_columns(table: str, schema: dict, client: Client) -> pl.DataFrame:
    return sql.fetch_frame(schema, f"SELECT {', '.join(schema)} FROM {table} WHERE client_id = %s", client.pk)


def _compute_deltas(computed: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    """Return `computed` minus `stored` for each `id` where they differ. A row that `computed` lacks counts as 0."""
    columns = stored.columns[1:]
    joined = stored.join(computed, on="id", how="left", suffix="_new")
    deltas = joined.select("id", *((col(f"{name}_new").fill_null(0) - col(name)).alias(name) for name in columns))
    return deltas.filter(pl.any_horizontal(col(columns).abs() > 1e-6)).sort("id")


def _find_changed_references(computed: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    """Return the new values of the `stored` references that differ from `computed`."""
    references = stored.select("id").join(computed, on="id", how="left")
    references = references.with_columns(col("purchase_count").fill_null(0), col("currency").fill_null(""))
    return references.join(stored, on=stored.columns, how="anti", nulls_equal=True).sort("id")
