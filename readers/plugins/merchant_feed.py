"""Google Merchant Center's product feed, as RSS, Atom or a table."""

import re
from functools import cached_property

import polars as pl

from readers import Batch, Layout, TableReader, text
from readers.formats.detection import open_raw_table
from readers.formats.feed import FeedTable
from readers.formats.raw_table import RawTable, trim_cells
from readers.parsing.strings import parse_lists, strip_html, unescape_entities
from readers.tabular.reader import ATTRIBUTE

COLUMN_NAMES = {
    "product_id": "id",
    "parent_id": "item_group_id",
    "sku": "sku",
    "name": "title",
    "description": "description",
    "summary": "summary",
    "categories": "product_type, category",
    "google_category": "google_product_category",
    "brand": "brand",
    "price": "price",
    "sale_price": "sale_price",
    "sale_period": "sale_price_effective_date",
    "available": "availability",
    "url": "link, url",
    "image_url": "image_link",
    ATTRIBUTE: "color, size, material, pattern, gender, age_group",
}
ELEMENT_NAMES = ", ".join(COLUMN_NAMES.values()).split(", ")
# Tables sometimes keep the feed's prefix in their header.
PREFIXED_COLUMN_NAMES = {
    field: ", ".join([names, *(f"g:{name}" for name in names.split(", "))]) for field, names in COLUMN_NAMES.items()
}
MARKER_COLUMNS = "image_link, item_group_id, google_product_category, link, condition, gtin, g:id"


class MerchantFeedReader(TableReader):
    """Reads each feed item as a product."""

    name = "merchant-feed"
    title = "Google Merchant Center feed"
    layouts = (Layout(PREFIXED_COLUMN_NAMES, ["product_id", "name"], MARKER_COLUMNS),)
    list_source_fields = {"categories": ("categories", "google_category")}

    def recognises(self) -> bool:
        return self.is_xml or (super().recognises() and bool({"available", "image_url"} & set(self.mapping.values())))

    @cached_property
    def is_xml(self) -> bool:
        """Whether the file is an RSS or Atom feed rather than a table."""
        head = text.head(self.file, self.options.encoding)
        return head.lstrip().startswith("<") and bool(re.search(r"<(rss|feed|channel|rdf:RDF)[\s>]|<g:id>", head))

    @cached_property
    def raw_table(self) -> RawTable:
        if self.is_xml:
            return FeedTable(self.file, ELEMENT_NAMES, self.options.encoding)
        return open_raw_table(self.file, self.known_names, self.options)

    @property
    def unread_columns(self) -> tuple[str, ...]:
        """The unmapped columns, without those that a large feed is only expected to have."""
        columns = self.raw_table.seen_columns if isinstance(self.raw_table, FeedTable) else self.columns
        return tuple(column for column in columns if column not in self.mapping)

    def convert(self, rows: pl.DataFrame) -> Batch:
        google_category = pl.col("google_category")  # a path, or only its number
        paths = rows.select(
            pl.coalesce("categories", pl.when(google_category.str.contains(r"\D")).then(google_category))
        ).to_series()
        name = unescape_entities(rows["name"])
        rows = rows.with_columns(
            name=name,
            titles=parse_lists(name, "\n"),
            description=strip_html(rows["description"].fill_null(rows["summary"])),
            categories=parse_lists(unescape_entities(paths), "\n"),
            attributes=ATTRIBUTE,
            sale_starts_at=trim_cells(pl.col("sale_period").str.extract("^([^/]*)")),
            sale_ends_at=trim_cells(pl.col("sale_period").str.extract("/(.*)")),
        )
        if self.is_xml:  # an item without the element has no sale, even if no item of the feed has it
            rows = rows.with_columns(
                pl.col("sale_price").fill_null(pl.when(pl.col("price").is_not_null()).then(pl.lit("0")))
            )
        return Batch(products=rows)
