"""Number formats, and inference of the decimal mark."""

import polars as pl
import pytest

from readers import ReadError
from readers.parsing.numbers import parse_numbers_by_decimal_mark

TEXTS_BY_NUMBER = {
    1249.5: ["1249.5", "1,249.50", "1.249,50", "1 249,50 kr", "1\u202f249,5", "1'249.50", "$1,249.50", "SEK 1249,50"],
    1234567: ["1,234,567", "1.234.567", "12,34,567", "1.234567e6"],
    -5: ["-5", "−5", "(5.00)", "5-", "-€5", "€-5"],
    99: ["99:-", "99,-", "99 st", "９９", "+99"],
    0.125: ["0.125", "0,125", ".125"],
    None: ["1,2,3", "12.34.56", "inf", "about 5", "5 5", ".", "1e999", "2026-03-02"],
}


def format_price_csv(*texts):
    return "user_id;item_id;price\n" + "".join(f"1;a;{text}\n" for text in texts)


@pytest.mark.parametrize("number", TEXTS_BY_NUMBER)
def test_unambiguous_number_parses_to_one_value(number):
    numbers_by_mark = pl.DataFrame(parse_numbers_by_decimal_mark(pl.Series(TEXTS_BY_NUMBER[number])))
    assert [set(row) - {None} for row in numbers_by_mark.rows()] == [{number} - {None}] * numbers_by_mark.height


@pytest.mark.parametrize(("last_price", "expected"), [("2,5", 1234), ("2.5", 1.234)])
def test_decimal_mark_is_inferred_from_the_last_row(read_file, small_blocks, last_price, expected):
    assert read_file(format_price_csv("1.234", *["1"] * 60, last_price)).events["price"][0] == expected


@pytest.mark.parametrize("other_prices", [[], ["2,5", *["1"] * 60, "2.5"]])
def test_ambiguous_number_requires_decimal_mark(read_file, small_blocks, other_prices):
    with pytest.raises(ReadError, match=r"1\.234 on line 2 .* Set decimal_mark to point or comma"):
        read_file(format_price_csv("1.234", *other_prices))
    assert read_file(format_price_csv("1.234", *other_prices), decimal_mark="comma").events["price"][0] == 1234


def test_currency_is_extracted_from_the_price(read_file):
    events = read_file(format_price_csv("5 SEK", "€5", "$5", "n/a")).events
    assert events.select("price", "currency", "rejected").rows() == [
        (5, "SEK", None),
        (5, "EUR", None),
        (5, None, None),
        (None, None, None),
    ]
