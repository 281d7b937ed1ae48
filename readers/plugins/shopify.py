"""Shopify's exports of orders, products and inventory, with their old and new column names."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

import polars as pl

from readers import Batch, Layout, TableReader
from readers.formats.raw_table import normalize_column_name
from readers.parsing.availability import combine_published
from readers.parsing.strings import (
    build_json_object,
    cast_to_text,
    normalize_keywords,
    parse_booleans,
    parse_lists,
    strip_html,
)
from readers.tabular.groups import iter_complete_groups, sum_stock_over_locations
from readers.tabular.reader import ATTRIBUTE

OPTION_NUMBERS = (1, 2, 3)
ORDERS = Layout(
    {
        "order_id": "Name",
        "order_alias": "Id",
        "email": "Email",
        "phone": "Phone",
        "billing_phone": "Billing Phone",
        "status": "Financial Status",
        "cancelled_at": "Cancelled at, Canceled at",
        "currency": "Currency",
        "timestamp": "Created at, Paid at",
        "quantity": "Lineitem quantity",
        "title": "Lineitem name",
        "price": "Lineitem price",
        "sku": "Lineitem sku",
        "discount": "Lineitem discount",
        "is_taxable": "Lineitem taxable",
        "order_subtotal": "Subtotal",
        "order_total_discount": "Discount Amount",
        "order_shipping": "Shipping",
        "order_tax": "Taxes",
        "tax_name": "Tax 1 Name",
        "order_refund": "Refunded Amount",
        "order_total": "Total",
    },
    required=["order_id", "title"],
)
PRODUCTS = Layout(
    {
        "handle": "Handle, URL handle",
        "name": "Title",
        "description": "Body (HTML), Description",
        "brand": "Vendor",
        "category": "Product Category, Standardized Product Type",
        "product_type": "Type, Custom Product Type",
        "tags": "Tags",
        "published": "Published, Published on online store",
        "status": "Status",
        "gift_card": "Gift Card",
        **{f"option_{number}": f"Option{number} Name" for number in OPTION_NUMBERS},
        **{f"value_{number}": f"Option{number} Value" for number in OPTION_NUMBERS},
        "sku": "Variant SKU, SKU",
        "tracker": "Variant Inventory Tracker, Inventory tracker",
        "stock": "Variant Inventory Qty, Inventory quantity",
        "policy": "Variant Inventory Policy, Continue selling when out of stock, Inventory policy",
        "price": "Variant Price, Price",
        "compare_at": "Variant Compare At Price, Compare-at price",
        "image_url": "Image Src, Product image URL",
        "variant_image": "Variant Image, Variant image URL",
    },
    required=["handle"],
    marker_columns="URL handle, Body (HTML), Option1 Value, Variant SKU, Variant Price",
)
VARIANT_NAMES = {
    "handle": PRODUCTS.column_names["handle"],
    **{f"value_{number}": f"Option{number} Value" for number in OPTION_NUMBERS},
    "sku": "SKU",
}
ROW_PER_LOCATION = Layout(
    VARIANT_NAMES
    | {
        "location": "Location",
        "stock": "Available (not editable), Available, On hand (current), On hand, On hand (new)",
    },
    required=["handle", "location", "stock"],
    marker_columns="Option1 Value, HS Code, COO",
)
# In the other inventory export, every column of counts without one of these names is a location.
NON_LOCATION_COLUMN = re.compile(
    r"handle|title|option\d|^(sku|hscode|coo)$|barcode|price|cost|weight|grams|position|^variant"
)
NOT_STOCKED = "notstocked"
ORDER_LEVEL_FIELDS = (
    *("order_alias", "email", "phone", "billing_phone", "status", "cancelled_at", "currency", "timestamp", ATTRIBUTE),
)
PRODUCT_LEVEL_FIELDS = (
    *("name", "description", "brand", "category", "product_type", "tags", "published", "status", "gift_card"),
)


class ShopifyReader(TableReader):
    """Reads orders as events, and products and inventory as variants."""

    name = "shopify"
    title = "Shopify export"
    layouts = (ORDERS, PRODUCTS, ROW_PER_LOCATION)
    list_source_fields = {"categories": ("product_type", "category"), "tags": ("tags",)}

    @cached_property
    def layout(self) -> Layout:
        if set(ROW_PER_LOCATION.required) <= set(self.match_columns(ROW_PER_LOCATION.column_names).values()):
            return ROW_PER_LOCATION
        if locations := self._find_location_columns():
            names = {f"stock_{number}": normalize_column_name(column) for number, column in enumerate(locations, 1)}
            return Layout(VARIANT_NAMES | names, required=["handle"])
        return max((ORDERS, PRODUCTS), key=self.score_layout)

    def iter_text_chunks(self) -> Iterator[pl.DataFrame]:
        if self.layout in (ORDERS, PRODUCTS):
            return iter_complete_groups(
                self._iter_unescaped_chunks(), "order_id" if self.layout is ORDERS else "handle"
            )
        return sum_stock_over_locations(lambda: map(self._convert_inventory, self._iter_unescaped_chunks()))

    def convert(self, rows: pl.DataFrame) -> Batch:
        if self.layout is ORDERS:
            return Batch(events=self._convert_orders(rows))
        return Batch(products=self._convert_products(rows) if self.layout is PRODUCTS else rows)

    def _iter_unescaped_chunks(self) -> Iterator[pl.DataFrame]:
        # Shopify puts an apostrophe before a SKU of digits, to keep its zeros in a spreadsheet.
        return (rows.with_columns(pl.col("sku").str.replace(r"^'(\d)", "${1}")) for rows in super().iter_text_chunks())

    def _find_location_columns(self) -> list[str]:
        """Return the columns that hold one location's stock each, or none if the file is no inventory export."""
        fields = set(self.match_columns(PRODUCTS.column_names).values())
        if not {"handle", "value_1"} <= fields or fields & {"price", "stock", "description", "published"}:
            return []
        columns = [column for column in self.columns if not NON_LOCATION_COLUMN.search(normalize_column_name(column))]
        cells = self.read_first_rows(columns)
        words = {
            column: normalize_keywords(cast_to_text(cells[column])).drop_nulls()
            for column in columns
            if column in cells
        }
        return [
            column
            for column, counts in words.items()
            if len(counts) and counts.str.contains(rf"^(-?\d+|{NOT_STOCKED})$").all()
        ]

    def _convert_inventory(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return only the variants' ids and stock. Whether stock decides availability is in the products export."""
        cells = [rows[field] for field in rows.columns if field.startswith("stock")]
        counts = [self.parse_numbers(texts).set(normalize_keywords(texts) == NOT_STOCKED, 0) for texts in cells]
        is_unreadable = pl.any_horizontal(
            pl.lit(texts.is_not_null() & count.is_null()) for texts, count in zip(cells, counts, strict=True)
        )
        is_stated = pl.any_horizontal(pl.lit(count.is_not_null()) for count in counts)
        return _identify_variants(rows).select(
            *("line", "product_id", "parent_id", "sku"),
            stock=pl.when(is_stated).then(pl.sum_horizontal(map(pl.lit, counts))),
            is_in_stock=pl.lit(None, pl.Boolean),
            rejected=pl.coalesce("rejected", pl.when(is_unreadable).then(pl.lit("the stock is not a number"))),
        )

    def _convert_orders(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return `rows` as events, with the order's fields on each of its lines."""
        is_continuation = pl.col("title").is_not_null() & pl.col("status").is_null()
        order_id = pl.col("order_id")
        rows = rows.with_columns(
            order_id=pl.when(is_continuation).then(order_id.forward_fill()).otherwise(order_id),
            # A spreadsheet turns the long id into 5E+12, which would merge all orders.
            order_alias=pl.col("order_alias").str.extract(r"^(\d+)(?:[.,]0+)?$"),
        )
        return _broadcast_first_values(rows, "order_id", ORDER_LEVEL_FIELDS).with_columns(
            name="title",
            phone=pl.coalesce("phone", "billing_phone"),
            order_tax_percent=pl.col("tax_name")
            .str.extract(r"([0-9]+([.,][0-9]+)?) ?%")
            .str.replace(",", ".")
            .cast(pl.Float64),
            cancelled=pl.col("cancelled_at").is_not_null(),
            customer_attributes=ATTRIBUTE,
        )

    def _convert_products(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return `rows` as variants, with the product's fields on each. Rows that only add an image are skipped."""
        values = [pl.col(f"value_{number}") for number in OPTION_NUMBERS]
        rows = _identify_variants(rows).with_columns(
            is_variant=pl.any_horizontal(pl.col("name", "value_1", "sku", "price").is_not_null()),
            description=strip_html(rows["description"]),
            first=pl.col("name").is_not_null(),
        )
        rows = _broadcast_first_values(
            rows, "handle", [*PRODUCT_LEVEL_FIELDS, "image_url", *(f"option_{number}" for number in OPTION_NUMBERS)]
        )
        handle, name, variant = pl.col("handle"), pl.col("name"), pl.col("variant")
        option_values = [
            (pl.col(f"option_{number}"), value) for number, value in zip(OPTION_NUMBERS, values, strict=True)
        ]
        is_untracked = rows["tracker"].is_null() & ("tracker" in self.mapping.values())
        sells_without_stock = is_untracked | parse_booleans(rows["policy"], "continue", "deny")
        category = pl.col("category").replace("Uncategorized", None)
        categories = pl.concat_list("product_type", category).list.drop_nulls()
        return rows.with_columns(
            titles=pl.concat_list(name + " - " + variant, pl.when("first").then(name)).list.drop_nulls(),
            categories=pl.when(categories.list.len() > 0).then(categories),
            tags=parse_lists(rows["tags"], ","),
            attributes=pl.coalesce(ATTRIBUTE, pl.when(variant.is_not_null()).then(build_json_object(option_values))),
            # Shops with several locations export no stock, so availability stays null.
            available=pl.when(sells_without_stock).then(True),
            sells_without_stock=sells_without_stock,
            published=combine_published(rows["published"], rows["status"]),
            image_url=pl.coalesce("image_url", "variant_image"),
            skipped=pl.when(handle.is_not_null() & ~pl.col("is_variant")).then(pl.lit("a further image of a product")),
            rejected=pl.coalesce("rejected", pl.when(handle.is_null()).then(pl.lit("no product"))),
        )


def _identify_variants(rows: pl.DataFrame) -> pl.DataFrame:
    """Add `variant`, which joins the options' values, and the `product_id` and `parent_id` that follow from it."""
    values = [f"value_{number}" for number in OPTION_NUMBERS]
    handle = pl.col("handle")
    variant = pl.concat_str(values, separator=" / ", ignore_nulls=True).replace(["", "Default Title"], None)
    return rows.with_columns(
        variant=variant,
        product_id=pl.coalesce(handle + "/" + variant, handle),
        parent_id=pl.when(variant.is_not_null()).then(handle),
    )


def _broadcast_first_values(rows: pl.DataFrame, key: str, columns: Sequence[str]) -> pl.DataFrame:
    """Return `rows` with `columns` set to their first non-null values in each group of `key`."""
    first_values = rows.drop_nulls(key).group_by(key).agg(pl.col(columns).first(ignore_nulls=True))
    group_values = rows.select(key).join(first_values, on=key, how="left", maintain_order="left")
    return rows.with_columns(group_values[column].fill_null(rows[column]) for column in columns)
