"""Google Analytics 4 events, as BigQuery exports them in JSON Lines."""

from collections.abc import Iterator

import polars as pl

from readers import Batch, Reader, TextOptions, text
from readers.formats.jsonlines import decode_json_objects, is_json, iter_json_objects
from readers.formats.raw_table import ERROR_COLUMN, LINE_COLUMN, trim_cells
from readers.reader import EventOptions
from readers.tables import DUPLICATE

TEXT = pl.String()
ITEM_FIELDS = {
    "item_id": "product_id",
    "item_name": "name",
    "item_variant": "variant",
    "price": "price",
    "discount": "unit_discount",
    "item_revenue": "total",
    "quantity": "quantity",
}
ECOMMERCE_FIELDS = {"transaction_id": "order_id", "purchase_revenue": "order_subtotal"}
PARAMETER_VALUES = ("string_value", "int_value", "double_value", "float_value")
EVENT_FIELDS = {
    "event_name": "type",
    "event_timestamp": "timestamp",
    "user_id": "customer_id",
    "user_pseudo_id": "visitor_id",
}
SCHEMA = {
    **dict.fromkeys(EVENT_FIELDS, TEXT),
    "items": pl.List(pl.Struct(dict.fromkeys(ITEM_FIELDS, TEXT))),
    "ecommerce": pl.Struct(dict.fromkeys(ECOMMERCE_FIELDS, TEXT)),
    "event_params": pl.List(pl.Struct({"key": TEXT, "value": pl.Struct(dict.fromkeys(PARAMETER_VALUES, TEXT))})),
}
SHOPIFY_ITEM_ID = r"^shopify_[A-Za-z]{2}_\d+_\d+$"  # the country, the product and the variant
PLACEHOLDER_TRANSACTION_IDS = ["0", "undefined", "null"]  # what a broken tag sends for every purchase
# Standard GA4 events that have items, but are not a view, a cart addition or a purchase.
SKIPPED_EVENT_NAMES = (
    "view_item_list view_promotion select_promotion view_cart remove_from_cart add_to_wishlist begin_checkout "
    "checkout_progress add_shipping_info add_payment_info view_search_results"
)


class Options(TextOptions, EventOptions):
    pass


