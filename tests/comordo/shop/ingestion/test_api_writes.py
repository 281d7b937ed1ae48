"""Event and product batches from the API."""

import pytest

from comordo.core.errors import ApplicationError
from comordo.shop.catalogue import merging, refresh
from comordo.shop.ingestion import api_writes
from comordo.shop.queries import catalogue
from comordo.shop.queries.dataset import read_dataset
from comordo.shop.write_context import get_dataset_state
from tests.support.ingestion import ORDER_HEADER

LINE = {"order_id": "1", "customer_id": "a", "product_id": "x", "price": 5}


def test_each_row_has_a_result_and_resending_is_idempotent(driver):
    batch = [LINE, LINE, LINE | {"quantity": "many"}, {"customer_id": "a"}, LINE | {"quantity": 0}, {"colour": 1}]
    reasons = ["quantity must be a number", "no product", "quantity of 0", "colour is not a known field"]
    assert driver.post_events(*batch) == ["stored", "stored", *reasons]
    revision = get_dataset_state(driver.client).revision
    assert driver.post_events(*batch) == ["duplicate", "duplicate", *reasons]
    assert (driver.purchased_units, get_dataset_state(driver.client).revision) == ({("a", "x"): 2}, revision)
    assert driver.post_events(LINE | {"quantity": 5}, LINE | {"quantity": -1}) == ["stored", "stored"]
    assert (driver.purchased_units, driver.stats.revenue) == ({("a", "x"): 5}, {"": 20})
    driver.assert_aggregates_match_recount()


def test_invalid_rows_and_oversized_batches_are_rejected(driver):
    invalid_fields = [{"price": float("nan")}, {"customer_id": "a\0"}, {"product_id": "\ud800"}, {"timestamp": 1e30}]
    assert "stored" not in driver.post_events(*(LINE | fields for fields in invalid_fields))
    assert "stored" not in driver.patch_products(
        {"product_id": "x", "attributes": {"a": "\0"}}, {"product_id": "x", "price": -1}
    )
    with pytest.raises(ApplicationError, match="at most 10,000"):
        api_writes.write_events(driver.client, [LINE] * 10_001)


def test_untrusted_events_create_no_products_and_link_no_customers(driver):
    driver.post_events(LINE, {"email": "bo@example.com", "product_id": "x"})
    view = {"type": "view", "customer_id": "a", "email": "bo@example.com"}
    assert driver.post_events(view | {"product_id": "x"}, view | {"product_id": "y"}, trusted=False) == [
        "stored",
        "unknown product",
    ]
    assert (driver.stats.customers, driver.stats.products) == (2, 1)


def test_every_change_increments_the_revisions_that_caches_depend_on(driver):
    """Serving updates its catalogue by revision, and caches candidates by the customer's revision."""
    client = driver.client

    def index_products_by_pk(snapshot):
        return {row[0]: row for row in snapshot.products.drop("purchases").rows()}

    def merge_products():
        merging.merge_products(client.products.get(product_id="old"), client.products.get(product_id="x"))

    history_changes = [
        lambda: driver.post_events(LINE | {"order_id": "2", "product_id": "old"}),
        lambda: driver.post_events({"order_id": "1", "cancelled": True}),
        lambda: driver.post_events({"type": "view", "visitor_id": "v", "customer_id": "a", "product_id": "x"}),
        lambda: driver.import_files(ORDER_HEADER + "3,a,y,1,5,2026-03-01,\n"),
        driver.undo_last_import,
        merge_products,
    ]
    catalogue_changes = [
        lambda: driver.patch_products({"product_id": "x", "available": False}),
        lambda: driver.patch_products({"product_id": "new", "name": "New"}),
        lambda: refresh.set_never_recommend(client.products.get(product_id="new"), True),
        lambda: driver.import_files("product_id,name,price\nx,X,7\n", complete=True),
    ]
    driver.post_events(LINE, {"type": "view", "visitor_id": "v", "product_id": "z"})
    cached_catalogue = catalogue.read_catalogue(client)
    products = index_products_by_pk(cached_catalogue)
    for change in history_changes + catalogue_changes:
        customer, revision = driver.find_customer("a"), get_dataset_state(client).revision
        change()
        assert get_dataset_state(client).revision > revision
        assert driver.find_customer("a") != customer or change in catalogue_changes
        changes = catalogue.read_catalogue(client, after_revision=cached_catalogue.revision)
        if changes.history_version != cached_catalogue.history_version:
            assert changes.revision != cached_catalogue.revision
            products, changes = {}, catalogue.read_catalogue(client)
        products = {
            pk: row for pk, row in (products | index_products_by_pk(changes)).items() if pk not in changes.retired_pks
        }
        cached_catalogue, dataset = changes, read_dataset(client)
        assert products == index_products_by_pk(dataset)
        assert (
            dataset.customer_revisions.tolist()[list(dataset.customer_pks).index(customer.pk)]
            == driver.find_customer("a").revision
        )
