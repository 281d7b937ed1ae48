"""Stores product updates as source records. Files and the API share this write path."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import orjson

from comordo.core.db import write_transaction
from comordo.shop import sql
from comordo.shop.catalogue.source_records import (
    SALE_DATE_FIELDS,
    UNSET,
    ProductDetails,
    ProductIdentifiers,
    ProductUpdate,
    combine_details,
    combine_identifiers,
    merge_details,
    merge_identifiers,
)
from comordo.shop.imports.reporting import OUTDATED
from comordo.shop.write_context import WriteContext
from readers.tables import DUPLICATE

RECORD_BATCH_SIZE = 500
UNLIMITED_SALE = {name: [0, 0] for name in SALE_DATE_FIELDS}  # the defaults for a record without sale dates


class SourceRecordVersion(NamedTuple):
    """One stored ProductSourceRecord of a key."""

    pk: int
    insert_import_id: int
    product_pk: int | None
    identifiers: ProductIdentifiers
    details: ProductDetails


class WriteResult(NamedTuple):
    skip_reasons: list[str | None]  # for each update: DUPLICATE, OUTDATED, or None if it changed something
    unresolved_records: dict[int, ProductUpdate]  # by primary key: those that are new or have new identifiers
    product_pks: set[int]  # of the other written records


def write_source_records(context: WriteContext, updates: Sequence[ProductUpdate]) -> WriteResult:
    """Merge `updates` into the record that the import or the API has for each key. Call it inside a transaction."""
    indices_by_key = defaultdict(list)
    for index, update in enumerate(updates):
        indices_by_key[update.key].append(index)
    versions = _read_versions(context.client_id, indices_by_key.keys(), context.visible_import_id)
    skip_reasons: list[str | None] = [None] * len(updates)
    new_records, updated_rows, unresolved_records, product_pks = [], [], {}, set()
    for key, indices in indices_by_key.items():
        key_updates = [updates[index] for index in indices]
        for index, reason in zip(indices, _get_skip_reasons(versions.get(key, ()), key_updates), strict=True):
            skip_reasons[index] = reason
        writable_versions = [
            version for version in versions.get(key, ()) if version.insert_import_id == context.import_id
        ]
        record = _combine_versions(key, [*writable_versions, *key_updates])
        if not writable_versions:
            new_records.append(record)
            continue
        stored = writable_versions[0]
        updated_rows.append((*_serialize_update(record), stored.pk))
        if stored.product_pk is None or _sort_identifiers(record.identifiers) != _sort_identifiers(stored.identifiers):
            unresolved_records[stored.pk] = record
        else:
            product_pks.add(stored.product_pk)
    _update_records(context.client_id, updated_rows)
    # A stock update adds no identifiers to a key that a file has described, so its product needs no new resolution.
    known_products = {
        record.key: product_pk
        for record in new_records
        if context.is_api_write
        and not record.identifiers
        and versions[record.key]
        and (product_pk := versions[record.key][-1].product_pk)
    }
    pks = sql.insert_rows(
        "shop_productsourcerecord",
        ["key", "product_id", "identifiers", "details"],
        [(record.key, known_products.get(record.key), *_serialize_update(record)) for record in new_records],
        client_id=context.client_id,
        insert_import_id=context.import_id,
    )
    unresolved_records |= {
        pk: record for pk, record in zip(pks, new_records, strict=True) if record.key not in known_products
    }
    return WriteResult(skip_reasons, unresolved_records, product_pks | set(known_products.values()))


def mark_missing_as_dropped(context: WriteContext, catalogue_keys: Collection[str], as_of: int) -> None:
    """Mark as dropped each stored key that is not in `catalogue_keys`, a complete catalogue from the time `as_of`."""
    query = "SELECT DISTINCT key FROM shop_productsourcerecord WHERE client_id = %s AND insert_import_id <= %s"
    rows = sql.fetch_rows(query, context.client_id, context.visible_import_id)
    missing_keys = [key for (key,) in rows if key not in catalogue_keys]
    for keys in sql.iter_batches(missing_keys, RECORD_BATCH_SIZE):
        with write_transaction(context.client_id):
            write_source_records(context, [ProductUpdate(key, {}, {"dropped": [True, as_of - 1]}) for key in keys])


def compact_source_records(client_id: int, last_import_id: int) -> None:
    """Merge each key's records from the imports up to `last_import_id` into one. None of those may be undoable."""
    rows = sql.fetch_rows(
        """SELECT key FROM shop_productsourcerecord WHERE client_id = %s AND insert_import_id BETWEEN 1 AND %s
        GROUP BY key HAVING COUNT(*) > 1""",
        *(client_id, last_import_id),
    )
    statement = f"DELETE FROM shop_productsourcerecord WHERE id {sql.IN_ARRAY} AND {sql.match_client(client_id)}"
    for keys in sql.iter_batches([key for (key,) in rows], RECORD_BATCH_SIZE):
        updated_rows, obsolete_pks = [], []
        for key, versions in _read_versions(client_id, keys, last_import_id).items():
            imported_versions = [version for version in versions if version.insert_import_id]
            record = _combine_versions(key, imported_versions)
            updated_rows.append((*_serialize_update(record), imported_versions[-1].pk))
            obsolete_pks += [version.pk for version in imported_versions[:-1]]
        with write_transaction(client_id):
            _update_records(client_id, updated_rows)
            sql.execute_sql(statement, sql.encode_array(obsolete_pks))


