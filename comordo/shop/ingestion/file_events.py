"""Imports the events of one file."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from comordo.core.db import write_transaction
from comordo.shop.ingestion.batch import EventBatchWriter, FractionCallback
from comordo.shop.ingestion.guest_sales import GuestSalesOption, build_guest_sale_filter, compute_time_offsets
from comordo.shop.ingestion.preparation import prepare_events, replace_phone_numbers
from comordo.shop.ingestion.storage import StoreResult
from comordo.shop.models import Import
from comordo.shop.privacy.filtering import filter_erased_events
from comordo.shop.spool import Spool
from comordo.shop.write_context import WriteContext, get_dataset_state

col = pl.col


@dataclass
class EventFile:
    name: str
    path: Path  # of the file, or of its archive
    as_of: int
    is_dated: bool  # the user gave `as_of`
    guest_sales: GuestSalesOption

    @cached_property
    def digest(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


class EventFileImporter:
    """Call `add_events` for each batch, then `register_events`, and once the products are resolved `store_events`."""

    def __init__(self, source: Import, context: WriteContext, file: EventFile, exit_stack: ExitStack) -> None:
        self.source = source
        self.client = source.client
        self.context = context
        self.file = file
        self._events = exit_stack.enter_context(Spool(context.client_id))

    def add_events(self, events: pl.DataFrame, first_row: int) -> pl.DataFrame:
        """Spool the rows of `events` that may be stored, and return `events` with the others marked as skipped."""
        events = filter_erased_events(self.client, replace_phone_numbers(self.client.pk, events))
        self._events.append_frame(prepare_events(events, first_row))
        return events

    def register_events(self, progress: FractionCallback) -> None:
        """Find or create the identities, product references and orders of the spooled events."""
        if not self._events.row_count:
            return
        file, last_gross_import = self.file, get_dataset_state(self.client).last_gross_import_id
        self._batch = EventBatchWriter(
            self.client, self.context, self._events.scan_rows(), file.as_of, last_gross_import
        )
        self._batch.register_identities(lambda done: progress(done * 0.4))
        self._batch.register_references()
        self._batch.register_orders(file.as_of if file.is_dated else 0, lambda done: progress(0.5 + done / 2))
        self._batch.store_attributes()

    def store_events(self, progress: FractionCallback) -> Iterator[StoreResult]:
        """Yield the result of each transaction."""
        if not self._events.row_count:
            return
        self._batch.load_owners()
        with Spool(self.context.client_id) as spool:
            for events in self._events.iter_frames():
                spool.append_frame(self._batch.build_rows(events))
            separate_guest_sales = self._compare_guest_sales(spool.scan_rows())
            # The guests' rows all have partition 0, and can be divided further.
            guest_partition = pl.when(col("order_key") > 0).then("order_key").otherwise("product")
            stored_count = 0
            for rows in spool.iter_partitions(
                pl.when(col("partition") > 0).then("partition").otherwise(guest_partition)
            ):
                for row_count, result in self._batch.store_rows(separate_guest_sales(rows)):
                    stored_count += row_count
                    progress(stored_count / spool.row_count)
                    yield result

    def _compare_guest_sales(self, rows: pl.LazyFrame) -> Callable[[pl.DataFrame], pl.DataFrame]:
        """Return a function that gives the guests' sales the times under which they are stored."""
        is_guest_sale = build_guest_sale_filter(self.client.time_zone)
        sales = rows.filter(order_key=0, customer=0).filter(is_guest_sale).select("time", "type", "product", "quantity")
        if (frame := sales.collect(engine="streaming")).is_empty():
            return lambda rows: rows
        # The files of one archive share its digest.
        digest = f"{self.file.digest} {frame.height} {frame['time'].min()!s} {frame['quantity'].sum()}"
        imports = self.client.imports.filter(pk__lte=self.source.pk).exclude(status=Import.Status.UNDONE)
        is_known = any(digest in digests for digests in imports.values_list("file_digests", flat=True))
        offsets = compute_time_offsets(
            self.context,
            self._batch.local_times,
            frame,
            self.file.name,
            "repeated" if is_known else self.file.guest_sales,
        )
        self.source.file_digests.append(digest)
        with write_transaction(self.client.pk):
            self.source.save(update_fields=["file_digests"])
        offset = col("time").replace_strict(offsets, default=0, return_dtype=pl.Int64) if offsets else pl.lit(0)
        return lambda rows: rows.with_columns(col("time") + pl.when(is_guest_sale).then(offset).otherwise(0))
