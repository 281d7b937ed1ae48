"""Rows with too many or too few cells, and detection of truncated files."""

import pytest

from readers import open_file
from readers.formats.raw_table import TOO_MANY_CELLS, TRUNCATED_ROW

CATALOGUE = "id,name,description,price\n1,Cap,Wool,199\n2,Mug,Clay,249\n"


@pytest.fixture(params=["one block", "small blocks"])
def read_rejections(request, write_file):
    """Return each row's rejection, and whether the file is truncated."""
    if request.param == "small blocks":
        request.getfixturevalue("small_blocks")

    def read_rejections(content):
        (source,) = open_file(write_file(content)).sources
        return [reason for batch in source.batches() for reason in batch.lines["rejected"]], source.is_truncated

    return read_rejections


def test_row_with_empty_surplus_cells_is_rejected(read_file, sample_directory):
    products = read_file(sample_directory / "woo-backslash-quote.csv").products
    assert products["price"].to_list() == [10, None, 30, 40, 50]
    assert products.select("product_id", "rejected").row(1) == ("2", TOO_MANY_CELLS)


@pytest.mark.parametrize("suffix", [",", ",,"])
def test_trailing_separator_on_every_row_is_accepted(read_rejections, suffix):
    rows = ["1,Cap,5", "2,Mug,6", "3,Pot, large,", "4,Pan,7"]
    content = "id,name,price\n" + "".join(f"{row}{suffix}\n" for row in rows) + ",,,,,,,,\n"
    assert read_rejections(content) == ([None, None, TOO_MANY_CELLS, None], False)


@pytest.mark.parametrize("tail", ["3,Pot", "3,Pot\n", '3,Pot,"Iron, with', '3,Pot,"Iron\nand\nste', '3,Pot,Iron,"19'])
def test_partial_last_row_is_rejected(read_rejections, tail):
    rows = "".join(f"a{number},Hat,Felt,5\n" for number in range(30))
    assert read_rejections(CATALOGUE + rows + tail) == ([None] * 32 + [TRUNCATED_ROW], True)


@pytest.mark.parametrize(
    ("tail", "expected"),
    [("3,Pot,Iron,1", True), ("3,Pot,Iron,", True), ("3,Pot,Iron,1\n", False), ('3,Pot,Iron,"1"', False)],
)
def test_short_unterminated_last_value_marks_file_truncated(read_rejections, tail, expected):
    assert read_rejections(CATALOGUE + tail) == ([None] * 3, expected)


@pytest.mark.parametrize("price", ["5", "350"])
def test_typical_unterminated_last_value_is_not_truncation(read_rejections, price):
    assert read_rejections(f"{CATALOGUE}3,Pin,Iron,5\n4,Pot,Iron,{price}") == ([None] * 4, False)


def test_omitted_empty_final_cells_are_not_truncation(read_rejections):
    assert read_rejections("id,name,price,brand\n1,Cap,5\n2,Mug,6,Acme\n3,Pot,7\n") == ([None] * 3, False)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"id": 1, "name": "Cap"}\n{"id": 2, "na', True),
        ('{"id": 1, "name": "Cap"}', False),
        ('[{"id": 1, "name": "Cap"},\n', True),
        ('[{"id": 1, "name": "Cap"}]', False),
    ],
)
def test_truncated_json_is_detected(read_rejections, content, expected):
    assert read_rejections(content)[1] is expected
