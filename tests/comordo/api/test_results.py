"""The results endpoint."""

import csv
from datetime import timedelta

import pytest
from django.utils import timezone

from comordo.results.simulation import add_simulated_results
from comordo.shop.ingestion.api_writes import write_products
from tests.support import shops
from tests.support.api import ApiClient


@pytest.fixture
def api(shop):
    write_products(shop, [*shops.build_catalogue(), {"product_id": "=1+1", "name": "@risky", "price": 5}])
    return ApiClient(shop.keys.secret_key)


def test_impression_click_and_purchase_are_reported_immediately_and_only_to_their_shop(api, other_shop):
    api.get("recommendations/popular", preview="true")
    served_list = api.get("recommendations/popular", customer="ann", n=30)
    event_fields = {"customer_id": "ann", "product_id": "=1+1"}
    api.post("events", [event_fields | {"type": "click", "recommendation_id": served_list["id"]}])
    api.post("events", [event_fields | {"type": "purchase", "order_id": "1", "quantity": 3, "price": 4.1}])

    expected_figures = {"lists": 1, "clicks": 1, "click_rate": 1, "orders": 1, "revenue": 12.3, "unpriced": 0}
    results = api.get("results")
    assert results["totals"] == expected_figures
    assert (len(results["days"]), results["days"][-1]) == (30, expected_figures | {"day": results["end"]})
    assert results["placements"] == [expected_figures | {"placement": "popular"}]
    assert results["products"] == [expected_figures | {"product_id": "=1+1", "name": "@risky"}]
    assert "not the same as added revenue" in results["note"]
    assert not results["simulated"]
    for empty_filter in ({"placement": "new"}, {"end": timezone.now().date() - timedelta(2)}):
        assert api.get("results", **empty_filter)["totals"]["lists"] == 0
    assert ApiClient(other_shop.keys.secret_key).get("results")["totals"]["lists"] == 0

    csv_text = api.send_request("GET", "results", format="csv", by="product").getvalue().decode("utf-8-sig")
    rows = list(csv.reader(csv_text.splitlines()))
    assert (len(rows), rows[1]) == (22, ["'=1+1", "'@risky", "1", "1", "1.0", "1", "12.3", ""])


def test_experiments_are_reported(api, shop):
    add_simulated_results(shop)
    results = api.get("results", placement="for-you")
    [experiment] = results["experiments"]
    assert results["simulated"]
    assert (experiment["verdict"], experiment["simulated"], experiment["days_left"]) == ("original", True, None)
    assert experiment["revenue_lift"]["low"] < -0.2 < experiment["revenue_lift"]["high"] < 0


def test_public_key_and_invalid_periods_are_rejected(api, shop):
    ApiClient(shop.keys.public_key).get("results", status=403)
    api.get("results", start="yesterday", status=400)
    for start, end in (("2024-02-01", "2024-01-01"), ("2001-01-01", "2024-01-01"), ("0001-01-01", "0001-01-02")):
        api.get("results", start=start, end=end, status=409)
    assert api.get("results", end="9999-12-31")["totals"]["lists"] == 0
