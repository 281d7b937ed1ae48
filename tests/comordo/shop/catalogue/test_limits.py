"""The limits on a product's size, and the number of rows that resolving a batch reads."""

import pytest

from comordo.shop.catalogue import limits, refresh, resolver
from comordo.shop.catalogue.resolution import MAX_TITLE_SUFFIXES, ReferenceTexts, find_roots, iter_reference_aliases
from comordo.shop.queries.dataset import read_dataset
from readers.fields import MAX_CATEGORY_DEPTH
from tests.support.ingestion import get_report_counts

ROW_COUNT = 1_200


@pytest.fixture
def record_counts(monkeypatch):
    """The number of source records that each ProductResolver has read."""
    recorded_counts, initialize = [], resolver.ProductResolver.__init__

    def initialize_and_count(self, *arguments):
        initialize(self, *arguments)
        recorded_counts.append(len(self.source_records))

    monkeypatch.setattr(resolver.ProductResolver, "__init__", initialize_and_count)
    return recorded_counts


def test_batch_reads_the_variants_of_one_product_once(driver, record_counts):
    driver.patch_products(
        *(
            {"product_id": index, "parent_id": "p", "sku": f"S{index}", "name": f"P {index}"}
            for index in range(ROW_COUNT)
        )
    )
    assert driver.recommendable_ids == {"p"}
    driver.patch_products(*({"product_id": index, "available": False} for index in range(ROW_COUNT)))
    assert (driver.recommendable_ids, record_counts) == (set(), [ROW_COUNT, ROW_COUNT])


def test_batch_reads_a_chain_of_parents_once(driver, record_counts):
    driver.patch_products(*({"product_id": index, "parent_id": index + 1} for index in range(ROW_COUNT)))
    assert (list(driver.products), record_counts) == ([str(ROW_COUNT)], [ROW_COUNT])


def test_products_with_the_same_name_are_resolved_separately(driver, record_counts):
    driver.patch_products(*({"product_id": index, "name": "Small"} for index in range(ROW_COUNT)))
    assert sum(record_counts) == ROW_COUNT


@pytest.mark.parametrize(
    "build_fields",
    [
        lambda index: {"sku": "N/A"},
        lambda index: {"other_ids": [f"x{index}", f"x{index + 1}"]},
        lambda index: {"other_ids": [index + 1]},
    ],
    ids=["shared SKU", "chain of other ids", "chain of keys"],
)
def test_batch_reads_products_with_shared_texts_once(driver, record_counts, build_fields):
    driver.patch_products(*({"product_id": index} | build_fields(index) for index in range(ROW_COUNT)))
    assert sum(record_counts) == ROW_COUNT


def test_order_line_with_a_shared_sku_and_title_resolves_few_products(driver, record_counts):
    driver.patch_products(*({"product_id": index, "sku": "N/A", "name": "Small"} for index in range(ROW_COUNT)))
    record_counts.clear()
    driver.post_events({"customer_id": "ann", "product_id": "discontinued", "sku": "N/A", "title": "Small"})
    driver.patch_products({"product_id": "new", "sku": "N/A"})
    assert max(record_counts) < 10


def test_title_reference_moves_to_the_product_that_claimed_the_title_last(driver):
    driver.patch_products({"product_id": "old", "name": "Mug"})
    driver.post_events({"customer_id": "ann", "title": "Mug"})
    driver.patch_products({"product_id": "new", "name": "Mug"})
    assert driver.purchased_units == {("ann", "new"): 1}


def test_concurrent_patch_survives_a_refresh_outside_the_lock(driver, monkeypatch):
    driver.patch_products({"product_id": "mug", "price": 1})
    write_transaction = refresh.write_transaction

    def patch_before_transaction(client_id):
        driver.patch_products({"product_id": "mug", "price": 2})
        return write_transaction(client_id)

    monkeypatch.setattr(refresh, "write_transaction", patch_before_transaction)
    refresh.refresh_descriptions_outside_lock(driver.client, [driver.products["mug"]["pk"]])
    assert driver.products["mug"]["price"] == 2


def test_variants_beyond_the_limit_are_rejected_and_stored_ones_can_be_updated(driver, monkeypatch):
    monkeypatch.setattr(limits, "MAX_VARIANTS", 2)
    report = driver.import_files("product_id,parent_id,price\na,p,3\nb,p,2\nc,p,1\nd,other,1\n")
    assert get_report_counts(report) == (4, 3, 0, 0, 1)
    assert [(row["line"], row["reason"]) for row in report["rejected_rows"]] == [(4, limits.TOO_MANY_VARIANTS)]
    results = driver.patch_products(*({"product_id": key, "parent_id": "p", "price": 5} for key in "ae"))
    assert (results, driver.products["p"]["price"]) == (["stored", limits.TOO_MANY_VARIANTS], 2)


def test_aliases_beyond_the_limit_are_rejected_and_stock_can_be_updated(driver, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ALIASES", 4)
    driver.patch_products({"product_id": "p", "other_ids": ["a", "b", "c"]})
    results = driver.patch_products({"product_id": "p", "name": "New"}, {"product_id": "p", "available": False})
    assert results == [limits.TOO_MANY_ALIASES, "stored"]


def test_title_has_a_bounded_number_of_prefixes():
    assert len(list(iter_reference_aliases(ReferenceTexts("", "", "a - " * 30_000, "")))) == 2 + MAX_TITLE_SUFFIXES


def test_cycle_of_parents_ends_at_its_smallest_key():
    assert find_roots({"a": "d", "d": "c", "c": "d", "e": "f"}) == {"a": "c", "c": "c", "d": "c", "e": "f", "f": "f"}


def test_training_uses_only_the_first_levels_of_a_stored_category_path(driver):
    driver.patch_products({"product_id": "p"})
    driver.client.products.update(categories=[" > ".join(["a"] * 20_000)])
    assert len(read_dataset(driver.client).catalogue.labels[0]) == MAX_CATEGORY_DEPTH
