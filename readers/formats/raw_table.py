"""The interface of all table formats, and header detection."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from readers import limits
from readers.errors import ReadError

# Added to the file's columns. The NUL prefix prevents a name collision.
LINE_COLUMN = "\0line"
ERROR_COLUMN = "\0fault"

TOO_MANY_CELLS = "more cells than there are columns"
TRUNCATED_ROW = "the file is cut off in this row"

HEADER_SEARCH_ROWS = 50


class RawTable:
    """A table with named columns whose cells are not yet parsed."""

    columns: tuple[str, ...]
    decimal_mark: str | None = None  # if the format defines one

    def iter_chunks(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Yield `columns`, `LINE_COLUMN` and `ERROR_COLUMN` for the non-empty rows. Text is trimmed, and never ''."""
        raise NotImplementedError


@dataclass(frozen=True)
class Header:
    """A table's column names and the position of its data."""

    columns: tuple[str, ...]
    first_data_index: int
    known_name_count: int  # the number of names that the reader recognises


@lru_cache(maxsize=20_000)
def normalize_column_name(name: str) -> str:
    """Return `name` without letter case, accents, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold()) or name.strip()


def find_header(rows: Sequence[Sequence[str]], known_names: Collection[str], header_row: int | None) -> Header:
    """Return the header at `header_row`, or else the row with the most `known_names`, or else the first wide row.

    Rows above the header are titles. If the row holds data, or `header_row` is 0, the columns are numbered.
    """
    rows = rows or [[]]
    scores = [
        len({normalize_column_name(cell) for cell in row if len(cell) < 100}.intersection(known_names)) for row in rows
    ]
    filled_counts = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if header_row is not None:
        if header_row > len(rows):
            raise ReadError(f"There is no row {header_row} to take column names from.", option="header_row")
        index, has_names = max(header_row - 1, 0), header_row > 0
    elif max(scores) >= 2:
        index, has_names = scores.index(max(scores)), True
    else:
        index = next(index for index, count in enumerate(filled_counts) if count >= 0.6 * max(filled_counts))
        has_names = scores[index] > 0 or not _is_data_row(rows[index], rows[(index + 1) % len(rows)])
    names = rows[index] if has_names else [""] * max(map(len, rows))
    return Header(deduplicate_column_names(names), index + has_names, scores[index])


def _is_data_row(row: Sequence[str], next_row: Sequence[str]) -> bool:
    """Return whether `row` has a number, an e-mail address, or an id with the same pattern as in `next_row`."""
    shapes = [[re.sub(r"\d+", "0", cell) for cell in cells] for cells in (row, next_row)]
    has_same_shape = any("0" in shape and shape == other for shape, other in zip(*shapes, strict=False))
    return has_same_shape or any(re.fullmatch(r"[\d.,:/ -]*\d|\S+@\S+", cell[:100]) for cell in row)


def check_cell_lengths(cells: pl.DataFrame, lines: pl.Series) -> None:
    """Raise `ReadError`, naming the line number from `lines`, if a text in `cells` exceeds `MAX_CELL_BYTES`."""
    for column in cells.select(pl.col(pl.String)):
        if (is_too_long := column.str.len_bytes() > limits.MAX_CELL_BYTES).any():
            limit = limits.format_size(limits.MAX_CELL_BYTES)
            raise ReadError(f"A cell on line {lines.filter(is_too_long)[0]} is longer than the limit of {limit}.")


def trim_cells(cells: pl.Expr) -> pl.Expr:
    """Return `cells` without surrounding whitespace, and null where nothing remains."""
    text = cells.str.strip_chars()
    return pl.when(text != "").then(text)


def select_data_rows(cells: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Return `columns` of `cells`, trimmed, without empty rows and the repeated headers of concatenated files."""
    rows = cells.lazy().select(LINE_COLUMN, ERROR_COLUMN, *(trim_cells(pl.col(column)) for column in columns)).collect()
    if not columns:
        return rows
    has_data = rows.select(
        pl.any_horizontal(pl.col(column).ne_missing(column) & pl.col(column).is_not_null() for column in columns)
    ).to_series()
    if has_data.all():
        return rows
    is_blank = rows.select(pl.all_horizontal(pl.col(column).is_null() for column in columns)).to_series()
    has_any_text = cells.select(
        pl.any_horizontal(pl.exclude(LINE_COLUMN).str.contains(r"\S")).fill_null(False)
    ).to_series()
    return rows.filter(has_data | (is_blank & has_any_text))


def deduplicate_column_names(names: Sequence[str]) -> tuple[str, ...]:
    """Return a unique, non-empty name for each of `names`, none of which polars would treat as a pattern."""
    distinct: dict[str, None] = {}
    for number, cell in enumerate(names, 1):
        name = " ".join(cell.split()).lstrip("^*") or f"Column {number}"
        while name in distinct:
            name = f"{name} ({number})"
        distinct[name] = None
    return tuple(distinct)
