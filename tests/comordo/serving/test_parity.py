"""Live scoring, the candidate cache, previews, batches and exports give the same lists."""

import pytest

from comordo.serving import reranking
from comordo.serving.context import get_serving_context
from comordo.serving.exports import recommendations
from comordo.serving.models import Kind
from comordo.serving.pipeline import RecommendationResult, recommend_batch, recommend_products
from comordo.serving.placements import PlacementSettings, save_placement, save_shop_rules
from comordo.serving.preview import build_preview
from comordo.serving.request import RecommendationRequest, resolve_user
from comordo.serving.rules import RULE_CLASSES, RULES_ADAPTER
from comordo.shop.ingestion.api_writes import write_events, write_products
from tests.support import shops

LIST_LENGTH = 4
SHOP_RULES = [{"action": "exclude", "products": ["tool-7"]}]
RULE_SETS = [
    [],
    [{"action": "exclude", "brands": ["Acme"]}, {"action": "pin", "product": "tea-1", "position": 2}],
    [{"action": "boost", "tags": ["gift"]}, {"action": "limit", "per": "brand", "most": 2}],
    [{"action": "allow-repeats"}, {"action": "diversify"}, {"action": "bury", "max_price": 20}],
    [{"action": "include", "relation": "other-category"}],
]
# After training, c2 buys again, "newcomer" buys only the new product, and tea-0 sells out.
CUSTOMER_IDS = [*(f"c{number}" for number in range(0, 40, 3)), "c2", "newcomer"]
PRODUCT_IDS = ["novelty", "tea-0", "tea-5", "tool-1", "tool-9"]


def build_requests(kind):
    """Return, by export subject, the request for each key of the export's first column."""
    requests_by_subject = {
        "personal": {key: RecommendationRequest(customer=key, n=LIST_LENGTH) for key in CUSTOMER_IDS},
        "related": {key: RecommendationRequest(products=[key], n=LIST_LENGTH) for key in PRODUCT_IDS},
        "general": {None: RecommendationRequest(n=LIST_LENGTH)},
    }
    return {
        subject: requests
        for subject, requests in requests_by_subject.items()
        if kind in recommendations.KINDS_BY_SUBJECT[subject]
    }


def approximate_scores(items):
    return [item | {"score": pytest.approx(item["score"], rel=1e-4, abs=1e-6)} for item in items]


def serve_one_by_one(context, name, requests):
    placement = context.get_placement(name)
    return [recommend_products(context, placement, request).serialize_items() for request in requests]


def serve_as_batch(context, name, requests):
    users = [resolve_user(context.catalogue, context.model_version, request)[0] for request in requests]
    lists = recommend_batch(context.get_placement(name), RecommendationRequest(n=LIST_LENGTH), users)
    return [RecommendationResult(context, name, ranked_items, []).serialize_items() for ranked_items in lists]


def serve_as_previews(context, name, requests):
    previews = [build_preview(context, context.placements[name], context.shop_rules, request) for request in requests]
    return [[preview_item.item for preview_item in preview.shown] for preview in previews]


def assert_export_equals(table, keys, expected_lists):
    """Assert that `table` has the rank, product id and score of each expected item, under its list's key."""
    for key, expected_items in zip(keys, expected_lists, strict=True):
        expected_rows = [(rank, item["product_id"], item["score"]) for rank, item in enumerate(expected_items, 1)]
        assert [row[-3:] for row in table.rows() if key is None or row[0] == key] == expected_rows, key


def test_rule_sets_cover_every_rule_type():
    assert {rule["action"] for rules in RULE_SETS for rule in rules} == RULE_CLASSES.keys()


@pytest.mark.parametrize("algorithm", ["blend", None], ids=["trained", "untrained"])
def test_all_paths_give_the_same_lists_for_every_kind_and_rule(shop, export_table, monkeypatch, algorithm):
    monkeypatch.setattr(recommendations, "BATCH_SIZE", 20)  # two full batches of customers, and a batch of one
    monkeypatch.setattr(reranking, "MAX_RETAINED_MASK_SIZE", 200)  # larger batches rebuild their masks
    shops.seed_shop(shop)
    if algorithm:
        shops.train_model(shop, algorithm)
    write_products(shop, [{"product_id": "tea-0", "available": False}, {"product_id": "novelty", "price": 5}])
    write_events(shop, [shops.build_purchase("c2", "tool-4", 130), shops.build_purchase("newcomer", "novelty", 130)])
    save_shop_rules(shop, RULES_ADAPTER.validate_python(SHOP_RULES))
    cases = []
    for kind in Kind:
        for index, rules in enumerate(RULE_SETS):
            placement = save_placement(shop, PlacementSettings(name=f"{kind}-{index}", kind=kind, rules=rules))
            cases += [(placement.name, subject, requests) for subject, requests in build_requests(kind).items()]
    context = get_serving_context(shop.pk)

    expected_lists = {}
    for name, subject, requests in cases:
        expected = [approximate_scores(items) for items in serve_one_by_one(context, name, requests.values())]
        assert serve_as_previews(context, name, requests.values()) == expected, name
        assert serve_as_batch(context, name, requests.values()) == expected, name
        assert_export_equals(export_table(subject, placement=name, n=LIST_LENGTH), requests, expected)
        expected_lists[name, subject] = expected
    assert all(any(lists) for (name, _), lists in expected_lists.items() if algorithm or "buy-again" not in name)

    deleted_count, _ = shop.candidate_cache_entries.all().delete()
    assert bool(deleted_count) == bool(algorithm)
    for name, subject, requests in cases:
        assert serve_one_by_one(context, name, requests.values()) == expected_lists[name, subject], name
        assert serve_as_batch(context, name, requests.values()) == expected_lists[name, subject], name
