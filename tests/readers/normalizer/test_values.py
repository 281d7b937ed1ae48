"""Value rules and limits. Tests that take `normalize_events` or `normalize_products` run by file and by API."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from readers.fields import MAX_JSON_DEPTH
from readers.normalizer.json_input import normalize_json_events, normalize_json_products

PHONES = {
    "+46 70-123 45 67": "46701234567",
    "0046 (0)70 123 45 67": "46701234567",
    "'+46701234567": "46701234567",
    "46701234567.0": "46701234567",
    "(415) 555-0132 ext. 12": "4155550132",
    "070–123 45 67": "0701234567",
    **dict.fromkeys(["12345", "0000000000", "+1 111 111 1111", "+46 99999999", "1234567890", "n/a", "4.67012E+10"]),
    "1" + "23" * 8: None,
}
CURRENCIES = {" sek ": "SEK", "€": "EUR", "Euro": "EUR", "US$": "USD", "zł": "PLN", "kr": None, "$": None, "n/a": None}


def build_nested_value(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


def test_invalid_email_becomes_null(normalize_events):
    events = normalize_events(*({"email": email} for email in ("n/a", "none", "a@b c", " Bo@Example.com ")))
    assert events["email"].to_list() == [None, None, None, "bo@example.com"]


def test_phone_number_becomes_digits_or_null(normalize_events):
    assert normalize_events(*({"phone": phone} for phone in PHONES))["phone"].to_list() == list(PHONES.values())


def test_currencies_become_codes(normalize_events):
    events = normalize_events(*({"currency": currency} for currency in [*CURRENCIES, "coins"]))
    assert events["currency"].to_list() == [*CURRENCIES.values(), None]
    assert events["rejected"].drop_nulls().to_list() == ["currency must be a three-letter currency code"]


@pytest.mark.parametrize("row_count", [1, 200])
def test_text_is_trimmed_and_composed(normalize_events, row_count):
    events = normalize_events(*[{"customer_id": " a\u030a\t", "name": "no\u00a0break"}] * row_count)
    assert set(events["customer_id", "name"].rows()) == {("å", "no break")}


@pytest.mark.parametrize("name", ["customer_id", "visitor_id", "product_id", "sku", "order_id", "event_id"])
def test_id_in_scientific_notation_is_rejected(normalize_events, name):
    rounded_ids, valid_ids = ["7.35001E+12", "7,35001E+12", "5E+12", "7.35001e12"], ["1E5", "1E12", "3.5E", "12E+34x"]
    events = normalize_events(*({name: text} for text in rounded_ids + valid_ids))
    assert events[name].to_list() == [None] * 4 + valid_ids
    assert all(reason.startswith(f"{name} has an id that a spreadsheet rounded") for reason in events["rejected"][:4])


def test_rounded_barcodes_are_rejected(read_file, sample_directory):
    events = read_file(sample_directory / "scientific-notation-ids.csv").events
    assert events["sku"].to_list() == [None] * 4 + ["HOSE"]
    assert all(reason.startswith("sku has an id that a spreadsheet") for reason in events["rejected"][:4])


def test_rounded_order_id_does_not_cancel_an_order(read_file):
    events = read_file("Ordernummer,sku,status\n5E+12,a,cancelled\n").events
    assert events["order_id", "cancelled", "skipped"].row(0) == (None, False, None)
    assert events["rejected"][0].startswith("Ordernummer has an id")


def test_future_dates_are_rejected_beyond_the_time_zone_margin(normalize_events, normalize_products):
    times = [(datetime.now(UTC) + timedelta(hours=hours)).isoformat() for hours in (25, 27, 300_000)]
    events = normalize_events(*({"timestamp": time} for time in times))
    assert events["rejected"].to_list() == [None, *["timestamp is a date in the future"] * 2]
    products = normalize_products({"created_at": times[2]}, {"sale_price": 5, "sale_starts_at": times[2]})
    assert products["rejected"].to_list() == ["created_at is a date in the future", None]


def test_values_past_a_limit_reject_only_their_row(normalize_products, normalize_events):
    products = normalize_products(
        {"name": "a - " * 30_000},
        {"product_id": "x" * 2001},
        {"categories": [" > ".join("a" * 20_000)]},
        {"categories": [">".join("a" * 21)]},
        {"tags": ["a"] * 1001},
        {"attributes": build_nested_value(MAX_JSON_DEPTH + 1)},
        {"attributes": build_nested_value(MAX_JSON_DEPTH) | {"text": "[" * 100}, "categories": [" > ".join("a" * 20)]},
    )
    assert products["rejected"].to_list() == [
        "name has a value longer than 1,000 characters",
        "product_id has a value longer than 2,000 characters",
        *["categories has a path of more than 20 levels"] * 2,
        "tags has more than 1,000 items",
        "attributes has JSON nested more than 32 levels deep",
        None,
    ]
    assert products["product_id"].to_list() == ["p", None, *["p"] * 5]
    events = normalize_events({"title": "a - " * 30_000}, {})
    assert events["rejected"].to_list() == ["title has a value longer than 1,000 characters", None]


@pytest.mark.parametrize("column", ["categories", "tags", "attributes"])
@pytest.mark.parametrize("depth", [33, 1000, 5000])
def test_deeply_nested_json_in_a_cell_rejects_only_its_row(read_file, column, depth):
    cell = '{""a"":' + "[" * (depth - 1) + "1" + "]" * (depth - 1) + "}"
    products = read_file(f'product_id,name,{column}\na,A,"{cell}"\nb,B,\n', columns={column: column}).products
    assert products["rejected"].to_list() == [f"{column} has JSON nested more than 32 levels deep", None]


def test_api_attributes_past_the_encoder_depth_reject_only_their_row():
    products = normalize_json_products(
        [{"product_id": "a", "attributes": build_nested_value(500)}, {"product_id": "b"}], "UTC"
    )
    assert products["rejected"].to_list() == ["attributes has JSON nested more than 32 levels deep", None]


def test_rejection_reasons_name_the_file_column(read_file):
    events = read_file(
        "Kundnummer;Artikelnummer;Antal;Datum\n1;a;flera;2026-03-02\n1;a;1;snart\n1;a;1;2162-01-01\n"
    ).events
    assert events["rejected"].to_list() == [
        "Antal must be a number",
        "Datum must be a date",
        "Datum is a date in the future",
    ]


def test_api_does_not_apply_the_footer_rule():
    assert normalize_json_events([{"type": "view", "product_id": "total"}], "UTC")["rejected"][0] is None


def test_empty_input_gives_no_rows():
    assert normalize_json_events([], "UTC").height == normalize_json_products([], "UTC").height == 0


def test_fully_refunded_line_has_quantity_zero(read_file):
    events = read_file(
        "order_id,item_product_id,item_quantity,item_refunded_qty\n1,a,2,-3\n", expected_reader="woocommerce"
    ).events
    assert events["product_id", "quantity", "skipped"].row(0) == ("a", 0, "fully refunded line")


def test_nul_padding_is_removed(read_file):
    row = {"sku": "a\0\0", "name": "\0", "price": "5\0", "stock": "3\0", "created_at": "2026-03-02\0", "tags": ["x\0"]}
    products = read_file(json.dumps(row | {"attributes": {"a": "b\0\\u0000"}})).products
    assert products["sku", "name", "price", "stock", "rejected"].row(0) == ("a", None, 5, 3, None)
    assert (products["tags"].to_list(), json.loads(products["attributes"][0])) == ([["x"]], {"a": "b\\u0000"})
    assert products["created_at"][0] == datetime(2026, 3, 2, tzinfo=UTC)