def _read_versions(client_id: int, keys: Collection[str], last_import_id: int) -> dict[str, list[SourceRecordVersion]]:
    """Return the records of `keys` from the API and from the imports up to `last_import_id`, oldest first."""
    versions = defaultdict(list)
    for key, pk, import_id, product_pk, identifiers, details in sql.fetch_rows(
        f"""SELECT key, id, insert_import_id, product_id, identifiers, details FROM shop_productsourcerecord
        WHERE client_id = %s AND key {sql.IN_ARRAY} AND insert_import_id <= %s ORDER BY key, id""",
        *(client_id, sql.encode_array(keys), last_import_id),
    ):
        version = SourceRecordVersion(pk, import_id, product_pk, orjson.loads(identifiers), orjson.loads(details))
        versions[key].append(version)
    return versions


def _update_records(client_id: int, rows: Sequence[tuple[str, str, int]]) -> None:
    """Overwrite stored records with `rows`, which are (identifiers as JSON, details as JSON, primary key)."""
    statement = "UPDATE shop_productsourcerecord SET identifiers = %s, details = %s WHERE id = %s"
    sql.execute_many(f"{statement} AND {sql.match_client(client_id)}", rows)


def _combine_versions(key: str, versions: Sequence[SourceRecordVersion | ProductUpdate]) -> ProductUpdate:
    if len(versions) == 1:
        return ProductUpdate(key, versions[0].identifiers, versions[0].details)
    identifiers = combine_identifiers(version.identifiers for version in versions)
    return ProductUpdate(key, identifiers, combine_details(version.details for version in versions))


def _get_skip_reasons(versions: Sequence[SourceRecordVersion], updates: Sequence[ProductUpdate]) -> list[str | None]:
    """Return the skip reason of each of `updates` to one key, given its stored `versions` and the preceding updates."""
    identifiers: ProductIdentifiers = {}
    details: ProductDetails = {}
    reasons = []
    preceding_versions: Sequence[SourceRecordVersion | ProductUpdate] = versions
    for update in updates:
        for version in preceding_versions:
            merge_identifiers(identifiers, version.identifiers)
            merge_details(details, version.details)
        reasons.append(_get_skip_reason(update, identifiers, details))
        preceding_versions = [update]
    return reasons


def _get_skip_reason(update: ProductUpdate, identifiers: ProductIdentifiers, details: ProductDetails) -> str | None:
    """Return None if `update` changes the current `identifiers` or `details`, and otherwise OUTDATED or DUPLICATE."""
    if not update.identifiers.keys() <= identifiers.keys():
        return None
    details = UNLIMITED_SALE | details
    differing_fields = [name for name, (value, _) in update.details.items() if value != details.get(name, UNSET)[0]]
    if any(name not in details or update.details[name][1] >= details[name][1] for name in differing_fields):
        return None
    return OUTDATED if differing_fields else DUPLICATE


def _sort_identifiers(identifiers: ProductIdentifiers) -> list[str]:
    """Return `identifiers` in ascending order of precedence, which is by time."""
    return sorted(identifiers, key=lambda identifier: (identifiers[identifier], identifier))


def _serialize_update(update: ProductUpdate) -> tuple[str, str]:
    return orjson.dumps(update.identifiers).decode(), orjson.dumps(update.details).decode()
