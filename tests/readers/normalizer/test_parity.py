"""The same rows give the same normalized rows by file and by API."""

import random

import pytest

from readers.fields import EVENT_FIELDS, PRODUCT_FIELDS, Access

ROW_COUNT = 300
# For each field: valid values, and values that reject the row.
IDS = (
    ["0042", 42, " A/B ", "a\u030a o\u0308", "å ö", "NA", "1E5", "1" * 20, "Ann@Example.com", "\u00a0x\u00a0"],
    ["7.35001E+12", "7,35001E+12", "x" * 2001],
)
TITLES = (["Cap", '32" TV', " Cafe\u0301 - Large ", "no\u00a0break", "two\nlines"], ["a - " * 300])
TEXTS = (["Acme", " Cafe\u0301 ", 'a "b", c'], [])
AMOUNTS = ([0, 5, 19.99, "12.5"], ["low", 1e13])
CURRENCIES = (["SEK", " eur ", "€", "£", "kr", "$", "n/a", "US Dollar"], ["coins"])
BOOLEANS = ([True, False], [])
TIMES = ["2026-03-02", "2026-03-02T09:15:00", "2026-03-02 23:59:59", "2026-03-02T23:59:00+05:30", 1772442900]
TIMES += ["2026-03-29T02:30:00", "2025-10-26T02:30:00", "2026-03-02T09:15:00.123456Z", 0]
LISTS = ([["a", " b\u0308 ", ""], ["Home > Kitchen"], [7]], [["x"] * 1001, ["x" * 2001]])
EVENT_VALUES = {
    "type": (["purchase", "purchase", "view", "click", "cart", "return", "rating"], []),
    **dict.fromkeys(["customer_id", "visitor_id", "product_id", "sku", "order_id", "order_alias", "event_id"], IDS),
    "email": (["Bo@Example.com", " bo@example.com ", "n/a", "-", "no address"], []),
    "phone": (["+46 70-123 45 67", "0046701234567", 46701234567, "000000000", "123", "4.67012E+10"], []),
    **dict.fromkeys(["title", "name"], TITLES),
    "quantity": ([1, 2, 0, -1, 0.5, "3"], ["many"]),
    **dict.fromkeys(["price", "list_price", "value"], AMOUNTS),
    **dict.fromkeys(["discount", "tax"], ([0, 1, 2.5], ["some"])),
    "currency": CURRENCIES,
    "timestamp": (TIMES, ["2162-01-01", "soon"]),
    "recommendation_id": (["for-you.abc", " x "], ["x" * 2001]),
}
PRODUCT_VALUES = {
    **dict.fromkeys(["product_id", "parent_id", "sku"], IDS),
    **dict.fromkeys(["other_ids", "titles", "categories", "tags"], LISTS),
    "name": TITLES,
    **dict.fromkeys(["description", "brand", "url", "image_url"], TEXTS),
    "attributes": ([{"colour": "red"}, {"a": [1, {"b": None}]}], [{"a": "x" * 100_000}]),
    **dict.fromkeys(["price", "sale_price"], (AMOUNTS[0], [*AMOUNTS[1], -1])),
    **dict.fromkeys(["sale_starts_at", "sale_ends_at"], ([*TIMES, "2162-01-01"], ["soon"])),
    "currency": CURRENCIES,
    "stock": ([0, 3, -1], []),
    **dict.fromkeys(["available", "sells_without_stock", "published", "gift_card"], BOOLEANS),
    "created_at": (TIMES, ["2162-01-01", "soon"]),
}


def generate_objects(seed, values_by_field, required_names):
    """Return random objects. At most one value of each is invalid, since only the first error is reported."""
    generator, objects = random.Random(seed), []
    for _ in range(ROW_COUNT):
        row = {
            name: generator.choice(valid)
            for name, (valid, _) in values_by_field.items()
            if name in required_names or generator.random() < 0.6
        }
        name = generator.choice(list(values_by_field))
        if values_by_field[name][1] and generator.random() < 0.4:
            row[name] = generator.choice(values_by_field[name][1])
        objects.append(row)
    return objects


def assert_same_rows(objects, file_rows, api_rows):
    for source, file_row, api_row in zip(objects, file_rows.to_dicts(), api_rows.to_dicts(), strict=True):
        assert bool(file_row["rejected"]) == bool(api_row["rejected"]), source
        if file_row["rejected"]:
            continue
        for row in (file_row, api_row):
            row |= {"line": None, "attributes": (row.get("attributes") or "").replace(" ", "")}
            # A file's empty cell removes categories and tags, whereas the API's omitted key changes nothing.
            row |= {name: row.get(name) or None for name in ("categories", "tags")}
        assert file_row == api_row, source


@pytest.mark.parametrize("seed", range(5))
def test_events_are_equal_by_file_and_by_api(normalize_file, normalize_json, seed):
    objects = generate_objects(seed, EVENT_VALUES, {"type", "order_id"})
    # A file's lines inherit the customer and time of the order's previous line, so the orders differ.
    objects = [row | {"order_id": f" order-{index}"} for index, row in enumerate(objects)]
    file_rows, api_rows = normalize_file("interactions", objects), normalize_json("interactions", objects)
    assert 0 < api_rows["rejected"].count() < ROW_COUNT / 2
    assert_same_rows(objects, file_rows, api_rows)


@pytest.mark.parametrize("seed", range(5))
def test_products_are_equal_by_file_and_by_api(normalize_file, normalize_json, seed):
    objects = generate_objects(seed, PRODUCT_VALUES, {"name"})
    # An empty cell beside a price is a file's way to send null.
    objects = [{"sale_price": None} | row if "price" in row else row for row in objects]
    file_rows, api_rows = normalize_file("products", objects), normalize_json("products", objects)
    assert 0 < api_rows["rejected"].count() < ROW_COUNT / 2
    assert_same_rows(objects, file_rows, api_rows)


def test_generated_values_cover_every_api_field():
    # A file cancels an order by its status.
    for fields, names in ((EVENT_FIELDS, {*EVENT_VALUES, "cancelled"}), (PRODUCT_FIELDS, set(PRODUCT_VALUES))):
        assert {name for name, field in fields.items() if field.access is not Access.READER} == names
