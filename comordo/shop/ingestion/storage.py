"""Stores incoming interactions so that nothing counts twice."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import polars as pl

from comordo.shop import sql
from comordo.shop.identity.buyers import BuyerCache
from comordo.shop.identity.registration import detach_identities
from comordo.shop.imports.reporting import CANCELLED
from comordo.shop.ingestion.candidates import convert_to_tuples, find_changed_rows, find_duplicate_candidates
from comordo.shop.ingestion.duplicate_key import get_duplicate_key, is_keyed_by_time
from comordo.shop.ingestion.duplicates import DuplicateMatcher, RowGroups, Rows, group_rows
from comordo.shop.ingestion.orders import OrderRegistry, ensure_order_records
from comordo.shop.ingestion.rows import PURCHASE, REMOVAL, STORED_COLUMNS, InteractionRow, RowChanges
from comordo.shop.ingestion.versions import VersionMerger
from readers.tables import DUPLICATE

col = pl.col


@dataclass
class StoreResult:
    reasons: dict[int, str] = field(default_factory=dict)  # by row index: DUPLICATE, or why the row was skipped
    changes: RowChanges = field(default_factory=RowChanges)
    bulk_rows: pl.DataFrame | None = None  # in place of `changes`, where an import had nothing to compare with

    @property
    def has_changes(self) -> bool:
        return bool(self.changes) or (self.bulk_rows is not None and self.bulk_rows.height > 0)


class InteractionStore:
    """Stores the rows of one file or batch, whose orders are in `orders`."""

    def __init__(self, orders: OrderRegistry, last_gross_import: int, default_currency: str | None) -> None:
        self.orders = orders
        self.context = orders.context
        self.last_gross_import = last_gross_import
        self.default_currency = default_currency

    def store_rows(self, rows: pl.DataFrame) -> StoreResult:
        """Store `rows`, which are whole orders in the columns of InteractionRow. Call it in a transaction."""
        result = StoreResult()
        if not self.context.is_api_write:
            is_changed = find_changed_rows(self.orders, rows)
            if is_changed is None:
                return self._insert_rows(rows)
            result.reasons = dict.fromkeys(rows["key"].filter(~is_changed).to_list(), DUPLICATE)
            rows = rows.filter(is_changed)
        if rows.height:
            incoming = list(map(InteractionRow._make, convert_to_tuples(rows)))
            self._merge_rows(incoming, find_duplicate_candidates(self.orders, rows), result)
        return result

    def _insert_rows(self, rows: pl.DataFrame) -> StoreResult:
        """Insert `rows`, which have no stored versions, in bulk."""
        result = StoreResult()
        cancelled_by = self.orders.cancelled_by
        if cancelled_keys := [key for key in rows["order_key"].unique() if key in cancelled_by] if cancelled_by else []:
            result.reasons = dict.fromkeys(rows.filter(col("order_key").is_in(cancelled_keys))["key"], CANCELLED)
            rows = rows.filter(~col("order_key").is_in(cancelled_keys))
        if rows["reference_id"].min() == 0:
            rows = rows.filter(col("reference_id") > 0)
        if self.default_currency:
            rows = rows.with_columns(col("currency").fill_null(self.default_currency))
        constants = {
            "client_id": self.context.client_id,
            "insert_import_id": self.context.import_id,
            "as_of": self.orders.as_of,
        }
        columns = [name for name in STORED_COLUMNS if name not in constants and rows[name].null_count() < rows.height]
        sql.insert_rows("shop_interaction", columns, list(convert_to_tuples(rows[columns])), **constants)
        result.bulk_rows = rows.filter(col("delete_import_id").is_null()) if "delete_import_id" in columns else rows
        return result

    def _merge_rows(self, incoming: Rows, stored: Rows, result: StoreResult) -> None:
        """Reconcile `incoming` with their `stored` candidates, save the changes, and record them in `result`."""
        context, changes = self.context, result.changes
        recorded_pairs = {(row.order_key, row.identity_id) for row in incoming}
        incoming, stored = self._apply_cancellations(incoming, stored, result)
        stored_groups = self._group_stored_rows(stored, group_rows(incoming, get_duplicate_key))
        groups = [rows + stored_groups[key] for key, rows in group_rows(incoming, get_duplicate_key).items()]
        matcher, buyers = DuplicateMatcher(context, self.orders.local_times, groups), BuyerCache(context)
        if stored:
            buyers.load_buyers(row.identity_id for row in (*incoming, *stored))
        merger = VersionMerger(
            context, matcher, buyers, changes, result.reasons, self.last_gross_import, self.default_currency
        )
        incoming, reassignments = self._assign_order_buyers(incoming, stored, merger)
        for key, rows in group_rows(incoming, get_duplicate_key).items():
            for versions in matcher.match_rows(rows, stored_groups[key]):
                merger.merge_versions(*versions)
        merger.save_restatement_times(self.orders.as_of)
        if context.is_api_write:
            changes.added = [row if row.time else row._replace(time=row.as_of) for row in changes.added]
        for old_row, new_row in reassignments:
            if old_row.key not in changes.removed:
                changes.rewrite_row(context, old_row, new_row)

        other_pairs = {(row.order_key, row.identity_id) for row in changes.added} - recorded_pairs
        if context.is_api_write and other_pairs:
            detach_identities(context, {identity for _, identity in other_pairs})
        ensure_order_records(context, [pair for pair in other_pairs if pair[0]])
        changes.save_changes(context)

    def _apply_cancellations(self, incoming: Rows, stored: Rows, result: StoreResult) -> tuple[Rows, Rows]:
        """Remove the rows of cancelled orders and replaced analytics lines, and return the rows that are left.

        If the cancelling import may yet be undone, the API's rows are stored as hidden by that import.
        """
        context, cancelled_by = self.context, self.orders.cancelled_by
        remaining_stored, remaining_incoming = [], []
        for row in stored:
            is_replaced = row.type == PURCHASE and row.order_key in self.orders.replaced_keys
            if is_replaced or (row.order_key in cancelled_by and not context.must_detach(cancelled_by[row.order_key])):
                result.changes.removed[row.key] = row
            else:
                remaining_stored.append(row)
        for row in incoming:
            import_id = cancelled_by.get(row.order_key)
            if import_id is not None and import_id <= context.visible_import_id:
                result.reasons[row.key] = CANCELLED
            if row.reference_id and import_id is None:
                remaining_incoming.append(row)
            elif row.reference_id and import_id and context.must_detach(import_id):
                remaining_incoming.append(
                    row if row.delete_import_id == REMOVAL else row._replace(delete_import_id=import_id)
                )
        return remaining_incoming, remaining_stored

    def _group_stored_rows(self, stored: Rows, incoming_groups: RowGroups) -> RowGroups:
        """Group `stored` by the duplicate key that each row would have if its file were read again today."""
        stored_keys = set(map(get_duplicate_key, stored))
        unmatched_keys = {
            (rows[0].type, rows[0].product, rows[0].time): key
            for key, rows in incoming_groups.items()
            if is_keyed_by_time(rows[0]) and key not in stored_keys
        }

        def get_current_key(row: InteractionRow) -> tuple[Hashable, ...]:
            key = get_duplicate_key(row)
            if not is_keyed_by_time(row):
                return key
            time = self.orders.local_times.reinterpret_time(row.time, row.insert_import_id, row.as_of)
            if time != row.time and (shifted_key := get_duplicate_key(row._replace(time=time))) in incoming_groups:
                return shifted_key
            # These imports stored only the shop id, so a placeholder's rows lack the address that they came with.
            if row.identity_id and not row.customer and 0 < row.insert_import_id <= self.last_gross_import:
                return unmatched_keys.get((row.type, row.product, row.time), key)
            return key

        return group_rows(stored, get_current_key)

    def _assign_order_buyers(
        self, incoming: Rows, stored: Rows, merger: VersionMerger
    ) -> tuple[Rows, list[tuple[InteractionRow, InteractionRow]]]:
        """Give all lines of an order one customer. Return the incoming rows, and the stored rows with their copies."""
        incoming_orders, stored_orders = (
            group_rows((row for row in rows if row.order_key and row.type == PURCHASE), lambda row: row.order_key)
            for rows in (incoming, stored)
        )
        stored_owners, reassignments = {}, []
        for key, rows in stored_orders.items():
            visible = [row for row in rows if row.is_visible(self.context)]
            new_rows = incoming_orders.get(key, [])
            if len({row.identity_id for row in new_rows}) != 1 or len({row.customer for row in visible}) > 1:
                continue
            new_row = owner = new_rows[0]
            if old_row := max(visible, key=lambda row: row.as_of, default=None):
                is_newer = new_row.as_of >= old_row.as_of
                owner = merger.select_identity(*((new_row, old_row) if is_newer else (old_row, new_row)))
            if owner is new_row:
                buyer = merger.buyers.get_buyer(owner.identity_id)
                reassignments += [
                    (row, row.copy_with_buyer(owner))
                    for row in rows
                    if row.delete_import_id != REMOVAL
                    and buyer.replaces_buyer(merger.buyers.get_buyer(row.identity_id))
                ]
            else:
                stored_owners[key] = owner
        return [
            row.copy_with_buyer(stored_owners[row.order_key])
            if row.type == PURCHASE and row.order_key in stored_owners
            else row
            for row in incoming
        ], reassignments
