"""API keys, CORS, customer tokens and tenant isolation."""

import hmac
import re
import time

import pytest

from comordo.api import urls
from comordo.api.base import Endpoint
from comordo.clients import credentials, updates
from comordo.clients.models import ApiKey
from tests.support import shops
from tests.support.api import ApiClient

SHOP_ORIGIN = "https://shop.example"


@pytest.fixture
def public_api(shop):
    updates.update_client(shop, origins=[SHOP_ORIGIN])
    return ApiClient(shop.keys.public_key, Origin=SHOP_ORIGIN)


def sign_token(shop, customer, seconds=60):
    """Return a customer token that expires in `seconds`, computed as the manual describes."""
    expires = int(time.time()) + seconds
    return f"{expires}.{hmac.new(shop.signing_secret.encode(), f'{expires}.{customer}'.encode(), 'sha256').hexdigest()}"


def iter_operations():
    """Yield the method and path of every operation, so that a new endpoint is covered automatically."""
    for pattern in urls.urlpatterns:
        if issubclass(view := getattr(pattern.callback, "cls", object), Endpoint):
            path = re.sub("<.*?>", "1", str(pattern.pattern)).removeprefix("v1/")
            yield from ((method, path) for method in view().allowed_methods if method != "OPTIONS")


def test_every_endpoint_needs_a_key_and_only_lists_and_events_take_a_public_one(shop, public_api):
    forbidden_operations = set()
    for method, path in iter_operations():
        assert ApiClient("sk_wrong").request_json(method, path, status=401)["code"] == "invalid_key"
        keyless_response = ApiClient("", Authorization="").send_request(method, path)
        assert (keyless_response.status_code, keyless_response["WWW-Authenticate"]) == (401, "Bearer")
        if public_api.send_request(method, path).status_code == 403:
            forbidden_operations.add((method, path))
    assert {path for _, path in set(iter_operations()) - forbidden_operations} == {
        "recommendations",
        "recommendations/1",
        "events",
    }


def test_revocation_and_suspension_apply_immediately_and_rotation_keeps_both_keys_valid(shop, api):
    api.get("jobs")
    old_key = shop.api_keys.get(kind=ApiKey.Kind.SECRET)
    new_api = ApiClient(credentials.rotate_api_key(old_key))
    assert api.get("jobs") == new_api.get("jobs")
    credentials.revoke_api_key(old_key)
    api.get("jobs", status=401)
    new_api.get("jobs")
    updates.update_client(shop, suspended=True)
    assert new_api.get("jobs", status=403)["code"] == "suspended"
    updates.update_client(shop, suspended=False)
    new_api.get("jobs")


def test_cors_is_allowed_only_for_a_public_key_on_the_shops_origins(shop, public_api):
    def get_cors_outcome(api, method="GET", path="recommendations/popular"):
        response = api.send_request(method, path)
        return response.status_code, response.get("Access-Control-Allow-Origin")

    assert get_cors_outcome(public_api) == (200, SHOP_ORIGIN)
    assert get_cors_outcome(public_api, path="recommendations/nowhere") == (404, SHOP_ORIGIN)
    for origin in ("https://shop.example.org", "http://shop.example", "null"):
        assert get_cors_outcome(ApiClient(shop.keys.public_key, Origin=origin)) == (403, None)
    assert get_cors_outcome(ApiClient(shop.keys.secret_key, Origin=SHOP_ORIGIN)) == (200, None)

    keyless_api = ApiClient("", Authorization="", Origin=SHOP_ORIGIN)
    assert get_cors_outcome(keyless_api, "OPTIONS", "events") == (204, SHOP_ORIGIN)
    assert get_cors_outcome(keyless_api, "OPTIONS", "products") == (204, None)
    assert public_api.send_request("GET", "recommendations/popular")["Cache-Control"] == "no-store"