class GoogleAnalyticsReader(Reader):
    """Reads each item of an event as a row, and marks replayed purchases as duplicates."""

    name = "ga4"
    title = "Google Analytics 4 events"
    options_model = Options
    columns = (
        *EVENT_FIELDS,
        *(f"ecommerce.{key}" for key in ECOMMERCE_FIELDS),
        *(f"items.{key}" for key in ITEM_FIELDS),
    )
    mapping = dict(
        zip(columns, [*EVENT_FIELDS.values(), *ECOMMERCE_FIELDS.values(), *ITEM_FIELDS.values()], strict=True)
    )
    decimal_mark = "point"

    def recognises(self) -> bool:
        head = text.head(self.file, self.options.encoding)
        return is_json(head) and '"event_name"' in head and ('"items"' in head or '"event_params"' in head)

    def read(self) -> Iterator[Batch]:
        first_purchases = self._find_first_purchases()
        is_replay = (pl.col("type") == "purchase") & (pl.col("line") != pl.col("first_line"))
        for lines in iter_json_objects(self.file, self.options.encoding):
            rows = self._parse_items(lines).join(first_purchases, on="order_id", how="left", maintain_order="left")
            yield Batch(rows.with_columns(skipped=pl.coalesce("skipped", pl.when(is_replay).then(pl.lit(DUPLICATE)))))

    def _find_first_purchases(self) -> pl.DataFrame:
        """Return the line of each transaction's earliest purchase event. A reopened confirmation page repeats it."""
        purchases = [pl.DataFrame(schema={"order_id": TEXT, "first_line": pl.Int64, "time": pl.Int64})]
        time = pl.col("timestamp").str.to_integer(strict=False)
        for lines in iter_json_objects(self.file, self.options.encoding):
            if (candidates := lines.filter(pl.col("text").str.contains('"purchase"', literal=True))).height:
                rows = self._parse_items(candidates).filter(
                    pl.coalesce("product_id", "name").is_not_null(), type="purchase"
                )
                purchases.append(rows.drop_nulls("order_id").select("order_id", first_line="line", time=time))
        earliest_first = pl.concat(purchases).sort("time", "first_line", nulls_last=True)
        return earliest_first.unique("order_id", keep="first").drop("time")

    def _parse_items(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Return a row for each item of the JSON events in `lines`, and one for each event without items."""
        order_id, revenue = (_nullify_unset(pl.col("ecommerce").struct.field(key)) for key in ECOMMERCE_FIELDS)
        rows = decode_json_objects(lines, SCHEMA).select(
            *EVENT_FIELDS,
            "items",
            line=LINE_COLUMN,
            rejected=ERROR_COLUMN,
            order_id=pl.coalesce(order_id, _extract_event_parameter("transaction_id")).replace(
                PLACEHOLDER_TRANSACTION_IDS, None
            ),
            # An order's coupon shows only in a value below the sum of the items.
            order_subtotal=_to_positive(pl.coalesce(revenue, _extract_event_parameter("value"))),
            currency=_extract_event_parameter("currency"),
        )
        rows = rows.explode("items", empty_as_null=True).unnest("items")
        rows = rows.with_columns(
            _nullify_unset(pl.col(key)).alias(field) for key, field in (EVENT_FIELDS | ITEM_FIELDS).items()
        )
        rows = rows.drop("discount")  # the field of that name is the whole line's, and not yet subtracted
        event_type, name, product_id = pl.col("type"), pl.col("name"), pl.col("product_id")
        has_no_product = product_id.is_null() & name.is_null()
        is_skipped_event = event_type.is_in(
            [event_name for event_name in SKIPPED_EVENT_NAMES.split() if event_name not in self.options.event_types]
        )
        variant = pl.col("variant").replace("Default Title", None)
        variant_title = pl.coalesce(name, product_id).str.strip_suffix(" - " + variant) + " - " + variant
        # Shopify's own exports lack the numbers in its item ids, so only the title can match them.
        needs_title = product_id.is_null() | product_id.str.contains(SHOPIFY_ITEM_ID)
        return rows.with_columns(
            cancelled=has_no_product
            & (event_type == "refund")
            & pl.col("order_id").is_not_null(),  # a refund of the whole order
            title=pl.coalesce(variant_title, pl.when(needs_title).then(name)),
            order_id=pl.when(event_type.is_in(["purchase", "refund", *self.options.event_types])).then("order_id"),
            # Google defines `price` as already discounted, and `discount` as the reduction of one unit.
            list_price=_to_positive(pl.col("price")) + _to_positive(pl.col("unit_discount")),
            total=pl.when(event_type == "purchase").then(_to_positive(pl.col("total"))),
            is_analytics=True,
            skipped=pl.when(has_no_product & ~event_type.is_in(["purchase", "refund"]))
            .then(pl.lit("an event without a product"))
            .when(is_skipped_event)
            .then(pl.format("the event {}", event_type)),
        )


def _to_positive(cells: pl.Expr) -> pl.Expr:
    """Return the cells as numbers, with null for the 0 that stands for a missing amount."""
    number = cells.cast(pl.Float64, strict=False)
    return pl.when(number > 0).then(number)


def _extract_event_parameter(key: str) -> pl.Expr:
    """Return the value of the event parameter `key`, whichever type it is stored as."""
    value = pl.element().struct.field("value")
    values = pl.when(pl.element().struct.field("key") == key).then(
        pl.coalesce(value.struct.field(name) for name in PARAMETER_VALUES)
    )
    return _nullify_unset(pl.col("event_params").list.eval(values).list.drop_nulls().list.first())


def _nullify_unset(cells: pl.Expr) -> pl.Expr:
    return trim_cells(cells).replace("(not set)", None)
