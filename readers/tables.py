"""The two typed tables that the normalizer produces and the shop's write path takes.

Every line item of a file becomes one row, also when it cannot be used: then `skipped` or `rejected` holds the reason.
`line` is where the row starts in its file, from 1. `readers.fields` declares the other columns, in which null means
that the source has no value.

In EVENTS, `quantity` is never negative, `price` is revenue per unit, `phone` is digits only, and a cancelled row is
also skipped. In PRODUCTS, a `sale_price` of 0 ends the sale, `sale_starts_at` is inclusive and `sale_ends_at` is
exclusive.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

from readers.fields import EVENT_FIELDS, EVENT_TYPES, PRODUCT_FIELDS, TEXTS, TIME, Field

__all__ = ["DUPLICATE", "EVENTS", "EVENT_TYPES", "PRODUCTS", "TEXTS", "TIME", "Batch", "build_schema"]

DUPLICATE = "duplicate"  # in `skipped`: the row repeats another row of the same file, and is counted as a duplicate


def build_schema(fields: Iterable[Field]) -> pl.Schema:
    """Return the schema of a table with `fields` and the columns that account for each row."""
    columns = {field.name: field.dtype for field in fields}
    return pl.Schema({"line": pl.Int64(), **columns, "skipped": pl.String(), "rejected": pl.String()})


EVENTS = build_schema(field for field in EVENT_FIELDS.values() if field.is_output)
PRODUCTS = build_schema(field for field in PRODUCT_FIELDS.values() if field.is_output)


@dataclass(frozen=True)
class Batch:
    """A chunk of a file's rows that is small enough to hold in memory."""

    events: pl.DataFrame = field(default_factory=EVENTS.to_frame)
    products: pl.DataFrame = field(default_factory=PRODUCTS.to_frame)
    progress: float = 1.0  # the fraction of the file that has been read

    @property
    def lines(self) -> pl.DataFrame:
        """The rows that count in the import's totals. Products that accompany events only describe their items."""
        return self.events if self.events.height else self.products
