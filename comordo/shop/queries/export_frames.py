"""Exports a client's data in the readers' table schemas. Importing the frames into an empty client reproduces it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import orjson
import polars as pl

from comordo.clients.models import Client
from comordo.shop import sql
from comordo.shop.catalogue.offers import Offer, get_offers
from comordo.shop.catalogue.resolution import SourceRecordIndex
from comordo.shop.catalogue.source_records import (
    DETAIL_FIELDS,
    ProductDetails,
    ProductIdentifiers,
    combine_details,
    combine_identifiers,
)
from comordo.shop.identity.identifiers import ERASED
from comordo.shop.models.customers import ALIAS_COLUMNS, NO_CUSTOMER
from comordo.shop.queries.scan import scan_interactions
from comordo.shop.spool import Spool
from comordo.shop.times import from_microseconds
from comordo.shop.write_context import WriteContext, get_dataset_state
from readers.tables import EVENT_TYPES, EVENTS, PRODUCTS, TIME

col = pl.col


def select_export_identifiers(context: WriteContext) -> pl.DataFrame:
    """Return each identity's own identifiers, completed from its customer's. Placeholders are left out."""
    aliases = sql.fetch_frame(
        {"id": pl.Int64, "owner": pl.Int64, "text": pl.String},
        f"""SELECT id, customer_id, text FROM shop_customeralias
        WHERE client_id = %s AND insert_import_id <= %s AND customer_id <> {NO_CUSTOMER} AND kind <> {ERASED}""",
        *(context.client_id, context.committed_import_id),
    )
    identities = sql.fetch_frame(
        dict.fromkeys(["identity_id", "customer", *ALIAS_COLUMNS], pl.Int64) | {"customer_attributes": pl.String},
        f"""SELECT id, customer_id, {", ".join(ALIAS_COLUMNS)}, (SELECT attributes FROM shop_customerattributes
            WHERE identity_id = d.id AND insert_import_id <= %s ORDER BY as_of DESC, id DESC LIMIT 1)
        FROM shop_customeridentity d
        WHERE client_id = %s AND insert_import_id <= %s AND customer_id <> {NO_CUSTOMER}""",
        *(context.committed_import_id, context.client_id, context.committed_import_id),
    )

    def get_text(column: str) -> pl.Expr:
        text = col(column).replace_strict(aliases["id"], aliases["text"], default=None, return_dtype=pl.String)
        owner = col(column).replace_strict(aliases["id"], aliases["owner"], default=None, return_dtype=pl.Int64)
        # An address is exported with each of its ids, but a visitor only with the customer that it belongs to.
        return pl.when((owner == col("customer")) | (column == "email_alias")).then(text).alias(column)

    def complete_text(column: str) -> pl.Expr:
        return pl.coalesce(column, col(column).min().over("customer"))

    shop_id, email, phone, visitor = map(complete_text, ALIAS_COLUMNS)
    return identities.with_columns(map(get_text, ALIAS_COLUMNS)).select(
        "identity_id",
        "customer_attributes",
        customer_id=pl.coalesce(shop_id, pl.when(email.is_null()).then(phone)),
        email=email,
        visitor_id=visitor,
    )


# A client's data in the tables that readers yield. Loaded into an empty client, they give the same data.

# Columns that only a file's rows have.
_FILE_COLUMNS = ("line", "phone", "is_analytics", "cancelled", "skipped", "rejected")
EVENT_COLUMNS = [name for name in EVENTS if name not in _FILE_COLUMNS]
PRODUCT_COLUMNS = [name for name in PRODUCTS if name not in ("line", "stock", "skipped", "rejected")]

_COPIED_COLUMNS = ["type", "quantity", "price", "list_price", "currency", "value", "event_id", "recommendation_id"]


def iter_interaction_frames(client: Client) -> Iterator[pl.DataFrame]:
    """Yield at least one frame in EVENT_COLUMNS. Rows are spooled first, so a slow download keeps no cursor open."""
    default_currency = pl.lit(client.implied_currency if client.currency_override else None, pl.String)
    with Spool(client.pk, is_in_job=False) as spool:
        with sql.read_snapshot():
            context = WriteContext(client.pk, get_dataset_state(client).committed_import_id)
            for frame in scan_interactions(
                context, [*_COPIED_COLUMNS, "identity_id", "reference_id", "order_key", "time"]
            ):
                spool.append_frame(frame)
            customers, references, orders = (
                select_export_identifiers(context),
                _select_references(context),
                _select_order_names(context),
            )
        for frame in spool.iter_frames():
            events = (
                frame.join(customers, on="identity_id", how="left", maintain_order="left")
                .join(references, on="reference_id", maintain_order="left")
                .join(orders, on="order_key", how="left", maintain_order="left")
                .with_columns(
                    col("type").replace_strict(dict(enumerate(EVENT_TYPES)), return_dtype=pl.String),
                    timestamp=pl.when(col("time") != 0).then("time").cast(TIME),
                    # Without a currency, these prices would load back in the shop's new one.
                    currency=col("currency").fill_null(pl.when(col("price").is_not_null()).then(default_currency)),
                )
                .select(EVENT_COLUMNS)
            )
            yield from events.iter_slices(sql.ROWS_PER_FRAME) if events.height else [events]


def iter_product_frames(client: Client) -> Iterator[pl.DataFrame]:
    """Yield at least one frame in PRODUCT_COLUMNS, with a row for each product and variant.

    Products outside a full catalogue are omitted, since importing the export would add them to the catalogue.
    """
    dataset_state = get_dataset_state(client)
    products = sql.fetch_rows(
        """SELECT id, product_id, name, price, currency FROM shop_product
        WHERE client_id = %s AND insert_import_id <= %s AND NOT is_retired AND (is_listed OR NOT %s)
        ORDER BY product_id""",
        *(client.pk, dataset_state.committed_import_id, dataset_state.has_full_catalogue),
    )
    schema = {name: PRODUCTS[name] for name in PRODUCT_COLUMNS}
    for batch in sql.iter_batches(products) if products else [[]]:
        records = defaultdict(list)
        for product_pk, *record in sql.fetch_rows(
            f"""SELECT product_id, key, insert_import_id, identifiers, details FROM shop_productsourcerecord
            WHERE product_id {sql.IN_ARRAY} AND insert_import_id <= %s AND {sql.match_client(client.pk)} ORDER BY id""",
            *(sql.encode_array(row[0] for row in batch), dataset_state.committed_import_id),
        ):
            records[product_pk].append(record)
        rows = pl.DataFrame([row for pk, *values in batch for row in _iter_product_rows(records[pk], *values)], schema)
        if client.currency_override:
            # Without a currency, these prices would load back in the shop's new one.
            has_price = col("price").is_not_null() | col("sale_price").is_not_null()
            rows = rows.with_columns(
                col("currency").fill_null(pl.when(has_price).then(pl.lit(client.implied_currency)))
            )
        yield rows


def _iter_product_rows(
    records: list[list[Any]], product_id: str, name: str, price: float | None, currency: str
) -> Iterator[dict[str, Any]]:
    """Yield the export rows of one product and its variants. `records` are (key, import, identifiers, details)."""
    identifiers_by_key = defaultdict(list)
    for key, _, stored_identifiers, _ in records:
        identifiers_by_key[key].append(orjson.loads(stored_identifiers))
    api_only_keys = identifiers_by_key.keys() - {key for key, import_id, _, _ in records if import_id}
    entry_keys = SourceRecordIndex(
        {key: combine_identifiers(versions) for key, versions in identifiers_by_key.items()}, api_only_keys
    ).entry_keys
    identifiers: dict[str, list[ProductIdentifiers]] = defaultdict(list)
    details: dict[str, list[ProductDetails]] = defaultdict(list)
    for key, _, _, stored_details in records:
        identifiers[entry_keys[key]] += identifiers_by_key[key]
        details[entry_keys[key]].append(orjson.loads(stored_details))
    parent = combine_details(details.pop(product_id, []))
    row = _build_product_row(product_id, combine_identifiers(identifiers[product_id]), parent) | {"name": name or None}
    variants = {key: combine_details(details[key]) for key in sorted(details)}
    offers = get_offers(product_id, parent, variants)
    if product_id in offers:
        row |= _get_offer_columns(offers[product_id])
        has_price = row["price"] is not None or row["sale_price"] is not None
        yield row if has_price else row | {"price": price, "currency": currency or None}
        return
    yield row | dict.fromkeys(["price", "sale_price", "available", "published"])
    for key, offer in offers.items():
        yield (
            _build_product_row(key, combine_identifiers(identifiers[key]), variants[key])
            | _get_offer_columns(offer)
            | {"parent_id": product_id}
        )


def _build_product_row(key: str, identifiers: ProductIdentifiers, details: ProductDetails) -> dict[str, Any]:
    texts = defaultdict(list)
    for identifier in sorted(identifiers, key=lambda identifier: (-identifiers[identifier], identifier)):
        kind, _, text = identifier.partition(":")
        texts[kind].append(text)
    row = {name: details[name][0] for name in DETAIL_FIELDS if name in details}
    return row | {
        "product_id": key,
        "sku": next(iter(texts["sku"]), None),
        "other_ids": texts["id"] + texts["sku"][1:],
        "titles": texts["title"],
        "attributes": orjson.dumps(row["attributes"]).decode() if "attributes" in row else None,
        "created_at": from_microseconds(row.get("created_at", 0)),
    }


def _get_offer_columns(offer: Offer) -> dict[str, Any]:
    # A row has one currency, so a sale price in another currency is exported without the older regular price.
    return {
        "price": offer.regular_price if offer.currency == offer.sale_currency else None,
        "sale_price": offer.sale_price,
        "sale_starts_at": from_microseconds(offer.sale_starts_at),
        "sale_ends_at": from_microseconds(offer.sale_ends_at),
        "currency": offer.sale_currency or None,
        "available": offer.available,
        "published": offer.published,
    }


def _select_references(context: WriteContext) -> pl.DataFrame:
    """Return the export columns of each reference. `sku` and `title` preserve the variant of the order line."""
    return sql.fetch_frame(
        {"reference_id": pl.Int64} | dict.fromkeys(["product_id", "name", "sku", "title"], pl.String),
        """SELECT r.id, p.product_id, COALESCE(NULLIF(r.name, ''), NULLIF(r.title, '')),
            COALESCE(NULLIF(r.sku, ''), NULLIF(NULLIF(r.code, ''), p.product_id)), NULLIF(r.title, '')
        FROM shop_productreference r
        JOIN shop_product p ON p.id = r.product_id WHERE r.client_id = %s""",
        context.client_id,
    )


def _select_order_names(context: WriteContext) -> pl.DataFrame:
    """Return the first name of each order as `order_id`, and another of its names, if any, as `order_alias`."""
    query = """SELECT COALESCE(canonical_order_id, id), id, name FROM shop_order
        WHERE client_id = %s AND insert_import_id <= %s"""
    names = sql.fetch_frame(
        {"order_key": pl.Int64, "id": pl.Int64, "name": pl.String},
        query,
        context.client_id,
        context.committed_import_id,
    )
    orders = (
        names.sort("id")
        .group_by("order_key")
        .agg(order_id=col("name").first(), min_name=col("name").min(), max_name=col("name").max())
    )
    second_name = (
        pl.when(col("min_name") != col("order_id"))
        .then("min_name")
        .when(col("max_name") != col("order_id"))
        .then("max_name")
    )
    return orders.select("order_key", "order_id", order_alias=second_name)
