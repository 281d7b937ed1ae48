"""Errors of imports that were read completely but must not be committed."""

from collections.abc import Sequence
from typing import Any

from comordo.core.errors import ApplicationError
from comordo.shop.imports.file_importer import FileImporter
from readers.normalizer.rows import NO_PRODUCT

MAX_REASON_COUNT = 3  # per file
PRODUCT_FIELDS = ("product_id", "sku", "title", "handle")


class UncommittedImportError(ApplicationError):
    """The import changed nothing. `report` describes its rows, and becomes the result of its failed job."""

    def __init__(self, message: str, report: dict[str, Any]) -> None:
        super().__init__(message)
        self.report = report


def describe_rejected_files(importers: Sequence[FileImporter]) -> list[str]:
    """Return a message for each file of which nothing is stored because its rows were rejected."""
    return [_describe_rejections(importer) for importer in importers if _is_rejected(importer)]


def _is_rejected(importer: FileImporter) -> bool:
    counts = importer.counts
    has_effect = counts.stored or counts.duplicates or importer.has_changes
    return not has_effect and counts.rejected >= max(counts.skipped, 1)


def _describe_rejections(importer: FileImporter) -> str:
    counts = importer.counts
    reasons = [
        f"{_add_product_columns(reason, importer)} ({row_count:,} {'row' if row_count == 1 else 'rows'})"
        for reason, row_count in counts.rejected_because.most_common(MAX_REASON_COUNT)
    ]
    return f"Nothing in {importer.file.name} could be loaded, because its rows were rejected: {'; '.join(reasons)}."


def _add_product_columns(reason: str, importer: FileImporter) -> str:
    """Return `reason` with the file's product columns. Every reason but NO_PRODUCT already names its column."""
    columns = [column for column, field in importer.file.source.mapping.items() if field in PRODUCT_FIELDS]
    return f"{reason} in the column {' or '.join(columns)}" if reason == NO_PRODUCT and columns else reason
