"""The row normalizer that files and the API share: from typed input columns to EVENTS and PRODUCTS."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from readers.fields import EVENT_FIELDS, EVENT_TYPES, PRODUCT_FIELDS, Fields
from readers.normalizer.revenue import IS_RETURN, compute_revenue
from readers.normalizer.rules import Rule, apply_rules
from readers.normalizer.values import ColumnNormalizer
from readers.parsing import vocabulary
from readers.parsing.strings import map_distinct, normalize_keywords
from readers.tables import EVENTS, PRODUCTS, build_schema

INPUT_EVENTS = build_schema(EVENT_FIELDS.values())
INPUT_PRODUCTS = build_schema(PRODUCT_FIELDS.values())
EVENT_TEMPLATE, PRODUCT_TEMPLATE = INPUT_EVENTS.to_frame(), INPUT_PRODUCTS.to_frame()

NO_PRODUCT = "no product"

# Built once: constructing an expression costs more than evaluating it on the one row of an API call.
_TYPE, _QUANTITY = pl.col("type"), pl.col("quantity")
_VALUE = pl.coalesce(pl.when(_TYPE == "rating").then("rating"), "value")
_REMAINING_QUANTITY = _QUANTITY - pl.col("refunded").abs().fill_null(0)
_IS_FULLY_REFUNDED = (_QUANTITY > 0) & (_REMAINING_QUANTITY <= 0)
EVENT_PRESENCE_RULES = (
    Rule(pl.col("cancelled"), "cancelled order", is_rejection=False),
    Rule(pl.coalesce("product_id", "sku", "title").is_null(), NO_PRODUCT),
)
EVENT_CONTENT_RULES = (
    Rule(_TYPE.is_null(), f"must be one of {', '.join(EVENT_TYPES)}", "type"),
    Rule((_TYPE == "rating") & _VALUE.is_null(), "a rating needs a value"),
    Rule((_QUANTITY == 0) & _TYPE.is_in(["purchase", "return", "cart"]), "quantity of 0", is_rejection=False),
    Rule(_IS_FULLY_REFUNDED, "fully refunded line", is_rejection=False),
)
DERIVED_EVENT_COLUMNS = (
    pl.when(IS_RETURN).then(pl.lit("return")).otherwise(_TYPE).alias("type"),
    pl.when(_IS_FULLY_REFUNDED).then(0).otherwise(_REMAINING_QUANTITY.abs()).alias("quantity"),
    _VALUE.alias("value"),
    pl.col("cancelled").fill_null(False),
)

_PRODUCT_ID, _PRICE = pl.coalesce("product_id", "sku"), pl.col("price")
_IS_REDUCED = pl.col("compare_at") > _PRICE
PRODUCT_PRESENCE_RULE = Rule(_PRODUCT_ID.is_null(), NO_PRODUCT)
PRODUCT_CONTENT_RULES = tuple(Rule(pl.col(name) < 0, "is negative", name) for name in ("price", "sale_price"))
# Each is paired with an input column, without which it changes nothing.
DERIVED_PRODUCT_COLUMNS = (
    ("sku", _PRODUCT_ID),
    ("parent_id", pl.when(pl.col("parent_id") != _PRODUCT_ID).then("parent_id")),
    ("compare_at", pl.when(_IS_REDUCED).then("compare_at").otherwise(_PRICE).alias("price")),
    ("compare_at", pl.when(_IS_REDUCED).then(_PRICE).otherwise("sale_price").alias("sale_price")),
    ("stock", pl.coalesce("available", pl.col("stock") > 0)),
)


@dataclass(frozen=True)
class InputContext:
    """What the normalizer needs to know about the origin of the rows."""

    zone: str
    column_names: Mapping[str, str] = field(default_factory=dict)  # by field name, for rejection reasons
    is_verbatim: bool = False
    has_sale_column: bool = False  # then a row with a price and no sale price ends the sale


def normalize_events(rows: pl.DataFrame, context: InputContext, input_rules: Sequence[Rule] = ()) -> pl.DataFrame:
    """Return EVENTS for `rows`, which has any columns of INPUT_EVENTS. `input_rules` are those of the input format."""
    rows, value_rules = _normalize_columns(rows, EVENT_FIELDS, EVENT_TEMPLATE, context, keep_empty_text=False)
    if rows["status"].count():
        rows = rows.with_columns(pl.col("cancelled") | map_distinct(rows["status"], _is_cancelled_status))
    # The value rules come first, because the shop stores the cells of a cancelled row.
    rules = [*value_rules, *EVENT_PRESENCE_RULES, *input_rules, *EVENT_CONTENT_RULES]
    rows = apply_rules(compute_revenue(rows), rules, context.column_names).with_columns(DERIVED_EVENT_COLUMNS)
    return _clear_rejected_rows(rows[EVENTS.names()], cancelled=pl.lit(False))


def normalize_products(rows: pl.DataFrame, context: InputContext, input_rules: Sequence[Rule] = ()) -> pl.DataFrame:
    """Return PRODUCTS for `rows`, which has any columns of INPUT_PRODUCTS. Empty text is kept: it clears a field."""
    rows, value_rules = _normalize_columns(rows, PRODUCT_FIELDS, PRODUCT_TEMPLATE, context, keep_empty_text=True)
    rules = [*value_rules, PRODUCT_PRESENCE_RULE, *input_rules, *PRODUCT_CONTENT_RULES]
    rows = apply_rules(rows, rules, context.column_names)
    if context.has_sale_column:
        rows = rows.with_columns(pl.coalesce("sale_price", pl.when(_PRICE.is_not_null()).then(0.0)))
    if derived := [column for name, column in DERIVED_PRODUCT_COLUMNS if rows[name].count()]:
        rows = rows.with_columns(derived)
    if rows["sale_ends_at"].count():
        rows = rows.with_columns(sale_ends_at=_compute_exclusive_sale_end(context.zone))
    # A product whose row is rejected has not left the catalogue, so its id is still needed.
    return _clear_rejected_rows(rows[PRODUCTS.names()], product_id=pl.col("product_id"))


def _normalize_columns(
    rows: pl.DataFrame, fields: Fields, template: pl.DataFrame, context: InputContext, *, keep_empty_text: bool
) -> tuple[pl.DataFrame, list[Rule]]:
    """Return `rows` with canonical values and every column of `template`, and the rules that enforce the limits."""
    columns, rules = {cells.name: cells for cells in rows}, []
    for name, declaration in fields.items():
        if name in columns:
            normalizer = ColumnNormalizer(declaration, keep_empty_text=keep_empty_text, is_verbatim=context.is_verbatim)
            columns[name], column_rules = normalizer.normalize_cells(columns[name])
            rules += column_rules
    return pl.concat([template, pl.DataFrame(list(columns.values()))], how="diagonal"), rules


def _compute_exclusive_sale_end(zone: str) -> pl.Expr:
    """Return the first instant after the day, minute or second that `sale_ends_at` includes."""
    end = pl.col("sale_ends_at")
    local_midnight = (end.dt.convert_time_zone(zone).dt.date() + pl.duration(days=1)).cast(pl.Datetime("us"))
    first_instants = (
        # Where daylight saving time starts at midnight, the day starts at 01:00.
        (local_midnight + pl.duration(hours=hours)).dt.replace_time_zone(
            zone, ambiguous="earliest", non_existent="null"
        )
        for hours in (0, 1)
    )
    # Midnight is on a quarter of an hour in UTC, whichever zone the time was written in.
    next_quarter = end.dt.truncate("15m") + pl.duration(minutes=15)
    gap = next_quarter - end
    return (
        pl.when("sale_end_is_date")
        .then(pl.coalesce(first_instants).dt.convert_time_zone("UTC"))
        .when((gap == pl.duration(minutes=1)) | (gap <= pl.duration(seconds=1)))
        .then(next_quarter)
        .otherwise(end)
    )


def _clear_rejected_rows(rows: pl.DataFrame, **retained: pl.Expr) -> pl.DataFrame:
    """Return `rows` with only `retained` in rejected rows, which may have personal data in any column."""
    if not rows["rejected"].count():
        return rows
    return rows.with_columns(
        pl.when(pl.col("rejected").is_null()).then(name).otherwise(retained.get(name))
        for name in rows.columns
        if name not in ("line", "rejected")
    )


def _is_cancelled_status(status: pl.Series) -> pl.Series:
    return normalize_keywords(status).str.strip_prefix("wc").is_in(vocabulary.CANCELLED.split())
