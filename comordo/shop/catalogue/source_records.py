"""The content of a source record: the identifiers and details of a product or variant.

Every value has a timestamp and the newest wins, so records can be combined in any order.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import orjson

from comordo.clients.models import Client
from comordo.shop.times import to_microseconds

# "kind:text" → the time when it was last claimed. An identifier is never removed, since old orders use it.
ProductIdentifiers = dict[str, int]
ProductDetails = dict[str, list[Any]]  # field → [value, time]

DETAIL_FIELDS = (
    *("name", "description", "categories", "brand", "tags", "attributes", "price", "sale_price", "currency"),
    *("available", "sells_without_stock", "published", "gift_card", "url", "image_url", "created_at"),
)
VERBATIM_FIELDS = tuple(name for name in DETAIL_FIELDS if name not in ("attributes", "created_at"))
SALE_DATE_FIELDS = ("sale_starts_at", "sale_ends_at")  # 0 means no limit
UNSET = [None, 0]
ASCII_PUNCTUATION = str.maketrans("‘’“”″‐‑–—", '\'\'"""----')


class ProductUpdate(NamedTuple):
    """The timestamped values that one row gives the product or variant `key`."""

    key: str
    identifiers: ProductIdentifiers
    details: ProductDetails


def normalize_title(title: str) -> str:
    """Return `title` with letter case, spacing and typographic quotes and dashes normalized."""
    return " ".join((title if title.isascii() else title.translate(ASCII_PUNCTUATION)).casefold().split())


def build_product_update(row: Mapping[str, Any], client: Client, as_of: int, **extra_details: Any) -> ProductUpdate:
    """Return `row`, of the readers' products table, and `extra_details` as an update with the timestamp `as_of`."""
    details = {name: [value, as_of] for name in VERBATIM_FIELDS if (value := row[name]) is not None}
    for name, value in extra_details.items():
        if value is not None:
            details[name] = [value, as_of]
    if row["attributes"] and (attributes := orjson.loads(row["attributes"])) is not None:
        details["attributes"] = [attributes, as_of]
    if row["created_at"]:
        details["created_at"] = [to_microseconds(row["created_at"]), as_of]
    if row["stock"] is not None and row["stock"] <= 0 and not row["available"]:
        # `sells_without_stock` overrides this value of `available`, and may come from another file.
        details |= {"available": [False, as_of], "is_stock_depleted": [True, as_of]}
    elif row["stock"] is not None and row["available"] is None:
        details["available"] = [True, as_of]
    # A sale price replaces the whole sale, including its dates.
    for name in SALE_DATE_FIELDS:
        if row[name] or row["sale_price"]:
            details[name] = [to_microseconds(row[name]) if row[name] else 0, as_of]
    # After a change of the shop's currency, each new amount stores its own, so that older amounts keep theirs.
    if not row["currency"] and (currency := client.currency_override or client.original_currency):
        details |= {f"{name}_currency": [currency, as_of] for name in ("price", "sale_price") if row[name]}
    return ProductUpdate(row["product_id"], _build_identifiers(row, as_of), details)


def _build_identifiers(row: Mapping[str, Any], as_of: int) -> ProductIdentifiers:
    identifiers = {}
    if row["parent_id"]:
        identifiers[f"parent:{row['parent_id']}"] = as_of
    if row["sku"]:
        identifiers[f"sku:{row['sku']}"] = as_of
    for text in row["other_ids"] or ():
        if text:
            identifiers[f"id:{text}"] = as_of
    for title in (row["name"], *(row["titles"] or ())):
        if title and (text := normalize_title(title)):
            identifiers[f"title:{text}"] = as_of
    return identifiers


def combine_identifiers(versions: Iterable[ProductIdentifiers]) -> ProductIdentifiers:
    """Return the union of `versions`, with the latest time of each identifier."""
    identifiers: ProductIdentifiers = {}
    for version in versions:
        merge_identifiers(identifiers, version)
    return identifiers


def combine_details(versions: Iterable[ProductDetails]) -> ProductDetails:
    """Return the newest value of each field in `versions`."""
    details: ProductDetails = {}
    for version in versions:
        merge_details(details, version)
    return details


def merge_identifiers(identifiers: ProductIdentifiers, version: ProductIdentifiers) -> None:
    """Add `version` to `identifiers` in place, keeping the later time of each identifier."""
    if not identifiers:
        identifiers |= version
        return
    for identifier, time in version.items():
        if identifier not in identifiers or time > identifiers[identifier]:
            identifiers[identifier] = time


def merge_details(details: ProductDetails, version: ProductDetails) -> None:
    """Add `version` to `details` in place, keeping the newer value of each field. At equal times, `version` wins."""
    if not details:
        details |= version
        return
    for name, value in version.items():
        if value[1] >= (details[name][1] if name in details else 0):
            details[name] = value
