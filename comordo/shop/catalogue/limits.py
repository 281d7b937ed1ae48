"""Limits on the size of one product, which bound the time that its resolution holds the write lock."""

from collections import Counter
from collections.abc import Collection, Sequence
from operator import itemgetter

from comordo.shop import sql
from comordo.shop.catalogue.resolution import SKU_PREFIX, find_roots, get_parent_id, iter_record_aliases
from comordo.shop.catalogue.source_records import ProductUpdate
from comordo.shop.queries.catalogue import find_products
from comordo.shop.write_context import WriteContext

MAX_VARIANTS = 10_000
MAX_ALIASES = 40_000  # ids, SKUs and titles, present and former, including those of the variants
TOO_MANY_VARIANTS = f"a product may have at most {MAX_VARIANTS:,} variants"
TOO_MANY_ALIASES = f"a product may have at most {MAX_ALIASES:,} ids, SKUs and titles"

ProductKey = int | str  # the primary key of a stored product, or the id of a new one


def find_product_keys(client_id: int, updates: Sequence[ProductUpdate]) -> list[ProductKey]:
    """Return the product that each of `updates` most likely belongs to, without a full resolution."""
    parent_ids = {update.key: parent_id for update in updates if (parent_id := get_parent_id(update.identifiers))}
    roots = find_roots(parent_ids)
    root_ids = [roots.get(update.key, update.key).removeprefix(SKU_PREFIX) for update in updates]
    product_pks = find_products(client_id, set(root_ids))
    return [product_pks.get(root_id, root_id) for root_id in root_ids]


class ProductLimits:
    """Counts the stored and incoming variants and aliases of each product, during one file or API batch."""

    def __init__(self, context: WriteContext) -> None:
        self.context = context
        self.variants = _BoundedSets(MAX_VARIANTS)
        self.aliases = _BoundedSets(MAX_ALIASES)

    def check_updates(self, updates: Sequence[ProductUpdate], product_keys: Sequence[ProductKey]) -> list[str | None]:
        """Return for each of `updates` the limit that it would exceed, or None after counting it."""
        self._count_stored_texts(
            {key for key in product_keys if isinstance(key, int) and key not in self.aliases.sizes}
        )
        return self._check_rows(list(zip(product_keys, updates, strict=True)))

    def _check_rows(self, rows: Sequence[tuple[ProductKey, ProductUpdate]]) -> list[str | None]:
        """Count `rows` together if that cannot exceed a limit, and otherwise one at a time."""
        variants = [(key, update.key) for key, update in rows if get_parent_id(update.identifiers)]
        aliases = [
            (key, text) for key, update in rows for text, _ in iter_record_aliases(update.key, update.identifiers)
        ]
        if len(rows) > 1 and not (self.variants.has_capacity(variants) and self.aliases.has_capacity(aliases)):
            return [reason for row in rows for reason in self._check_rows([row])]
        if not self.variants.add_texts(variants):
            return [TOO_MANY_VARIANTS]
        return [None] * len(rows) if self.aliases.add_texts(aliases) else [TOO_MANY_ALIASES]

    def _count_stored_texts(self, product_pks: Collection[int]) -> None:
        if not product_pks:
            return
        variant_query = f"""SELECT l.product_id, l.key
            FROM shop_productsourcerecord l {sql.ORDERED_JOIN} shop_product p ON p.id = l.product_id
            WHERE l.product_id {sql.IN_ARRAY} AND l.insert_import_id <= %s AND l.key <> p.product_id
            AND {sql.match_client(self.context.client_id, "l")}"""
        alias_query = f"""SELECT product_id, text FROM shop_productalias
            WHERE product_id {sql.IN_ARRAY} AND insert_import_id <= %s AND {self.context.client_filter}"""
        for text_sets, query in ((self.variants, variant_query), (self.aliases, alias_query)):
            text_sets.add_texts(
                sql.fetch_rows(query, sql.encode_array(product_pks), self.context.visible_import_id), is_stored=True
            )


class _BoundedSets:
    """A set of texts for each product. It keeps only hashes, since a file can have millions of texts."""

    def __init__(self, max_size: int) -> None:
        self.max_size = max_size
        self.hashes: set[int] = set()
        self.sizes: Counter[ProductKey] = Counter()

    def has_capacity(self, pairs: Sequence[tuple[ProductKey, str]]) -> bool:
        """Return whether every set would stay within `max_size` even if all (product, text) `pairs` were new."""
        counts = Counter(map(itemgetter(0), pairs))
        return all(self.sizes.get(key, 0) + count <= self.max_size for key, count in counts.items())

    def add_texts(self, pairs: Sequence[tuple[ProductKey, str]], *, is_stored: bool = False) -> bool:
        """Add (product, text) `pairs` and return True, unless new ones would take a set beyond `max_size`."""
        new_pairs = {pair_hash: pair for pair in pairs if (pair_hash := hash(pair)) not in self.hashes}
        if not is_stored and not self.has_capacity(list(new_pairs.values())):
            return False
        self.hashes.update(new_pairs)
        self.sizes.update(map(itemgetter(0), new_pairs.values()))
        return True
