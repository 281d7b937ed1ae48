"""Selects the products that must be resolved together with a change.

A source record or reference looks up some of its texts (a record's key and parent, a reference's code), and only
provides the others (a record's SKU). Products that merely provide the same text, such as the SKU "N/A", do not depend
on each other.
"""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

import orjson

from comordo.shop import sql
from comordo.shop.catalogue.resolution import ReferenceTexts, iter_record_aliases, iter_reference_aliases
from comordo.shop.catalogue.source_records import ProductIdentifiers, normalize_title
from comordo.shop.write_context import WriteContext

PROVIDER_COUNT = 2  # products that suffice to show that a text is ambiguous
PARENT_PATTERN = '%"parent:%'


class ScopeChange(NamedTuple):
    """The source records and references that were written, and their texts."""

    record_pks: Collection[int]
    record_texts: set[str]
    reference_pks: Collection[int]
    reference_texts: set[str]
    product_pks: Collection[int]  # any of their records and references may have changed


class _Lookup(NamedTuple):
    product_pk: int
    text: str
    matches_records_only: bool  # a reference with a code matches its other texts to records, and never to references
    can_alter_target: bool  # true for records, and for references that were merged by hand


def find_scope(context: WriteContext, change: ScopeChange) -> set[int]:
    """Return the products whose resolution `change` can alter, and those that their resolution depends on."""
    affected = _AffectedProducts(context)
    new_pks = affected.add_dependents(set(change.product_pks), change.record_texts, change.reference_texts)
    lookups = _read_lookups(context, new_pks, None, change.record_pks, change.reference_pks)
    texts: set[str] = set()
    joining_texts: set[str] = set()
    # A record that joins a product can give it variants or a parent, so that product is affected too.
    while affected.has_shared_texts():
        lookup_list = list(lookups)
        texts |= {lookup.text for lookup in lookup_list}
        new_texts = {lookup.text for lookup in lookup_list if lookup.can_alter_target} - joining_texts
        joining_texts |= new_texts
        target_pks = _find_providers(context, _find_holders(context, new_texts) - affected.pks, new_texts)
        if not target_pks:
            return affected.pks | _find_dependencies(context, affected.pks, texts)
        lookups = _read_lookups(context, affected.add_dependents(target_pks, set(), set()), None)
    return affected.pks


class _AffectedProducts:
    """A set of products that includes every product that looks up one of their texts."""

    def __init__(self, context: WriteContext) -> None:
        self.context = context
        self.pks: set[int] = set()
        self.holder_pks: set[int] = set()
        self.visited_texts: set[str] = set()
        self.visited_record_texts: set[str] = set()

    def add_dependents(self, product_pks: set[int], record_texts: set[str], texts: set[str]) -> set[int]:
        """Add `product_pks` and the transitive dependents of them and of the texts. Return the added products."""
        added_pks: set[int] = set()
        while True:
            added_pks |= product_pks
            self.pks |= product_pks
            aliases = _read_aliases(self.context, product_pks)
            record_texts = record_texts.union(text for text, has_records in aliases if has_records)
            record_texts -= self.visited_record_texts
            texts = (texts.union(text for text, _ in aliases) - self.visited_texts) | record_texts
            if not texts:
                return added_pks
            self.visited_texts |= texts
            self.visited_record_texts |= record_texts
            holder_pks = _find_holders(self.context, texts) - self.pks
            self.holder_pks |= holder_pks
            product_pks = _find_dependents(self.context, holder_pks, texts, record_texts)

    def has_shared_texts(self) -> bool:
        """Return whether a product outside the set has one of its texts."""
        return not self.holder_pks <= self.pks


def _find_dependencies(context: WriteContext, affected_pks: set[int], texts: set[str]) -> set[int]:
    """Return the unaffected products that decide the look-ups of `texts`, those that decide theirs, and so on."""
    dependency_pks: set[int] = set()
    visited_texts = set(texts)
    while holder_pks := _find_holders(context, texts) - affected_pks:
        new_pks = _find_dependents(context, holder_pks, texts, set())
        # Dependents are excluded, since a reference does not make the text that it looks up ambiguous.
        new_pks |= _find_providers(context, holder_pks - new_pks, texts)
        texts = {lookup.text for lookup in _read_lookups(context, new_pks - dependency_pks, None)} - visited_texts
        visited_texts |= texts
        dependency_pks |= new_pks
    return dependency_pks


def _read_aliases(context: WriteContext, product_pks: Collection[int]) -> list[tuple[str, bool]]:
    """Return each alias of `product_pks`, and whether its product has records."""
    query = f"""SELECT text, EXISTS (SELECT 1 FROM shop_productsourcerecord l WHERE l.product_id = a.product_id)
        FROM shop_productalias a
        WHERE product_id {sql.IN_ARRAY} AND insert_import_id <= %s AND {context.client_filter}"""
    return sql.fetch_rows(query, sql.encode_array(product_pks), context.visible_import_id) if product_pks else []


