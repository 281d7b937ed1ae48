"""The catalogue in memory, with masks and orders over its items.

An item is a row index. The model's items come first, under the model's own indices, and newer products follow.
"""

import math
from collections.abc import Callable, Collection, Iterable
from copy import copy
from functools import wraps
from typing import Any, TypeVar

import numpy as np
import polars as pl

from comordo.clients.models import Client
from comordo.shop.catalogue.eligibility import IneligibilityReason
from comordo.shop.queries.catalogue import find_products

NO_ITEMS = np.empty(0, np.int64)
MAX_INDEXED_LEVELS = 10  # of a category path, since the number of its subpaths grows quadratically
MAX_CACHED_IDENTIFIERS_PER_ITEM = 4
COLUMN_BY_FACET = {"category": "categories", "tag": "tags", "brand": "brand"}
SUMMARY_FIELDS = (
    "product_id",
    "name",
    "url",
    "image_url",
    "price",
    "regular_price",
    "currency",
    "brand",
    "categories",
    "tags",
)

Value = TypeVar("Value")


def cache_by_columns(*columns: str) -> Callable[[Callable[..., Value]], Callable[..., Value]]:
    """Return a decorator that caches a `CatalogueIndex` method until one of `columns` changes or a product is added."""

    def decorate_method(method: Callable[..., Value]) -> Callable[..., Value]:
        @wraps(method)
        def get_cached_result(catalogue: "CatalogueIndex", *arguments: str) -> Value:
            key = columns, method, arguments
            if (result := catalogue._method_cache.get(key)) is None:
                result = catalogue._method_cache[key] = method(catalogue, *arguments)
            return result

        return get_cached_result

    return decorate_method


class KeyIndex:
    """Maps primary keys to their indices in an array of keys."""

    def __init__(self, keys: np.ndarray) -> None:
        order = keys.argsort()
        # The sentinel keeps every result of `searchsorted` in bounds.
        self.sorted_keys, self.indices = np.append(keys[order], np.iinfo(np.int64).max), np.append(order, -1)

    def get_indices(self, keys: np.ndarray) -> np.ndarray:
        """Return the index of each of `keys`, or -1 for a missing key."""
        offsets = self.sorted_keys.searchsorted(keys)
        return np.where(self.sorted_keys[offsets] == keys, self.indices[offsets], -1)


