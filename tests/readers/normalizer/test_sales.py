"""Sale prices, and the exclusive end of a sale."""

import io
from datetime import UTC, date, datetime

import polars as pl
import pytest

from readers.normalizer.json_input import normalize_json_products

NEXT_MIDNIGHT = datetime(2026, 3, 29, 22, tzinfo=UTC)  # in Stockholm, where 29 March has 23 hours
EXCLUSIVE_ENDS = {
    "2026-03-29": NEXT_MIDNIGHT,
    "2026-03-29 23:59": NEXT_MIDNIGHT,
    "2026-03-29T23:59:59": NEXT_MIDNIGHT,
    "2026-03-29T23:59:59.999+02:00": NEXT_MIDNIGHT,
    "2026-03-30T00:00:00": NEXT_MIDNIGHT,
    "2026-03-29T23:59-0800": datetime(2026, 3, 30, 8, tzinfo=UTC),
    "2026-03-29T15:30": datetime(2026, 3, 29, 13, 30, tzinfo=UTC),
}


def test_sale_end_includes_its_last_day_minute_or_second(normalize_products):
    rows = [{"sale_price": 5, "sale_starts_at": "2026-03-01", "sale_ends_at": end} for end in EXCLUSIVE_ENDS]
    products = normalize_products(*rows)
    assert products["sale_ends_at"].to_list() == list(EXCLUSIVE_ENDS.values())
    assert set(products["sale_starts_at"]) == {datetime(2026, 2, 28, 23, tzinfo=UTC)}


@pytest.mark.parametrize("text", ["29.03.2026", "3/29/2026", "29 mars 2026", "20260329", "46110", "29.03.2026 23.59"])
def test_date_in_any_format_includes_its_day(read_file, text):
    products = read_file(
        f"product_id,sale_price,End\na,5,{text}\n", zone="Europe/Stockholm", columns=["End=sale_ends_at"]
    )
    assert products.products["sale_ends_at"][0] == NEXT_MIDNIGHT


@pytest.mark.parametrize("format", ["parquet", "excel"])
def test_typed_date_includes_its_day(read_file, format):
    output = io.BytesIO()
    frame = pl.DataFrame({"product_id": ["a"], "sale_price": [5], "End": [date(2026, 3, 29)]})
    getattr(frame, f"write_{format}")(output)
    products = read_file(output.getvalue(), zone="Europe/Stockholm", columns=["End=sale_ends_at"]).products
    assert products["sale_ends_at"][0] == NEXT_MIDNIGHT


def test_sale_end_handles_daylight_saving_gap_at_midnight():
    products = normalize_json_products([{"product_id": "a", "sale_ends_at": "2026-09-05"}], "America/Santiago")
    assert products["sale_ends_at"][0] == datetime(2026, 9, 6, 4, tzinfo=UTC)


def test_null_sale_price_ends_the_sale_and_omitted_one_is_null():
    patches = [{"product_id": "a", "sale_price": None}, {"product_id": "a", "price": 9}]
    assert normalize_json_products(patches, "UTC")["sale_price"].to_list() == [0, None]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("product_id,price\na,9\n", [None]),
        ("product_id,name,price,sale_price\na,A,9,\nb,B,,\nc,C,9,7\n", [0, None, 7]),
        ("Handle,Title,Variant Price\na,A,9\n", [None]),
        ("Handle,Title,Variant Price,Variant Compare At Price\na,A,9,\nb,B,9,12\nc,C,9,9\n", [0, 9, 0]),
    ],
)
def test_only_file_with_sale_column_ends_a_sale(read_file, text, expected):
    assert read_file(text).products["sale_price"].to_list() == expected


def test_feed_without_sale_prices_ends_sales(read_file):
    feed = "<rss><channel><item><id>a</id><title>A</title><price>9 SEK</price></item></channel></rss>"
    assert read_file(feed).products["sale_price"].to_list() == [0]
