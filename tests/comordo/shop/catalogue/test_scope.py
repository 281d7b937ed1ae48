"""Resolving only the affected products gives the same result as resolving all."""

import random

import pytest

from comordo.shop.catalogue.resolver import ProductResolver
from comordo.shop.write_context import WriteContext, get_dataset_state

SEED_COUNT = 4
STEP_COUNT = 60
IDS = [f"p{number}" for number in range(25)]
SKUS = ["N/A", "N/A", "N/A", "0", "s1", "p1"]
TITLES = ["Mug", "Mug", "mug", "Mug - Red", "Cup"]


def sample_fields(generator, **choices):
    """Return a value for some of `choices`, which are (probability, values) by field name."""
    return {
        name: generator.choice(values)
        for name, (probability, values) in choices.items()
        if generator.random() < probability
    }


def generate_product(generator):
    # A row is resolved again only if its identifiers change, so each has a new title.
    return {"titles": [str(generator.random())]} | sample_fields(
        generator,
        product_id=(0.97, IDS),
        sku=(0.7, SKUS),
        name=(0.6, TITLES),
        parent_id=(0.12, [*IDS[:4], "sku:N/A", "sku:0", "s1", "unlisted"]),
        other_ids=(0.15, [["x"], ["x", "y"], ["p2"], ["0"]]),
    )


def generate_event(generator):
    fields = sample_fields(generator, product_id=(0.75, [*IDS, "x", "old"]), sku=(0.6, SKUS), title=(0.6, TITLES))
    return {"type": "view", "customer_id": "ann"} | fields


def test_first_variant_makes_lines_with_a_suffixed_title_match_its_parent(driver):
    driver.patch_products({"product_id": "mug", "sku": "M", "name": "Mug"})
    driver.post_events({"customer_id": "ann", "title": "Mug - Red"})
    driver.patch_products({"product_id": "blue", "parent_id": "M"})
    assert driver.purchased_units == {("ann", "mug"): 1}


def test_sku_on_the_order_lines_of_two_products_stays_ambiguous(driver):
    driver.post_events(*({"customer_id": "bob", "product_id": key, "sku": "S"} for key in "ab"))
    driver.post_events({"customer_id": "ann", "sku": "S", "title": "Mug"})
    driver.post_events({"customer_id": "ann", "product_id": "c", "title": "Mug"})
    assert set(driver.purchased_units) == {("bob", "a"), ("bob", "b"), ("ann", "S"), ("ann", "c")}


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_partial_resolution_equals_the_resolution_of_all_products(driver, seed):
    generator = random.Random(seed)
    if seed % 2:
        rows = [f"{key},{generator.choice(SKUS)},{generator.choice(TITLES)},1\n" for key in IDS[:10]]
        driver.import_files("product_id,sku,name,price\n" + "".join(rows))
    for _ in range(STEP_COUNT):
        row_count = generator.choice([1, 1, 3])
        if generator.random() < (0.2, 0.5, 0.7)[seed % 3]:
            driver.patch_products(*(generate_product(generator) for _ in range(row_count)))
        else:
            driver.post_events(*(generate_event(generator) for _ in range(row_count)))
        change_set = ProductResolver(
            WriteContext(driver.client.pk, get_dataset_state(driver.client).committed_import_id)
        ).plan_changes()
        assert {statement: values for statement, values in change_set.changes.items() if values} == {}
