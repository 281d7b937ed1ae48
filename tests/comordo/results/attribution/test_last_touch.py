"""Last-touch attribution, from served lists and events to the daily metrics."""

import random
from datetime import timedelta

import pytest
from django.utils import timezone

from comordo.clients import updates
from comordo.jobs.foreground import run_in_foreground
from comordo.results import privacy, reports, rollup
from comordo.results.attribution import refresh, state
from comordo.results.recommendation_ids import RecommendationIdSigner
from comordo.results.reports import EngagementMetrics
from comordo.shop.catalogue import merging
from comordo.shop.ingestion.api_writes import write_products
from comordo.shop.models import Interaction
from comordo.shop.queries.history import find_customer
from comordo.workflows import imports


def test_purchase_is_credited_once_to_last_clicked_list_without_rest_of_order(driver):
    first_id, last_id = driver.serve_list("popular"), driver.serve_list("new")
    driver.send_click(first_id, days_ago=2)
    driver.send_click(last_id, days_ago=1)
    driver.send_click(last_id, days_ago=0.9)
    driver.send_click(first_id, "tea-1", days_ago=1)
    driver.send_purchase("tea-0", order_id="1", quantity=2)
    driver.send_purchase("tea-1", order_id="1", price=5.5)
    driver.send_purchase("tool-0", order_id="1", price=99)

    assert (
        driver.get_totals()
        == driver.get_totals()
        == EngagementMetrics(impression_count=2, click_count=3, order_count=1, revenue=25.5)
    )
    period = driver.roll_up()
    assert reports.get_placement_metrics(driver.client, period) == {
        "new": EngagementMetrics(1, 1, 1, 20),
        "popular": EngagementMetrics(1, 2, 1, 5.5),
    }
    products = reports.get_top_product_metrics(driver.client, period)
    assert [(product.product_id, metrics) for product, metrics in products.items()] == [
        ("tea-0", EngagementMetrics(2, 2, 1, 20)),
        ("tea-1", EngagementMetrics(2, 1, 1, 5.5)),
    ]


def test_credit_requires_same_customer_and_purchase_within_window_after_click(driver):
    recommendation_id = driver.serve_list()
    driver.send_click(recommendation_id, days_ago=10)
    driver.send_purchase(days_ago=10.1, price=1)
    driver.send_purchase(days_ago=3.1, price=2)
    driver.send_purchase(days_ago=2.9, price=4)
    driver.send_purchase(days_ago=9, price=8, customer_id="bo")
    assert driver.get_orders_and_revenue() == (1, 2)
    state.set_attribution_window(driver.client, 8)
    assert driver.get_orders_and_revenue() == (2, 6)
    state.set_attribution_window(driver.client, 1)
    assert driver.get_orders_and_revenue() == (0, 0)


def test_visitor_click_is_credited_once_linked_to_buyer(driver):
    driver.send_click(driver.serve_list(), visitor_id="v1")
    driver.send_purchase(customer_id="ann")
    assert driver.get_orders_and_revenue() == (0, 0)
    driver.send_event("view", "tool-0", customer_id="ann", visitor_id="v1")
    assert driver.get_totals() == EngagementMetrics(impression_count=1, click_count=1, order_count=1, revenue=10)


def test_purchase_with_recommendation_id_is_credited_for_guests_and_customers(driver):
    recommendation_id = driver.serve_list()
    driver.send_click(recommendation_id, "tea-1", customer_id=None)
    driver.send_purchase("tea-1", customer_id=None, order_id="other-guest")
    driver.send_purchase(customer_id=None, order_id="1", recommendation_id=recommendation_id)
    driver.send_click(recommendation_id)
    driver.send_purchase(order_id="2", price=1, recommendation_id=recommendation_id)
    assert driver.get_orders_and_revenue() == (2, 11)
    driver.send_event("return", customer_id=None, order_id="1")
    assert driver.get_orders_and_revenue() == (1, 1)