def test_public_key_reads_a_customers_lists_only_with_that_customers_token(trained_shop, api, public_api):
    api.post("events", [shops.build_purchase("c0", "tea-0", 121, visitor_id="v")])
    assert public_api.get_recommended_ids(
        customer="c0", token=sign_token(trained_shop, "c0")
    ) == api.get_recommended_ids(customer="c0")
    for invalid_token in ("", "1.2", sign_token(trained_shop, "c1"), sign_token(trained_shop, "c0", -1)):
        query = {"customer": "c0", "token": invalid_token}
        public_api.get("recommendations/for-you", **query, status=403)
        public_api.post("recommendations/for-you", query, status=403)
        public_api.post("recommendations", {"requests": [{"placement": "new", **query}]}, status=403)
        public_api.post(
            "events", [{"type": "view", "product_id": "tea-1", "customer_id": "c0", "token": invalid_token}], status=403
        )

    assert api.get_recommended_ids(visitor="v") == api.get_recommended_ids(customer="c0")
    for visitor in ("v", "c0"):
        assert public_api.get_recommended_ids(visitor=visitor) == api.get_recommended_ids("popular")
        assert public_api.get_recommended_ids("buy-again", visitor=visitor, customer="") == []
    other_customer_query = {"customer": "c1", "token": sign_token(trained_shop, "c1")}
    assert public_api.get_recommended_ids("buy-again", visitor="v", **other_customer_query) == api.get_recommended_ids(
        "buy-again", customer="c1"
    )
    public_api.post("recommendations", {"requests": [{"placement": "new"}] * 11}, status=400)


def test_public_key_sends_only_browser_event_types_and_fields(shop, api, public_api):
    api.patch("products", shops.build_catalogue())
    view = {"type": "view", "visitor_id": "v", "product_id": "tea-1"}
    for forbidden_fields in (
        {"type": "purchase"},
        {"type": "return"},
        {"type": "rating"},
        {"email": "a@b.se"},
        {"cancelled": True},
    ):
        public_api.post("events", [view, view | forbidden_fields], status=403)
    for type_variant in (" purchase", "PURCHASE", ["purchase"]):
        public_api.post("events", [view | {"type": type_variant}], status=403)
    public_api.post("events", [view] * 101, status=400)
    assert api.get("customers/history", customer="v")["items"] == []

    untrusted_fields = {"timestamp": "2001-01-01", "price": 5, "order_id": "o1", "event_id": "e1", "quantity": 1e9}
    response = public_api.post("events", [view | untrusted_fields, view | {"product_id": "made-up"}, 7])
    assert [result["status"] for result in response["results"]] == ["stored", "skipped", "rejected"]
    assert len(api.get("products")["items"]) == 20
    assert api.post("events", [view | {"event_id": "e1", "customer_id": "bo", "visitor_id": None}])["stored"] == 1

    public_api.post("events", [view | {"type": "cart", "customer_id": 17, "token": sign_token(shop, 17)}])
    merged_history = api.get("customers/history", customer="17")["items"]
    assert [(event["type"], event["price"], event["order_id"]) for event in merged_history] == [
        ("cart", None, None),
        ("view", None, None),
    ]
    assert merged_history[1]["timestamp"] > "2025"


def test_shops_with_the_same_ids_are_isolated(trained_shop, api, other_shop):
    other_shop_api = ApiClient(other_shop.keys.secret_key)
    responses_before = (
        api.get("recommendations/for-you", customer="c0")["items"],
        api.get("products"),
        api.get("placements"),
    )
    other_shop_api.patch(
        "products", [{"product_id": f"tea-{number}", "name": "Southern", "available": False} for number in (5, 6)]
    )
    other_shop_api.post("events", [shops.build_purchase("c0", "tea-7", order_id="o0-0", name="Southern")])
    other_shop_api.put("placements/own", {"kind": "new"})
    other_shop_api.put("rules", {"rules": [{"action": "exclude", "brands": ["Acme"]}]})
    assert responses_before == (
        api.get("recommendations/for-you", customer="c0")["items"],
        api.get("products"),
        api.get("placements"),
    )

    assert [event["name"] for event in other_shop_api.get("customers/history", customer="c0")["items"]] == ["Southern"]
    assert {product["name"] for product in other_shop_api.get("products")["items"]} == {"Southern"}
    assert other_shop_api.get("recommendations/related", customer="c1", product="tool-1")["unknown"] == ["c1", "tool-1"]
    assert other_shop_api.get("models")["items"] == other_shop_api.get("jobs")["items"] == []
    job = api.get("jobs")["items"][0]["number"]
    for method, path in (("GET", ""), ("POST", "/cancel"), ("POST", "/confirm"), ("GET", "/rejected-rows")):
        other_shop_api.request_json(method, f"jobs/{job}{path}", status=404)
    api.get("recommendations/own", status=404)
    api.delete("placements/own", status=404)
    foreign_token_query = {"customer": "c0", "token": sign_token(other_shop, "c0")}
    ApiClient(trained_shop.keys.public_key).get("recommendations/for-you", **foreign_token_query, status=403)
