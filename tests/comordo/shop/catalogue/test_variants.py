"""Variant keys of product references, and parents that are identified by SKU."""

import pytest

from comordo.shop.catalogue import record_storage
from comordo.shop.catalogue.resolver import ProductResolver
from comordo.shop.catalogue.source_records import ProductUpdate
from comordo.shop.catalogue.variants import resolve_variants
from comordo.shop.write_context import WriteContext, get_dataset_state

CATALOGUE = """product_id,parent_id,sku,name,price
shirt,,SH,Shirt,
11,shirt,SH-M,Shirt - M,10
12,shirt,SH-L,Shirt - L,10
mug,,MUG,Mug - Large,5
"""


def get_variant_keys(driver, references):
    context = WriteContext(driver.client.pk, get_dataset_state(driver.client).committed_import_id)
    pks = [driver.client.references.create(code=code, sku=sku, title=title).pk for code, sku, title in references]
    ProductResolver(context).plan_changes().apply_changes()
    variant_keys = resolve_variants(context, pks)
    return [variant_keys[pk] for pk in pks]


def test_all_references_to_one_variant_have_the_same_key(driver):
    driver.import_files(CATALOGUE)
    references = [("11", "", ""), ("SH-M", "", ""), ("", "SH-M", ""), ("", "", "shirt - m"), ("shirt", "SH-M", "")]
    *medium_keys, large_key = get_variant_keys(driver, [*references, ("shirt", "SH-L", "")])
    assert len(set(medium_keys)) == 1
    assert len({medium_keys[0], large_key, ""}) == 3


def test_parent_or_a_product_without_variants_has_an_empty_key(driver):
    driver.import_files(CATALOGUE)
    references = [("shirt", "", ""), ("", "SH", "Shirt"), ("mug", "MUG", ""), ("", "", "Mug - Large"), ("", "X", "")]
    assert set(get_variant_keys(driver, references)) == {""}


@pytest.mark.parametrize("has_catalogue", [False, True])
def test_unknown_variant_is_keyed_by_its_sku_or_title(driver, has_catalogue):
    driver.import_files(CATALOGUE if has_catalogue else "product_id,name\nother,Other\n")
    references = [("shirt", "SH-S", "Shirt - S"), ("", "", "Shirt - S"), ("shirt", "SH-X", ""), ("shirt", "", "")]
    assert get_variant_keys(driver, references) == ["sku:SH-S", "sku:SH-S", "sku:SH-X", ""]


def test_uncommitted_import_sees_its_own_source_records(driver):
    driver.post_events({"product_id": "11"}, {"product_id": "SH-M"})
    context = WriteContext(driver.client.pk, 0, import_id=1)
    record_storage.write_source_records(context, [ProductUpdate("11", {"parent:shirt": 1, "sku:SH-M": 1}, {})])
    context.moved_references = ProductResolver(context).plan_changes().moved_references
    pks = list(driver.client.references.values_list("pk", flat=True))
    assert set(resolve_variants(context, pks).values()) == {"variant:11"}


@pytest.mark.parametrize("is_parent_first", [False, True])
def test_parent_id_with_the_sku_prefix_ignores_an_equal_product_id(driver, is_parent_first):
    parents = "product_id,sku,name,price\n2000,1001,Jumper,\n1001,MUG,Mug,100\n"
    variants = "product_id,parent_id,name,price\n2001,sku:1001,Jumper - S,900\n"
    for catalogue in (parents, variants) if is_parent_first else (variants, parents):
        driver.import_files(catalogue)
    driver.import_files("order_id,customer_id,product_id,sku\n1,ann,,1001\n")
    assert {key: row["price"] for key, row in driver.products.items()} == {"1001": 100, "2000": 900}
    assert driver.purchased_units == {("ann", "2000"): 1}


def test_woocommerce_parent_is_found_by_its_sku(driver):
    driver.import_files("woo-products.csv", "woo-orders-by-sku.csv")
    assert {key: row["price"] for key, row in driver.products.items()} == {"1001": 100, "2000": 900}
    assert driver.purchased_units == {("a@x.example", "2000"): 1}
