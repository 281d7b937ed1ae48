"""Merges incoming rows with their stored versions. The newer wins, with empty values filled from the older."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from math import isclose

from comordo.shop import sql
from comordo.shop.identity.buyers import BuyerCache
from comordo.shop.imports.reporting import OUTDATED
from comordo.shop.ingestion.duplicates import PARENT, DuplicateMatcher, Rows, has_same_quantity
from comordo.shop.ingestion.rows import PURCHASE, REMOVAL, RETURN, InteractionRow, RowChanges
from comordo.shop.write_context import WriteContext
from readers.tables import DUPLICATE

AMOUNT_TOLERANCE = 0.005


@dataclass
class VersionMerger:
    context: WriteContext
    matcher: DuplicateMatcher
    buyers: BuyerCache
    changes: RowChanges
    reasons: dict[int, str]  # by the index of each incoming row that changed no amount
    last_gross_import: int
    default_currency: str | None
    _restated_keys: list[int] = field(default_factory=list)

    def merge_versions(self, incoming: Rows, stored: Rows) -> None:
        """Record the changes for one group that `matcher` has paired."""
        current = [
            row
            for row in stored
            if row.insert_import_id <= self.context.visible_import_id and row.delete_import_id == REMOVAL
        ]
        visible = [row.strip_inherited_values() for row in stored if row.is_visible(self.context)]
        rows = incoming
        if current or visible:
            is_same = _has_same_amounts(incoming, visible)
            last_as_of = max(row.as_of for row in (*current, *visible))
            is_outdated = incoming[0].as_of < last_as_of and not self._corrects_gross_amounts(incoming, visible)
            if is_same or is_outdated:
                self.reasons |= dict.fromkeys((row.key for row in incoming), DUPLICATE if is_same else OUTDATED)
            if is_outdated and not (is_same and visible):
                return
            if visible:
                rows = self._combine_rows(incoming, visible, is_same, is_outdated, last_as_of)
            # The API replaces even a row that it agrees with if an import wrote it, since that may be undone.
            if is_same and not (self.context.is_api_write and any(row.insert_import_id for row in stored)):
                details = {self._get_details(row) for row in rows if row.delete_import_id != REMOVAL}
                if details <= set(map(self._get_details, visible)):
                    self._restated_keys += [row.key for row in stored if row.type == PURCHASE and row.order_key]
                    return
        if self.default_currency and not visible:
            rows = [row._replace(currency=row.currency or self.default_currency) for row in rows]
        self.changes.added += rows
        self.changes.removed |= {
            row.key: row for row in stored if self.context.is_api_write or row.delete_import_id != REMOVAL
        }

    def save_restatement_times(self, as_of: int) -> None:
        """Date the lines that the API has sent again unchanged, so that no export from before now replaces them."""
        if self.context.is_api_write and self._restated_keys:
            statement = (
                f"UPDATE shop_interaction SET as_of = %s WHERE id {sql.IN_ARRAY} AND {self.context.client_filter}"
            )
            sql.execute_sql(statement, as_of, sql.encode_array(self._restated_keys))

    def select_identity(self, newer: InteractionRow, older: InteractionRow) -> InteractionRow:
        """Return the row whose identity is kept: the newer one, unless the older says more about the same buyer."""
        if newer.identity_id == older.identity_id:
            return newer
        buyer, older_buyer = self.buyers.get_buyer(newer.identity_id), self.buyers.get_buyer(older.identity_id)
        return newer if buyer == older_buyer or buyer.replaces_buyer(older_buyer) else older

    def _corrects_gross_amounts(self, incoming: Rows, visible: Rows) -> bool:
        """Return whether `incoming` restates rows that were stored before revenue was net of discounts and tax."""
        is_gross = bool(visible) and all(0 < row.insert_import_id <= self.last_gross_import for row in visible)
        return is_gross and has_same_quantity(incoming, visible)

    def _combine_rows(self, incoming: Rows, visible: Rows, is_same: bool, is_outdated: bool, last_as_of: int) -> Rows:
        """Return the winning side's rows, with the values that they lack taken from the other side."""
        names_parent_only = all(self.matcher.get_variant(row) == PARENT for row in incoming)
        keeps_stored_rows = is_outdated or (
            is_same and names_parent_only and any(self.matcher.get_variant(row) != PARENT for row in visible)
        )
        rows = []
        for row in visible if keeps_stored_rows else incoming:
            other = incoming[0] if keeps_stored_rows else visible[0]
            owner = self.select_identity(*((row, other) if keeps_stored_rows == is_outdated else (other, row)))
            priced = other if row.price is None else row
            # A return whose time equals its `as_of` was posted without a timestamp.
            keeps_receipt_time = row.type == RETURN and not row.time and other.time == other.as_of
            rows.append(
                row._replace(
                    identity_id=owner.identity_id,
                    customer=self.buyers.get_buyer(owner.identity_id).customer,
                    time=row.time or other.time,
                    price=priced.price,
                    list_price=priced.list_price,
                    currency=row.currency or other.currency,
                    value=other.value if row.value is None else row.value,
                    event_id=row.event_id or other.event_id,
                    recommendation_id=row.recommendation_id or other.recommendation_id,
                    as_of=other.as_of if keeps_receipt_time else max(incoming[0].as_of, last_as_of),
                    insert_import_id=self.context.import_id,
                    delete_import_id=REMOVAL
                    if row.delete_import_id == REMOVAL
                    else incoming[0].delete_import_id or None,
                )
            )
        return rows

    def _get_details(self, row: InteractionRow) -> Hashable:
        buyer, variant = self.buyers.get_buyer(row.identity_id), self.matcher.get_variant(row)
        return buyer, variant, row.time, row.price is None, row.list_price, row.currency, row.recommendation_id


def _has_same_amounts(incoming: Rows, visible: Rows) -> bool:
    if not has_same_quantity(incoming, visible):
        return False
    if incoming[0].value is not None and incoming[0].value not in [row.value for row in visible]:
        return False
    if any(row.price is None for row in (*incoming, *visible)):
        return True
    amounts = [sum(row.quantity * (row.price or 0) for row in rows) for rows in (incoming, visible)]
    return isclose(*amounts, abs_tol=AMOUNT_TOLERANCE)
