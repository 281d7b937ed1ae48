"""The reader of Shopify's order, product and inventory exports."""

from datetime import UTC, datetime

import pytest

ORDER_HEADER = "Name,Email,Financial Status,Lineitem quantity,Lineitem name,Cancelled at,Id\n"


def test_order_fields_are_copied_from_the_first_row(read_file, sample_directory):
    events = read_file(sample_directory / "shopify-orders.csv", expected_reader="shopify").events
    first_email, second_email = "buyer.one@example.com", "buyer.two@example.com"
    assert events.select("line", "order_id", "order_alias", "email", "title", "skipped").rows() == [
        (2, "#2001", "5000000000001", first_email, "Linen Shirt - Blue / M", None),
        (4, "#2001", "5000000000001", first_email, "Wool Socks", None),
        (5, "#2002", "5000000000002", first_email, "Linen Shirt - White / L", None),
        (6, "#2003", "5000000000003", None, "Mug - Large - Stoneware", None),
        (7, "#2003", "5000000000003", None, "Wool Socks", None),
        (8, "#2004", "5000000000004", second_email, "Wool Socks", "cancelled order"),
        (9, "#2004", "5000000000004", second_email, "Linen Shirt - Blue / M", "cancelled order"),
    ]
    assert events.select("sku", "quantity", "price", "currency", "timestamp").row(0) == (
        *("LS-BL-M", 2, 399, "SEK"),
        datetime(2026, 3, 2, 8, 15, tzinfo=UTC),
    )
    assert "Buyer One" not in str(events.rows())


def test_cancellation_applies_to_an_order_that_spans_batches(read_file, small_blocks):
    text = ORDER_HEADER + "#1,,paid,1,Cap,2026-03-02,1\n" + "#1,,,1,Mug,,\n" * 40 + "#2,,partially_refunded,1,Cap,,2\n"
    assert read_file(text).events["cancelled"].to_list() == [True] * 41 + [False]


def test_rounded_order_ids_are_not_used_as_aliases(read_file):
    events = read_file(ORDER_HEADER + "#1,,paid,1,Cap,,5E+12\n#2,,paid,1,Cap,,5E+12\n").events
    assert events["order_alias"].to_list() == [None, None]


def test_product_rows_become_variants_with_availability(read_file, sample_directory):
    products = read_file(sample_directory / "shopify-products.csv", expected_reader="shopify").products
    assert products["skipped"].to_list() == [None, None, "a further image of a product", None, None, None]
    usable = products.filter(products["skipped"].is_null())
    assert usable.select("product_id", "parent_id", "titles", "available", "published").rows() == [
        ("linen-shirt/Blue / M", "linen-shirt", ["Linen Shirt - Blue / M", "Linen Shirt"], False, True),
        ("linen-shirt/White / L", "linen-shirt", ["Linen Shirt - White / L"], True, True),
        ("wool-socks", None, ["Wool Socks"], True, True),
        ("mug-large/Stoneware", "mug-large", ["Mug - Large - Stoneware", "Mug - Large"], False, True),
        ("draft-lamp", None, ["Lamp"], True, False),
    ]
    assert usable.select("name", "description", "tags", "attributes").row(1) == (
        *("Linen Shirt", "Light & airy", ["summer", "linen"]),
        '{"Colour":"White","Size":"L"}',
    )


def test_new_column_names_are_recognised(read_file):
    text = (
        "Title,URL handle,Published on online store,Status,SKU,Price,Compare-at price,Inventory tracker,"
        "Inventory quantity,Continue selling when out of stock,Gift card\n"
        "Cap,cap,TRUE,Active,'0042,15.00,20.00,shopify,0,DENY,FALSE\n"
        "Mug,mug,TRUE,Draft,,9.00,0.00,shopify,0,CONTINUE,FALSE\n"
        "Card,card,TRUE,Active,,50.00,,shopify,,DENY,TRUE\n"
    )
    products = read_file(text, expected_reader="shopify").products
    assert products.select("sku", "price", "sale_price", "available", "published", "gift_card").rows() == [
        ("0042", 20, 15, False, True, False),
        (None, 9, 0, True, False, False),
        (None, 50, 0, None, True, True),
    ]


def test_missing_stock_and_status_columns_give_null(read_file):
    products = read_file("Handle,Title,Variant Price\ncap,Cap,15\n", expected_reader="shopify").products
    assert products.select("available", "published").row(0) == (None, None)


def test_order_phone_is_copied_to_all_lines(read_file):
    text = (
        "Name,Lineitem name,Phone,Billing Phone\n#1,Cap,+46701740605,070-174 06 06\n#1,Mug,,\n#2,Cap,,070-174 06 06\n"
    )
    assert read_file(text).events["phone"].to_list() == ["46701740605", "46701740605", "0701740606"]


INVENTORY_HEADER = "Handle,Title,Option1 Name,Option1 Value,SKU,HS Code,COO"
INVENTORIES = {
    "row per location": f"{INVENTORY_HEADER},Location,Available (not editable),On hand (current),On hand (new)\n"
    "mug,Mug,Title,Default Title,MUG,,,Store,0,2,\nshirt,Shirt,Size,S,SH-S,,,Store,not stocked,not stocked,\n"
    "mug,Mug,Title,Default Title,MUG,,,Depot,0,0,\nshirt,Shirt,Size,S,SH-S,,,Depot,3,3,\n"
    "shirt,Shirt,Size,S,SH-S,,,Outlet,2,2,\n",
    "column per location": f'{INVENTORY_HEADER},"1 Main St, Umeå",Depot,Outlet\n'
    "mug,Mug,Title,Default Title,MUG,691200,SE,0,not stocked,0\nshirt,Shirt,Size,S,SH-S,,,not stocked,3,2\n",
}


@pytest.mark.parametrize("layout", INVENTORIES)
def test_inventory_export_sets_only_total_stock(read_file, layout, small_blocks):
    products = read_file(INVENTORIES[layout], expected_reader="shopify").products
    usable = products.filter(products["skipped"].is_null())
    assert usable.select("product_id", "parent_id", "stock").rows() == [("mug", None, 0), ("shirt/S", "shirt", 5)]
    non_empty_columns = {cells.name for cells in usable if cells.count()}
    assert non_empty_columns <= {"line", "product_id", "parent_id", "sku", "stock", "available"}


def test_product_export_sets_sells_without_stock(read_file, sample_directory):
    products = read_file(sample_directory / "shopify-products.csv").products
    assert products.filter(products["skipped"].is_null())["sells_without_stock"].to_list() == [
        False,
        False,
        True,
        False,
        True,
    ]


def test_handle_and_price_columns_are_read_as_a_catalogue(read_file):
    products = read_file("Handle,Variant Price\ncap,15\n", expected_reader="shopify").products
    assert products.select("product_id", "price", "sale_price").rows() == [("cap", 15, None)]
