"""A file's unread columns, and counts of its usable rows that lack a customer, a date or a price."""

from dataclasses import dataclass

import polars as pl

from readers.fields import CUSTOMER_IDENTIFIER_FIELDS
from readers.tables import Batch


@dataclass
class ReadSummary:
    """The counts are of events that are neither skipped nor rejected, in the batches that have been read."""

    unread_columns: tuple[str, ...] = ()
    event_count: int = 0
    has_unusable_events: bool = False
    purchase_count: int = 0
    missing_customer_count: int = 0
    missing_date_count: int = 0
    missing_price_count: int = 0  # of purchases
    is_complete: bool = False  # every batch of the file is counted

    def add_batch(self, batch: Batch) -> None:
        """Add the events of `batch` to the counts."""
        is_usable = pl.col("skipped").is_null() & pl.col("rejected").is_null()
        is_purchase = is_usable & (pl.col("type") == "purchase")
        counts = batch.events.select(
            events=is_usable.sum(),
            purchases=is_purchase.sum(),
            missing_customers=(is_usable & pl.all_horizontal(pl.col(CUSTOMER_IDENTIFIER_FIELDS).is_null())).sum(),
            missing_dates=(is_usable & pl.col("timestamp").is_null()).sum(),
            missing_prices=(is_purchase & pl.col("price").is_null()).sum(),
        ).row(0, named=True)
        self.has_unusable_events |= counts["events"] < batch.events.height
        self.event_count += counts["events"]
        self.purchase_count += counts["purchases"]
        self.missing_customer_count += counts["missing_customers"]
        self.missing_date_count += counts["missing_dates"]
        self.missing_price_count += counts["missing_prices"]

    def get_warnings(self) -> list[str]:
        """Return a warning, in the shop owner's words, for each kind of value that some rows lack."""
        row_noun = "usable row" if self.has_unusable_events else "row"
        gaps = (
            (self.missing_customer_count, self.event_count, row_noun, "customer", "Guests get no personal lists."),
            (self.missing_date_count, self.event_count, row_noun, "date", "Trends and results need dates."),
            (self.missing_price_count, self.purchase_count, "purchase", "price", "Revenue needs prices."),
        )
        return [
            f"{self._describe_gap(count, total, noun, missing)}. {consequence}"
            for count, total, noun, missing, consequence in gaps
            if count
        ]

    def _describe_gap(self, count: int, total: int, noun: str, missing: str) -> str:
        if count == total == 1 and self.is_complete:
            return f"The only {noun} has no {missing}"
        rows = f"{total:,} {noun}s" if self.is_complete else f"the first {total:,} {noun}s"
        share = "All" if count == total and self.is_complete else f"{count:,} of"
        return f"{share} {rows} {'has' if count == 1 else 'have'} no {missing}"
