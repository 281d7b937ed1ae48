"""Availability from stock levels and inventory policies."""

import pytest

from comordo.core.errors import ApplicationError
from tests.support.ingestion import SAMPLE_DIRECTORY

PRODUCTS = (SAMPLE_DIRECTORY / "shopify-products-multi.csv").read_text()
INVENTORY = (SAMPLE_DIRECTORY / "shopify-inventory.csv").read_text()


@pytest.mark.parametrize("is_inventory_first", [False, True])
@pytest.mark.parametrize(
    ("policy", "expected"),
    [("shopify,deny", {"shirt"}), ("shopify,continue", {"mug", "shirt"}), (",deny", {"mug", "shirt"})],
)
def test_zero_stock_sells_out_only_a_product_that_needs_stock(driver, is_inventory_first, policy, expected):
    files = [PRODUCTS.replace("MUG,shopify,deny", f"MUG,{policy}"), INVENTORY]
    for text in reversed(files) if is_inventory_first else files:
        driver.import_files(text)
    assert driver.recommendable_ids == expected
    assert (driver.products["mug"]["price"], driver.products["mug"]["regular_price"]) == (80, 100)


def test_stock_in_any_location_makes_a_product_available_again(driver):
    driver.import_files(PRODUCTS, INVENTORY)
    driver.import_files(INVENTORY.replace("Warehouse,0,0,0,0,0", "Warehouse,0,0,0,2,2"))
    assert driver.recommendable_ids == {"mug", "shirt"}


def test_api_can_sell_out_a_product_that_sells_without_stock(driver):
    driver.import_files(PRODUCTS.replace("MUG,shopify,deny", "MUG,shopify,continue"), INVENTORY)
    driver.patch_products({"product_id": "mug", "available": False})
    assert driver.recommendable_ids == {"shirt"}


def test_inventory_is_not_a_complete_catalogue(driver):
    with pytest.raises(ApplicationError, match="Only a catalogue"):
        driver.import_files(INVENTORY, complete=True)
    driver.import_files(
        PRODUCTS, INVENTORY + "lamp,Lamp,Title,Default Title,,,,,LAMP,,,Store,0,0,0,3,3\n", complete=True
    )
    assert driver.recommendable_ids == {"shirt"}
