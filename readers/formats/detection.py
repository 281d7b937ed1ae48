"""Detects a file's table format, and opens it as a `RawTable`."""

import re
from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import Field

from readers import limits
from readers.errors import ReadError
from readers.formats import parquet, text, workbook
from readers.formats.delimited import DelimitedTable
from readers.formats.files import File
from readers.formats.jsonlines import JsonLinesTable, is_json
from readers.formats.raw_table import RawTable
from readers.reader import PairsValidator, TextOptions

UNSUPPORTED_FORMATS = {
    rb"%PDF": "a PDF",
    rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF": "an image",
    rb"Rar!|7z\xbc\xaf|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|(?s:.{257})ustar": "an archive other than zip or gzip",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html)": "a web page",
    rb"(\xef\xbb\xbf)?\s*<([?!]|\w+[ :>])": "XML other than a product feed",
    rb"(?!\xff\xfe|\xfe\xff)([^\x01-\x08]*[\x01-\x08]){3}": "not text",
}


class TableOptions(TextOptions):
    """Options for files that are tables with named columns."""

    columns: Annotated[dict[str, str], PairsValidator] = Field(
        {}, description="What the file's columns hold, such as Buyer=customer_id or Note=ignore."
    )
    separator: Literal["comma", "semicolon", "tab", "pipe"] | None = Field(
        None, description="What stands between the cells of a text file."
    )
    header_row: int | None = Field(None, ge=0, le=1000, description="The row of the column names, or 0 for none.")
    sheet: str | None = Field(None, description="The sheet of a workbook to read.")


def open_raw_table(
    file: File, known_names: Collection[str], options: TableOptions, allow_json: bool = False
) -> RawTable:
    """Return `file` as a table of the detected format.

    `known_names` holds the normalized column names that the reader expects. JSON raises `ReadError` unless `allow_json`
    is set.
    """
    table: RawTable
    if file.head.startswith(parquet.MAGIC):
        table = parquet.ParquetTable(file)
    elif file.head.startswith(workbook.MAGIC):
        table = workbook.WorkbookTable(file, known_names, options.sheet, options.header_row)
    elif _detect_unsupported_format(file):
        raise ReadError(describe_unreadable_file(file))
    elif is_json(text.head(file, options.encoding)):
        if not allow_json:
            raise ReadError("The file is JSON, which this reader does not take.")
        table = JsonLinesTable(file, known_names, options.encoding)
    else:
        table = DelimitedTable(file, known_names, options.encoding, options.separator, options.header_row)
    if len(table.columns) > limits.MAX_COLUMNS:
        raise ReadError(f"The file has more than the limit of {limits.MAX_COLUMNS:,} columns.")
    return table


def describe_unreadable_file(file: File) -> str:
    """Return the error message for a `file` that no reader recognises."""
    description = _detect_unsupported_format(file) or "not a table of orders, events or products"
    return f"The file is {description}. Export the data as CSV, XLSX, JSON Lines or Parquet."


def _detect_unsupported_format(file: File) -> str | None:
    head = file.head[:1000]
    return next((name for signature, name in UNSUPPORTED_FORMATS.items() if re.match(signature, head)), None)
