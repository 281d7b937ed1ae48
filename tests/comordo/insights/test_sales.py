"""The aggregation of daily sales, and the series that are read from it."""

import random
from collections import Counter
from datetime import date, datetime, timedelta

import pytest

from comordo.clients.updates import update_client
from comordo.insights import sales_aggregation
from comordo.insights.sales import get_sales_series
from comordo.shop.ingestion.api_writes import write_events
from tests.support.shops import build_purchase


def write_and_aggregate(shop, events):
    """Write `events`, rebuild the sales history, and return the shop's sales series."""
    write_events(shop, events)
    sales_aggregation.rebuild_sales_history(shop)
    return get_sales_series(shop)


def test_weekly_totals_match_a_reference_sum_in_the_shop_time_zone(shop, monkeypatch):
    monkeypatch.setattr(sales_aggregation, "CHUNK_SIZE", 7)
    update_client(shop, time_zone="America/New_York")
    rng = random.Random(1)
    events = [
        build_purchase(f"c{i}", f"p{i % 5}", rng.uniform(0, 200), quantity=i % 3 + 1, price=i, order_id=f"o{i}")
        | {"type": "return" if i % 10 == 9 else "purchase"}
        for i in range(150)
    ]
    expected_revenue, expected_units = Counter(), Counter()
    for event in events:
        day = datetime.fromisoformat(event["timestamp"]).astimezone(shop.zone).date()
        monday, sign = day - timedelta(day.weekday()), 1 if event["type"] == "purchase" else -1
        expected_revenue[monday] += sign * event["quantity"] * event["price"]
        expected_units[monday] += event["quantity"] * (sign > 0 and event["product_id"] == "p2")

    shop_sales = write_and_aggregate(shop, events)
    product_sales = get_sales_series(shop, shop.products.get(product_id="p2"))

    assert shop_sales.granularity == "week"
    assert Counter(dict(shop_sales.periods["start", "revenue"].rows())) == expected_revenue
    assert Counter(dict(product_sales.periods["start", "units"].rows())) == expected_units


def test_lines_of_one_order_count_as_one_order(shop):
    with_order_id = [build_purchase("a", product, order_id="1") for product in "xy"]
    without_order_id = [build_purchase("b", product) for product in "xy"]
    assert write_and_aggregate(shop, with_order_id + without_order_id).periods["orders", "units"].rows() == [(2, 4)]


def test_last_thirty_days_are_compared_with_the_previous_thirty(shop):
    events = [build_purchase("a", "x", day, price=30 if day >= 40 else 20) for day in range(70)]
    revenue = write_and_aggregate(shop, events).recent["revenue"]
    assert (revenue.current, revenue.previous) == (900, 600)
    assert revenue.growth == pytest.approx(0.5)


def test_date_outliers_and_other_currencies_are_excluded(shop):
    included = [build_purchase("a", "x", day, currency="SEK") for day in range(20)]
    excluded = [
        build_purchase("a", "x", -3000),
        build_purchase("a", "x", 700),
        build_purchase("b", "x", 3, currency="EUR"),
    ]
    sales = write_and_aggregate(shop, included + excluded)
    assert (sales.periods["start"][0], sales.last_date) == (date(2024, 1, 1), date(2024, 1, 20))
    assert (sales.periods["revenue"].sum(), sales.currency) == (200, "SEK")
    assert sales.recent["revenue"].growth is None


def test_rebuild_replaces_the_previous_history(shop):
    sales_aggregation.rebuild_sales_history(shop)
    assert get_sales_series(shop) is None
    write_and_aggregate(shop, [build_purchase("a", "x")])
    assert write_and_aggregate(shop, [build_purchase("b", "x")]).recent["orders"].current == 2
    assert (shop.sales_histories.count(), shop.product_sales.count()) == (1, 1)


def test_time_zone_change_keeps_stored_sales_on_their_days(shop):
    update_client(shop, time_zone="Europe/Stockholm")
    write_events(shop, [build_purchase("a", "x") | {"timestamp": "2024-03-01"}])
    update_client(shop, time_zone="America/New_York")
    sales = write_and_aggregate(shop, [build_purchase("b", "x") | {"timestamp": "2024-03-02T23:00:00"}])
    assert sales.periods["start", "orders"].rows() == [(date(2024, 3, 1), 1), (date(2024, 3, 2), 1)]
