"""The likes and items of the ESWC 2015 challenge on recommender systems."""

import re
from functools import cached_property
from urllib.parse import unquote

import polars as pl

from readers import Batch, Layout, TableReader, text
from readers.formats.detection import open_raw_table
from readers.formats.headerless import HeaderlessTable
from readers.formats.raw_table import RawTable

LIKES = Layout({"customer_id": "user", "product_id": "item"}, required=["customer_id", "product_id"])
ITEMS = Layout({"product_id": "# id", "categories": "type", "url": "entity"}, ["product_id", "categories", "url"])
# The challenge's ids with any separator, or any two ids with a tab between.
LIKE_LINE = re.compile(
    r"\s*(?:u\d+ *([\t,; ]) *(?:bo|mo|mu)\d+|(?!bo\d|mo\d|mu\d)[\w-]*\d *\t *[\w-]*\d)[\t ]*(?:\n|$)"
)


class EswcReader(TableReader):
    """Reads likes as purchases, and items as products named after their DBpedia pages."""

    name = "eswc"
    title = "ESWC 2015 likes or items"
    layouts = (LIKES, ITEMS)

    def recognises(self) -> bool:
        return bool(LIKE_LINE.match(self.head)) or (self.has_items and super().recognises())

    @cached_property
    def head(self) -> str:
        return text.head(self.file, self.options.encoding)[:1000]

    @property
    def has_items(self) -> bool:
        return "entity" in self.head.lower()

    @cached_property
    def raw_table(self) -> RawTable:
        if self.has_items:
            return open_raw_table(self.file, self.known_names, self.options)
        like = LIKE_LINE.match(self.head)
        return HeaderlessTable(self.file, (like and like[1]) or "\t", ["user", "item"], self.options.encoding)

    def convert(self, rows: pl.DataFrame) -> Batch:
        if self.layout is LIKES:
            return Batch(rows)
        pages = rows["url"].str.replace(r"^.*?/resource/", "").str.replace_all("_", " ")
        names = pl.Series([page and unquote(page) for page in pages], dtype=pl.String)
        return Batch(products=rows.with_columns(name=names))
