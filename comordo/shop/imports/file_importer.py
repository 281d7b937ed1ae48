"""Stages one file of an import: its rows are written, but stay invisible until the import commits."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from comordo.core.db import insert_in_batches, write_transaction
from comordo.shop import times
from comordo.shop.aggregates.recount import InitialImportCache
from comordo.shop.catalogue import record_storage
from comordo.shop.catalogue.limits import ProductLimits, find_product_keys
from comordo.shop.catalogue.source_records import build_product_update
from comordo.shop.imports.reporting import OUTDATED, ImportCounts
from comordo.shop.ingestion.batch import FractionCallback
from comordo.shop.ingestion.file_events import EventFile, EventFileImporter
from comordo.shop.models import Import, RejectedRow
from comordo.shop.write_context import WriteContext
from readers import Source

MAX_STORED_REJECTIONS = 100_000  # per file; further ones are only counted
ORDER_LINE_AS_OF = 2  # the timestamp of product details from order lines, so that any catalogue overrides them

col = pl.col


@dataclass
class ImportFile:
    source: Source
    as_of: int  # the latest possible time of the export
    path: Path  # of the file, or of its archive
    is_dated: bool = False  # the user stated the time of the export, so `as_of` is exact

    @property
    def name(self) -> str:
        return self.source.name


@dataclass
class FileImporter:
    """Call `read_rows`, then `events.register_events`, and once the products are resolved `store_events`."""

    file_import: Import
    context: WriteContext
    file: ImportFile
    exit_stack: ExitStack  # deletes the temporary files
    counts: ImportCounts = field(init=False)
    catalogue_keys: set[str] = field(default_factory=set)  # the ids in its product rows
    is_catalogue: bool = False  # it has product rows, valid or not
    has_changes: bool = False

    def __post_init__(self) -> None:
        self.counts = ImportCounts(self.file.name, self.file.source.reader)
        file = self.file
        guest_sales = getattr(file.source.options, "guest_sales", None)
        event_file = EventFile(file.name, file.path, file.as_of, file.is_dated, guest_sales)
        self.events = EventFileImporter(self.file_import, self.context, event_file, self.exit_stack)

    def read_rows(self, progress: FractionCallback) -> None:
        """Read the file: write its products as source records, spool its events, and count its rows."""
        limits = ProductLimits(self.context)
        for batch in self.file.source.batches():
            if batch.events.height:
                batch = replace(batch, events=self.events.add_events(batch.events, first_row=self.counts.read))
            rejections = self._write_products(batch.products, limits, is_from_order_lines=batch.events.height > 0)
            self._count_rows(batch.events if batch.events.height else batch.products.with_columns(rejections))
            progress(batch.progress)

    def store_events(self, progress: FractionCallback, cache: InitialImportCache) -> None:
        """Store the spooled events, and add them to `cache`."""
        for result in self.events.store_events(progress):
            self.counts.add_skip_reasons(result.reasons.values())
            self.has_changes |= result.has_changes
            cache.add_result(result)

    def get_report(self) -> dict[str, Any]:
        """Return this file's entry in the import's report."""
        unread_columns = list(self.file.source.unread_columns)
        return self.counts.to_json() | {"unread_columns": unread_columns, "warnings": self.get_warnings()}

    def get_warnings(self) -> list[str]:
        """Return the reader's warnings, and those about a truncated or outdated file."""
        source = self.file.source
        truncation_warning = f"The end of {source.name} seems to be missing." if source.is_truncated else None
        return [*source.get_warnings(), *filter(None, [truncation_warning, self._get_outdated_warning()])]

    def _get_outdated_warning(self) -> str | None:
        """Return a warning if rows were skipped as outdated by an export time that was only estimated."""
        if self.file.is_dated or not self.counts.skipped_because[OUTDATED]:
            return None
        modified_at = (times.EPOCH + self.file.as_of * times.MICROSECOND).astimezone(self.file_import.client.zone)
        return (
            f"{self.file.name} was saved {modified_at:%Y-%m-%d %H:%M}, so it did not overwrite what "
            "is known from later. If it is newer than that, load it again and give the date of the export."
        )

    def _count_rows(self, rows: pl.DataFrame) -> None:
        """Add `rows` to the counts, and store their rejections up to MAX_STORED_REJECTIONS."""
        remaining_count = MAX_STORED_REJECTIONS - self.counts.rejected
        self.counts.read += rows.height
        self.counts.add_skip_reasons(rows["skipped"].drop_nulls())
        rejected = rows.select("line", "rejected").drop_nulls("rejected")
        self.counts.rejected_because.update(rejected["rejected"])
        constants = self.context.client_id, self.file_import.pk, self.file.name
        rejection_rows = (constants + row for row in rejected.head(max(remaining_count, 0)).iter_rows())
        insert_in_batches(RejectedRow, ["client_id", "source_id", "file", "line", "reason"], rejection_rows)

    def _is_inventory(self, products: pl.DataFrame) -> bool:
        """Return whether `products` come from Shopify's inventory export, which does not say what is for sale."""
        is_described = any(products[name].count() for name in ("name", "price", "published", "sells_without_stock"))
        return self.file.source.reader == "shopify" and not is_described

    def _write_products(self, products: pl.DataFrame, limits: ProductLimits, *, is_from_order_lines: bool) -> pl.Series:
        """Write `products` as source records. Return their `rejected` column, with the violations of `limits` added."""
        rejections = products["rejected"].clone()
        is_inventory = self._is_inventory(products)
        if not (is_from_order_lines or is_inventory):
            self.is_catalogue = True
            # A product whose row was rejected is still in the catalogue.
            self.catalogue_keys.update(products["product_id"].drop_nulls())
        valid_rows = products.with_row_index().filter(col("skipped").is_null(), col("rejected").is_null())
        client = self.file_import.client
        # Most columns are empty, and converting them to Python would take as long as converting the others.
        empty_cells = dict.fromkeys(products.columns)
        valid_rows = valid_rows.drop(name for name in products.columns if not valid_rows[name].count())
        for batch in valid_rows.iter_slices(record_storage.RECORD_BATCH_SIZE):
            rows = (empty_cells | row for row in batch.iter_rows(named=True))
            if is_from_order_lines:
                updates = [build_product_update(row | {"name": None}, client, ORDER_LINE_AS_OF) for row in rows]
            elif is_inventory:
                updates = [build_product_update(row, client, self.file.as_of) for row in rows]
            else:
                updates = [
                    build_product_update(row, client, self.file.as_of, listed=True, dropped=False) for row in rows
                ]
            violations = limits.check_updates(updates, find_product_keys(client.pk, updates))
            if any(violations):
                rejections.scatter(batch["index"], violations)
                updates = [update for update, violation in zip(updates, violations, strict=True) if not violation]
            with write_transaction(client.pk):
                skip_reasons = record_storage.write_source_records(self.context, updates).skip_reasons
            self.has_changes |= None in skip_reasons
            if not is_from_order_lines:
                self.counts.add_skip_reasons(skip_reasons)
        return rejections
