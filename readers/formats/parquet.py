"""Parquet, whose columns keep their types."""

from collections.abc import Iterator, Sequence

import polars as pl

from readers import limits
from readers.errors import ReadError
from readers.formats.files import File
from readers.formats.raw_table import ERROR_COLUMN, LINE_COLUMN, RawTable, deduplicate_column_names, trim_cells

MAGIC = b"PAR1"
CORRUPT_FILE_MESSAGE = "The Parquet file is cut short or damaged."


class ParquetTable(RawTable):
    """A Parquet file, read in chunks of `BLOCK_ROWS` rows."""

    def __init__(self, file: File) -> None:
        self.file = file
        try:
            with file.open_seekable() as stream:
                self.columns = deduplicate_column_names(list(pl.read_parquet_schema(stream)))
        except pl.exceptions.PolarsError as error:
            raise ReadError(CORRUPT_FILE_MESSAGE) from error

    def iter_chunks(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        with self.file.open_seekable() as stream:
            table = pl.scan_parquet(stream)
            row_count = table.select(pl.len()).collect().item()
            table = table.select(pl.nth(self.columns.index(column)).alias(column) for column in columns)
            table = table.with_columns(pl.col(pl.Categorical, pl.Enum, pl.Binary, pl.Null).cast(pl.String))
            table = table.with_columns(trim_cells(pl.col(pl.String)).name.keep()).with_row_index(LINE_COLUMN, offset=1)
            try:
                for rows in table.collect_batches(chunk_size=limits.BLOCK_ROWS):
                    self.file.progress = rows[LINE_COLUMN][-1] / row_count if row_count else 1.0
                    yield rows.with_columns(pl.lit(None, pl.String).alias(ERROR_COLUMN))
            except pl.exceptions.PolarsError as error:
                raise ReadError(CORRUPT_FILE_MESSAGE) from error
