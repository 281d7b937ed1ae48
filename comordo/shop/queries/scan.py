"""Reads all of a client's interactions in chunks."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from comordo.shop import sql
from comordo.shop.ingestion.rows import IS_VISIBLE
from comordo.shop.write_context import WriteContext

COLUMN_TYPES = {
    "id": pl.Int64,
    "type": pl.Int8,
    "identity_id": pl.Int64,
    "reference_id": pl.Int64,
    "order_key": pl.Int64,
    "time": pl.Int64,
    "quantity": pl.Float64,
    "price": pl.Float64,
    "list_price": pl.Float64,
    "currency": pl.String,
    "value": pl.Float64,
    "event_id": pl.String,
    "recommendation_id": pl.String,
    "as_of": pl.Int64,
    "insert_import_id": pl.Int64,
}


def scan_interactions(
    context: WriteContext, columns: Sequence[str], cached_frames: Iterable[pl.DataFrame] | None = None
) -> Iterator[pl.DataFrame]:
    """Yield the interactions that `context` sees. Call it inside `sql.read_snapshot()`.

    Each frame has `columns`, and the primary keys `customer` (0 for a guest) and `product`. `cached_frames`, if given,
    holds all rows and replaces the query of the interactions.
    """
    customers = _KeyLookup("SELECT id, customer_id FROM shop_customeridentity WHERE client_id = %s", context.client_id)
    changed_customers = context.identity_changes.identities
    customers.values = customers.keys.replace_strict(changed_customers, default=customers.values, return_dtype=pl.Int64)
    products = _KeyLookup("SELECT id, product_id FROM shop_productreference WHERE client_id = %s", context.client_id)
    products.values = products.keys.replace_strict(
        context.moved_references, default=products.values, return_dtype=pl.Int64
    )
    names = list(dict.fromkeys(["identity_id", "reference_id", *columns]))
    query = f"SELECT {', '.join(names)} FROM shop_interaction i WHERE client_id = %s AND {IS_VISIBLE}"
    schema = {name: COLUMN_TYPES[name] for name in names}
    for frame in (
        sql.iter_frames(schema, query, context.client_id, context.visible_import_id, context.visible_import_id)
        if cached_frames is None
        else cached_frames
    ):
        yield frame.select(*columns, customer=customers[frame["identity_id"]], product=products[frame["reference_id"]])


class _KeyLookup:
    """Maps primary keys to integers, and 0 to 0. Unlike a join, it is not rebuilt for every frame."""

    def __init__(self, query: str, client_id: int) -> None:
        schema = {"key": pl.Int64, "value": pl.Int64}
        pairs = pl.concat([pl.DataFrame({"key": [0], "value": [0]}, schema), sql.fetch_frame(schema, query, client_id)])
        self.keys, self.values = pairs.sort("key").rechunk()

    def __getitem__(self, keys: pl.Series) -> pl.Series:
        return self.values.gather(self.keys.search_sorted(keys))
