"""The CSV export format."""

from collections.abc import Iterable, Iterator
from typing import Literal

import polars as pl
from pydantic import Field

from comordo.serving.exports import Exporter, Options
from readers.parsing.formulas import escape_formula
from readers.parsing.strings import cast_to_text

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t"}
DATETIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.f%:z"


class CsvOptions(Options):
    """The dialect of a CSV file."""

    separator: Literal["comma", "semicolon", "tab"] = Field("comma", description="What stands between the columns.")
    excel: bool = Field(False, description="Start with the mark that tells Excel how to read å, é and other letters.")
    guard_formulas: bool = Field(
        True, description="Put ' before text that starts with =, +, - or @, so that no spreadsheet runs it."
    )


class CsvExporter(Exporter):
    """Writes UTF-8 CSV."""

    name = "csv"
    title = "CSV"
    description = "For spreadsheets, e-mail tools and almost anything else."
    content_type = "text/csv; charset=utf-8"
    options_model = CsvOptions

    def write(self, tables: Iterator[pl.DataFrame]) -> Iterator[bytes]:
        return encode_csv(tables, self.options)


def encode_csv(tables: Iterable[pl.DataFrame], options: CsvOptions) -> Iterator[bytes]:
    """Yield `tables` as one CSV file, with a chunk for each table. A list value is written as a JSON array."""
    for table_index, table in enumerate(tables):
        cells = table.with_columns(cast_to_text(column) for column in table if column.dtype.is_nested())
        if options.guard_formulas:
            cells = cells.with_columns(escape_formula(pl.col(pl.String)))
            cells.columns = pl.select(escape_formula(pl.lit(pl.Series(cells.columns)))).to_series().to_list()
        yield cells.write_csv(
            include_header=table_index == 0,
            include_bom=table_index == 0 and options.excel,
            separator=SEPARATORS[options.separator],
            datetime_format=DATETIME_FORMAT,
        ).encode()
