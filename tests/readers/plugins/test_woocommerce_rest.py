"""The reader of products from WooCommerce's REST API."""

import json
from datetime import UTC, datetime

import pytest

MUG = {
    "id": 7,
    "parent_id": 0,
    "name": "Mug &amp; saucer",
    "permalink": "https://shop.example/mug",
    "date_created": "2026-01-05T10:00:00",
    "date_created_gmt": "2026-01-05T09:00:00",
    "status": "publish",
    "catalog_visibility": "visible",
    "description": '<p>A "large" mug</p>\n',
    "sku": "",
    "price": "100",
    "regular_price": "100",
    "sale_price": "40",
    "date_on_sale_from_gmt": "2099-11-26T23:00:00",
    "date_on_sale_to_gmt": "2099-11-30T22:59:59",
    "stock_status": "instock",
    "categories": [{"id": 9, "name": "Home, kitchen", "slug": "home"}],
    "tags": [{"id": 3, "name": "Blå", "slug": "bla"}],
    "images": [{"id": 1, "src": "https://shop.example/mug.jpg", "name": "Front"}],
    "attributes": [{"id": 0, "name": "Size", "options": ["S", "L"]}],
    "variations": [],
}
PRODUCTS = [
    MUG,
    MUG | {"id": 8, "price": "15", "regular_price": "", "sale_price": "", "variations": [11], "images": []},
    MUG | {"id": 9, "status": "draft", "stock_status": "onbackorder"},
    MUG | {"id": 10, "catalog_visibility": "hidden", "stock_status": "outofstock"},
    {"id": 11, "parent_id": 8, "regular_price": "15", "status": "publish", "stock_status": "instock"},
]
SERIALIZATIONS = {
    "compact": json.dumps(PRODUCTS).replace("/", "\\/"),
    "indented": json.dumps(PRODUCTS, indent=2, ensure_ascii=False),
    "lines": "\n".join(map(json.dumps, PRODUCTS)),
}


@pytest.mark.parametrize("serialization", SERIALIZATIONS)
def test_rest_products_are_read(read_file, serialization):
    products = read_file(SERIALIZATIONS[serialization], expected_reader="woocommerce-rest", zone="Asia/Tokyo").products
    assert products.select("product_id", "parent_id", "price", "sale_price", "available", "published").rows() == [
        ("7", None, 100, 40, True, True),
        ("8", None, 15, 0, True, True),
        ("9", None, 100, 40, True, False),
        ("10", None, 100, 40, False, False),
        ("11", "8", 15, 0, True, True),
    ]
    expected = {
        "name": "Mug & saucer",
        "description": 'A "large" mug',
        "categories": ["Home, kitchen"],
        "tags": ["Blå"],
        "attributes": '{"Size":"S, L"}',
        "url": "https://shop.example/mug",
        "image_url": "https://shop.example/mug.jpg",
        "created_at": datetime(2026, 1, 5, 9, tzinfo=UTC),
        "sale_ends_at": datetime(2099, 11, 30, 23, tzinfo=UTC),
    }
    assert products.select(*expected).row(0, named=True) == expected
    assert products["other_ids"][1].to_list() == ["11"]
