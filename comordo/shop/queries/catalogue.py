"""Reads the catalogue as a frame for serving and training, and finds products by alias."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass

import orjson
import polars as pl

from comordo.clients.models import Client
from comordo.shop import sql, times
from comordo.shop.catalogue.eligibility import build_eligibility_columns
from comordo.shop.catalogue.prices import Price, get_price_at
from comordo.shop.catalogue.resolution import MENTION, TITLE
from comordo.shop.catalogue.source_records import normalize_title
from comordo.shop.write_context import get_dataset_state
from readers.tables import TEXTS, TIME

CATALOGUE_SCHEMA = pl.Schema(
    {
        "pk": pl.Int64(),
        "product_id": pl.String(),
        "name": pl.String(),  # texts are empty where unknown
        "categories": TEXTS,
        "brand": pl.String(),
        "tags": TEXTS,
        "price": pl.Float64(),  # the lowest available at the time of reading
        "regular_price": pl.Float64(),  # of the same variant
        "currency": pl.String(),
        "price_expires_at": pl.Int64(),  # when a sale next starts or ends, in microseconds; null if none does
        "url": pl.String(),
        "image_url": pl.String(),
        "available": pl.Boolean(),
        "published": pl.Boolean(),
        "ineligibility_reason": pl.Int8(),  # an `IneligibilityReason`, or null
        "recommendable": pl.Boolean(),  # has no such reason
        "for_sale": pl.Boolean(),  # the same, ignoring stock and whether it is published
        "purchases": pl.Int64(),
        "created_at": TIME,
    }
)

_STORED_SCHEMA = {
    **dict.fromkeys(["id", "created_time", "purchase_count"], pl.Int64),
    **dict.fromkeys(["available", "published", "gift_card", "is_listed", "never_recommend", "is_retired"], pl.Int8),
    **dict.fromkeys(["price", "regular_price"], pl.Float64),
    **dict.fromkeys(["product_id", "name", "categories", "brand", "tags", "currency", "url", "image_url"], pl.String),
    "price_changes": pl.String,
}


@dataclass(frozen=True)
class CatalogueSnapshot:
    products: pl.DataFrame  # one row per parent, in the order of `product_id`
    revision: int
    history_version: int
    retired_pks: list[int]  # the changed products that were merged into others


def read_catalogue(
    client: Client, after_revision: int | None = None, expired_pks: Collection[int] = ()
) -> CatalogueSnapshot:
    """Return the current catalogue of `client`.

    With `after_revision`, a revision of the same history version, return only the products that changed after it and
    `expired_pks`.
    """
    with sql.read_snapshot():
        dataset_state = get_dataset_state(client)
        select = f"SELECT {', '.join(_STORED_SCHEMA)} FROM shop_product"
        query = f"{select} WHERE client_id = %s AND insert_import_id <= %s"
        revision_filter = "" if after_revision is None else f" AND revision > {after_revision:d}"
        rows = sql.fetch_frame(_STORED_SCHEMA, query + revision_filter, client.pk, dataset_state.committed_import_id)
        if expired_pks:
            query = f"{select} WHERE id {sql.IN_ARRAY} AND revision <= %s AND {sql.match_client(client.pk)}"
            rows = pl.concat(
                [rows, sql.fetch_frame(_STORED_SCHEMA, query, sql.encode_array(expired_pks), after_revision)]
            )
    products = (
        _apply_price_changes(rows.filter(is_retired=0))
        .with_columns(
            pl.col("categories", "tags").str.json_decode(TEXTS),
            pl.col("available", "published").cast(pl.Boolean),
            pl.col("currency").replace("", client.implied_currency),
            *build_eligibility_columns(dataset_state.has_full_catalogue),
            pk="id",
            purchases="purchase_count",
            created_at=pl.when(pl.col("created_time") != 0).then("created_time").cast(TIME),
        )
        .select(CATALOGUE_SCHEMA.names())
    )
    retired_pks = rows.filter(is_retired=1)["id"].to_list()
    return CatalogueSnapshot(
        products.sort("product_id"), dataset_state.catalogue_revision, dataset_state.history_version, retired_pks
    )


def _apply_price_changes(products: pl.DataFrame) -> pl.DataFrame:
    """Return `products` with their current prices, and the column `price_expires_at`."""
    now, price_columns = times.get_current_time(), ["price", "regular_price", "currency"]
    scheduled = products.filter(pl.col("price_changes") != "[]").select("id", "price_changes", *price_columns)
    updates = []
    for pk, changes, *initial_price in scheduled.iter_rows():
        price, expires_at = get_price_at(Price(*initial_price), orjson.loads(changes), now)
        updates.append((pk, *price, expires_at))
    products = products.with_columns(price_expires_at=pl.lit(None, pl.Int64))
    if not updates:
        return products
    schema = products.select("id", *price_columns, "price_expires_at").schema
    return products.update(pl.DataFrame(updates, schema, orient="row"), on="id", include_nulls=True)


def find_products(client_id: int, texts: Collection[str]) -> dict[str, int]:
    """Return the primary key of the product for each of `texts` that is a known id, SKU or unambiguous title."""
    nfc_texts = {text: unicodedata.normalize("NFC", text) for text in texts}
    titles = {text: normalize_title(nfc_texts[text]) for text in texts}
    rows = sql.fetch_rows(
        f"""SELECT a.text, a.kind, a.product_id FROM shop_datasetstate l
        {sql.ORDERED_JOIN} shop_productalias a ON a.client_id = l.client_id AND a.text {sql.IN_ARRAY}
        WHERE l.client_id = %s AND a.insert_import_id <= l.committed_import_id AND a.kind < {MENTION}
        ORDER BY a.kind DESC, a.id""",
        *(sql.encode_array({*texts, *nfc_texts.values(), *titles.values()}), client_id),
    )
    pks_by_id = {text: product_pk for text, kind, product_pk in rows if kind != TITLE}
    pks_by_title: dict[str, int | None] = {}
    for text, kind, product_pk in rows:
        if kind == TITLE:
            pks_by_title[text] = product_pk if pks_by_title.get(text, product_pk) == product_pk else None
    product_pks = {
        text: pks_by_id.get(nfc_texts[text]) or pks_by_id.get(text) or pks_by_title.get(titles[text]) for text in texts
    }
    return {text: product_pk for text, product_pk in product_pks.items() if product_pk}
