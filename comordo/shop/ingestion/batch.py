"""Writes the events of one file or one API batch."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import orjson
import polars as pl

from comordo.clients.models import Client
from comordo.core.db import IS_POSTGRES, write_transaction
from comordo.shop import sql
from comordo.shop.identity.identifiers import IDENTIFIER_COLUMNS, parse_identifiers
from comordo.shop.identity.registration import IdentityObservation, get_public_guest_identity, register_identities
from comordo.shop.ingestion.bulk_orders import register_unambiguous_orders
from comordo.shop.ingestion.duplicate_key import IS_KEYED_BY_TIME, build_key_columns, find_repeated_rows
from comordo.shop.ingestion.order_index import ANALYTICS, RECEIVED, STATED, OrderMention, Role, normalize_order_names
from comordo.shop.ingestion.orders import OrderRegistry
from comordo.shop.ingestion.preparation import REFERENCE_COLUMNS
from comordo.shop.ingestion.references import register_references
from comordo.shop.ingestion.rows import (
    PURCHASE,
    REMOVAL,
    RETURN,
    InteractionRow,
    get_identity_customers,
    get_reference_products,
)
from comordo.shop.ingestion.storage import InteractionStore, StoreResult
from comordo.shop.times import LocalTimes
from comordo.shop.write_context import WriteContext
from readers.tables import DUPLICATE

TRANSACTION_ROWS = 2_000 if IS_POSTGRES else 5_000  # the API waits about equally long for either
MENTION_SCHEMA = {"order": pl.String, "role": pl.Int8, "identity_id": pl.Int64, "time": pl.Int64}
MENTION_COLUMNS = list(MENTION_SCHEMA)
MATCH_SCHEMA = {"order_key": pl.Int64, "is_replay": pl.Boolean}

FractionCallback = Callable[[float], None]  # receives the completed fraction of a stage
col = pl.col


class EventBatchWriter:
    """Takes the output of `prepare_events`.

    Call the `register` methods in order, resolve the products of `new_references`, call `load_owners`, and pass the
    output of `build_rows` to `store_rows`.
    """

    def __init__(
        self, client: Client, context: WriteContext, events: pl.LazyFrame, as_of: int, last_gross_import: int
    ) -> None:
        self.context = context
        self.events = events
        self.as_of = as_of
        self.local_times = LocalTimes(client)
        self.orders = OrderRegistry(context, self.local_times, as_of)
        self.new_references: dict[int, tuple[str, ...]] = {}  # the texts by key, where the product is unresolved
        self._mentions = pl.DataFrame(schema=MENTION_SCHEMA | MATCH_SCHEMA)
        self._store = InteractionStore(self.orders, last_gross_import, client.currency_override or None)

    def register_identities(self, progress: FractionCallback = lambda _: None, *, is_public: bool = False) -> None:
        """Find or create the identity of each combination of customer identifiers in the events."""
        time = pl.when(col("time") != 0).then("time").otherwise(self.as_of)
        has_id, has_email, has_phone, has_visitor = (col(name) != "" for name in IDENTIFIER_COLUMNS)
        is_identified = has_id | has_email | has_phone
        # Stronger identifiers come first, so that weaker ones find their customers. Visitors join in order of time.
        combinations = self._collect_frame(
            self.events.filter(~col("cancelled"), is_identified | has_visitor)
            .group_by(IDENTIFIER_COLUMNS)
            .agg(time.min(), col("key").min())
        ).sort(has_visitor, ~is_identified, ~(has_id | has_visitor), pl.when(has_visitor).then("time"), "key")
        keys: list[int] = []
        for batch in combinations.iter_slices(sql.BATCH_SIZE // 2):
            progress(len(keys) / combinations.height)
            observations = [IdentityObservation(parse_identifiers(*row[:4]), row[4]) for row in batch.iter_rows()]
            with write_transaction(self.context.client_id):
                keys += register_identities(self.context, observations, is_public=is_public)
        self._guest_identity = get_public_guest_identity(self.context.client_id) if is_public else 0
        if is_public:
            customers = get_identity_customers(self.context, keys)
            keys = [key if customers[key] else self._guest_identity for key in keys]
        self._identities = combinations.select(*IDENTIFIER_COLUMNS, identity_id=pl.Series(keys, dtype=pl.Int64))

    def register_references(self) -> None:
        """Find or create the product reference of each event, and set `new_references`."""
        by_price = self.events.filter(~col("cancelled")).group_by(
            *REFERENCE_COLUMNS, "currency", price=pl.coalesce("list_price", "price")
        )
        counts = self._collect_frame(
            by_price.agg(purchase_count=((col("type") == PURCHASE) & ~col("is_skipped")).sum())
        )
        self._references, self.new_references = register_references(self.context, counts)

    def register_orders(self, exported_at: int = 0, progress: FractionCallback = lambda _: None) -> None:
        """Find or create the order of each event that has one.

        `exported_at` is the file's export time if the user stated it. Otherwise its latest purchase time is used.
        """
        mentions = self._collect_frame(
            self._join_identities(self.events.filter(col("order").is_not_null()))
            .group_by(MENTION_COLUMNS)
            .agg(col("order_alias").max(), col("is_analytics").any(), col(IDENTIFIER_COLUMNS).first())
        )
        name = normalize_order_names(col("order"))
        mentions = mentions.sort(name, "role", "time", "identity_id")
        confirmed_time = 0
        if not self.context.is_api_write:
            times = mentions.filter(col("role") == Role.PURCHASE.value, col("time") <= self.as_of)["time"]
            confirmed_time = max([exported_at, *times.top_k(1)])
        matches: list[tuple[int, bool]] = []
        for batch in split_into_batches(mentions, [name], sql.BATCH_SIZE):
            progress(len(matches) / mentions.height)
            with write_transaction(self.context.client_id):
                matches += self._match_orders(batch, confirmed_time)
        for observations in sql.iter_batches(self.orders.buyer_links):
            with write_transaction(self.context.client_id):
                register_identities(self.context, observations)
        self._mentions = mentions.select(MENTION_COLUMNS).hstack(pl.DataFrame(matches, MATCH_SCHEMA, orient="row"))

    def store_attributes(self) -> None:
        """Store the latest customer attributes of each identity, where they differ from the stored ones."""
        rows = self.events.filter(col("customer_attributes").is_not_null(), ~col("cancelled"))
        latest = rows.group_by(IDENTIFIER_COLUMNS).agg(col("customer_attributes").sort_by("time", "key").last())
        values = self._collect_frame(latest).join(self._identities, on=IDENTIFIER_COLUMNS)
        constants = {
            "client_id": self.context.client_id,
            "insert_import_id": self.context.import_id,
            "as_of": self.as_of,
        }
        query = f"""SELECT identity_id, attributes FROM shop_customerattributes
            WHERE identity_id {sql.IN_ARRAY} AND {self.context.client_filter} ORDER BY as_of, id"""
        for batch in sql.iter_batches(values.select("identity_id", "customer_attributes").sort("identity_id").rows()):
            with write_transaction(self.context.client_id):
                stored = dict(sql.fetch_rows(query, sql.encode_array(key for key, _ in batch)))
                changed_rows = [row for row in batch if orjson.loads(stored.get(row[0], "{}")) != orjson.loads(row[1])]
                sql.insert_rows("shop_customerattributes", ["identity_id", "attributes"], changed_rows, **constants)

    def load_owners(self) -> None:
        """Look up the product of each reference and the customer of each identity."""
        keys = self._references["reference_id"].to_list()
        products = get_reference_products(self.context, keys)
        self._references = self._references.with_columns(
            product=pl.Series([products[key] for key in keys], dtype=pl.Int64)
        )
        keys = self._identities["identity_id"].to_list()
        customers = get_identity_customers(self.context, keys) if keys else {}
        self._identities = self._identities.with_columns(
            customer=pl.Series([customers.get(key, 0) for key in keys], dtype=pl.Int64)
        )

    def build_rows(self, events: pl.DataFrame) -> pl.DataFrame:
        """Return some of the events in the columns of InteractionRow, with `is_replay`, `is_skipped` and `partition`.

        Rows that can share a duplicate key have the same `partition`, which follows the order of the table's index.
        """
        is_counted = ~col("cancelled")
        mentions = self._mentions.lazy().with_columns(partition=col("identity_id").min().over("order_key"))
        return (
            self._join_identities(events.lazy())
            .join(self._references.lazy(), on=REFERENCE_COLUMNS, how="left")
            .join(mentions, on=MENTION_COLUMNS, how="left")
            .with_columns(
                col("order_key", "customer").fill_null(0),
                col("is_replay").fill_null(False),
                *(pl.when(is_counted).then(name).otherwise(0).alias(name) for name in ("reference_id", "product")),
                partition=pl.coalesce("partition", "customer", 0),
                stated_identity_id=pl.lit(None, pl.Int64),
                has_inherited_price=pl.lit(None, pl.Boolean),
                is_analytics=pl.when(col("is_analytics") & col("type").is_in([PURCHASE, RETURN])).then(True),
                delete_import_id=pl.when(is_counted & col("is_skipped")).then(pl.lit(REMOVAL, pl.Int64)),
                as_of=pl.lit(self.as_of, pl.Int64),
                insert_import_id=pl.lit(self.context.import_id, pl.Int64),
            )
            .select(*InteractionRow._fields, "is_replay", "is_skipped", "partition")
            .collect(engine="in-memory")
        )

    def store_rows(self, rows: pl.DataFrame) -> Iterator[tuple[int, StoreResult]]:
        """Store whole partitions of the output of `build_rows`. Yield the row count and result of each transaction."""
        rows = rows.sort("key")
        skipped_keys = set(rows["key"].filter(rows["is_skipped"]))  # the normalizer has given these a reason
        is_duplicate = rows["is_replay"] | find_repeated_rows(rows)
        if is_duplicate.any():
            keys = rows["key"].filter(is_duplicate)
            yield len(keys), StoreResult(dict.fromkeys(set(keys) - skipped_keys, DUPLICATE))
            rows = rows.filter(~is_duplicate)
        batches: Iterator[pl.DataFrame] = iter([rows] if rows.height else [])
        if not self.context.is_api_write:
            # A transaction holds whole orders, and all other rows with one duplicate key.
            key_columns, product = build_key_columns(), pl.when(IS_KEYED_BY_TIME).then("product")
            sort_key = [col("partition"), col("order_key"), key_columns["time"], product, key_columns["event_id"]]
            batches = split_into_batches(rows.sort(sort_key, maintain_order=True), sort_key, TRANSACTION_ROWS)
        for batch in batches:
            with write_transaction(self.context.client_id):
                result = self._store.store_rows(batch[list(InteractionRow._fields)])
            for key in skipped_keys.intersection(result.reasons) if skipped_keys else ():
                del result.reasons[key]
            yield batch.height, result

    def _join_identities(self, events: pl.LazyFrame) -> pl.LazyFrame:
        identity = pl.when(~col("cancelled")).then("identity_id").fill_null(self._guest_identity)
        return events.join(self._identities.lazy(), on=IDENTIFIER_COLUMNS, how="left").with_columns(identity)

    def _match_orders(self, mentions: pl.DataFrame, confirmed_time: int) -> Sequence[tuple[int, bool]]:
        """Return the values of MATCH_SCHEMA for each mention."""
        if self.context.is_api_write:
            return self.orders.register_orders(self._build_mentions(mentions))
        keys = register_unambiguous_orders(self.context, mentions, confirmed_time)
        remaining = self._build_mentions(mentions.filter(pl.Series(keys, dtype=pl.Int64).is_null()))
        matches = iter(self.orders.register_orders(remaining, confirmed_time))
        return [(key, False) if key else next(matches) for key in keys]

    def _build_mentions(self, mentions: pl.DataFrame) -> list[OrderMention]:
        result = []
        for name, role, identity, time, second_name, is_analytics, *texts in mentions.iter_rows():
            evidence = ANALYTICS if is_analytics else STATED
            if self.context.is_api_write and not time:
                evidence, time = RECEIVED, self.as_of
            identifiers = parse_identifiers(*texts) if role in (Role.CANCELLED_LINE, Role.CANCELLATION) else None
            result.append(OrderMention(name, second_name, role, identity, time, evidence, identifiers))
        return result

    def _collect_frame(self, query: pl.LazyFrame) -> pl.DataFrame:
        return query.collect(engine="in-memory" if self.context.is_api_write else "streaming")


def split_into_batches(rows: pl.DataFrame, key: Sequence[pl.Expr], size: int) -> Iterator[pl.DataFrame]:
    """Yield about `size` rows at a time, without separating adjacent rows that have the same `key`."""
    if rows.height <= size:
        yield from [rows] if rows.height else []
        return
    struct = pl.struct(expression.alias(str(index)) for index, expression in enumerate(key))
    starts = rows.select(pl.arg_where(struct.rle_id().diff().fill_null(1) != 0)).to_series()
    for start, end in pairwise([*starts.filter((starts // size).is_first_distinct()), rows.height]):
        yield rows[start:end]
