"""Computes the changes that make products and their aliases agree with the source records and references."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from comordo.core.db import write_transaction
from comordo.shop import sql
from comordo.shop.catalogue.description import OrderLineSummary, ProductDescription, describe_product
from comordo.shop.catalogue.resolution import ReferenceTexts, Resolution, SourceRecordIndex, compute_resolution
from comordo.shop.catalogue.source_records import ProductDetails, ProductIdentifiers, merge_details, merge_identifiers
from comordo.shop.write_context import WriteContext

DESCRIPTION_COLUMNS = ProductDescription._fields
JSON_COLUMN_INDICES = [
    DESCRIPTION_COLUMNS.index(name) for name in ("categories", "tags", "attributes", "price_changes")
]

# The statement templates of a ProductChangeSet.
_WHERE_PK = "WHERE id = %s AND {client_filter}"
UPDATE_DESCRIPTION = f"UPDATE shop_product SET {', '.join(f'{name} = %s' for name in DESCRIPTION_COLUMNS)} {_WHERE_PK}"
SET_RECORD_PRODUCT = f"UPDATE shop_productsourcerecord SET product_id = %s {_WHERE_PK}"
SET_REFERENCE_PRODUCT = f"UPDATE shop_productreference SET product_id = %s {_WHERE_PK}"
RESTORE_PRODUCT = f"UPDATE shop_product SET is_retired = FALSE, insert_import_id = 0 {_WHERE_PK}"
RETIRE_PRODUCT = f"UPDATE shop_product SET is_retired = TRUE {_WHERE_PK}"
INHERIT_NEVER_RECOMMEND = f"UPDATE shop_product SET never_recommend = TRUE {_WHERE_PK} AND never_recommend IS NULL"
DELETE_ALIAS = f"DELETE FROM shop_productalias {_WHERE_PK}"
INSERT_ALIAS = """INSERT INTO shop_productalias (client_id, product_id, text, kind, insert_import_id)
    VALUES (%s, %s, %s, %s, 0)"""

_SELECT_PRODUCTS = "SELECT product_id, id, insert_import_id, is_retired, never_recommend FROM shop_product"

DescriptionRows = dict[str, tuple[Any, ...]]  # product id → the database values of DESCRIPTION_COLUMNS


class _SourceRecordRow(NamedTuple):
    pk: int
    product_pk: int | None
    insert_import_id: int
    key: str
    identifiers: str  # JSON


class _ReferenceRow(NamedTuple):
    pk: int
    product_pk: int | None
    insert_import_id: int
    texts: ReferenceTexts
    summary: OrderLineSummary


class _ProductRow(NamedTuple):
    pk: int
    insert_import_id: int
    is_retired: bool
    never_recommend: bool | None


@dataclass
class ProductChangeSet:
    """Pending changes to products, aliases, source records and references. An import applies them at its commit."""

    client_id: int
    # The parameter rows of each statement template.
    changes: dict[str, list[tuple[Any, ...]]] = field(default_factory=lambda: defaultdict(list))
    moved_references: dict[int, int] = field(default_factory=dict)  # reference that had a product → its new product
    product_count: int = 0  # after the changes
    listed_pks: set[int] = field(default_factory=set)  # the products that have a source record from a file

    def apply_changes(self) -> None:
        for template, parameter_rows in self.changes.items():
            sql.execute_many(template.format(client_filter=sql.match_client(self.client_id)), parameter_rows)

    def get_unavailable_pks(self) -> set[int]:
        """Return the products that the changes update, and that are unavailable afterwards."""
        rows = self.changes.get(UPDATE_DESCRIPTION, ())
        return {pk for *values, pk in rows if not ProductDescription(*values).available}

    def get_retired_pks(self) -> set[int]:
        """Return the products that the changes merge into others."""
        return {pk for (pk,) in self.changes.get(RETIRE_PRODUCT, ())}


class ProductResolver:
    """Compares the source records and references that `context` sees with the products that are derived from them.

    It reads all of the client's rows if `scope` is None. Otherwise it reads those of the products in `scope`, and the
    rows `record_pks` and `reference_pks`.
    """

    def __init__(
        self,
        context: WriteContext,
        scope: Collection[int] | None = None,
        record_pks: Sequence[int] = (),
        reference_pks: Sequence[int] = (),
    ) -> None:
        self.context = context
        self.scope = scope
        self.products: dict[str, _ProductRow] = {}  # by product id
        self.initial_product_count = 0
        with sql.read_snapshot():
            rows = self._select_rows("shop_productsourcerecord", "key, identifiers", record_pks)
            self.source_records = list(map(_SourceRecordRow._make, rows))
            columns = "code, sku, title, merged_into, name, purchase_count, price, currency"
            self.references = [
                _ReferenceRow(*row[:3], ReferenceTexts(*row[3:7]), OrderLineSummary(row[7] or row[5], *row[8:]))  # type: ignore[call-arg]
                for row in self._select_rows("shop_productreference", columns, reference_pks)
            ]

    def plan_changes(self, *, describe_all: bool = True) -> ProductChangeSet:
        """Insert new products and update the import's own rows now, and return the changes to visible rows.

        Without `describe_all`, a product's description is recomputed only if its records or references changed.
        """
        context = self.context
        reference_texts = {reference.texts for reference in self.references}
        resolution = compute_resolution(*self._collect_identifiers(), reference_texts)
        records, references = defaultdict(list), defaultdict(list)  # by product id
        for record in self.source_records:
            records[resolution.record_product_ids[record.key]].append(record)
        for reference in self.references:
            references[resolution.reference_product_ids[reference.texts]].append(reference)
        product_ids = records.keys() | references.keys()
        self._load_products(product_ids)
        self.initial_product_count = sum(map(self._is_visible, self.products.values()))
        deferred, immediate = ProductChangeSet(context.client_id), ProductChangeSet(context.client_id)

        def select_change_set(row: _SourceRecordRow | _ReferenceRow | _ProductRow) -> ProductChangeSet:
            return immediate if context.import_id and row.insert_import_id == context.import_id else deferred

        inserted_ids = set()
        for batch in sql.iter_batches(sorted(product_ids - self.products.keys())):
            descriptions = self._build_descriptions(batch, resolution.entry_keys, records, references)
            inserted_ids |= self._insert_products(descriptions)
        changed_pks = set()
        for statement, rows_by_product in ((SET_RECORD_PRODUCT, records), (SET_REFERENCE_PRODUCT, references)):
            for product_id, rows in rows_by_product.items():
                pk = self.products[product_id].pk
                for row in rows:
                    if row.product_pk != pk:
                        select_change_set(row).changes[statement].append((pk, row.pk))
                    if row.product_pk != pk or select_change_set(row) is immediate:
                        changed_pks |= {pk, row.product_pk}
                    if isinstance(row, _ReferenceRow) and row.product_pk not in (pk, None):
                        deferred.moved_references[row.pk] = pk
        stale_ids = sorted(
            product_id
            for product_id in product_ids - inserted_ids
            if describe_all or self.products[product_id].pk in changed_pks
        )
        for batch in sql.iter_batches(stale_ids):
            descriptions = self._build_descriptions(batch, resolution.entry_keys, records, references)
            for product_id, values in self._find_changed_descriptions(descriptions):
                product = self.products[product_id]
                select_change_set(product).changes[UPDATE_DESCRIPTION].append((*values, product.pk))
        self._plan_retirements(product_ids, deferred)
        self._plan_aliases(resolution, deferred)
        immediate.apply_changes()
        deferred.product_count = len(product_ids)
        deferred.listed_pks = {
            self.products[product_id].pk
            for product_id, rows in records.items()
            if any(row.insert_import_id for row in rows)
        }
        return deferred

    def plan_descriptions(self) -> ProductChangeSet:
        """Return the changes that update the descriptions of the products in `scope`, without resolving them again."""
        query = f"SELECT id, product_id FROM shop_product WHERE id {sql.IN_ARRAY} AND {self.context.client_filter}"
        product_ids = dict(sql.fetch_rows(query, sql.encode_array(self.scope or ())))
        entry_keys = SourceRecordIndex(*self._collect_identifiers()).entry_keys
        records, references = defaultdict(list), defaultdict(list)
        for record in self.source_records:
            records[product_ids[record.product_pk]].append(record)
        for reference in self.references:
            references[product_ids[reference.product_pk]].append(reference)
        descriptions = self._build_descriptions(list(product_ids.values()), entry_keys, records, references)
        rows = [(*descriptions[product_id], pk) for pk, product_id in product_ids.items()]
        return ProductChangeSet(self.context.client_id, {UPDATE_DESCRIPTION: rows})

    def _collect_identifiers(self) -> tuple[dict[str, ProductIdentifiers], set[str]]:
        """Return the identifiers of each record key, and the keys that have records from the API only."""
        identifiers: dict[str, ProductIdentifiers] = defaultdict(dict)
        for record in self.source_records:
            merge_identifiers(identifiers[record.key], orjson.loads(record.identifiers))
        imported_keys = {record.key for record in self.source_records if record.insert_import_id}
        return identifiers, identifiers.keys() - imported_keys

    def _is_visible(self, product: _ProductRow) -> bool:
        return product.insert_import_id <= self.context.visible_import_id and not product.is_retired

    def _select_rows(self, table: str, columns: str, extra_pks: Sequence[int]) -> list[Any]:
        """Return the key, product, import and `columns` of the rows of `table` that are in scope or in `extra_pks`."""
        context = self.context
        select = f"SELECT id, product_id, insert_import_id, {columns} FROM {table} WHERE insert_import_id <= %s"
        if self.scope is None:
            query = f"{select} AND client_id = %s ORDER BY id"
            return sql.fetch_rows(query, context.visible_import_id, context.client_id)
        return sql.fetch_rows(
            f"{select} AND (product_id {sql.IN_ARRAY} OR id {sql.IN_ARRAY}) AND {context.client_filter} ORDER BY id",
            *(context.visible_import_id, sql.encode_array(self.scope), sql.encode_array(extra_pks)),
        )

    def _select_products(self, product_ids: Iterable[str]) -> list[Any]:
        query = f"{_SELECT_PRODUCTS} WHERE client_id = %s AND product_id {sql.IN_ARRAY}"
        return sql.fetch_rows(query, self.context.client_id, sql.encode_array(product_ids))

    def _load_products(self, product_ids: Iterable[str]) -> None:
        """Load the products that are in scope or in `product_ids`, including invisible ones."""
        if self.scope is None:
            rows = sql.fetch_rows(f"{_SELECT_PRODUCTS} WHERE client_id = %s", self.context.client_id)
        else:
            query = f"{_SELECT_PRODUCTS} WHERE id {sql.IN_ARRAY} AND {self.context.client_filter}"
            rows = sql.fetch_rows(query, sql.encode_array(self.scope)) + self._select_products(product_ids)
        self.products = {row[0]: _ProductRow(*row[1:]) for row in rows}

    def _insert_products(self, descriptions: DescriptionRows) -> set[str]:
        """Insert the products in `descriptions` that do not exist, and return their ids."""
        context = self.context
        with write_transaction(context.client_id):
            # The API may have inserted some since the records were read.
            self.products |= {row[0]: _ProductRow(*row[1:]) for row in self._select_products(descriptions)}
            new_ids = [product_id for product_id in descriptions if product_id not in self.products]
            pks = sql.insert_rows(
                "shop_product",
                ("product_id", *DESCRIPTION_COLUMNS),
                [(product_id, *descriptions[product_id]) for product_id in new_ids],
                client_id=context.client_id,
                insert_import_id=context.import_id,
            )
        for product_id, pk in zip(new_ids, pks, strict=True):
            self.products[product_id] = _ProductRow(pk, context.import_id, False, None)
        return set(new_ids)

    def _build_descriptions(
        self,
        product_ids: Sequence[str],
        entry_keys: Mapping[str, str],
        records: Mapping[str, list[_SourceRecordRow]],
        references: Mapping[str, list[_ReferenceRow]],
    ) -> DescriptionRows:
        """Return the descriptions of one batch of `product_ids`. The records' details are large, so it reads them."""
        record_pks = [record.pk for product_id in product_ids for record in records.get(product_id, ())]
        query = f"SELECT id, details FROM shop_productsourcerecord WHERE id {sql.IN_ARRAY}"
        stored_details = dict(sql.fetch_rows(f"{query} AND {self.context.client_filter}", sql.encode_array(record_pks)))
        descriptions = {}
        for product_id in product_ids:
            details_by_entry: dict[str, ProductDetails] = {}
            for record in records.get(product_id, ()):
                entry_key, details = entry_keys[record.key], orjson.loads(stored_details[record.pk])
                if entry_key in details_by_entry:
                    merge_details(details_by_entry[entry_key], details)
                else:
                    details_by_entry[entry_key] = details
            parent = details_by_entry.pop(product_id, {})
            variants = {entry_key: details_by_entry[entry_key] for entry_key in sorted(details_by_entry)}
            summaries = [reference.summary for reference in references.get(product_id, ())]
            values = list(describe_product(product_id, parent, variants, summaries))
            for index in JSON_COLUMN_INDICES:
                values[index] = orjson.dumps(values[index]).decode()
            descriptions[product_id] = tuple(values)
        return descriptions

    def _find_changed_descriptions(self, descriptions: DescriptionRows) -> list[tuple[str, tuple[Any, ...]]]:
        """Return the items of `descriptions` that differ from the stored products."""
        rows = sql.fetch_rows(
            f"""SELECT product_id, {", ".join(DESCRIPTION_COLUMNS)} FROM shop_product
            WHERE id {sql.IN_ARRAY} AND {self.context.client_filter}""",
            sql.encode_array(self.products[product_id].pk for product_id in descriptions),
        )
        return [
            (row[0], descriptions[row[0]]) for row in rows if not _is_same_description(row[1:], descriptions[row[0]])
        ]

    def _plan_retirements(self, product_ids: Collection[str], change_set: ProductChangeSet) -> None:
        """Retire or restore products so that only `product_ids` are visible. An undo needs a retired row's key."""
        for product_id, product in self.products.items():
            if (is_visible := self._is_visible(product)) != (product_id in product_ids):
                change_set.changes[RETIRE_PRODUCT if is_visible else RESTORE_PRODUCT].append((product.pk,))
        excluded_pks = {product.pk for product in self.products.values() if product.never_recommend}
        for reference in self.references:
            if reference.product_pk in excluded_pks and reference.pk in change_set.moved_references:
                change_set.changes[INHERIT_NEVER_RECOMMEND].append((change_set.moved_references[reference.pk],))

    def _plan_aliases(self, resolution: Resolution, change_set: ProductChangeSet) -> None:
        """Add the alias changes to `change_set`. An import inserts its new aliases now, since they are invisible."""
        context = self.context
        missing_aliases = {
            (self.products[product_id].pk, text, kind) for (product_id, text), kind in resolution.aliases.items()
        }
        for product_pks in sql.iter_batches([product.pk for product in self.products.values()]):
            for pk, *alias in sql.fetch_rows(
                f"""SELECT id, product_id, text, kind FROM shop_productalias
                WHERE product_id {sql.IN_ARRAY} AND insert_import_id <= %s AND {context.client_filter}""",
                *(sql.encode_array(product_pks), context.visible_import_id),
            ):
                if tuple(alias) in missing_aliases:
                    missing_aliases.remove(tuple(alias))
                else:
                    change_set.changes[DELETE_ALIAS].append((pk,))
        if context.is_api_write:
            change_set.changes[INSERT_ALIAS] = [(context.client_id, *alias) for alias in missing_aliases]
            return
        constants = {"client_id": context.client_id, "insert_import_id": context.import_id}
        for batch in sql.iter_batches(sorted(missing_aliases, key=lambda alias: alias[1])):
            with write_transaction(context.client_id):
                sql.insert_rows("shop_productalias", ("product_id", "text", "kind"), batch, **constants)


def _is_same_description(stored: Sequence[Any], computed: Sequence[Any]) -> bool:
    """Return whether two rows of DESCRIPTION_COLUMNS are equal. The database may have reformatted the JSON columns."""
    return stored == computed or all(
        orjson.loads(old_value) == orjson.loads(new_value) if index in JSON_COLUMN_INDICES else old_value == new_value
        for index, (old_value, new_value) in enumerate(zip(stored, computed, strict=True))
    )
