"""Finds or creates the product references of incoming events."""

from collections.abc import Sequence

import polars as pl

from comordo.core.db import write_transaction
from comordo.shop import sql
from comordo.shop.ingestion.preparation import REFERENCE_COLUMNS
from comordo.shop.write_context import WriteContext

col = pl.col


def register_references(context: WriteContext, counts: pl.DataFrame) -> tuple[pl.DataFrame, dict[int, tuple[str, ...]]]:
    """Return each reference's texts with its `reference_id`, and the texts of those whose product is unresolved.

    `counts` has the purchases by reference, price and currency, which describe a product that no catalogue lists.
    """
    rows = []
    unresolved: dict[int, tuple[str, ...]] = {}
    for batch in sql.iter_batches(select_most_common_prices(counts, REFERENCE_COLUMNS).sort(REFERENCE_COLUMNS).rows()):
        with write_transaction(context.client_id):
            keys, new_keys = _register_batch(context, batch)
        rows += [(*texts, key) for texts, key in keys.items()]
        unresolved |= {key: texts for texts, key in keys.items() if key in new_keys}
    schema = dict.fromkeys(REFERENCE_COLUMNS, pl.String) | {"reference_id": pl.Int64}
    return pl.DataFrame(rows, schema, orient="row"), unresolved


def select_most_common_prices(counts: pl.DataFrame, key_columns: list[str]) -> pl.DataFrame:
    """Return the total `purchases` for each key, with its most frequent positive price and that price's currency."""
    return (
        counts.lazy()
        .with_columns(col("currency").fill_null(""))
        .sort((col("price") > 0).fill_null(False), "purchase_count", "price", "currency")
        .group_by(key_columns)
        .agg(col("purchase_count").sum(), col("price", "currency").last())
        .collect(engine="in-memory")
    )


def _register_batch(context: WriteContext, rows: Sequence[tuple]) -> tuple[dict[tuple[str, ...], int], set[int]]:
    """Return the keys by texts, and the keys of the references that were created or detached from an import."""
    stored = {
        row[:4]: row[4:]
        for row in sql.fetch_rows(
            f"""SELECT code, sku, title, name, id, insert_import_id FROM shop_productreference
            WHERE client_id = %s AND code {sql.IN_ARRAY}
            AND (code <> '' OR sku {sql.IN_ARRAY} AND title {sql.IN_ARRAY})""",
            *(context.client_id, *(sql.encode_array({row[index] for row in rows}) for index in range(3))),
        )
    }
    keys = {row[:4]: stored[row[:4]][0] for row in rows if row[:4] in stored}
    detached_keys = [key for texts, key in keys.items() if context.must_detach(stored[texts][1])]
    context.detach_from_import("shop_productreference", detached_keys)
    new_rows = [row for row in rows if row[:4] not in stored]
    columns = [*REFERENCE_COLUMNS, "purchase_count", "price", "currency"]
    new_keys = sql.insert_rows(
        "shop_productreference", columns, new_rows, client_id=context.client_id, insert_import_id=context.import_id
    )
    keys |= {row[:4]: key for row, key in zip(new_rows, new_keys, strict=True)}
    return keys, {*detached_keys, *new_keys}