def test_invalid_ids_and_unlisted_products_earn_no_credit(driver, other_driver):
    valid_id = driver.serve_list(n=20, exclude=["tool-9"])
    placement, token = valid_id.split(".")
    tea_pk = driver.client.products.get(product_id="tea-0").pk
    invalid_ids = [
        driver.serve_list(preview=True),
        RecommendationIdSigner(other_driver.client).create_id("popular", timezone.now().timestamp(), [tea_pk]),
        f"new.{token}",
        f"{placement}.{'B' if token[0] == 'A' else 'A'}{token[1:]}",
        valid_id[:-4],
        "popular.å",
        ".",
    ]
    for recommendation_id in invalid_ids:
        driver.send_click(recommendation_id)
        driver.send_purchase(recommendation_id=recommendation_id)
    driver.send_click(valid_id, "tool-9")
    driver.send_purchase("tool-9", recommendation_id=valid_id)
    expired_id = RecommendationIdSigner(driver.client).create_id(
        "popular", (timezone.now() - timedelta(8)).timestamp(), [tea_pk]
    )
    driver.send_purchase(recommendation_id=expired_id)
    assert driver.get_totals() == EngagementMetrics(impression_count=1)
    assert other_driver.get_totals() == EngagementMetrics()


def test_returns_refunds_and_cancellations_are_subtracted(driver):
    driver.send_purchase(days_ago=20, order_id="old")
    driver.send_click(driver.serve_list(), days_ago=5)
    for order_id in "abcd":
        driver.send_purchase(days_ago=4, order_id=order_id, quantity=2)
    assert driver.get_orders_and_revenue() == (4, 80)
    driver.send_event("return", order_id="old")
    assert driver.get_orders_and_revenue() == (4, 80)
    driver.send_event("return", order_id="a", quantity=1)
    assert driver.get_orders_and_revenue() == (4, 70)
    driver.send_event("return", order_id="b", quantity=2, price=3, customer_id=None)
    assert driver.get_orders_and_revenue() == (4, 64)
    driver.send_event("purchase", order_id="c", cancelled=True)
    assert driver.get_orders_and_revenue() == (3, 44)
    driver.send_event("return", order_id="credit-note", quantity=2)
    assert driver.get_orders_and_revenue()[1] == 24


def test_date_only_import_is_credited_once_and_reverted_by_undo(driver, tmp_path):
    recommendation_id = driver.serve_list()
    driver.send_click(recommendation_id, days_ago=2)
    driver.send_click(recommendation_id, "tea-1", days_ago=2)
    driver.send_purchase("tea-1", days_ago=1, order_id="2", price=7)
    assert driver.get_orders_and_revenue() == (1, 7)
    day = timezone.now().date() - timedelta(2)
    file_import = driver.import_orders(
        tmp_path / "orders.csv", f"1,ann,tea-0,3,10,{day}", f"2,ann,tea-1,1,7,{day + timedelta(1)}"
    )
    assert driver.get_orders_and_revenue() == (2, 37)
    run_in_foreground(imports.create_undo_job(file_import))
    assert driver.get_orders_and_revenue() == (1, 7)


def test_missing_and_foreign_currency_prices_are_excluded_from_revenue(driver):
    updates.update_client(driver.client, currency="SEK")
    driver.send_click(driver.serve_list(), days_ago=1)
    for fields in ({"price": None}, {"currency": "EUR"}, {"currency": "SEK"}, {}, {"price": 1e12, "quantity": 1e12}):
        driver.send_purchase(**fields)
    assert driver.get_totals() == EngagementMetrics(
        impression_count=1,
        click_count=1,
        order_count=5,
        revenue=20,
        unpriced_count=3,
        other_revenue={"EUR": 10},
        other_currency_count=1,
    )


def test_days_follow_client_time_zone(driver):
    updates.update_client(driver.client, time_zone="Asia/Tokyo")
    late_evening = (timezone.now() - timedelta(3)).replace(hour=23)
    driver.send_click(driver.serve_list(), timestamp=late_evening.isoformat())
    days = reports.get_summary(driver.client, driver.roll_up()).daily_metrics
    assert [day for day, metrics in days.items() if metrics.click_count] == [late_evening.date() + timedelta(1)]


