"""Products and variations as WooCommerce's REST API returns them, saved as a JSON array or as JSON Lines."""

import html
from functools import cached_property
from typing import Any

import orjson
import polars as pl

from readers import Batch, Layout, TableReader
from readers.formats.detection import open_raw_table
from readers.formats.jsonlines import JsonLinesTable
from readers.formats.raw_table import RawTable
from readers.parsing.strings import map_distinct, normalize_keywords, parse_lists, strip_html, unescape_entities
from readers.tables import TEXTS
from readers.tabular.reader import ATTRIBUTE

TIME_KEYS = {"sale_starts_at": "date_on_sale_from", "sale_ends_at": "date_on_sale_to", "created_at": "date_created"}
PRODUCTS = Layout(
    {
        "product_id": "id",
        "parent_id": "parent_id",
        "sku": "sku",
        "other_ids": "variations",
        "name": "name",
        "description": "description",
        "summary": "short_description",
        "status": "status",
        "visibility": "catalog_visibility",
        "available": "stock_status, in_stock",
        "price": "regular_price",
        "current_price": "price",
        "sale_price": "sale_price",
        **TIME_KEYS,
        **{f"{field}_utc": f"{key}_gmt" for field, key in TIME_KEYS.items()},
        "categories": "categories",
        "tags": "tags",
        "brand": "brands",
        "attributes": "attributes",
        "image_url": "images, image",
        "url": "permalink",
    },
    required=["product_id", "price"],
    marker_columns="permalink, catalog_visibility, date_on_sale_from, stock_status",
)


class WooCommerceRestReader(TableReader):
    """Reads each JSON object as a product or variant."""

    name = "woocommerce-rest"
    title = "WooCommerce products from the REST API"
    layouts = (PRODUCTS,)

    def recognises(self) -> bool:
        return isinstance(self.raw_table, JsonLinesTable) and super().recognises()

    @cached_property
    def raw_table(self) -> RawTable:
        # Finding the keys takes a pass over the file, which is skipped for other JSON.
        is_candidate = b'"regular_price"' in self.file.head.replace(b"\0", b"")
        return open_raw_table(self.file, self.known_names, self.options, allow_json=is_candidate)

    def convert(self, rows: pl.DataFrame) -> Batch:
        name = unescape_entities(rows["name"])
        is_hidden = normalize_keywords(rows["visibility"]).is_in(["hidden", "search"])
        products = rows.with_columns(
            *(pl.coalesce(pl.col(f"{field}_utc") + "Z", field).alias(field) for field in TIME_KEYS),
            name=name,
            titles=parse_lists(name, "\n"),
            description=strip_html(rows["description"].fill_null(rows["summary"])),
            published=pl.min_horizontal(pl.col("status") == "publish", ~is_hidden),
            # A variable product has only the current price of its cheapest variation.
            price=pl.coalesce("price", "current_price"),
            categories=_extract_values(rows["categories"], "name"),
            tags=_extract_values(rows["tags"], "name"),
            brand=_extract_values(rows["brand"], "name").list.first(),
            image_url=_extract_values(rows["image_url"], "src").list.first(),
            attributes=pl.coalesce(ATTRIBUTE, map_distinct(rows["attributes"], _convert_attributes)),
        )
        return Batch(products=products)


def _parse_objects(cell: str) -> list[Any]:
    try:
        value = orjson.loads(cell)
    except orjson.JSONDecodeError:
        return [cell]
    return value if isinstance(value, list) else [value]


def _extract_values(cells: pl.Series, key: str) -> pl.Series:
    """Return the text under `key` in each object of each cell."""

    def extract_texts(cell: str) -> list[str]:
        values = (item.get(key) if isinstance(item, dict) else item for item in _parse_objects(cell))
        return [html.unescape(value) for value in values if value and isinstance(value, str)]

    return map_distinct(cells, lambda texts: pl.Series([extract_texts(cell) for cell in texts], dtype=TEXTS))


def _convert_attributes(cells: pl.Series) -> pl.Series:
    """Return a JSON object for each list of attributes. A product has `options`, and a variation one `option`."""

    def convert_cell(cell: str) -> str | None:
        attributes = {
            str(item["name"]): item.get("option") or ", ".join(map(str, item.get("options") or ()))
            for item in _parse_objects(cell)
            if isinstance(item, dict) and item.get("name")
        }
        return orjson.dumps(attributes).decode() if attributes else None

    return pl.Series([convert_cell(cell) for cell in cells], dtype=pl.String)
