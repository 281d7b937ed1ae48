"""Excel and OpenDocument workbooks."""

from collections.abc import Collection, Iterator, Sequence

import fastexcel
import polars as pl

from readers import limits
from readers.errors import ReadError
from readers.formats.files import ZIP_MAGIC, File, check_fits_memory, list_zip_members
from readers.formats.raw_table import (
    ERROR_COLUMN,
    HEADER_SEARCH_ROWS,
    LINE_COLUMN,
    RawTable,
    find_header,
    select_data_rows,
)
from readers.formats.workbook_extents import check_extents

MAGIC = (*ZIP_MAGIC, b"\xd0\xcf\x11\xe0")


class WorkbookTable(RawTable):
    """The sheet named `sheet`, or else the sheets whose header best matches `known_names`."""

    decimal_mark = "point"

    def __init__(self, file: File, known_names: Collection[str], sheet: str | None, header_row: int | None) -> None:
        self.file = file
        if "sheets" not in file.cache:
            file.cache["sheets"] = _load_sheets(file)
        sheets: dict[str, pl.DataFrame] = file.cache["sheets"]
        if sheet is not None and sheet not in sheets:
            message = f"There is no sheet named {sheet}. Choose from {', '.join(sheets)}."
            raise ReadError(message, option="sheet", choices=sheets)
        headers = {
            name: find_header(
                cells.head(max(HEADER_SEARCH_ROWS, header_row or 0)).fill_null("").rows(), known_names, header_row
            )
            for name, cells in sheets.items()
            if sheet in (None, name)
        }
        table_names = [name for name, header in headers.items() if header.known_name_count >= 2] or list(headers)
        self.header = headers[max(table_names, key=lambda name: headers[name].known_name_count)]
        self.columns = self.header.columns
        # Sheets with the same columns are one table that was split, as by year.
        self.sheets = [
            (sheets[name], headers[name].first_data_index)
            for name in table_names
            if headers[name].columns == self.columns
        ]
        self.conflicting_sheet_names = table_names if len(self.sheets) < len(table_names) else []

    def iter_chunks(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        if self.conflicting_sheet_names:
            names = ", ".join(self.conflicting_sheet_names)
            message = f"The workbook has different tables on the sheets {names}. Set sheet to one."
            raise ReadError(message, option="sheet", choices=self.conflicting_sheet_names)
        rows_read, row_count = 0, sum(sheet.height for sheet, _ in self.sheets)
        for sheet, first_data_index in self.sheets:
            cells = sheet.rename(dict(zip(sheet.columns, self.columns, strict=True))).with_row_index(
                LINE_COLUMN, offset=1
            )
            for chunk in cells[first_data_index:].iter_slices(limits.BLOCK_ROWS):
                self.file.progress = (rows_read + chunk[LINE_COLUMN][-1]) / row_count
                yield select_data_rows(chunk.with_columns(pl.lit(None, pl.String).alias(ERROR_COLUMN)), columns)
            rows_read += sheet.height


def _load_sheets(file: File) -> dict[str, pl.DataFrame]:
    """Return the visible, non-empty sheets of `file` by name, with all cells as text."""
    is_zip = file.head.startswith(ZIP_MAGIC)
    check_fits_memory(sum(member.file_size for member in list_zip_members(file)) if is_zip else file.size, "workbook")
    check_extents(file)
    try:
        workbook = fastexcel.read_excel(b"".join(file.blocks()))
        loaded_sheets = [
            workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in workbook.sheet_names
        ]
        sheets = {
            sheet.name: sheet.to_polars() for sheet in loaded_sheets if sheet.visible == "visible" and sheet.height
        }
    except fastexcel.FastExcelError as error:
        raise ReadError("The file is not a workbook, or it is damaged or protected by a password.") from error
    if not sheets:
        raise ReadError("The workbook is empty.")
    return {name: cells.select(pl.all().str.normalize("NFC")) for name, cells in sheets.items()}
