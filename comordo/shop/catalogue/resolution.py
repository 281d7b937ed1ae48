"""Entity resolution: determines the product of each source record and reference.

The result depends only on the set of records and references, not on their order of arrival. They affect each other
only through a text that both contain, so a few products can be resolved at a time. An *entry* is a parent or a variant.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from comordo.shop.catalogue.source_records import ProductIdentifiers, normalize_title
from comordo.shop.models import ProductAlias

ID, OTHER_ID, SKU, TITLE, MENTION = ProductAlias.Kind.values
ALIAS_KINDS_BY_PREFIX = {"id": OTHER_ID, "sku": SKU, "title": TITLE, "parent": MENTION}
SKU_PREFIX = "sku:"  # a `parent_id` with this prefix matches SKUs only
MAX_TITLE_SUFFIXES = 5  # trailing " - " segments that are removed from a title to find its parent

Node = TypeVar("Node", str, int)


class ReferenceTexts(NamedTuple):
    """The identifying columns of a ProductReference. A missing value is empty."""

    code: str
    sku: str
    title: str
    merged_into: str


@dataclass
class Resolution:
    entry_keys: dict[str, str]  # record key → the key of the variant or parent that it describes
    record_product_ids: dict[str, str]  # by record key
    reference_product_ids: dict[ReferenceTexts, str]
    aliases: dict[tuple[str, str], int]  # (product id, text) → kind


class SourceRecordIndex:
    """Finds the entry or the product that an identifier refers to. A record *claims* each of its identifiers."""

    def __init__(self, identifiers: Mapping[str, ProductIdentifiers], api_only_keys: set[str]) -> None:
        """`identifiers` are by record key. `api_only_keys` are the keys that no file has described."""
        self.latest_claims: dict[str, tuple[int, list[str]]] = {}  # "kind:text" → (time, the keys that claimed it then)
        for key, claim_times in identifiers.items():
            for identifier, claim_time in claim_times.items():
                latest_claim = self.latest_claims.get(identifier)
                if latest_claim is None or claim_time > latest_claim[0]:
                    self.latest_claims[identifier] = claim_time, [key]
                elif claim_time == latest_claim[0]:
                    latest_claim[1].append(key)
        # A stock update may use a variant's SKU as its key.
        equivalent_keys = {
            key: self._get_unique_claimant_key(f"id:{key}") or self._get_unique_claimant_key(f"sku:{key}") or key
            for key, claim_times in identifiers.items()
            if key in api_only_keys or not claim_times
        }
        entry_roots = find_roots(equivalent_keys)
        self.entry_keys = {key: entry_roots.get(key, key) for key in identifiers}
        parent_ids = {key: parent_id for key in sorted(identifiers) if (parent_id := get_parent_id(identifiers[key]))}
        resolved_parents = {text: self._resolve_parent(text, parent_ids) for text in set(parent_ids.values())}
        parent_roots = find_roots({self.entry_keys[key]: resolved_parents[text] for key, text in parent_ids.items()})
        self.product_ids = {key: parent_roots.get(entry_key, entry_key) for key, entry_key in self.entry_keys.items()}
        # The products that have variants.
        self.parent_ids = {
            product_id for key, product_id in self.product_ids.items() if self.entry_keys[key] != product_id
        }
        self._product_ids_by_identifier: dict[str, str | None] = {}

    def find_product_by_id(self, text: str) -> str | None:
        """Return the id of the product that has `text` as a record key, a parent id or another id, or None."""
        return self.product_ids.get(text) or (
            text if text in self.parent_ids else self.find_product_by_identifier(f"id:{text}")
        )

    def find_product_by_identifier(self, identifier: str) -> str | None:
        """Return the id of the product that claimed `identifier` last, or None if several claimed it at that time."""
        if identifier not in self._product_ids_by_identifier:
            product_ids = {self.product_ids[key] for key in self._get_claimant_keys(identifier)}
            self._product_ids_by_identifier[identifier] = product_ids.pop() if len(product_ids) == 1 else None
        return self._product_ids_by_identifier[identifier]

    def find_entry(self, identifier: str) -> str | None:
        """Return the key of the only parent or variant that claimed `identifier` last, or None."""
        key = self._get_unique_claimant_key(identifier)
        return key and self.entry_keys[key]

    def match_reference(self, reference: ReferenceTexts) -> str | None:
        """Return the id of the product that `reference` matches by its code, or else its SKU or title, or None."""
        if not self.product_ids:
            return None
        code, sku, title = reference.code, reference.sku, normalize_title(reference.title)
        return (
            (code and (self.find_product_by_id(code) or self.find_product_by_identifier(f"sku:{code}")))
            or (sku and (self.find_product_by_identifier(f"sku:{sku}") or self.find_product_by_id(sku)))
            or (title and self.find_product_by_identifier(f"title:{title}"))
            or self._find_parent_by_title_prefix(title)
        )

    def _find_parent_by_title_prefix(self, title: str) -> str | None:
        """Return the product of a variant that is no longer sold, such as "linen shirt - green / s", or None."""
        for prefix in _iter_title_prefixes(title):
            if (product_id := self.find_product_by_identifier(f"title:{prefix}")) in self.parent_ids:
                return product_id
        return None

    def _resolve_parent(self, parent_id: str, variant_keys: Container[str]) -> str:
        """Return the key of the entry that `parent_id` refers to, or a product id for a parent that has no record."""
        if parent_id in self.entry_keys or not parent_id.startswith(SKU_PREFIX):
            entry_key = self.entry_keys.get(parent_id) or self.find_entry(f"id:{parent_id}")
            return entry_key or self.find_entry(f"sku:{parent_id}") or parent_id
        sku = parent_id.removeprefix(SKU_PREFIX)
        # A WooCommerce variation can repeat the SKU of its parent.
        parent_keys = [key for key in self._get_claimant_keys(f"sku:{sku}") if key not in variant_keys]
        if len(parent_keys) == 1:
            return self.entry_keys[parent_keys[0]]
        # The prefix stays if the SKU alone is the id of another product.
        return parent_id if sku in self.entry_keys else sku

    def _get_claimant_keys(self, identifier: str) -> list[str]:
        return self.latest_claims[identifier][1] if identifier in self.latest_claims else []

    def _get_unique_claimant_key(self, identifier: str) -> str | None:
        keys = self._get_claimant_keys(identifier)
        return keys[0] if len(keys) == 1 else None


def compute_resolution(
    identifiers: Mapping[str, ProductIdentifiers], api_only_keys: set[str], references: set[ReferenceTexts]
) -> Resolution:
    """Return the products and aliases of `references` and of the records. See SourceRecordIndex for the arguments."""
    index = SourceRecordIndex(identifiers, api_only_keys)
    product_ids = _resolve_references(index, references)
    all_product_ids = set(index.product_ids.values()) | set(product_ids.values())
    aliases: dict[tuple[str, str], int] = {(product_id, product_id): ID for product_id in all_product_ids}
    alias_groups = [(index.product_ids[key], iter_record_aliases(key, identifiers[key])) for key in identifiers]
    alias_groups += [(product_id, iter_reference_aliases(reference)) for reference, product_id in product_ids.items()]
    for product_id, product_aliases in alias_groups:
        for text, kind in product_aliases:
            if kind < aliases.setdefault((product_id, text), kind):
                aliases[product_id, text] = kind
    return Resolution(index.entry_keys, index.product_ids, product_ids, aliases)


def _resolve_references(index: SourceRecordIndex, references: set[ReferenceTexts]) -> dict[ReferenceTexts, str]:
    """Return the product id of each of `references`. One that matches nothing uses its strongest text as the id."""
    product_ids = {
        reference: product_id for reference in references if (product_id := index.match_reference(reference))
    }

    # A resolved reference with two identifiers also resolves the references that have only the weaker one.
    def map_unambiguous_texts(get_text: Callable[[ReferenceTexts], str]) -> dict[str, str]:
        candidates = defaultdict(set)
        for reference, product_id in product_ids.items():
            candidates[get_text(reference)].add(product_id)
        return {text: candidate_ids.pop() for text, candidate_ids in candidates.items() if len(candidate_ids) == 1}

    ids_by_code = map_unambiguous_texts(lambda reference: reference.code)
    for reference in references - product_ids.keys():
        if reference.code:
            product_ids[reference] = ids_by_code.get(reference.code, reference.code)
    ids_by_sku = map_unambiguous_texts(lambda reference: reference.sku)
    for reference in references - product_ids.keys():
        if reference.sku:
            product_ids[reference] = ids_by_sku.get(reference.sku, reference.sku)
    ids_by_title = map_unambiguous_texts(lambda reference: normalize_title(reference.title))
    for reference in sorted(references - product_ids.keys()):
        product_ids[reference] = ids_by_title.setdefault(normalize_title(reference.title), reference.title)

    listed_ids, merge_targets = set(index.product_ids.values()), {}
    for reference in sorted(reference for reference in references if reference.merged_into):
        if product_ids[reference] not in listed_ids:
            target = reference.merged_into
            merge_targets[product_ids[reference]] = (
                index.match_reference(ReferenceTexts(target, "", target, ""))
                or ids_by_code.get(target)
                or ids_by_sku.get(target)
                or ids_by_title.get(normalize_title(target), target)
            )
    if not merge_targets:
        return product_ids
    merge_roots = find_roots(merge_targets)
    return {reference: merge_roots.get(product_id, product_id) for reference, product_id in product_ids.items()}


def get_parent_id(identifiers: ProductIdentifiers) -> str | None:
    """Return the latest `parent_id` in `identifiers`, or None."""
    latest_claim = None
    for identifier, claim_time in identifiers.items():
        if identifier.startswith("parent:") and (latest_claim is None or (claim_time, identifier) > latest_claim):
            latest_claim = claim_time, identifier
    return latest_claim[1].removeprefix("parent:") if latest_claim else None


def iter_record_aliases(key: str, identifiers: ProductIdentifiers) -> Iterator[tuple[str, int]]:
    """Yield the text and kind of each alias that a source record with `key` and `identifiers` gives its product."""
    yield key, OTHER_ID
    for identifier in identifiers:
        prefix, _, text = identifier.partition(":")
        yield text, ALIAS_KINDS_BY_PREFIX[prefix]
        if prefix == "parent" and text.startswith(SKU_PREFIX):
            yield text.removeprefix(SKU_PREFIX), MENTION


def iter_reference_aliases(reference: ReferenceTexts) -> Iterator[tuple[str, int]]:
    """Yield the text and kind of each alias that `reference` gives its product."""
    if reference.code:
        yield reference.code, OTHER_ID
    if reference.sku:
        yield reference.sku, SKU
    if reference.title:
        title = normalize_title(reference.title)
        yield title, TITLE
        yield from ((text, MENTION) for text in (reference.title, *_iter_title_prefixes(title)))
    if reference.merged_into:
        yield from ((text, MENTION) for text in (reference.merged_into, normalize_title(reference.merged_into)))


def _iter_title_prefixes(title: str) -> Iterator[str]:
    """Yield `title` without its last " - " segment, then without its last two, up to MAX_TITLE_SUFFIXES."""
    for _ in range(MAX_TITLE_SUFFIXES):
        if not (title := title.rpartition(" - ")[0]):
            return
        yield title


def find_roots(edges: Mapping[Node, Node]) -> dict[Node, Node]:
    """Return the end of the path from each key of `edges`, in linear time. A cycle ends at its smallest key."""
    roots: dict[Node, Node] = {}
    for key, target in edges.items():
        if target == key or target not in edges:  # most paths
            roots[key] = roots[target] = target
            continue
        path: dict[Node, int] = {}  # key → its index in the path
        node = key
        while node not in roots and node not in path:
            path[node] = len(path)
            node = edges.get(node, node)
        roots |= dict.fromkeys(path, roots[node] if node in roots else min(list(path)[path[node] :]))
    return roots
