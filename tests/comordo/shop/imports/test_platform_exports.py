"""Platform exports whose rows must be combined with those of another file."""

from comordo.shop.queries import browse


def test_inventory_export_changes_only_availability(driver):
    driver.import_files("shopify-products-multi.csv")
    driver.import_files("shopify-inventory.csv")
    assert driver.recommendable_ids == {"shirt"}
    assert [driver.products["mug"][field] for field in ("name", "price", "published")] == ["Mug", 80, True]


def test_inventory_export_does_not_sell_out_an_untracked_product(driver):
    driver.import_files("shopify-products.csv")
    driver.import_files(
        "Handle,Title,Option1 Name,Option1 Value,SKU,COO,Store\nwool-socks,Socks,Title,Default Title,,,0\n"
    )
    assert "wool-socks" in driver.recommendable_ids


def test_parent_sku_that_equals_another_product_id_resolves_to_the_parent(driver):
    driver.import_files("woo-products.csv", "woo-orders-by-sku.csv")
    assert {product_id: row["price"] for product_id, row in driver.products.items()} == {"1001": 100, "2000": 900}
    assert driver.purchased_units == {("a@x.example", "2000"): 1}


def test_shopify_item_ids_in_ga4_match_the_catalogue_by_title(driver):
    driver.import_files("shopify-products-multi.csv", "ga4-shopify.jsonl")
    assert driver.products.keys() == {"mug", "shirt"}
    assert [product_id for _, product_id in driver.purchased_units] == ["shirt"]


def test_api_subtracts_discount_and_tax(driver):
    line = {"customer_id": "ann", "order_id": "1", "quantity": 2, "price": 50, "timestamp": "2026-03-02T09:00:00Z"}
    driver.post_events(
        line | {"product_id": "a", "discount": 10, "tax": 18}, line | {"product_id": "b", "name": "Shipping"}
    )
    entries = browse.list_history_entries(driver.client, driver.find_customer("ann").pk)
    assert {entry.product_id: entry.price for entry in entries} == {"a": 36, "b": 0}
