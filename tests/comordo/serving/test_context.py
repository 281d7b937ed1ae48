"""Loading, incremental updating and invalidation of the serving context."""

import random

import numpy as np
import polars as pl

from comordo.clients.updates import update_client
from comordo.serving import context
from comordo.serving.scoring.model import ModelScorer
from comordo.shop.ingestion.api_writes import write_events, write_products
from comordo.shop.queries import history
from comordo.training.bundle import ModelBundle
from tests.support import shops


def describe_catalogue(catalogue):
    """Return the summaries, masks and orders by product id, since item indices depend on insertion order."""
    product_ids = catalogue.products["product_id"].to_numpy()
    is_product = catalogue.products["product_id"].is_not_null().to_numpy()
    masks = [catalogue.recommendable, catalogue.nameable, catalogue.on_sale, catalogue.prices > 40]
    masks += [catalogue.match_facet(*term) for term in (("category", ["tea"]), ("brand", ["bolt"]), ("tag", ["gift"]))]
    group_ids = catalogue.get_group_ids("brand")
    return (
        {product_ids[item]: catalogue.get_summary(item) for item in np.flatnonzero(is_product).tolist()},
        [set(product_ids[mask]) for mask in masks],
        [list(product_ids[order[is_product[order]]]) for order in (catalogue.items_by_sales, catalogue.new_items)],
        list(product_ids[catalogue.list_same_category_by_sales(catalogue.find_items(["tea-9"]).values())]),
        {frozenset(product_ids[is_product & (group_ids == group)]) for group in group_ids[is_product]},
        {
            identifier: product_ids[item]
            for identifier, item in catalogue.find_items(["tea-1", "tool-1", "late-0"]).items()
        },
    )


def test_incrementally_updated_catalogue_equals_a_full_reload(trained_shop):
    rng = random.Random(0)
    changes = [
        *({"available": False}, {"available": True}, {"published": False}, {"price": 45}, {"sale_price": 1}),
        *({"brand": "Bolt"}, {"tags": ["gift"]}, {"categories": ["Tea"]}, {"name": "Renamed"}, {"parent_id": "tea-0"}),
    ]
    describe_catalogue(context.get_serving_context(trained_shop.pk).catalogue)
    for step, change in enumerate(changes):
        changed_ids = rng.sample(["tea-1", "tea-2", "tool-1", "tool-2", "late-0", "late-1"], 2)
        write_products(trained_shop, [{"product_id": product, **change} for product in changed_ids])
        if step == 3:
            update_client(trained_shop, product_url="https://shop.example/{product_id}")
        updated_catalogue = context.get_serving_context(trained_shop.pk).catalogue
        assert describe_catalogue(updated_catalogue) == describe_catalogue(
            context._load_context(trained_shop.pk, None).catalogue
        ), change


def test_stock_change_keeps_the_previous_catalogue_intact_and_reuses_its_cached_arrays(trained_shop):
    before = context.get_serving_context(trained_shop.pk).catalogue
    group_ids = before.get_group_ids("category")
    write_products(trained_shop, [{"product_id": "tea-1", "available": False}])
    after = context.get_serving_context(trained_shop.pk).catalogue
    assert after.get_group_ids("category") is group_ids
    assert [catalogue.products.filter(~pl.col("available")).height for catalogue in (before, after)] == [0, 1]


def test_cached_candidates_serve_rules_without_reading_the_history_or_scoring(trained_shop, recommend_ids, monkeypatch):
    purchased_id = next(event["product_id"] for event in shops.build_orders() if event["customer_id"] == "c0")
    pins = [{"action": "pin", "product": purchased_id}, {"action": "pin", "product": "tool-9", "position": 2}]
    monkeypatch.setattr(history, "read_customer_history", None)
    monkeypatch.setattr(ModelScorer, "score_items", None)
    product_ids = recommend_ids("for-you", *pins, {"action": "boost", "tags": ["gift"]}, customer="c0", n=3)
    assert product_ids[1] == "tool-9"
    assert purchased_id not in product_ids + recommend_ids("related", customer="c0", products=["tea-9"], n=3)


def test_untrained_shop_ranks_by_live_purchase_counts(shop, recommend_ids):
    write_products(shop, shops.build_catalogue())
    assert recommend_ids("popular")[0] != "tea-7"
    write_events(shop, [shops.build_purchase("ann", "tea-7")])
    assert recommend_ids("popular")[0] == "tea-7"


def test_model_version_that_failed_to_load_is_retried(trained_shop, monkeypatch):
    def fail_to_load(version):
        raise OSError

    monkeypatch.setattr(context, "RETRY_SECONDS", 0)
    with monkeypatch.context() as patch:
        patch.setattr(ModelBundle, "load", fail_to_load)
        assert context.get_serving_context(trained_shop.pk).model_bundle is None
    assert context.get_serving_context(trained_shop.pk).model_bundle.version.number == 1
