"""The lists that the pipeline returns for single requests."""

from collections import Counter

import pytest

from comordo.clients.updates import update_client
from comordo.jobs.foreground import run_in_foreground
from comordo.serving.context import get_serving_context
from comordo.serving.models import Kind
from comordo.serving.pipeline import recommend_products
from comordo.serving.placements import save_reason_templates
from comordo.serving.reasons import Reason
from comordo.serving.request import RecommendationRequest
from comordo.shop.ingestion.api_writes import write_events, write_products
from comordo.workflows import training
from tests.support import shops


def get_purchased_ids(customer):
    return {event["product_id"] for event in shops.build_orders() if event["customer_id"] == customer}


def test_each_kind_lists_the_products_that_it_is_defined_to(trained_shop, recommend_items, recommend_ids):
    for customer, prefix in (("c0", "tea"), ("c1", "tool")):
        recommended = recommend_ids(customer=customer)
        assert len(set(recommended)) == 10
        assert not get_purchased_ids(customer) & set(recommended)
        assert all(product.startswith(prefix) for product in recommended[:3])
        assert set(recommend_ids("buy-again", customer=customer)) == get_purchased_ids(customer)
    for kind in ("related", "bought-together", "cart"):
        recommended = recommend_items(kind, products=["tool-1"], n=3)
        assert {(item["source"], item["because"], item["categories"][0]) for item in recommended} == {
            (kind, "tool-1", "Workshop")
        }
        assert "tool-1" not in recommend_ids(kind, products=["tool-1"], n=100)
    for kind in ("popular", "trending", "new"):
        assert len(recommend_ids(kind, n=100)) == 20


def test_unknown_customer_gets_best_sellers_with_that_source_and_reason(trained_shop, recommend_ids):
    context = get_serving_context(trained_shop.pk)
    result = recommend_products(
        context, context.get_placement("for-you"), RecommendationRequest(customer="nobody", products=["nothing"])
    )
    assert (result.unknown_ids, result.model_label) == (["nobody", "nothing"], "v1")
    assert [item["product_id"] for item in result.serialize_items()] == recommend_ids("popular")
    assert {(item["source"], item["reason"]) for item in result.serialize_items()} == {("popular", "A best-seller")}


def test_untrained_shop_ranks_by_purchase_count(shop, recommend_items):
    assert [recommend_items(kind, customer="c0") for kind in Kind] == [[]] * len(Kind)
    shops.seed_shop(shop)
    sales = Counter(event["product_id"] for event in shops.build_orders())
    assert [sales[item["product_id"]] for item in recommend_items("popular")] == sorted(sales.values(), reverse=True)[
        :10
    ]
    assert {item["source"] for item in recommend_items("related", products=["tea-1"], n=9)} == {"category"}


@pytest.mark.parametrize("algorithm", ["blend", "katz-eig"])
def test_cached_and_live_scoring_give_the_same_lists(shop, recommend_items, algorithm):
    shops.train_model(shops.seed_shop(shop), algorithm)
    narrow_rules = {"action": "include", "brands": ["Acme"]}, {"action": "boost", "tags": ["gift"]}

    def collect_items():
        requests = [("for-you", {"customer": f"c{number}"}) for number in range(20)]
        requests += [("related", {"products": [f"tea-{number}"]}) for number in range(5)] + [("popular", {})]
        return [
            item
            for kind, request_fields in requests
            for rules in ((), narrow_rules)
            for item in recommend_items(kind, *rules, **request_fields)
        ]

    cached_items = collect_items()
    assert shop.candidate_cache_entries.all().delete()[0] == 40 + 20 + 1
    assert collect_items() == [item | {"score": pytest.approx(item["score"], abs=1e-4)} for item in cached_items]


def test_new_events_and_product_changes_affect_the_next_list(trained_shop, recommend_items, recommend_ids):
    first_id = recommend_ids(customer="c0")[0]
    write_events(
        trained_shop, [shops.build_purchase("c0", first_id, 121), shops.build_purchase("fresh", "tool-0", 121)]
    )
    assert first_id not in recommend_ids(customer="c0", n=100)
    assert recommend_items(customer="fresh")[0]["reason"] == "Because you bought Tool 0"

    write_events(trained_shop, [{"type": "view", "visitor_id": "v", "product_id": "tea-4"}], trusted=False)
    assert recommend_items(visitor="v")[0]["reason"] == "Because you looked at Tea 4"

    write_products(trained_shop, [{"product_id": "late", "name": "Late"}, {"product_id": "tea-0", "available": False}])
    assert recommend_ids("new")[0] == "late"
    all_ids = recommend_ids("popular", n=100)
    assert "late" in all_ids
    assert "tea-0" not in all_ids


def test_anonymous_request_ignores_the_linked_customers_history(trained_shop, recommend_items):
    write_events(trained_shop, [shops.build_purchase("c0", "tea-0", 121, visitor_id="v")])
    assert recommend_items(visitor="v") == recommend_items(customer="c0")
    assert recommend_items(visitor="v", anonymous=True) == recommend_items("popular")
    assert recommend_items("buy-again", visitor="v", anonymous=True) == []


def test_reasons_use_the_shops_templates_and_never_name_an_unpublished_product(trained_shop, recommend_items):
    update_client(trained_shop, language="sv")
    assert recommend_items("popular")[0]["reason"] == "En bästsäljare"
    save_reason_templates(trained_shop, {Reason.SIMILAR: "Like {product} :-}"})
    assert recommend_items("related", products=["tea-1"])[0]["reason"] == "Like Tea 1 :-}"
    write_products(trained_shop, [{"product_id": "tea-1", "published": False}])
    recommended = recommend_items("related", products=["tea-1"]) + [
        item for number in range(40) for item in recommend_items(customer=f"c{number}")
    ]
    assert not [item for item in recommended if "Tea 1" in item["reason"] or item["because"] == "tea-1"]


def test_placement_scores_with_its_override_model_once_fitted(trained_shop, recommend_items):
    live_items, override_settings = recommend_items(customer="c0"), {"algorithm": "katz-eig"}
    assert recommend_items(customer="c0", settings=override_settings) == live_items
    run_in_foreground(training.request_override_models(trained_shop, ["katz-eig"]))
    assert training.request_override_models(trained_shop, ["katz-eig"]) is None
    override_items = recommend_items(customer="c0", settings=override_settings)
    assert recommend_items(customer="c0") == live_items != override_items
    shops.train_model(trained_shop, "katz-eig")
    assert [item["score"] for item in recommend_items(customer="c0")] == pytest.approx(
        [item["score"] for item in override_items], abs=1e-4
    )
