"""The reader of WooCommerce's order and product exports."""

from datetime import UTC, datetime

import pytest

ORDER_HEADER = "order_id,order_date,status,customer_id,billing_email"
ORDER_CELLS = "301,2026-03-23 10:05:00,wc-completed,0,Ann@example.com"
LAYOUTS = {
    "cells": f"{ORDER_HEADER},line_item_1,line_item_2\n{ORDER_CELLS},name:A | B|product_id:45|quantity:2|total:30,"
    "name:Cap|product_id:0|sku:cap|quantity:1|sub_total:20|total:18\n",
    "one cell": f"{ORDER_HEADER},line_items\n{ORDER_CELLS},"
    "id:1|name:A | B|product_id:45|sku:|quantity:2|subtotal:40|total:30;"
    "id:2|name:Cap|sku:cap|quantity:1|total:18\n",
    "columns": ORDER_HEADER
    + "".join(f",Product Item {n} {part}" for n in (1, 2, 3) for part in ("Name", "id", "SKU", "Quantity", "Total"))
    + f"\n{ORDER_CELLS},A | B,45,,2,30,Cap,,cap,1,18,,,,,\n",
    "rows": f"{ORDER_HEADER},item_product_id,item_name,item_sku,item_quantity,item_total,item_refunded_qty\n"
    f"{ORDER_CELLS},45,A | B,,3,45,-1\n{ORDER_CELLS},,Cap,cap,1,18,\n",
    "rows with titles": "Order Number,Order Date,Order Status,Email (Billing),Product Id,Item Name,SKU,"
    "Quantity (- Refund),Item Cost\n301,2026-03-23 10:05,Completed,Ann@example.com,45,A | B,,2,15\n"
    "301,2026-03-23 10:05,Completed,Ann@example.com,,Cap,cap,1,18\n",
}


def test_order_export_is_read(read_file, sample_directory):
    events = read_file(sample_directory / "woocommerce-orders.csv", expected_reader="woocommerce").events
    assert events.select("line", "order_id", "customer_id", "email", "product_id", "price", "skipped").rows() == [
        (2, "301", "7", "buyer.one@example.com", "45", 45, None),
        (2, "301", "7", "buyer.one@example.com", "60", 18, None),
        (3, "302", None, "guest@example.com", "60", 18, None),
        (5, "303", "8", "buyer.two@example.com", "60", 18, "cancelled order"),
    ]
    assert events["timestamp"][2] == datetime(2026, 4, 2, 16, 40, tzinfo=UTC)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_all_order_layouts_give_the_same_lines(read_file, layout):
    events = read_file(LAYOUTS[layout], expected_reader="woocommerce").events
    assert events.select(
        "order_id", "customer_id", "email", "product_id", "sku", "name", "quantity", "price"
    ).rows() == [
        ("301", None, "ann@example.com", "45", None, "A | B", 2, 15),
        ("301", None, "ann@example.com", None, "cap", "Cap", 1, 18),
    ]


def test_order_without_items_is_rejected(read_file):
    assert read_file(f"{ORDER_HEADER},line_item_1\n{ORDER_CELLS},\n").events["rejected"].to_list() == ["no product"]


def test_only_non_numeric_order_number_is_an_alias(read_file):
    text = "order_id,order_number,line_item_1\n301,302,sku:a\n302,WC-7,sku:a\n"
    assert read_file(text).events["order_alias"].to_list() == [None, "WC-7"]


def test_product_export_is_read(read_file, sample_directory):
    products = read_file(sample_directory / "woocommerce-products.csv", expected_reader="woocommerce").products
    assert products.select("product_id", "parent_id", "price", "sale_price", "categories", "published").rows() == [
        ("45", None, None, None, ["Clothing > Hoodies"], True),
        ("46", "sku:hoodie", 45, 42, [], True),
        ("60", None, 18, 0, ["Clothing > Accessories", "Sale"], True),
        ("61", None, 15, 0, ["Music"], False),
    ]
    assert products["image_url"][0] == "https://example.com/h1.jpg"


def test_swedish_product_export_is_read(read_file):
    text = (
        "ID,Typ,Artikelnr,Namn,Publicerad,Beskrivning,I lager?,Ordinarie pris,Kategorier,Bilder,Förälder\n"
        '46,variation,,Mössa,\'-1,Varm\\nskön,backorder,"45,50","Hem\\, kök, Rea",,id:45\n'
    )
    products = read_file(text, expected_reader="woocommerce").products
    assert products.select("parent_id", "published", "description", "available", "price", "categories").rows() == [
        ("45", False, "Varm skön", True, 45.5, ["Hem, kök", "Rea"])
    ]


def test_order_fields_are_copied_from_the_first_row(read_file, sample_directory, small_blocks):
    events = read_file(sample_directory / "woo-first-row-only.csv", expected_reader="woocommerce").events
    assert events.select("order_id", "email", "sku", "cancelled").rows() == [
        ("601", "a@x.example", "MUG", False),
        ("601", "a@x.example", "TEA", False),
        ("602", "b@x.example", "MUG", True),
        ("602", "b@x.example", "POT", True),
    ]
    assert events["timestamp"].dt.day().to_list() == [1, 1, 2, 2]


def test_variations_without_skus_keep_their_ids(read_file):
    cells = [f"name:Shirt|product_id:45|sku:|quantity:1|_variation_id:{number}" for number in (46, 47)]
    events = read_file(f"order_id,billing_phone,line_item_1,line_item_2\n1,+46701740605,{','.join(cells)}\n").events
    assert events.select("product_id", "sku", "phone").rows() == [
        ("45", "46", "46701740605"),
        ("45", "47", "46701740605"),
    ]


def test_bare_parent_is_a_sku_and_sale_dates_are_read(read_file, sample_directory):
    products = read_file(sample_directory / "woo-products.csv", expected_reader="woocommerce").products
    assert products["parent_id"].to_list() == [None, None, "sku:1001", "sku:1001"]
    expected = (100, 40, datetime(2099, 11, 27, tzinfo=UTC), datetime(2099, 12, 1, tzinfo=UTC))
    assert products.select("price", "sale_price", "sale_starts_at", "sale_ends_at").row(0) == expected


def test_swedish_sale_date_columns_are_read(read_file):
    text = (
        "ID,Typ,Namn,Datum när reapriset börjar,Datum när reapriset upphör,Reapris,Ordinarie pris,Bilder\n"
        "1,simple,Mugg,2099-11-27,2099-11-30,40,100,\n"
    )
    products = read_file(text, expected_reader="woocommerce", zone="Europe/Stockholm").products
    assert products.select("sale_starts_at", "sale_ends_at").rows() == [
        (datetime(2099, 11, 26, 23, tzinfo=UTC), datetime(2099, 11, 30, 23, tzinfo=UTC))
    ]
