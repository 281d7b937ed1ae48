"""Claims that limit what events sent with a public key add to the results."""

import hmac
import time

import pytest

from comordo.results import rollup
from comordo.results.recommendation_ids import RecommendationIdSigner
from comordo.results.reports import EngagementMetrics
from tests.support.api import ApiClient

VISITOR_IDS = [f"visitor-{index}" for index in range(30)]


@pytest.fixture
def send_public_events(shop):
    def send_events(recommendation_id, identities, event_type="click", product_id="tea-0"):
        event = {"type": event_type, "product_id": product_id, "recommendation_id": recommendation_id}
        response = ApiClient(shop.keys.public_key).post("events", [event | identity for identity in identities])
        assert {result["status"] for result in response["results"]} == {"stored"}

    return send_events


def build_visitors(visitor_ids):
    return [{"visitor_id": visitor_id} for visitor_id in visitor_ids]


def build_customer(shop, customer_id):
    expires = int(time.time()) + 60
    signature = hmac.new(shop.signing_secret.encode(), f"{expires}.{customer_id}".encode(), "sha256").hexdigest()
    return {"customer_id": customer_id, "token": f"{expires}.{signature}"}


@pytest.mark.parametrize("requester", [{}, {"visitor": "requester"}, {"customer": "ann"}])
@pytest.mark.parametrize(("event_type", "expected_click_count"), [("click", 1), ("view", 0), ("cart", 0)])
def test_list_credits_only_first_visitor(driver, send_public_events, requester, event_type, expected_click_count):
    recommendation_id = driver.serve_list(**requester)
    signer = RecommendationIdSigner(
        driver.client
    )  # Exclude the one id in 65,536 that matches the requester's digest by chance.
    visitor_ids = [text for text in VISITOR_IDS if not signer.is_requester(signer.verify_id(recommendation_id), text)]
    send_public_events(recommendation_id, build_visitors(visitor_ids[:10]), event_type)
    send_public_events(f" {recommendation_id}=", [*build_visitors(visitor_ids[10:]), {}], event_type)
    for visitor_id in visitor_ids:
        driver.send_purchase(visitor_id=visitor_id)
    assert driver.get_totals() == EngagementMetrics(
        impression_count=1, click_count=expected_click_count, order_count=1, revenue=10
    )


def test_requester_keeps_credit_after_another_visitor_used_the_list(driver, send_public_events):
    recommendation_id = driver.serve_list(visitor="requester")
    send_public_events(recommendation_id, build_visitors(["stranger", "requester"]))
    send_public_events(recommendation_id, build_visitors(["requester"]), product_id="tea-1")
    driver.send_purchase(visitor_id="requester")
    assert driver.get_totals() == EngagementMetrics(impression_count=1, click_count=2, order_count=1, revenue=10)


def test_visitor_keeps_clicks_and_credit_after_consent_and_login(driver, shop, send_public_events):
    recommendation_id, customer = driver.serve_list(), build_customer(shop, "ann")
    send_public_events(recommendation_id, [{}], product_id="tea-0")
    send_public_events(recommendation_id, [{"visitor_id": "v1"}], product_id="tea-1")
    send_public_events(recommendation_id, [{"visitor_id": "v1"} | customer], product_id="tea-2")
    send_public_events(recommendation_id, [customer], product_id="tool-0")
    for product_id in ("tea-1", "tea-2", "tool-0"):
        driver.send_purchase(product_id, order_id="1")
    assert driver.get_totals() == EngagementMetrics(impression_count=1, click_count=4, order_count=1, revenue=30)


def test_secret_key_may_report_many_shoppers_of_one_cached_list(driver, shop):
    event = {"type": "click", "product_id": "tea-0", "recommendation_id": driver.serve_list()}
    ApiClient(shop.keys.secret_key).post("events", [event | visitor for visitor in build_visitors(VISITOR_IDS)])
    assert driver.get_totals().click_count == len(VISITOR_IDS)


def test_claims_expire_when_their_day_becomes_final(driver, shop, send_public_events, set_elapsed_days):
    send_public_events(driver.serve_list(), build_visitors(VISITOR_IDS))
    rollup.maintain_results()
    assert shop.list_claims.count() == 2
    set_elapsed_days(92)
    rollup.maintain_results()
    assert not shop.list_claims.exists()
