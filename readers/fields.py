"""The declaration of every event and product field.

The typed tables, the columns that plugins may yield, the normalizer's limits, API validation and the OpenAPI schema
are derived from it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

import polars as pl

EVENT_TYPES = ("view", "click", "cart", "purchase", "return", "rating")
CUSTOMER_IDENTIFIER_FIELDS = ("customer_id", "email", "phone", "visitor_id")

MAX_TEXT_LENGTH = 2_000  # in characters, unless the field declares another
MAX_TITLE_LENGTH = 1_000
MAX_DOCUMENT_LENGTH = 100_000  # a description, or attributes as JSON
MAX_LIST_LENGTH = 1_000
MAX_CATEGORY_DEPTH = 20
MAX_JSON_DEPTH = 32
MAX_MAGNITUDE = 1e12
MAX_FUTURE_HOURS = 26  # the largest difference between two time zones

TIME = pl.Datetime("us", "UTC")
TEXTS = pl.List(pl.String)


class FieldType(Enum):
    """The type of a field's values, which selects its parser and its value rules."""

    ID = auto()
    TEXT = auto()
    NUMBER = auto()
    AMOUNT = auto()  # a number that a file may write with its currency
    BOOLEAN = auto()
    TIME = auto()
    ID_LIST = auto()
    TEXT_LIST = auto()
    JSON_OBJECT = auto()


class Access(Enum):
    """The least privileged input that may set a field."""

    READER = auto()
    SECRET_KEY = auto()
    PUBLIC_KEY = auto()


DTYPES: Mapping[FieldType, pl.DataType] = {
    FieldType.ID: pl.String(),
    FieldType.TEXT: pl.String(),
    FieldType.NUMBER: pl.Float64(),
    FieldType.AMOUNT: pl.Float64(),
    FieldType.BOOLEAN: pl.Boolean(),
    FieldType.TIME: TIME,
    FieldType.ID_LIST: TEXTS,
    FieldType.TEXT_LIST: TEXTS,
    FieldType.JSON_OBJECT: pl.String(),
}


@dataclass(frozen=True, eq=False)
class Field:
    """The declaration of one event or product field."""

    name: str
    type: FieldType
    description: str
    access: Access = Access.SECRET_KEY
    is_output: bool = True  # False for an input from which the normalizer computes other fields
    max_length: int = MAX_TEXT_LENGTH  # of a text, or of each item of a list
    max_public_bytes: int | None = None  # of a text that is sent with a public key
    choices: tuple[str, ...] = ()
    allows_future: bool = False
    null_value: float | None = None  # what an explicit null in JSON means, if not "unchanged"

    @property
    def dtype(self) -> pl.DataType:
        """Return the polars type of the field's column."""
        return DTYPES[self.type]


Fields = Mapping[str, Field]


def _index_by_name(*fields: Field) -> Fields:
    return {field.name: field for field in fields}


def _declare_reader_input(name: str, type: FieldType, description: str) -> Field:
    return Field(name, type, description, Access.READER, is_output=False)


