"""WooCommerce's built-in export of products, and the order exports of its common plugins."""

import re
from collections.abc import Iterator
from functools import cached_property

import polars as pl

from readers import Batch, Layout, TableReader
from readers.formats.raw_table import normalize_column_name
from readers.normalizer.file_input import FOOTER
from readers.parsing.availability import combine_published
from readers.parsing.strings import build_json_object, normalize_keywords, parse_lists, strip_html, unescape_entities
from readers.tabular.groups import fill_order_fields, iter_complete_groups
from readers.tabular.reader import ATTRIBUTE

ORDER_NAMES = {
    "order_id": "order_id, Order Number, Ordernummer",
    "order_number": "order_number",
    "timestamp": "order_date, date, Date Created, Orderdatum, paid_date, created_at, timestamp",
    "status": "status, Order Status",
    "currency": "order_currency, currency, Valuta",
    "customer_id": "customer_id, Customer User ID, customer_user, user_id, Kund-ID",
    "email": "billing_email, Email (Billing), Billing Email Address, E-post (Fakturering)",
    "account_email": "customer_email, Customer User Email, Customer Account Email Address, email",
    "phone": "billing_phone, Phone (Billing), Billing Phone Number, Telefon (Fakturering), phone",
}
# Line totals are net of discounts and tax. The order's amounts are needed to allocate a refund that names no line.
ORDER_AMOUNT_NAMES = {
    "order_discount": "discount_total, Cart Discount Amount, cart_discount, order_discount",
    "order_shipping": "shipping_total, Order Shipping Amount, order_shipping",
    "order_tax": "Order Total Tax Amount, tax_total, Order Tax Amount, order_tax",
    "order_refund": "refunded_total, Order Refund Amount, refund_total, refunded_amount",
    "order_total": "order_total, Order Total Amount",
}
ITEM_NAMES = {
    "product_id": "item_product_id, Product ID, Produkt-ID",
    "variation_id": "item_variation_id, Variation ID",
    "sku": "item_sku, SKU, Artikelnr, Artikelnummer",
    "name": "item_name, Product Name, Artikelnamn, Produktnamn",
    "quantity": "item_quantity, Quantity, Antal, Kvantitet",
    "net_quantity": "Quantity (- Refund)",
    "refunded": "item_refunded_qty, Item Refunded Quantity",
    "refunded_amount": "item_refunded, Order Line Total Refunded",
    "price": "Item Cost, item_price, unit_price",
    "total": "item_total, Order Line Total, Order Line (w/o tax)",
    "net_total": "Order Line Total (- Refund)",
    "subtotal": "item_subtotal, Order Line Subtotal",
    "list_price": "Item Cost Before Discount",
}
ROW_PER_ITEM = Layout(
    ORDER_NAMES | ORDER_AMOUNT_NAMES | ITEM_NAMES,
    required=["order_id"],
    marker_columns="item_product_id, item_sku, Email (Billing), E-post (Fakturering), "
    "Quantity (- Refund), Item Cost, Order Key",
)
# In a row per order, an item is one cell of key:value pairs, or a group of numbered columns.
ITEM_CELL = re.compile(r"lineitem(\d+|s)")
ITEM_COLUMN = re.compile(
    r"(?:productitem|lineitem|item)(\d+)(name|id|productid|variationid|sku|quantity|total|subtotal)"
)
COLUMN_FIELDS = {"id": "product_id", "productid": "product_id", "variationid": "variation_id"}
CELL_KEYS = {
    **{field: field for field in ("product_id", "sku", "name", "quantity", "total")},
    "variation_id": "(?:meta:)?_?variation_id",
    "subtotal": "sub_?total",
    "refunded": "refunded_qty",
    "refunded_amount": "refunded",
}
ITEM_KEYS = "id|product_id|_?variation_id|sku|quantity|total|sub_?total|tax|meta|refunded"