class CatalogueIndex:
    """An immutable snapshot of a client's products, with a row of `CATALOGUE_SCHEMA` in `products` for each item."""

    def __init__(self, client: Client, products: pl.DataFrame, model_product_pks: np.ndarray = NO_ITEMS) -> None:
        """A key in `model_product_pks` that is missing from `products` gets a row of nulls."""
        model_items = pl.DataFrame({"pk": model_product_pks}, {"pk": pl.Int64})
        self.client = client
        self.products = pl.concat(
            [
                model_items.join(products, "pk", "left", maintain_order="left"),
                products.join(model_items, "pk", "anti", maintain_order="left"),
            ],
            rechunk=True,
        )
        self.model_item_count = len(model_product_pks)
        self.key_index = KeyIndex(self.products["pk"].to_numpy())
        self._summaries: dict[int, dict[str, Any]] = {}
        self._method_cache: dict[tuple[tuple[str, ...], Any, Any], Any] = {}
        self._compute_attributes()

    def with_changes(self, client: Client, rows: pl.DataFrame, retired_pks: Collection[int]) -> "CatalogueIndex":
        """Return a copy with `rows` replaced or appended and `retired_pks` nulled. Unaffected data is shared."""
        retired_rows = pl.DataFrame({"pk": list(retired_pks)}, {"pk": pl.Int64})
        rows = pl.concat([rows, retired_rows], how="diagonal")
        items = self.key_index.get_indices(rows["pk"].to_numpy())
        added_rows = rows.filter(items < 0).drop_nulls("product_id")
        updated_rows, updated_items = rows.filter(items >= 0), items[items >= 0]
        old_rows = self.products[updated_items]
        changed_columns = {column.name for column in updated_rows if not column.equals(old_rows[column.name])}

        catalogue = copy(self)
        catalogue.client = client
        if changed_columns:
            source_rows = np.arange(self.size, dtype=np.uint32)
            source_rows[updated_items] = self.size + np.arange(len(updated_items))
            catalogue.products = self.products.with_columns(
                pl.concat([self.products[name], updated_rows[name]], rechunk=True).gather(source_rows)
                for name in changed_columns
            )
        # Other threads may be inserting into the two caches, so each is copied atomically before it is filtered.
        catalogue._summaries = self._summaries.copy()
        for item in updated_items.tolist():
            catalogue._summaries.pop(item, None)
        catalogue._method_cache = {
            key: value for key, value in self._method_cache.copy().items() if changed_columns.isdisjoint(key[0])
        }
        if len(added_rows):
            catalogue.products = pl.concat([catalogue.products, added_rows], rechunk=True)
            catalogue.key_index, catalogue._method_cache = KeyIndex(catalogue.products["pk"].to_numpy()), {}
        catalogue._compute_attributes()
        return catalogue

    def _compute_attributes(self) -> None:
        """Set the attributes that any change to `products` invalidates."""
        self.size = len(self.products)
        self.recommendable = self._evaluate_mask(pl.col("recommendable")) & ~self.undescribed
        # A reason may name a product that is sold out, but not one that is unpublished or not for sale.
        self.nameable = self._evaluate_mask(pl.col("published") & pl.col("for_sale"))
        self.prices_expire_at = self.products.select(pl.col("price_expires_at").min()).item() or math.inf
        self._item_by_identifier: dict[str, int] = {}

    def get_expired_pks(self, time: int) -> list[int]:
        """Return the primary keys of the products on which a sale has started or ended by `time`."""
        return self.products.select("pk", "price_expires_at").filter(pl.col("price_expires_at") <= time)["pk"].to_list()

    def get_ineligibility_reason(self, item: int) -> IneligibilityReason | None:
        """Return why `item` is not in the mask `recommendable`, or None if it is."""
        if self.undescribed[item]:
            return IneligibilityReason.UNDESCRIBED
        code = self.products["ineligibility_reason"][item]
        return None if code is None else IneligibilityReason(code)

    def find_items(self, identifiers: Collection[str]) -> dict[str, int]:
        """Return the item for each of `identifiers` that is a product's id, SKU or title. Others are omitted."""
        cache = self._item_by_identifier
        items = {identifier: cache[identifier] for identifier in identifiers if identifier in cache}
        if len(items) < len(identifiers):
            pks = find_products(self.client.pk, [identifier for identifier in identifiers if identifier not in items])
            indices = self.key_index.get_indices(np.array(list(pks.values()))).tolist()
            for identifier, item in zip(pks, indices, strict=True):
                if item >= 0:
                    items[identifier] = item
                    if len(cache) < MAX_CACHED_IDENTIFIERS_PER_ITEM * self.size:
                        cache[identifier] = item
        return items

    def get_summary(self, item: int) -> dict[str, Any]:
        """Return the `SUMMARY_FIELDS` of `item`. The dictionary is cached and shared, so do not modify it."""
        if (summary := self._summaries.get(item)) is None:
            row = self.products.row(item, named=True)
            summary = {name: None if row[name] == "" else row[name] for name in SUMMARY_FIELDS}
            summary["name"] = summary["name"] or summary["product_id"]
            summary["url"] = summary["url"] or self.client.build_product_url(summary["product_id"]) or None
            self._summaries[item] = summary
        return summary

    def build_mask(self, items: Iterable[int] | np.ndarray) -> np.ndarray:
        """Return a new mask that is true for `items`."""
        mask = np.zeros(self.size, bool)
        mask[items if isinstance(items, np.ndarray) else list(items)] = True
        return mask

    def match_facet(self, facet: str, terms: Iterable[str]) -> np.ndarray:
        """Return a mask of the items that have any of `terms` in `facet`: "category", "brand" or "tag"."""
        items_by_term = self._get_facet_index(facet)
        matches = [items_by_term.get(_normalize_term(term), NO_ITEMS) for term in terms]
        return self.build_mask(np.concatenate([NO_ITEMS, *matches]))

    def match_same_category(self, items: Iterable[int]) -> np.ndarray:
        """Return a mask of the items that share a category with any of `items`."""
        return self.match_facet("category", self._list_categories(items))

    def has_indexed_category(self, items: Iterable[int]) -> bool:
        """Return whether `match_same_category(items)` matches any item, without building the mask."""
        paths = self._list_categories(items)
        return bool(paths) and not self._get_facet_index("category").keys().isdisjoint(map(_normalize_term, paths))

    def list_same_category_by_sales(self, items: Iterable[int]) -> np.ndarray:
        """Return the items of `match_same_category(items)`, in the order of `items_by_sales`."""
        paths = self._list_categories(items)
        # Only single categories are cached, since their combinations are unbounded.
        return self._get_category_by_sales(paths[0]) if len(paths) == 1 else self._filter_sales_order(paths)

    @cache_by_columns("brand", "categories")
    def get_group_ids(self, facet: str) -> np.ndarray:
        """Return an integer code for each item's brand or first category, by `facet`; -1 if the item has none."""
        column = pl.col("brand") if facet == "brand" else pl.col("categories").list.first()
        names = self.products.select(column.replace("", None).str.to_lowercase()).to_series()
        codes = names.cast(pl.Enum(names.drop_nulls().unique())).to_physical()
        return codes.cast(pl.Int32).fill_null(-1).to_numpy()

    @property
    @cache_by_columns("name", "url", "categories", "purchases")
    def undescribed(self) -> np.ndarray:
        """A mask of the unsold items that have only an id, if most products have names.

        Such an id is probably mistyped, for example in a stock update.
        """
        has_name = pl.col("name").fill_null("") != ""
        has_data = has_name | (pl.col("url") != "") | (pl.col("categories").list.len() > 0) | (pl.col("purchases") > 0)
        return self._evaluate_mask(~has_data.fill_null(False) & (has_name.mean() > 0.5))

    @property
    @cache_by_columns("price")
    def prices(self) -> np.ndarray:
        """Each item's current price, or NaN."""
        return self.products["price"].to_numpy()

    @property
    @cache_by_columns("price", "regular_price")
    def on_sale(self) -> np.ndarray:
        """A mask of the items that cost less than their regular price."""
        return self._evaluate_mask(pl.col("price") < pl.col("regular_price"))

    @property
    @cache_by_columns("purchases", "product_id")
    def items_by_sales(self) -> np.ndarray:
        """All items by descending purchase count, which needs no model."""
        return self._sort_items(0, -pl.col("purchases"), pl.col("product_id"))

    @property
    @cache_by_columns("purchases")
    def sold_item_count(self) -> int:
        """The number of items with at least one purchase."""
        return int(self._evaluate_mask(pl.col("purchases") > 0).sum())

    @property
    @cache_by_columns("created_at")
    def new_items(self) -> np.ndarray:
        """The items that the model does not know, newest first."""
        return self._sort_items(self.model_item_count, -pl.col("created_at").to_physical(), -pl.col("pk"))

    @cache_by_columns("categories", "purchases", "product_id")
    def _get_category_by_sales(self, path: str) -> np.ndarray:
        return self._filter_sales_order([path])

    def _filter_sales_order(self, category_paths: Iterable[str]) -> np.ndarray:
        """Return the items in any of `category_paths`, in the order of `items_by_sales`."""
        order = self.items_by_sales
        return order.compress(self.match_facet("category", category_paths).take(order))

    def _list_categories(self, items: Iterable[int]) -> list[str]:
        return [path for item in items for path in self.get_summary(item)["categories"] or ()]

    def _sort_items(self, first_item: int, *sort_keys: pl.Expr) -> np.ndarray:
        """Return the items from `first_item` on, in ascending order of `sort_keys`."""
        order = self.products[first_item:].select(pl.arg_sort_by(sort_keys, nulls_last=True))
        return order.to_series().to_numpy().astype(np.int32) + first_item

    def _evaluate_mask(self, condition: pl.Expr) -> np.ndarray:
        return self.products.select(condition.fill_null(False)).to_series().to_numpy()

    @cache_by_columns("categories", "tags", "brand")
    def _get_facet_index(self, facet: str) -> dict[str, np.ndarray]:
        """Return the inverted index of `facet`: the items for each normalized term."""
        terms = self.products.select(term=COLUMN_BY_FACET[facet]).with_row_index()
        postings = (terms if facet == "brand" else terms.explode("term")).drop_nulls().group_by("term").agg("index")
        items, stops = postings["index"].explode().to_numpy(), postings["index"].list.len().cum_sum().to_list()
        slices_by_key: dict[str, list[np.ndarray]] = {}
        for term, start, stop in zip(postings["term"], [0, *stops], stops, strict=False):
            normalized_term = _normalize_term(term)
            for key in _list_subpaths(normalized_term) if facet == "category" else [normalized_term]:
                slices_by_key.setdefault(key, []).append(items[start:stop])
        return {key: np.concatenate(slices) for key, slices in slices_by_key.items()}


def _normalize_term(term: str) -> str:
    return " > ".join(map(str.strip, term.casefold().split(">")))


def _list_subpaths(path: str) -> set[str]:
    """Return every run of consecutive levels in a category path: "a > b" gives "a", "b" and "a > b"."""
    levels = path.split(" > ")[:MAX_INDEXED_LEVELS]
    return {" > ".join(levels[start:stop]) for stop in range(1, len(levels) + 1) for start in range(stop)}
