"""The extent of each sheet of a workbook, measured before it is loaded.

A sheet is loaded as a dense rectangle, so one stray cell far from the table can take gigabytes. The dimensions that a
file declares may be missing or false, so the cells that hold a value are measured.
"""

import re
import struct
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from string import ascii_uppercase
from typing import IO
from xml.parsers import expat

import polars as pl

from readers import limits
from readers.errors import ReadError
from readers.formats.files import ZIP_MAGIC, File, translate_archive_errors

XLSX_TAG = r"<(?:\w+:)?(?:c|row)(?:\s[^<>]*)?/?>"
XLSX_SHARED_STRING = re.compile(rb"<(?:\w+:)?si[\s/>]")
XLSX_STRING_INDEX = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>\s*(\d{1,10})""")
MAX_UNCOUNTED_STRING_BYTES = 100
XLS_SHEET_START = re.compile(rb"\x09\x08[\x08\x10]\x00\x00[\x05\x06]\x10\x00")  # a worksheet's BOF record
# The NUMBER, RK, LABELSST, BOOLERR, LABEL and FORMULA records of [MS-XLS], with their row and column.
XLS_CELL = re.compile(
    rb"(?s)(?:\x03\x02\x0e|\x7e\x02\x0a|\xfd\x00\x0a|\x05\x02\x08)\x00(...\x00)"
    rb"|(?:\x04\x02[\x09-\xff]|\x06\x00[\x17-\xff])\x00(...\x00)(?=[\x0f-\xff]\x00)"
)
XLSB_ROW, XLSB_VALUE_CELLS = 0, range(2, 12)  # record types of [MS-XLSB]


@dataclass(frozen=True, order=True)
class Cell:
    """The position of a cell, which prints in A1 notation."""

    row: int  # from 1, as is the column
    column: int

    def __str__(self) -> str:
        letters, column = "", self.column
        while column:
            column, index = divmod(column - 1, 26)
            letters = ascii_uppercase[index] + letters
        return f"{letters}{self.row}"


@dataclass(frozen=True)
class Extent:
    """The rectangle from A1 that contains all values of a sheet."""

    bottom_cell: Cell
    rightmost_cell: Cell

    @property
    def cell_count(self) -> int:
        return self.bottom_cell.row * self.rightmost_cell.column


def check_extents(file: File) -> None:
    """Raise `ReadError` if the sheets together span more cells than a file of this size may."""
    max_cells = min(limits.MAX_SHEET_CELLS, limits.MIN_SHEET_CELLS + limits.SHEET_CELLS_PER_BYTE * file.size)
    extents = [extent for extent in _measure_sheets(file) if extent]
    if sum(extent.cell_count for extent in extents) > max_cells:
        largest = max(extents, key=lambda extent: extent.cell_count)
        cells = " and ".join(map(str, sorted({largest.bottom_cell, largest.rightmost_cell})))
        raise ReadError(
            f"A sheet reaches to the cell {cells}, past the limit of {max_cells:,} cells for a workbook of this size. "
            "Delete the cells outside the table, or save it as CSV."
        )


def _measure_sheets(file: File) -> Iterator[Extent | None]:
    if not file.head.startswith(ZIP_MAGIC):
        yield from map(_measure_xls, XLS_SHEET_START.split(b"".join(file.blocks()))[1:])
        return
    with translate_archive_errors(), file.open_seekable() as stream, zipfile.ZipFile(stream) as archive:
        _check_text_size(file, _measure_shared_strings(archive))
        for name in archive.namelist():
            with archive.open(name) as part:
                if name == "content.xml":
                    yield from _OdsScanner(file).measure_sheets(part)
                elif re.fullmatch(r"xl/worksheets/[^/]+\.bin", name) and "binaryIndex" not in name:
                    yield _compute_extent(_iter_xlsb_cells(part.read()))
                elif not name.startswith("xl/media/"):
                    yield _measure_xlsx(part)


def _check_text_size(file: File, text_bytes: int) -> None:
    max_bytes = limits.MIN_SHEET_TEXT_BYTES + limits.SHEET_TEXT_EXPANSION * file.size
    if text_bytes > max_bytes:
        limit = limits.format_size(max_bytes)
        raise ReadError(f"The cells repeat text past the limit of {limit} for a workbook of this size. Save it as CSV.")


def _measure_shared_strings(archive: zipfile.ZipFile) -> int:
    """Return the bytes that long shared strings take once every cell that refers to one has a copy."""
    names = [name for name in archive.namelist() if name.lower() == "xl/sharedstrings.xml"]
    strings = XLSX_SHARED_STRING.split(archive.read(names[0]))[1:] if names else []
    sizes = {index: len(text) for index, text in enumerate(strings) if len(text) > MAX_UNCOUNTED_STRING_BYTES}
    if not sizes:
        return 0
    reference_counts: Counter[bytes] = Counter()
    for name in archive.namelist():
        with archive.open(name) as part:
            while block := part.read(limits.BLOCK_BYTES):  # a reference that spans two blocks is negligible
                reference_counts.update(XLSX_STRING_INDEX.findall(block))
    return sum(sizes.get(int(index), 0) * count for index, count in reference_counts.items())


def _compute_extent(cells: Iterable[tuple[int, int]]) -> Extent | None:
    """Return the extent of the (row, column) pairs, or None if there are none."""
    bottom = rightmost = (0, 0)
    for cell in cells:
        bottom = max(bottom, cell)
        if cell[1] >= rightmost[1]:
            rightmost = cell
    return Extent(Cell(*bottom), Cell(*rightmost)) if bottom[0] else None


def _measure_xlsx(part: IO[bytes]) -> Extent | None:
    frames, remainder = [], b""
    while block := part.read(limits.BLOCK_BYTES):
        block, bracket, remainder = (remainder + block).rpartition(b"<")
        remainder = bracket + remainder
        frames.append(_parse_xlsx_tags(block.decode(errors="ignore")))
    if not frames:
        return None
    # A row or cell without a reference follows the previous one.
    row_count, tag_count = pl.col("is_row").cum_sum().cast(pl.Int64), pl.int_range(pl.len())
    cells = pl.concat(frames).with_columns(
        row=(pl.col("row") - row_count).forward_fill().fill_null(0) + row_count,
        column=(pl.col("column") - tag_count).forward_fill().fill_null(0) + tag_count,
    )
    cells = cells.filter("has_value").select("row", "column")
    extremes = [cells.filter(pl.col(axis) == pl.col(axis).max()).max() for axis in cells.columns]
    return _compute_extent(pl.concat(extremes).drop_nulls().rows())


def _parse_xlsx_tags(xml: str) -> pl.DataFrame:
    """Return the row and column that each `row` and `c` tag states. A row tag is at column 0."""
    tags = pl.Series("tag", [xml]).str.extract_all(XLSX_TAG).explode().drop_nulls().to_frame()
    tag, reference = pl.col("tag"), pl.col("reference")
    tags = tags.with_columns(
        is_row=tag.str.contains(r"^<(\w+:)?row"),
        reference=tag.str.extract(r"""\sr\s*=\s*["']([A-Za-z]{0,6}[0-9]{1,10})"""),
    ).with_columns(letters=reference.str.strip_chars_end("0123456789"))
    columns = {
        letters: sum((ord(letter) - ord("@")) * 26**power for power, letter in enumerate(letters.upper()[::-1]))
        for letters in tags["letters"].drop_nulls().unique()
    }
    return tags.select(
        "is_row",
        has_value=~pl.col("is_row") & ~tag.str.ends_with("/>"),
        row=reference.str.strip_prefix(pl.col("letters")).str.to_integer(),
        column=pl.when("is_row").then(0).otherwise(pl.col("letters").replace_strict(columns, return_dtype=pl.Int64)),
    )


