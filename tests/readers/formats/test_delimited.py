"""Delimited text: separators, encodings, quoting and block boundaries."""

import csv
import io
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from readers import TableOptions, limits
from readers.formats.detection import open_raw_table
from readers.formats.files import list_files
from readers.formats.raw_table import LINE_COLUMN

CLEAN_CSV = "Kundnummer,Artikelnummer,Antal\n1,Å−1,2\n2,豆摆,3\n"
CSV_VARIANTS = {
    "semicolons": CLEAN_CSV.replace(",", ";"),
    "tabs": CLEAN_CSV.replace(",", "\t"),
    "bars": CLEAN_CSV.replace(",", "|"),
    "windows": CLEAN_CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN_CSV.replace("\n", "\r"),
    "utf-16": CLEAN_CSV.encode("utf-16"),
    "separate accents": CLEAN_CSV.replace("Å", "A\u030a"),
    "capitals": CLEAN_CSV.upper(),
    "spaces": CLEAN_CSV.replace(",Å−1,", ', "Å−1" ,'),
    "title": "sep=,\nOrders, March\nDatum,2026-04-01\n\n" + CLEAN_CSV,
    "empty rows": CLEAN_CSV.replace("2\n", "2\n\n  \n,,\n").rstrip(),
    "empty column": CLEAN_CSV.replace("\n", ",\n"),
    "joined files": CLEAN_CSV.replace("2\n", "2\n\ufeffKundnummer,Artikelnummer,Antal\n"),
}


def read_cells(path, **options):
    table = open_raw_table(list_files(path, path.name)[0], {"a", "b"}, TableOptions(**options))
    return [row for rows in table.iter_chunks(table.columns) for row in rows.select(LINE_COLUMN, *table.columns).rows()]


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_csv_variants_give_the_same_rows(read_file, variant):
    events = read_file(CSV_VARIANTS[variant]).events
    assert events.select("customer_id", "product_id", "quantity").rows() == [("1", "Å−1", 2), ("2", "豆摆", 3)]


def test_encoding_is_detected_after_the_first_block(read_file, small_blocks):
    text = "user_id,item_id\n" + "1,a\n" * 100 + "1,Smörgås\n"
    assert read_file(text.encode("cp1252")).events["product_id"][-1] == "Smörgås"
    assert read_file("user_id,item_id\n1,Чай\n".encode("cp1251"), encoding="cp1251").events["product_id"][0] == "Чай"


def test_stray_quotes_are_read_as_text(write_file):
    text = 'a,b\n32" TV,1\n"Big" mug,2\n"two\nlines",3\nshort\n"open,4\nlast,5\n'
    assert read_cells(write_file(text)) == [
        (2, '32" TV', "1"),
        (3, '"Big" mug', "2"),
        (4, "two\nlines", "3"),
        (6, "short", None),
        (7, '"open', "4"),
        (8, "last", "5"),
    ]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    rows=st.lists(st.tuples(*[st.text('x,;" \nå', max_size=8)] * 2), max_size=12),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block_bytes=st.sampled_from([16, 50, 1000]),
)
def test_csv_module_output_round_trips_at_any_block_size(write_file, rows, quoting, block_bytes):
    buffer, expected = io.StringIO("a,b\r\n"), []
    buffer.seek(0, io.SEEK_END)
    for row in rows:
        if any(cell.strip() for cell in row):
            expected.append((buffer.getvalue().count("\n") + 1, *(cell.strip() or None for cell in row)))
        csv.writer(buffer, quoting=quoting).writerow(row)
    with patch.multiple(limits, HEAD_BYTES=block_bytes, BLOCK_BYTES=block_bytes):
        assert read_cells(write_file(buffer.getvalue())) == expected


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.text('x," \n', max_size=60))
def test_invalid_quoting_is_parsed_independently_of_block_size(write_file, text):
    path = write_file("a,b\n" + text)
    # The expected row width is inferred from the first block, so in both reads that block is the header alone.
    with patch.object(limits, "HEAD_BYTES", len("a,b\n")):
        expected = read_cells(path)
        with patch.object(limits, "BLOCK_BYTES", 8):
            assert read_cells(path) == expected
