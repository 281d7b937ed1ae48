"""The ranking of a product's likely buyers."""

import pytest

from comordo.serving.audience import find_audience
from comordo.serving.context import get_serving_context
from comordo.shop.ingestion.api_writes import write_events
from tests.support.shops import build_orders, build_purchase, seed_shop, train_model


def find_audience_ids(shop, product_id, n=100):
    members = find_audience(get_serving_context(shop.pk), shop.products.get(product_id=product_id), n)
    return [member.customer.customer_id for member in members]


def test_audience_has_similar_customers_and_omits_buyers_even_after_training(trained_shop):
    buyer_ids = {event["customer_id"] for event in build_orders() if event["product_id"] == "tea-7"}
    first_id, *other_ids = find_audience_ids(trained_shop, "tea-7")
    assert {first_id, *other_ids} == {f"c{n}" for n in range(0, 40, 2)} - buyer_ids

    write_events(trained_shop, [build_purchase(first_id, "tea-7", 121), build_purchase("c1", "newer", 121)])
    assert find_audience_ids(trained_shop, "tea-7", 3) == other_ids[:3]
    assert find_audience_ids(trained_shop, "newer") == []


@pytest.mark.parametrize("algorithm", ["item-knn", "katz-eig"])
def test_cart_event_on_the_product_outranks_recent_and_old_neighbour_purchases(shop, algorithm):
    cart_event = build_purchase("in-cart", "tea-7", 119) | {"type": "cart"}
    write_events(
        seed_shop(shop), [cart_event, build_purchase("recent", "tea-0", 119), build_purchase("old", "tea-0", 1)]
    )
    train_model(shop, algorithm, parameters={"k": 2} if algorithm == "katz-eig" else {})
    ranked_ids = [customer_id for customer_id in find_audience_ids(shop, "tea-7") if not customer_id.startswith("c")]
    assert ranked_ids == ["in-cart", "recent", "old"]
