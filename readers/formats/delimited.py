"""CSV and other delimited text.

polars parses the cells, but it fails on a stray quote (32" TV) and does not report line numbers. So the text is first
split into records with a regular expression, and the few records with invalid quoting are requoted.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from statistics import median

import polars as pl

from readers import limits
from readers.errors import ReadError
from readers.formats import text
from readers.formats.files import File
from readers.formats.raw_table import (
    ERROR_COLUMN,
    HEADER_SEARCH_ROWS,
    LINE_COLUMN,
    TOO_MANY_CELLS,
    TRUNCATED_ROW,
    Header,
    RawTable,
    check_cell_lengths,
    find_header,
    select_data_rows,
)
from readers.parsing.formulas import unescape_formula

QUOTED_CELL = r'"[^"]*(?:""[^"]*)*"'


class Dialect:
    """The record and cell patterns for one `separator`. A regular record is one with valid quoting."""

    def __init__(self, separator: str) -> None:
        self.separator = separator
        delimiter = re.escape(separator) if separator == "|" else separator
        strict_cell = rf'(?:{QUOTED_CELL}|[^"{delimiter}\n]*)'
        lenient_cell = rf"(?: *{QUOTED_CELL} *|[^{delimiter}\n]*)"
        closed_cell = rf'(?: *{QUOTED_CELL} *{delimiter}|(?: *[^ "{delimiter}\n][^{delimiter}\n]*| *){delimiter})'
        open_quote = rf"{closed_cell}* *{QUOTED_CELL[:-1]}\z"
        self.regular_record_pattern = rf"^{strict_cell}(?:{delimiter}{strict_cell})*$"
        self.record_pattern = rf"{lenient_cell}(?:{delimiter}{lenient_cell})*\n"
        self.open_quote_pattern = rf"^{open_quote}"
        self.record_or_remainder_pattern = rf"{open_quote}|{self.record_pattern}"
        self.cell_pattern = re.compile(rf"{delimiter}(?: *({QUOTED_CELL}) *(?={delimiter}|\Z)|([^{delimiter}]*))")

    def split_records(self, block: str, final: bool) -> tuple[pl.Series, str]:
        """Return the records of `block` and, unless it is `final`, the start of a record that continues after it."""
        matches = (
            pl.Series([block])
            .str.extract_all(self.record_pattern if final else self.record_or_remainder_pattern)
            .explode()
        )
        remainder = "" if final else matches[-1]
        return (matches if final else matches[:-1]).str.strip_suffix("\n"), remainder

    def split_cells(self, record: str) -> list[str]:
        """Return the unquoted cells of `record`."""
        matches = self.cell_pattern.findall(self.separator + record)
        return [quoted[1:-1].replace('""', '"') if quoted else unquoted for quoted, unquoted in matches]

    def parse_top_rows(self, block: str, row_count: int) -> list[list[str]]:
        """Return the cells of the first `row_count` records of `block`."""
        records = self.split_records(block, final=True)[0].head(row_count)
        return [self.split_cells(record)[: limits.MAX_COLUMNS + 1] for record in records]

    def count_cells(self, records: pl.Series) -> pl.Series:
        """Return the number of cells in each regular record."""
        if records.str.contains('"', literal=True).any():
            records = records.str.replace_all('"[^"]*"', "")
        return records.str.count_matches(self.separator, literal=True) + 1

    def repair_records(self, records: pl.Series) -> pl.Series:
        """Return `records` with every cell of the irregular ones quoted. The series is modified in place."""
        irregular_indices = (~records.str.contains(self.regular_record_pattern)).arg_true()
        rows = map(self.split_cells, records.gather(irregular_indices))
        quoted = [self.separator.join('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows]
        return records.scatter(irregular_indices, quoted) if quoted else records


DIALECTS = {"comma": Dialect(","), "semicolon": Dialect(";"), "tab": Dialect("\t"), "pipe": Dialect("|")}


class DelimitedTable(RawTable):
    """A delimited text file, whose separator and header row are detected unless they are specified."""

    def __init__(
        self,
        file: File,
        known_names: Collection[str],
        encoding: str | None,
        separator: str | None,
        header_row: int | None,
    ) -> None:
        self.file = file
        self.encoding = encoding
        cache_key = f"top rows {encoding} {header_row}"
        if cache_key not in file.cache:
            head = next(text.iter_line_blocks(file, encoding), "\n")
            row_count = max(HEADER_SEARCH_ROWS, header_row or 0)
            file.cache[cache_key] = {
                name: dialect.parse_top_rows(head, row_count) for name, dialect in DIALECTS.items()
            }
        candidates = [
            (DIALECTS[name], *_find_header_and_width(rows, known_names, header_row))
            for name, rows in file.cache[cache_key].items()
            if separator in (None, name)
        ]
        self.dialect, self.header, _ = max(
            candidates, key=lambda candidate: (candidate[1].known_name_count, candidate[2])
        )
        self.columns = self.header.columns
        top_rows = file.cache[cache_key][next(name for name in DIALECTS if DIALECTS[name] is self.dialect)]
        header_cells = (
            top_rows[self.header.first_data_index - 1] if self.header.first_data_index else None
        )  # joined files repeat them
        sample = [
            row for row in top_rows[self.header.first_data_index :] if "".join(row).strip() and row != header_cells
        ]
        # The last row may be cut off, or be a footer.
        self.min_width, self.max_width = _infer_width_range(sample[:-1], len(self.columns))
        self.final_cells = {row[-1].strip() for row in sample}

    def iter_chunks(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        next_line, rows_to_skip = 1, self.header.first_data_index
        for records, block, ends_in_partial_row in self._iter_record_blocks():
            line_counts = records.str.count_matches("\n", literal=True).cast(pl.Int64) + 1
            line_numbers = line_counts.cum_sum() - line_counts + next_line
            next_line += int(line_counts.sum())
            cells = self._parse_cells(records, block).with_columns(line_numbers.alias(LINE_COLUMN))
            if ends_in_partial_row:
                cells[-1, ERROR_COLUMN] = TRUNCATED_ROW
            cells, rows_to_skip = cells[rows_to_skip:], max(rows_to_skip - len(records), 0)
            if records.str.len_bytes().gt(limits.MAX_CELL_BYTES).any():
                check_cell_lengths(cells, cells[LINE_COLUMN])
            rows = select_data_rows(cells, columns)
            yield rows.with_columns(
                unescape_formula(pl.col(column)) for column in columns if _may_be_escaped(rows[column])
            )

    def _iter_record_blocks(self) -> Iterator[tuple[pl.Series, str, bool]]:
        """Yield regular records, their joined text, and whether the last of them is cut off."""
        remainder, is_truncated = "", False
        for block in text.iter_line_blocks(self.file, self.encoding, terminate=False):
            block = remainder + block
            if not block.endswith("\n"):
                remainder = block
                continue
            records, remainder = text.split_lines(block), ""
            is_regular = '"' not in block or records.str.contains(self.dialect.regular_record_pattern).all()
            if not is_regular:
                records, remainder = self.dialect.split_records(block, final=False)
                if len(remainder) > limits.MAX_ROW_BYTES:
                    limit = limits.format_size(limits.MAX_ROW_BYTES)
                    raise ReadError(f"A row is longer than the limit of {limit}. Is a closing quote missing?")
            if not remainder and len(records) and self._is_short(records[-1]):  # deferred: it may be the file's last
                records, remainder, is_regular = records[:-1], records[-1] + "\n", False
            if len(records):
                yield *((records, block) if is_regular else self._repair_records(records)), False
        if remainder:
            records, is_partial = self._split_tail(remainder)
            is_terminated = remainder.rstrip(" ").endswith(("\n", '"')) or not remainder.strip()
            is_truncated = is_partial or (not is_terminated and self._may_end_mid_value(records[-1]))
            yield *self._repair_records(records), is_partial
        self.file.is_truncated = is_truncated

    def _split_tail(self, tail: str) -> tuple[pl.Series, bool]:
        """Return the records at the end of the file, and whether the last is cut off."""
        terminated = tail.removesuffix("\n") + "\n"
        records, last_record = self.dialect.split_records(terminated, final=False)
        lines = self.dialect.split_records(last_record, final=True)[0]
        if pl.Series([last_record]).str.contains(self.dialect.open_quote_pattern).item():
            # A stray quote is followed by rows of the usual width; the lines of a cell that is cut off are not.
            widths = self.dialect.count_cells(self.dialect.repair_records(lines.clone()))
            row_count = widths.is_between(self.min_width, self.max_width).sum()
            if row_count * 2 <= len(lines) or (len(lines) == 1 and tail != terminated):
                return records.append(pl.Series([last_record.removesuffix("\n") + '"'])), True
        return records.append(lines), self._is_short(lines[-1])

    def _may_end_mid_value(self, record: str) -> bool:
        """Return whether the last cell of `record` equals none in the first rows, and is shorter than one of them."""
        cell = self.dialect.split_cells(record)[-1].strip()
        return cell not in self.final_cells and any(len(cell) < len(other) for other in self.final_cells)

    def _is_short(self, record: str) -> bool:
        cells = self.dialect.split_cells(record)
        return len(cells) < self.min_width and bool("".join(cells).strip())

    def _repair_records(self, records: pl.Series) -> tuple[pl.Series, str]:
        records = self.dialect.repair_records(records)
        return records, records.str.join("\n").item() + "\n"

    def _parse_cells(self, records: pl.Series, block: str) -> pl.DataFrame:
        """Return the header's columns, with `ERROR_COLUMN` set in each row that has too many cells."""
        surplus = [f"\0{index}" for index in range(len(self.columns), self.max_width)]
        separator = self.dialect.separator
        # A first line of full width keeps polars from inferring the width, or the compression, from the data.
        content = f"{separator * self.max_width}\n{block}".encode()
        schema = dict.fromkeys([*self.columns, *surplus, ERROR_COLUMN], pl.String)
        cells = pl.read_csv(content, has_header=False, separator=separator, schema=schema, truncate_ragged_lines=True)
        # Surplus cells shift the values after them, also where the row's last cells are empty.
        is_too_wide = self.dialect.count_cells(records) > self.max_width
        if is_too_wide.any():
            is_too_wide &= records.str.contains(rf'[^\s"{separator}]')
        has_surplus_cells = pl.any_horizontal(
            pl.lit(is_too_wide), *(pl.col(name).str.contains(r"\S") for name in surplus)
        )
        return (
            cells[1:]
            .with_columns(pl.when(has_surplus_cells).then(pl.lit(TOO_MANY_CELLS)).alias(ERROR_COLUMN))
            .drop(surplus)
        )


def _infer_width_range(sample: list[list[str]], column_count: int) -> tuple[int, int]:
    """Return the minimum and maximum cell count of a complete row.

    Some programs end every row with a separator, and some omit empty cells at the end of a row.
    """
    if not sample:
        return column_count, column_count + 1
    typical_width = sorted(map(len, sample))[len(sample) // 10]
    return min(typical_width, column_count), max(typical_width, column_count)


def _find_header_and_width(
    rows: list[list[str]], known_names: Collection[str], header_row: int | None
) -> tuple[Header, float]:
    """Return the header among `rows`, and the median cell count of the rows below it."""
    header = find_header(rows, known_names, header_row)
    widths = [len(row) for row in rows[header.first_data_index :] if any(row)] or [len(header.columns)]
    return header, min(median(widths), len(header.columns))


def _may_be_escaped(cells: pl.Series) -> bool:
    return bool(cells.str.starts_with("'").any())
