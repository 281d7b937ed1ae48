"""The effects and the validation of rules."""

import random
from collections import Counter
from datetime import timedelta

import pytest
from pydantic import ValidationError

from comordo.serving.context import get_serving_context
from comordo.serving.placements import save_shop_rules
from comordo.serving.rules import RULES_ADAPTER
from comordo.shop.ingestion.api_writes import write_products
from tests.support import shops

CONDITIONS = [
    ({"categories": ["kitchen"]}, lambda product: product["product_id"].startswith("tea")),
    ({"categories": ["Kitchen>Tea", "Workshop"]}, lambda product: True),
    ({"brands": ["ACME"]}, lambda product: product["brand"] == "Acme"),
    ({"tags": ["gift"]}, lambda product: product["product_id"][-1] in "12"),
    ({"min_price": 35, "max_price": 60}, lambda product: product["product_id"][-1] in "345"),
    ({"on_sale": True}, lambda product: product["product_id"][-1] == "3"),
    ({"products": ["tool-9", "tea-9", "gone"]}, lambda product: product["product_id"][-1] == "9"),
    ({"brands": ["Bolt"], "max_price": 20}, lambda product: product["product_id"][-1] == "1"),
]


def test_random_rule_combinations_fill_the_list_with_eligible_products(trained_shop, recommend_ids):
    rng = random.Random(0)
    for _ in range(150):
        rules, allowed_products = [], shops.build_catalogue()
        for condition, is_match in rng.sample(CONDITIONS, rng.randint(0, 3)):
            action = rng.choice(["include", "exclude", "boost", "bury"])
            rules.append({"action": action, **condition})
            if action in ("include", "exclude"):
                allowed_products = [
                    product for product in allowed_products if is_match(product) == (action == "include")
                ]
        rules += rng.sample([{"action": "diversify"}, {"action": "pin", "product": "tool-8"}], rng.randint(0, 2))
        customer, n = f"c{rng.randrange(40)}", rng.randint(1, 15)
        purchased_ids = {event["product_id"] for event in shops.build_orders() if event["customer_id"] == customer}
        eligible_ids = {product["product_id"] for product in allowed_products} - purchased_ids
        product_ids = recommend_ids(
            rng.choice(["for-you", "popular", "trending", "new"]), *rules, customer=customer, n=n
        )
        assert set(product_ids) <= eligible_ids
        assert len(set(product_ids)) == len(product_ids) == min(n, len(eligible_ids))


def test_boost_bury_and_pin_reorder_the_list(trained_shop, recommend_ids):
    baseline = recommend_ids("popular", n=20)
    boosted = recommend_ids("popular", {"action": "boost", "products": [baseline[16]], "strength": 5}, n=5)
    assert boosted == [*baseline[:3], baseline[16], baseline[3]]  # rank 17 / 5 = 3.4
    assert recommend_ids("popular", {"action": "bury", "products": [baseline[0]], "strength": 4.5}, n=5) == [
        *(*baseline[1:4], baseline[0], baseline[4])
    ]
    pin = {"action": "pin", "product": baseline[-1], "position": 2}
    assert recommend_ids("popular", pin, n=3) == [baseline[0], baseline[-1], baseline[1]]
    write_products(trained_shop, [{"product_id": baseline[-1], "available": False}])
    assert recommend_ids("popular", pin, n=3) == baseline[:3]


def test_limits_repeats_relations_and_request_filters_select_the_items(trained_shop, recommend_items, recommend_ids):
    limited = recommend_items("for-you", {"action": "limit", "per": "brand", "most": 3}, customer="c0")
    assert Counter(item["brand"] for item in limited) == {"Acme": 3, "Bolt": 3}
    assert len(recommend_ids("for-you", {"action": "allow-repeats"}, customer="c0", n=100)) == 20
    for relation, prefix in (("same-category", "tea"), ("other-category", "tool")):
        rule = {"action": "include", "relation": relation}
        assert {product.split("-")[0] for product in recommend_ids("related", rule, products=["tea-1"], n=20)} == {
            prefix
        }
        assert len(recommend_ids("related", rule, n=20)) == 20
    assert recommend_ids("popular", categories=["Workshop"], exclude=["tool-0"], n=20) == [
        product for product in recommend_ids("popular", n=20) if product.startswith("tool") and product != "tool-0"
    ]


def test_shop_wide_rule_applies_only_within_its_date_range(trained_shop, recommend_ids):
    today = get_serving_context(trained_shop.pk).today
    for day_offsets, is_active in (((0, 0), True), ((1, 5), False), ((-5, -1), False)):
        starts, ends = (today + timedelta(offset) for offset in day_offsets)
        rule = {"action": "exclude", "products": ["tea-0"], "starts": starts, "ends": ends}
        save_shop_rules(trained_shop, RULES_ADAPTER.validate_python([rule]))
        assert ("tea-0" not in recommend_ids("popular", n=20)) == is_active


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"action": "exclude"}, "say which products"),
        ({"action": "include", "min_price": 5, "max_price": 4}, "below the lowest"),
        ({"action": "diversify", "starts": "2025-02-02", "ends": "2025-02-01"}, "ends before it starts"),
    ],
)
def test_invalid_rule_fails_validation(rule, message):
    with pytest.raises(ValidationError, match=message):
        RULES_ADAPTER.validate_python([rule])
