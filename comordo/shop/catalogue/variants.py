"""Identifies the variant that each product reference names, so that order lines can be matched by variant."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import orjson

from comordo.shop import sql
from comordo.shop.catalogue.resolution import ReferenceTexts, SourceRecordIndex
from comordo.shop.catalogue.source_records import ProductIdentifiers, combine_identifiers, normalize_title
from comordo.shop.write_context import WriteContext


def resolve_variants(context: WriteContext, reference_pks: Collection[int]) -> dict[int, str]:
    """Return a variant key for each of `reference_pks`, in the catalogue that `context` sees.

    Keys are comparable within one product, and must not be stored: they change with the catalogue. The key is empty
    if the reference names only the parent, or a product without variants.
    """
    query = f"SELECT id, product_id FROM shop_productreference WHERE id {sql.IN_ARRAY} AND {context.client_filter}"
    stored_product_pks = dict(sql.fetch_rows(query, sql.encode_array(reference_pks)))
    moved_references = context.moved_references
    product_pks = {moved_references.get(pk, product_pk) for pk, product_pk in stored_product_pks.items()} - {None}
    moved_pks = [pk for pk, product_pk in moved_references.items() if product_pk in product_pks]
    references: dict[int, dict[int, ReferenceTexts]] = defaultdict(dict)
    for pk, product_pk, *texts in sql.fetch_rows(
        f"""SELECT id, product_id, code, sku, title, merged_into FROM shop_productreference
        WHERE ((product_id {sql.IN_ARRAY} AND insert_import_id <= %s) OR id {sql.IN_ARRAY})
        AND {context.client_filter}""",
        *(
            sql.encode_array(product_pks),
            context.visible_import_id,
            sql.encode_array([*stored_product_pks, *moved_pks]),
        ),
    ):
        references[moved_references.get(pk, product_pk)][pk] = ReferenceTexts(*texts)
    index = _read_record_index(context, (product_pks | set(stored_product_pks.values())) - {None})
    variant_keys: dict[int, str] = {}
    query = f"SELECT id, product_id FROM shop_product WHERE id {sql.IN_ARRAY} AND {context.client_filter}"
    for product_pk, product_id in sql.fetch_rows(query, sql.encode_array(product_pks)):
        variant_keys |= _resolve_product_variants(index, product_id, references[product_pk])
    return {pk: variant_keys.get(pk, "") for pk in reference_pks}


def _read_record_index(context: WriteContext, product_pks: Collection[int]) -> SourceRecordIndex:
    """Return the records of `product_pks`, selected by key: until an import commits, older rows keep their product."""
    versions: dict[str, list[ProductIdentifiers]] = defaultdict(list)
    imported_keys = set()
    for key, import_id, identifiers in sql.fetch_rows(
        f"""SELECT key, insert_import_id, identifiers FROM shop_productsourcerecord
        WHERE client_id = %s AND insert_import_id <= %s
        AND key IN (SELECT key FROM shop_productsourcerecord WHERE product_id {sql.IN_ARRAY})""",
        *(context.client_id, context.visible_import_id, sql.encode_array(product_pks)),
    ):
        versions[key].append(orjson.loads(identifiers))
        if import_id:
            imported_keys.add(key)
    return SourceRecordIndex(
        {key: combine_identifiers(identifiers) for key, identifiers in versions.items()},
        versions.keys() - imported_keys,
    )


def _resolve_product_variants(
    index: SourceRecordIndex, product_id: str, references: Mapping[int, ReferenceTexts]
) -> dict[int, str]:
    """Return the variant keys of all references to the product `product_id`."""
    identifiers_by_pk = {pk: _get_identifiers(index, product_id, reference) for pk, reference in references.items()}
    keys = {pk: next(iter(identifiers), "") for pk, identifiers in identifiers_by_pk.items()}
    # A reference with several identifiers links the weaker ones to the strongest, unless references disagree.
    linked_keys = defaultdict(set)
    for pk, identifiers in identifiers_by_pk.items():
        for identifier in identifiers[1:]:
            if not identifier.startswith("variant:"):
                linked_keys[identifier].add(keys[pk])
    links = {identifier: targets.pop() for identifier, targets in linked_keys.items() if len(targets) == 1}
    links = {identifier: links.get(key, key) for identifier, key in links.items()}  # title → SKU → variant
    return {pk: links.get(key, key) for pk, key in keys.items()}


def _get_identifiers(index: SourceRecordIndex, product_id: str, reference: ReferenceTexts) -> list[str]:
    """Return the identifiers in `reference` that can name a variant, strongest first."""
    code, sku, title = reference.code, reference.sku, normalize_title(reference.title)
    code_entry = index.entry_keys.get(code) or index.find_entry(f"id:{code}") or index.find_entry(f"sku:{code}")
    sku_entry = index.find_entry(f"sku:{sku}") or index.entry_keys.get(sku) or index.find_entry(f"id:{sku}")
    title_entry = index.find_entry(f"title:{title}")
    identifiers = [
        f"variant:{entry}"
        for entry in (code_entry, sku_entry, title_entry)
        if entry and entry != product_id and index.product_ids[entry] == product_id
    ]
    if sku and not sku_entry and sku != product_id and not index.find_product_by_identifier(f"sku:{sku}"):
        identifiers.append(f"sku:{sku}")
    elif sku and product_id not in index.parent_ids:
        identifiers.append("")  # the SKU of a product without variants, which the title only describes
    is_known_title = (
        title == normalize_title(product_id) or index.find_product_by_identifier(f"title:{title}") == product_id
    )
    if " - " in title and not is_known_title:
        identifiers.append(f"title:{title}")
    return identifiers