ATTRIBUTE_NUMBERS = range(1, 11)
PRODUCTS = Layout(
    {
        "product_id": "ID",
        "parent_id": "Parent, Förälder, Överordnad, Huvudprodukt",
        "sku": "SKU, Artikelnr, Artikelnummer",
        "name": "Name, Namn",
        "published": "Published, Publicerad",
        "visibility": "Visibility in catalog, Visibility in catalogue, Synlighet i katalog",
        "description": "Description, Beskrivning",
        "summary": "Short description, Kort beskrivning",
        "available": "In stock?, I lager?",
        "price": "Regular price, Ordinarie pris",
        "sale_price": "Sale price, Reapris",
        "sale_starts_at": "Date sale price starts, Datum när reapriset börjar, Datum då reapriset börjar",
        "sale_ends_at": "Date sale price ends, Datum när reapriset upphör, Datum när reapriset slutar, "
        "Datum då reapriset slutar",
        "categories": "Categories, Kategorier",
        "tags": "Tags, Taggar, Etiketter",
        "brand": "Brands, Varumärken",
        "images": "Images, Bilder",
        "url": "External URL, Extern URL",
        "product_type": "Type, Typ",
        **{f"option_{number}": f"Attribute {number} name, Attribut {number} namn" for number in ATTRIBUTE_NUMBERS},
        **{
            f"value_{number}": f"Attribute {number} value(s), Attribut {number} värde(n)"
            for number in ATTRIBUTE_NUMBERS
        },
    },
    required=["name", "product_type", "price"],
    marker_columns="Visibility in catalog, Visibility in catalogue, Synlighet i katalog, "
    "Is featured?, Parent, Images, Bilder",
)


