"""The content of products as the recommender takes it, shared by training and `comordo evaluate`."""

import orjson
import polars as pl

from readers.fields import MAX_CATEGORY_DEPTH
from recommender import Catalogue

MAX_DESCRIPTION_LENGTH = 1_000  # the rest of a description is mostly delivery terms


def build_item_content(products: pl.DataFrame) -> Catalogue:
    """Return the labels, texts and creation times of `products`, which has one row per item index.

    Its columns are name, description, categories, brand, tags, attributes (JSON) and created_at. Values may be null.
    """
    labels = [_build_labels(*row) for row in products.select("categories", "brand", "tags", "attributes").iter_rows()]
    descriptions = products["description"].fill_null("").str.head(MAX_DESCRIPTION_LENGTH)
    texts = (products["name"].fill_null("") + " " + descriptions).str.strip_chars().to_list()
    return Catalogue(labels, texts, (products["created_at"].dt.epoch() / 1e6).to_numpy())


def _build_labels(
    categories: list[str] | None, brand: str | None, tags: list[str] | None, attributes_json: str | None
) -> list[str]:
    """Return a product's `name:value` labels, with one for each ancestor of its categories."""
    paths = [path.split(" > ")[:MAX_CATEGORY_DEPTH] for path in categories or ()]
    attributes = orjson.loads(attributes_json or "null") or {}
    pairs: list[tuple[str, object]] = [
        ("category", " > ".join(path[: depth + 1])) for path in paths for depth in range(len(path))
    ]
    pairs += [("brand", brand), *(("tag", tag) for tag in tags or ()), *attributes.items()]
    return [f"{name}:{value}" for name, value in pairs if value]