def _measure_xls(sheet: bytes) -> Extent | None:
    # Records are matched, not walked, since the container's own sectors may lie between them.
    positions = (struct.unpack("<HH", match[1] or match[2]) for match in XLS_CELL.finditer(sheet))
    return _compute_extent((row + 1, column + 1) for row, column in positions)


def _iter_xlsb_cells(sheet: bytes) -> Iterator[tuple[int, int]]:
    row = offset = 0
    while offset < len(sheet):
        record_type, offset = _read_varint(sheet, offset)
        size, offset = _read_varint(sheet, offset)
        number = int.from_bytes(sheet[offset : offset + 4], "little") + 1
        if record_type == XLSB_ROW:
            row = number
        elif record_type in XLSB_VALUE_CELLS:
            yield row, number
        offset += size


def _read_varint(content: bytes, offset: int) -> tuple[int, int]:
    """Return the integer at `offset`, which has 7 bits in each byte, and the offset after it."""
    value = 0
    for index, byte in enumerate(content[offset : offset + 4]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, offset + index + 1
    return value, len(content)


class _OdsScanner:
    """Follows the repeat counts of an OpenDocument spreadsheet without expanding them."""

    def __init__(self, file: File) -> None:
        self.file = file
        self.text_bytes = 0
        self.row_repeats = self.column_repeats = 1
        self.sheets: list[list[tuple[int, int]]] = [[]]  # the last cell with a value in each row
        self.row = self.column = 0

    def measure_sheets(self, content: IO[bytes]) -> list[Extent | None]:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._start_element
        parser.CharacterDataHandler = lambda text: self._count_text(len(text.strip()))  # not the indentation
        try:
            parser.ParseFile(content)
        except (expat.ExpatError, ValueError) as error:
            raise ReadError("The workbook is damaged.") from error
        _check_text_size(self.file, self.text_bytes)
        return list(map(_compute_extent, self.sheets))

    def _count_text(self, length: int) -> None:
        self.text_bytes += length * self.row_repeats * self.column_repeats

    def _start_element(self, name: str, attributes: dict[str, str]) -> None:
        if name == "table:table":
            self.sheets.append([])
            self.row = 0
        elif name == "table:table-row":
            self.row_repeats = int(attributes.get("table:number-rows-repeated", 1))
            self.row += self.row_repeats
            self.column = 0
        elif name == "text:s":  # a run of spaces
            self._count_text(int(attributes.get("text:c", 1)))
        elif name in ("table:table-cell", "table:covered-table-cell"):
            self.column_repeats = int(attributes.get("table:number-columns-repeated", 1))
            self.column += self.column_repeats
            self._count_text(len(attributes.get("office:string-value", "")))
            if any(key.startswith("office:") or key == "table:formula" for key in attributes):
                cells = self.sheets[-1]
                if cells and cells[-1][0] == self.row:
                    cells.pop()
                cells.append((self.row, self.column))
