"""The first rows of a file after parsing, for the upload page and the dry run."""

from dataclasses import dataclass

import polars as pl

from comordo.shop.identity.identifiers import IDENTIFIER_COLUMNS, parse_identifiers
from comordo.shop.identity.placeholders import is_placeholder
from readers import Source
from readers.tables import TEXTS, TIME

HIDDEN_COLUMNS = ("phone", "is_analytics", "cancelled", "description", "titles", "skipped", "rejected")
MAX_CELL_LENGTH = 60


@dataclass
class Preview:
    """The field names are public: they are keys of `comordo load --dry-run --json`."""

    kind: str  # "interactions" or "products"
    columns: list[str]
    rows: list[list[str]]
    unread_columns: list[str]
    warnings: list[str]  # about placeholders, and rows without a customer, date or price


def build_preview(source: Source, time_zone: str, row_count: int) -> Preview:
    """Return the first `row_count` rows of `source` as text, without empty columns, with times in `time_zone`."""
    batch = source.preview(row_count)
    rows = batch.lines.with_columns(
        note=pl.coalesce("Rejected: " + pl.col("rejected"), "Skipped: " + pl.col("skipped"))
    ).drop(HIDDEN_COLUMNS, strict=False)
    if "title" in rows and rows["title"].equals(rows["name"]):
        rows = rows.drop("name")
    if "sale_price" in rows:
        rows = rows.with_columns(pl.col("sale_price").replace(0, None))  # 0 means no sale
    rows = rows.select("line", "note", pl.exclude("line", "note"))
    formatted_rows = rows.select(_format_column(column, time_zone) for column in rows if column.count())
    kind = "interactions" if batch.events.height else "products"
    cells = [list(row) for row in formatted_rows.iter_rows()]
    warnings = [*_describe_placeholders(batch.events), *source.summary.get_warnings()]
    return Preview(kind, formatted_rows.columns, cells, list(source.unread_columns), warnings)


def _describe_placeholders(events: pl.DataFrame) -> list[str]:
    """Return a warning for each identifier that one row of `events` suffices to show as a placeholder."""
    texts = []
    for cells in events.select(IDENTIFIER_COLUMNS).iter_rows():
        identifiers = parse_identifiers(*cells)
        texts += [
            identifier[1][:MAX_CELL_LENGTH]
            for identifier in identifiers
            if identifier and is_placeholder(identifier, [identifiers], lambda key: key)
        ]
    return [
        f"“{text}” is a placeholder, not a customer. Its rows go by their other ids and addresses, or count as guests'."
        for text in dict.fromkeys(texts)
    ]


def _format_column(column: pl.Series, time_zone: str) -> pl.Series:
    if column.dtype == TIME:
        column = column.dt.convert_time_zone(time_zone).dt.strftime("%Y-%m-%d %H:%M")
    elif column.dtype == TEXTS:
        column = column.list.join(", ")
    elif column.dtype == pl.Boolean:
        column = column.replace_strict({True: "yes", False: "no"}, return_dtype=pl.String)
    elif column.dtype == pl.Float64:
        column = column.round(4).cast(pl.String).str.strip_suffix(".0")
    text = column.cast(pl.String).fill_null("")
    return text if column.name == "note" else text.str.head(MAX_CELL_LENGTH)
