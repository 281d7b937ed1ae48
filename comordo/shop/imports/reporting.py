"""The row counts of an import, and the rows that it rejected."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from comordo.shop import sql
from comordo.shop.models import Import
from readers.tables import DUPLICATE

# The reasons for skipping a valid row, other than DUPLICATE.
CANCELLED = "cancelled order"
OUTDATED = "older than what is stored"

MAX_REPORTED_REJECTIONS = 10
REJECTION_COLUMNS = ("file", "line", "reason")


@dataclass
class ImportCounts:
    """The row counts of one file or import: read = stored + duplicates + skipped + rejected."""

    name: str = ""  # of the file; empty for a whole import
    reader: str = ""
    read: int = 0
    duplicates: int = 0
    skipped_because: Counter[str] = field(default_factory=Counter)
    rejected_because: Counter[str] = field(default_factory=Counter)

    @property
    def skipped(self) -> int:
        return self.skipped_because.total()

    @property
    def rejected(self) -> int:
        return self.rejected_because.total()

    @property
    def stored(self) -> int:
        return self.read - self.duplicates - self.skipped - self.rejected

    def add_skip_reasons(self, reasons: Iterable[str | None]) -> None:
        """Count each of `reasons` as a duplicate or a skipped row. None stands for a stored row."""
        reason_counts = Counter(filter(None, reasons))
        self.duplicates += reason_counts.pop(DUPLICATE, 0)
        self.skipped_because += reason_counts

    def to_json(self) -> dict[str, Any]:
        return ({"name": self.name, "reader": self.reader} if self.name else {}) | {
            "read": self.read,
            "stored": self.stored,
            "duplicates": self.duplicates,
            "skipped": self.skipped,
            "rejected": self.rejected,
            "skipped_because": dict(self.skipped_because.most_common()),
            "rejected_because": dict(self.rejected_because.most_common()),
        }


def sum_counts(file_counts: Iterable[ImportCounts]) -> ImportCounts:
    """Return the sum of `file_counts`."""
    total = ImportCounts()
    for counts in file_counts:
        total.read += counts.read
        total.duplicates += counts.duplicates
        total.skipped_because += counts.skipped_because
        total.rejected_because += counts.rejected_because
    return total


def list_first_rejections(file_import: Import) -> list[dict[str, Any]]:
    """Return the first MAX_REPORTED_REJECTIONS rejected rows of `file_import`, for its report."""
    return list(file_import.rejected_rows.order_by("pk").values(*REJECTION_COLUMNS)[:MAX_REPORTED_REJECTIONS])


def iter_rejections(file_import: Import) -> Iterator[tuple[Any, ...]]:
    """Yield each rejected row of `file_import` in REJECTION_COLUMNS. No cursor stays open during a slow download."""
    rejections = file_import.rejected_rows.order_by("pk").values_list("pk", *REJECTION_COLUMNS)
    last_pk = 0
    while rows := list(rejections.filter(pk__gt=last_pk)[: sql.ROWS_PER_FRAME]):
        last_pk = rows[-1][0]
        yield from (row[1:] for row in rows)