class WooCommerceReader(TableReader):
    """Reads products, and orders with a row for each item or for each order."""

    name = "woocommerce"
    title = "WooCommerce export"
    layouts = (ROW_PER_ITEM, PRODUCTS)
    list_source_fields = {"categories": ("categories",), "tags": ("tags",)}

    @cached_property
    def layout(self) -> Layout:
        names = {column: normalize_column_name(column) for column in self.columns}
        item_names = {f"items_{match[1]}": name for name in names.values() if (match := ITEM_CELL.fullmatch(name))} or {
            f"item_{match[1]}_{COLUMN_FIELDS.get(match[2], match[2])}": name
            for name in names.values()
            if (match := ITEM_COLUMN.fullmatch(name))
        }
        if item_names and not {"itemproductid", "itemquantity"} & set(names.values()):
            return Layout(ORDER_NAMES | ORDER_AMOUNT_NAMES | item_names, required=["order_id"])
        return PRODUCTS if self.score_layout(PRODUCTS)[0] else super().layout

    def recognises(self) -> bool:
        fields = set(self.mapping.values())
        has_items = bool(fields & {"product_id", "sku", "name"} and fields & {"quantity", "net_quantity"})
        return super().recognises() and (has_items or self.layout is not ROW_PER_ITEM)

    def iter_text_chunks(self) -> Iterator[pl.DataFrame]:
        if self.layout is not ROW_PER_ITEM:
            return super().iter_text_chunks()
        fields = [*(field for field in ORDER_NAMES if field != "order_id"), ATTRIBUTE]
        is_continuation = pl.coalesce("quantity", "net_quantity").is_not_null()
        is_continuation &= ~pl.coalesce("product_id", "sku", "name").str.contains(FOOTER)
        return (
            fill_order_fields(rows, fields, is_continuation)
            for rows in iter_complete_groups(super().iter_text_chunks(), "order_id")
        )

    def convert(self, rows: pl.DataFrame) -> Batch:
        if self.layout is PRODUCTS:
            return Batch(products=_convert_products(rows))
        items = self._select_amounts(rows) if self.layout is ROW_PER_ITEM else _explode_items(rows)
        customer, number = pl.col("customer_id"), pl.col("order_number")
        product = pl.col("product_id").replace("0", None)  # a product that has been deleted
        variation = pl.col("variation_id").replace("0", None)
        name = unescape_entities(items["name"])
        return Batch(
            items.with_columns(
                customer_id=pl.when(~customer.str.contains(r"^0([.,]0+)?$")).then(customer),
                email=pl.coalesce("email", "account_email"),
                customer_attributes=ATTRIBUTE,
                # A purely numeric order number could equal another order's id.
                order_alias=pl.when(number.str.contains(r"[^\d.,]") & (number != pl.col("order_id"))).then(number),
                product_id=pl.coalesce(product, variation),
                # The shop also matches a SKU against ids, so the variation's id keeps two sizes apart.
                sku=pl.coalesce("sku", pl.when(product.is_not_null()).then(variation)),
                name=name,
                title=pl.when(product.is_null() | name.str.contains(" - ", literal=True)).then(name),
                is_net=True,
            )
        )

    def _select_amounts(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return `rows` with a quantity and a total that are both before, or both after, the line's refund."""
        fields = set(self.mapping.values())
        if "net_quantity" not in fields:
            return rows
        if "quantity" in fields and "net_total" not in fields:
            refunded = self.parse_numbers(rows["quantity"]) - self.parse_numbers(rows["net_quantity"])
            return rows.with_columns(refunded=refunded)
        superseded = ["refunded", "refunded_amount"]
        if "net_total" in fields:
            rows = rows.with_columns(total="net_total")
        elif "price" in fields:
            superseded.append("total")
        if fields & {"net_total", "price"}:  # the subtotal is that of the ordered quantity
            is_unrefunded = pl.col("quantity") == pl.col("net_quantity")
            rows = rows.with_columns(pl.when(is_unrefunded).then("subtotal"))
        return rows.drop(superseded).with_columns(quantity="net_quantity", is_quantity_net=True)


def _explode_items(orders: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each item of `orders`, and one for an order without items, so that it is counted."""
    fields = tuple(CELL_KEYS)
    if item_columns := sorted(
        (name for name in orders.columns if name.startswith("items_")), key=lambda name: (len(name), name)
    ):
        parts = [orders.select("line", cell=name).drop_nulls() for name in item_columns]
        cell = pl.col("cell")
        delimited_items = cell.str.replace_all(
            r";\s*(id:\d+\|name:)", "\0${1}"
        )  # `line_items` has them all in one cell
        items = pl.concat(parts).with_columns(delimited_items.str.split("\0")).explode("cell")
        items = items.select("line", *(_extract_cell_value(cell, key).alias(field) for field, key in CELL_KEYS.items()))
    else:
        numbers = sorted({int(name.split("_")[1]) for name in orders.columns if name.startswith("item_")})
        blank = pl.lit(None, pl.String)
        groups = [{field: f"item_{number}_{field}" for field in fields} for number in numbers]
        parts = [
            orders.select("line", **{field: name if name in orders else blank for field, name in group.items()})
            for group in groups
        ]
        items = pl.concat(part.filter(pl.any_horizontal(pl.col(fields).is_not_null())) for part in parts)
    order = orders.select("line", "rejected", ATTRIBUTE, *ORDER_NAMES, *ORDER_AMOUNT_NAMES)
    return order.join(items, on="line", how="left", maintain_order="left_right")


def _extract_cell_value(cell: pl.Expr, key: str) -> pl.Expr:
    """Return the value of `key` in a `cell` such as `name:Cap|quantity:2`. A name may itself contain `|`."""
    value_pattern = rf"(?s)(.*?)(?:\|\s*(?:{ITEM_KEYS})\s*:|$)" if key == "name" else r"([^|]*)"
    return cell.str.extract(rf"(?i)(?:^|\|)\s*{key}\s*:{value_pattern}").str.strip_chars().replace("", None)


def _convert_products(rows: pl.DataFrame) -> pl.DataFrame:
    # The export writes a line break as \n, and a backslash before an n as \\n.
    description = rows["description"].fill_null(rows["summary"]).str.replace_many([r"\\n", r"\n"], [r"\n", " "])
    is_hidden = normalize_keywords(rows["visibility"]).is_in(["hidden", "search", "dold"]).fill_null(False)
    published = rows["published"].str.replace(r"^(-1|2)([.,]0+)?$", "0")  # -1 is a draft, and 2 waits for review
    option_values = [(pl.col(f"option_{number}"), pl.col(f"value_{number}")) for number in ATTRIBUTE_NUMBERS]
    name = unescape_entities(rows["name"])
    parent = pl.col("parent_id")
    if not rows["sku"].str.ends_with(".0").any():  # a data frame writes a column of numbers with gaps as floats
        parent = parent.str.replace(r"^(\d+)\.0$", "${1}")
    return rows.with_columns(
        # A bare parent is a SKU, which may equal another product's id.
        parent_id=pl.coalesce(parent.str.extract(r"^id:\s*(.+)"), "sku:" + parent),
        name=name,
        titles=parse_lists(name, "\n"),
        description=strip_html(description),
        published=combine_published(published, ~is_hidden),
        categories=parse_lists(unescape_entities(rows["categories"]), ","),
        tags=parse_lists(unescape_entities(rows["tags"]), ","),
        brand=parse_lists(unescape_entities(rows["brand"]), ",").list.first(),
        image_url=pl.col("images").str.extract(r"^(.+?)(?:,\s|,https?:|$)"),
        attributes=pl.coalesce(ATTRIBUTE, build_json_object(option_values)),
    )