def _find_holders(context: WriteContext, texts: set[str]) -> set[int]:
    """Return the products that have one of `texts` as an alias."""
    if not texts:
        return set()
    query = f"""SELECT product_id FROM shop_productalias
        WHERE client_id = %s AND insert_import_id <= %s AND text {sql.IN_ARRAY}"""
    rows = sql.fetch_rows(query, context.client_id, context.visible_import_id, sql.encode_array(texts))
    return {pk for (pk,) in rows}


def _find_dependents(context: WriteContext, product_pks: set[int], texts: set[str], record_texts: set[str]) -> set[int]:
    """Return those of `product_pks` that look up one of `texts`, of which records provide `record_texts`."""
    return {
        lookup.product_pk
        for lookup in _read_lookups(context, product_pks, texts)
        if lookup.text in (record_texts if lookup.matches_records_only else texts)
    }


def _read_lookups(
    context: WriteContext,
    product_pks: Collection[int],
    texts: set[str] | None,
    record_pks: Collection[int] = (),
    reference_pks: Collection[int] = (),
) -> Iterator[_Lookup]:
    """Yield the look-ups of the given products, records and references. With `texts`, other look-ups may be omitted."""
    if not (product_pks or record_pks or reference_pks):
        return
    selection = f"""(product_id {sql.IN_ARRAY} OR id {sql.IN_ARRAY})
        AND insert_import_id <= %s AND {context.client_filter}"""
    product_array, text_array, is_unfiltered = (
        sql.encode_array(product_pks),
        sql.encode_array(texts or ()),
        texts is None,
    )
    for pk, key, identifiers in sql.fetch_rows(
        f"""SELECT product_id, key, identifiers FROM shop_productsourcerecord
        WHERE {selection} AND (%s OR key {sql.IN_ARRAY} OR CAST(identifiers AS TEXT) LIKE %s)""",
        *(product_array, sql.encode_array(record_pks), context.visible_import_id),
        *(is_unfiltered, text_array, PARENT_PATTERN),
    ):
        parents = {identifier: 0 for identifier in orjson.loads(identifiers) if identifier.startswith("parent:")}
        for text, _ in iter_record_aliases(key, parents):
            yield _Lookup(pk, text, False, True)
    # A reference whose code is the key of a record is matched by that alone.
    is_matched_by_key = f"""(merged_into = '' AND EXISTS (SELECT 1 FROM shop_productsourcerecord l
        WHERE l.client_id = r.client_id AND l.key = r.code
        AND l.insert_import_id <= {context.visible_import_id:d} AND l.product_id > 0))"""
    for pk, is_matched, *fields in sql.fetch_rows(
        f"""SELECT product_id, {is_matched_by_key}, code, sku, title, merged_into FROM shop_productreference r
        WHERE {selection} AND (%s OR code {sql.IN_ARRAY} OR NOT {is_matched_by_key})""",
        *(product_array, sql.encode_array(reference_pks), context.visible_import_id, is_unfiltered, text_array),
    ):
        reference = ReferenceTexts(*fields)
        for text in [reference.code] if is_matched else (text for text, _ in iter_reference_aliases(reference)):
            is_merged = bool(reference.merged_into)
            yield _Lookup(pk, text, reference.code not in ("", text) and not is_merged, is_merged)


def _find_providers(context: WriteContext, product_pks: set[int], texts: set[str]) -> set[int]:
    """Return a few of `product_pks` that give each look-up of `texts` the same result as all of them would."""
    if len(product_pks) <= PROVIDER_COUNT:
        return product_pks
    parameters = sql.encode_array(product_pks), context.visible_import_id
    selection = f"WHERE product_id {sql.IN_ARRAY} AND insert_import_id <= %s AND {context.client_filter}"
    records: list[tuple[int, str, ProductIdentifiers]] = [
        (pk, key, orjson.loads(identifiers))
        for pk, key, identifiers in sql.fetch_rows(
            f"SELECT product_id, key, identifiers FROM shop_productsourcerecord {selection}", *parameters
        )
    ]
    # A parent is looked up among the records that are not variants, so these form groups of their own.
    variant_keys = {
        key for _, key, identifiers in records for identifier in identifiers if identifier.startswith("parent:")
    }
    claim_times: dict[tuple[str, bool | None], dict[int, int]] = defaultdict(dict)
    for pk, key, identifiers in records:
        for identifier, claim_time in identifiers.items():
            if identifier.partition(":")[2] in texts:
                group = claim_times[identifier, key in variant_keys]
                group[pk] = max(claim_time, group.get(pk, 0))
    for pk, sku, title in sql.fetch_rows(
        f"SELECT product_id, sku, title FROM shop_productreference {selection}", *parameters
    ):
        for kind, text in (("sku", sku), ("title", normalize_title(title))):
            if text in texts:
                claim_times[f"{kind}:{text}", None][pk] = 0
    return {pk for group in claim_times.values() for pk in heapq.nlargest(PROVIDER_COUNT, group, key=group.__getitem__)}