EVENT_FIELDS = _index_by_name(
    Field("type", FieldType.TEXT, "What happened.", Access.PUBLIC_KEY, choices=EVENT_TYPES),
    # The customer's identifiers. A row with none is a guest's.
    Field("customer_id", FieldType.ID, "The shop's id of the customer.", Access.PUBLIC_KEY),
    Field("email", FieldType.TEXT, "The customer's e-mail address. A value that is no address is ignored."),
    Field(
        "phone",
        FieldType.TEXT,
        "Identifies a customer who has no id or e-mail address. Only a keyed digest is stored. "
        "An implausible number is ignored.",
    ),
    Field("visitor_id", FieldType.ID, "A long random id of the browser.", Access.PUBLIC_KEY, max_public_bytes=128),
    Field(
        "customer_attributes",
        FieldType.JSON_OBJECT,
        "The columns that the user mapped as attributes.",
        Access.READER,
        max_length=MAX_DOCUMENT_LENGTH,
    ),
    # The product's references, in order of precedence. A usable row has at least one.
    Field("product_id", FieldType.ID, "The id of a product or variant.", Access.PUBLIC_KEY),
    Field("sku", FieldType.ID, "In place of the id, or beside it.", Access.PUBLIC_KEY),
    Field("title", FieldType.TEXT, "The product's title, if it has neither id nor SKU.", max_length=MAX_TITLE_LENGTH),
    Field("name", FieldType.TEXT, "What to call a product that is not in the catalogue.", max_length=MAX_TITLE_LENGTH),
    Field("order_id", FieldType.ID, "Lines with the same one were bought together."),
    Field("order_alias", FieldType.ID, "Another id of the order, such as its number in the shop's files."),
    Field("quantity", FieldType.NUMBER, "By default 1. A negative quantity is a return.", Access.PUBLIC_KEY),
    Field("price", FieldType.AMOUNT, "Per unit. Revenue is this, less any `discount` and `tax`."),
    Field("list_price", FieldType.AMOUNT, "The unit price that shoppers saw, if it differs from the revenue per unit."),
    Field("discount", FieldType.AMOUNT, "The whole line's discount, not yet deducted from `price`.", is_output=False),
    Field("tax", FieldType.AMOUNT, "The whole line's tax, where `price` includes it.", is_output=False),
    Field("currency", FieldType.TEXT, "A three-letter code. By default the shop's."),
    Field("value", FieldType.NUMBER, "A rating's value, or the weight of another event."),
    Field("timestamp", FieldType.TIME, "ISO 8601 or Unix seconds; by default, now. Without a zone, in the shop's."),
    Field(
        "event_id",
        FieldType.ID,
        "An event with the same id is not stored twice.",
        Access.PUBLIC_KEY,
        max_public_bytes=128,
    ),
    Field(
        "recommendation_id",
        FieldType.TEXT,
        "The `id` of the list that led to it.",
        Access.PUBLIC_KEY,
        max_public_bytes=350,
    ),
    Field("is_analytics", FieldType.BOOLEAN, "Reported by a browser, which can replay a purchase.", Access.READER),
    Field("cancelled", FieldType.BOOLEAN, "With an `order_id`: takes back the whole order."),
    # The amounts from which `readers.normalizer.revenue` computes `price`.
    _declare_reader_input("total", FieldType.AMOUNT, "The line's total, which has precedence over `price`."),
    _declare_reader_input("subtotal", FieldType.AMOUNT, "The line's total before discounts."),
    _declare_reader_input("discount_percent", FieldType.NUMBER, "For a row without `discount`."),
    _declare_reader_input("tax_percent", FieldType.NUMBER, "For a row without `tax`."),
    _declare_reader_input("is_tax_included", FieldType.BOOLEAN, "False if tax is added to the line's amount."),
    _declare_reader_input("is_taxable", FieldType.BOOLEAN, "False if the line has no share in `order_tax`."),
    _declare_reader_input("is_net", FieldType.BOOLEAN, "The line's amount excludes tax and the order's discount."),
    _declare_reader_input("is_quantity_net", FieldType.BOOLEAN, "`quantity` excludes the refunded units."),
    _declare_reader_input("refunded_amount", FieldType.AMOUNT, "The line's refund."),
    _declare_reader_input("order_subtotal", FieldType.AMOUNT, "The value of the order's goods after all discounts."),
    _declare_reader_input("order_discount", FieldType.AMOUNT, "The discount on the order's goods as a whole."),
    _declare_reader_input("order_total_discount", FieldType.AMOUNT, "All discounts: on lines, order and shipping."),
    _declare_reader_input("order_shipping", FieldType.AMOUNT, "The order's shipping charge."),
    _declare_reader_input("order_tax", FieldType.AMOUNT, "The order's tax, whether prices include it or not."),
    _declare_reader_input("order_tax_percent", FieldType.NUMBER, "The rate of `order_tax`."),
    _declare_reader_input("order_refund", FieldType.AMOUNT, "The refunded part of `order_total`."),
    _declare_reader_input("order_total", FieldType.AMOUNT, "All that was charged, before refunds."),
    _declare_reader_input("refunded", FieldType.NUMBER, "The quantity that has been refunded."),
    _declare_reader_input("rating", FieldType.NUMBER, "The `value` of rows whose `type` is rating."),
    _declare_reader_input("status", FieldType.TEXT, "The order's status, which can set `cancelled`."),
)

PRODUCT_FIELDS = _index_by_name(
    Field("product_id", FieldType.ID, "The id of a product or variant."),
    Field("parent_id", FieldType.ID, "For a variant, any id or SKU of its product. Lists never hold variants."),
    Field("sku", FieldType.ID, "In place of the id, or beside it."),
    Field("other_ids", FieldType.ID_LIST, "More ids that events may call it by."),
    Field("titles", FieldType.TEXT_LIST, "Titles that events may call it by.", max_length=MAX_TITLE_LENGTH),
    Field("name", FieldType.TEXT, "As shoppers see it.", max_length=MAX_TITLE_LENGTH),
    Field(
        "description",
        FieldType.TEXT,
        "Plain text. Helps to find similar products before anyone has bought it.",
        max_length=MAX_DOCUMENT_LENGTH,
    ),
    Field("categories", FieldType.TEXT_LIST, f"Paths such as `Kitchen > Tea`, of at most {MAX_CATEGORY_DEPTH} levels."),
    Field("brand", FieldType.TEXT, "For rules and for display."),
    Field("tags", FieldType.TEXT_LIST, "For rules."),
    Field(
        "attributes",
        FieldType.JSON_OBJECT,
        f"Anything else, such as colour, nested at most {MAX_JSON_DEPTH} levels deep.",
        max_length=MAX_DOCUMENT_LENGTH,
    ),
    Field("price", FieldType.AMOUNT, "The regular price."),
    Field("sale_price", FieldType.AMOUNT, "The price during a sale. Null or 0 ends the sale.", null_value=0.0),
    Field("sale_starts_at", FieldType.TIME, "When the sale starts. By default, at once.", allows_future=True),
    Field(
        "sale_ends_at",
        FieldType.TIME,
        "When the sale ends. By default, never. A date alone, or 23:59, includes that whole day.",
        allows_future=True,
    ),
    Field("currency", FieldType.TEXT, "A three-letter code. By default the shop's."),
    Field("available", FieldType.BOOLEAN, "In stock. A product is while any of its variants is."),
    Field("stock", FieldType.NUMBER, "Units in all locations. Decides `available` if that is left out."),
    Field("sells_without_stock", FieldType.BOOLEAN, "Stock is untracked, or back orders are allowed."),
    Field("published", FieldType.BOOLEAN, "An unpublished product is neither shown nor named in a reason."),
    Field("gift_card", FieldType.BOOLEAN, "Gift cards are never recommended."),
    Field("url", FieldType.TEXT, "By default, by the shop's pattern."),
    Field("image_url", FieldType.TEXT, "The picture's URL."),
    Field("created_at", FieldType.TIME, "ISO 8601 or Unix seconds."),
    _declare_reader_input("compare_at", FieldType.AMOUNT, "A former price. If it is higher, `price` is a sale price."),
    _declare_reader_input("sale_end_is_date", FieldType.BOOLEAN, "`sale_ends_at` was written without a time of day."),
)