def test_incremental_rollup_matches_reference_computation(driver, monkeypatch):
    monkeypatch.setattr(refresh, "CUSTOMER_BATCH_SIZE", 1)
    rng, ids_by_placement = random.Random(0), {name: driver.serve_list(name) for name in ("popular", "new")}
    clicks, purchases = [], []
    for step in range(40):
        customer_id, product_id, days_ago = rng.choice("abc"), rng.choice(["tea-0", "tea-1"]), rng.uniform(0, 30)
        if rng.random() < 0.5:
            clicks.append((days_ago, customer_id, product_id, rng.choice(list(ids_by_placement))))
            driver.send_click(ids_by_placement[clicks[-1][3]], product_id, days_ago, customer_id=customer_id)
        else:
            purchases.append((days_ago, customer_id, product_id, step))
            driver.send_purchase(product_id, days_ago, step, customer_id=customer_id)
        if step % 5 == 0:
            rollup.roll_up_results(driver.client, max_seconds=0)
    expected = dict.fromkeys(ids_by_placement, 0)
    for days_ago, *customer_and_product, price in purchases:
        if touches := [
            click for click in clicks if list(click[1:3]) == customer_and_product and 0 <= click[0] - days_ago <= 7
        ]:
            expected[min(touches)[3]] += price
    assert all(expected.values())
    assert {name: driver.get_totals(name).revenue for name in ids_by_placement} == expected


def test_attributions_and_product_metrics_expire_but_totals_remain(driver, set_elapsed_days):
    driver.send_click(driver.serve_list())
    driver.send_purchase(order_id="1")
    expected_totals = driver.get_totals()
    set_elapsed_days(100)
    driver.send_event("return", order_id="1")
    rollup.maintain_results()
    assert not driver.client.customer_attributions.exists()
    assert driver.client.product_metrics.exists()
    set_elapsed_days(190)
    rollup.maintain_results()
    assert not driver.client.product_metrics.exists()
    assert driver.get_totals() == expected_totals == EngagementMetrics(1, 1, 1, 10)


def test_short_retention_finalizes_days_before_clicks_are_deleted(driver):
    driver.send_click(driver.serve_list(), days_ago=26)
    driver.send_purchase(days_ago=25)
    assert driver.get_orders_and_revenue() == (1, 10)
    updates.update_client(driver.client, retention_days=30)
    state.set_attribution_window(driver.client, 6)
    driver.client.interactions.filter(type=Interaction.Type.CLICK).delete()
    assert driver.get_orders_and_revenue() == (1, 10)
    updates.update_client(driver.client, retention_days=None)
    driver.send_purchase("tool-0")
    assert driver.get_orders_and_revenue() == (1, 10)


def test_attribution_export_and_erasure_leave_metrics_unchanged(driver):
    driver.send_click(driver.serve_list(), days_ago=0)
    driver.send_purchase()
    expected_totals, customer_pk = driver.get_totals(), find_customer(driver.client.pk, "ann").pk
    [credit] = privacy.export_customer_results(driver.client, customer_pk)["credit"]
    assert (credit["product_id"], credit["placement"], credit["revenue"]) == ("tea-0", "popular", 10)
    privacy.erase_customer_results(driver.client, [customer_pk])
    driver.client.interactions.all().delete()
    state.set_attribution_window(driver.client, 5)
    assert driver.get_totals() == expected_totals
    assert not driver.client.customer_attributions.exists()


def test_maintenance_makes_two_queries_when_nothing_changed(driver, other_shop, django_assert_num_queries):
    driver.send_click(driver.serve_list())
    rollup.maintain_results()
    assert reports.get_summary(driver.client).totals.click_count == 1
    with django_assert_num_queries(2):
        rollup.maintain_results()


@pytest.mark.parametrize("is_manual_merge", [False, True])
def test_credit_follows_merged_product(driver, is_manual_merge):
    driver.send_purchase("loose", days_ago=5, customer_id="bo")
    driver.send_click(driver.serve_list(n=30, exclude=["tea-0"]), "loose")
    driver.send_purchase("loose")
    assert driver.get_orders_and_revenue() == (1, 10)
    if is_manual_merge:
        merging.merge_products(*(driver.client.products.get(product_id=name) for name in ("loose", "tea-0")))
    else:
        write_products(driver.client, [{"product_id": "loose", "parent_id": "tea-0"}])
    assert driver.get_orders_and_revenue() == (1, 10)
    [(product, metrics)] = reports.get_top_product_metrics(driver.client, driver.roll_up()).items()
    assert (product.product_id, metrics.revenue) == ("tea-0", 10)
