"""Delimited text without a header or quoting, as in research data sets."""

from collections.abc import Iterator, Sequence

import polars as pl

from readers.formats import text
from readers.formats.files import File
from readers.formats.raw_table import ERROR_COLUMN, LINE_COLUMN, TOO_MANY_CELLS, RawTable, select_data_rows


class HeaderlessTable(RawTable):
    """Lines that are split at `separator` into `columns`."""

    def __init__(self, file: File, separator: str, columns: Sequence[str], encoding: str | None) -> None:
        self.file = file
        self.separator = separator
        self.columns = tuple(columns)
        self.encoding = encoding

    def iter_chunks(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        parts = pl.col("text").str.split_exact(self.separator, len(self.columns))
        error = pl.when(pl.col(ERROR_COLUMN).str.contains(r"\S")).then(pl.lit(TOO_MANY_CELLS)).alias(ERROR_COLUMN)
        for lines in text.lines(self.file, self.encoding):
            cells = lines.select(
                pl.col("line").alias(LINE_COLUMN), parts.struct.rename_fields([*self.columns, ERROR_COLUMN])
            )
            yield select_data_rows(cells.unnest("text").with_columns(error), columns)
