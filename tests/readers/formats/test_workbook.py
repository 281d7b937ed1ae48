"""Workbooks: header detection, sheet selection and size limits."""

import io
import re
import struct
import zipfile
from datetime import UTC, datetime

import pytest
import xlsxwriter

from readers import ReadError

HEADER = ["Kundnummer", "Artikelnummer", "Datum"]


def build_workbook(top_left=(0, 0), **sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True, "default_date_format": "d/m/yy h:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row_index, row in enumerate(rows):
                sheet.write_row(top_left[0] + row_index, top_left[1], row)
    return buffer.getvalue()


def test_table_is_found_at_an_offset_on_any_sheet(read_file):
    rows = [["Orderrapport"], [], HEADER, [42, 71053, datetime(2026, 2, 3, 9, 15)], [], ["0042", "85123A", None]]
    events = read_file(build_workbook((2, 1), Info=[["About this report"]], Orders=rows)).events
    assert events.select("line", "customer_id", "product_id", "timestamp").rows() == [
        (6, "42", "71053", datetime(2026, 2, 3, 9, 15, tzinfo=UTC)),
        (8, "0042", "85123A", None),
    ]


def test_sheets_with_the_same_columns_are_concatenated(read_file):
    events = read_file(build_workbook(March=[HEADER, [1, "a"]], April=[HEADER, [2, "b"]])).events
    assert events["product_id"].to_list() == ["a", "b"]


def test_different_tables_require_the_sheet_option(read_file):
    content = build_workbook(Orders=[HEADER, [1, "a"]], Products=[["Artikelnummer", "Namn"], ["a", "Mössa"]])
    with pytest.raises(ReadError, match="Set sheet") as error_info:
        read_file(content)
    assert error_info.value.choices == ("Orders", "Products")
    assert read_file(content, sheet="Products").products["name"].to_list() == ["Mössa"]


def test_distant_cell_exceeds_the_cell_limit(read_file):
    with pytest.raises(ReadError, match="reaches to the cell ALL100001"):
        read_file(build_workbook(Orders=[HEADER, *[[]] * 99_999, [None] * 999 + ["x"]]))


def build_archive(parts):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def build_xlsx(extra_rows, dimension=""):
    with zipfile.ZipFile(io.BytesIO(build_workbook(Orders=[HEADER, [1, "a"]]))) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    sheet = re.sub("<dimension[^>]*>", dimension, parts["xl/worksheets/sheet1.xml"])
    parts["xl/worksheets/sheet1.xml"] = sheet.replace("</sheetData>", f"{extra_rows}</sheetData>")
    return build_archive(parts)


def build_ods(extra_rows):
    rows = "".join(
        "<table:table-row>"
        + "".join(
            f'<table:table-cell office:value-type="string"><text:p>{cell}</text:p></table:table-cell>' for cell in row
        )
        + '<table:table-cell table:number-columns-repeated="16000"/></table:table-row>'
        for row in (HEADER, [1, "a"])
    )
    table = f'<table:table table:name="Orders">{rows}{extra_rows}</table:table>'
    return build_archive(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f"<office:document-content>{table}</office:document-content>",
        }
    )


@pytest.mark.parametrize("dimension", ["", '<dimension ref="A1:C2"/>'])
@pytest.mark.parametrize(
    ("row", "cell"),
    [
        ('<row r="1048576"><c r="AN1048576"><v>1</v></c></row>', "AN1048576"),
        ("<row><c t='n' r='CV1000000'><v>1</v></c></row>", "CV1000000"),
        ('<row r="999999"/><row>' + "<c/>" * 99 + "<c><v>1</v></c></row>", "CV1000000"),
        ('<row r="3"><c r="XFD3"><v>1</v></c></row><row r="9000"><c r="A9000"><v>1</v></c></row>', "XFD3 and A9000"),
    ],
    ids=["explicit", "other attribute order", "implicit", "two cells"],
)
def test_xlsx_cell_limit_ignores_the_declared_dimension(read_file, dimension, row, cell):
    with pytest.raises(ReadError, match=f"reaches to the cell {cell},"):
        read_file(build_xlsx(row, dimension))


def test_formatted_empty_cells_do_not_count_towards_the_limit(read_file):
    xlsx = build_xlsx('<row r="1048576"><c r="XFD1048576" s="0"/></row>', '<dimension ref="A1:XFD1048576"/>')
    ods = build_ods('<table:table-row table:number-rows-repeated="1048000"><table:table-cell/></table:table-row>')
    assert read_file(xlsx).events["product_id"].to_list() == read_file(ods).events["product_id"].to_list() == ["a"]


def test_repeated_ods_cells_count_towards_the_limit(read_file):
    cell = '<table:table-cell office:value-type="float" office:value="1" table:number-columns-repeated="100"/>'
    with pytest.raises(ReadError, match="reaches to the cell CV1000000,"):
        read_file(build_ods(f'<table:table-row table:number-rows-repeated="999998">{cell}</table:table-row>'))


def test_cell_limit_applies_to_xls_and_xlsb(read_file):
    sheet_start = struct.pack("<4H12x", 0x809, 16, 0x600, 0x10)
    with pytest.raises(ReadError, match="reaches to the cell IV65536,"):
        read_file(b"\xd0\xcf\x11\xe0" + sheet_start + struct.pack("<5Hd", 0x203, 14, 65535, 255, 15, 1))
    records = struct.pack("<2BI", 0, 4, 999_999) + struct.pack("<2B2Id", 5, 16, 99, 0, 1)
    with pytest.raises(ReadError, match="reaches to the cell CV1000000,"):
        read_file(build_archive({"xl/workbook.bin": "", "xl/worksheets/sheet1.bin": records}))


def test_repeated_long_text_exceeds_the_text_limit(read_file):
    cell = f'<table:table-cell office:value-type="string"><text:p>{"x" * 30_000}</text:p></table:table-cell>'
    ods = build_ods(f'<table:table-row table:number-rows-repeated="100000">{cell}</table:table-row>')
    xlsx = build_workbook(Orders=[HEADER, *[[1, "x" * 30_000]] * 5_000])
    for content in (ods, xlsx):
        with pytest.raises(ReadError, match="repeat text past the limit"):
            read_file(content)
