"""The API's field access, length limits and schema, which follow from the field declarations."""

import pytest

from readers.fields import EVENT_FIELDS, PRODUCT_FIELDS, Access
from tests.support.api import ApiClient

VIEW = {"type": "view", "product_id": "tea"}


@pytest.fixture
def public_api(shop, api):
    api.patch("products", [{"product_id": "tea", "name": "Tea", "price": 100}])
    return ApiClient(shop.keys.public_key)


def get_reasons(response):
    return [result["reason"] for result in response["results"]]


@pytest.mark.parametrize(
    ("path", "method", "fields"), [("events", "post", EVENT_FIELDS), ("products", "patch", PRODUCT_FIELDS)]
)
def test_the_schema_names_exactly_the_fields_that_are_accepted(api, path, method, fields):
    operation = api.send_request("GET", "schema").json()["paths"][f"/api/v1/{path}"][method]
    properties = operation["requestBody"]["content"]["application/json"]["schema"]["items"]["anyOf"][0]["properties"]
    reasons = get_reasons(getattr(api, method)(path, [{name: None} for name in fields]))
    accepted_names = {name for name, reason in zip(fields, reasons, strict=True) if "not a known field" not in reason}
    assert accepted_names == properties.keys() - {"token"}
    assert accepted_names == {name for name, field in fields.items() if field.access is not Access.READER}


@pytest.mark.parametrize("name", ["visitor_id", "event_id"])
def test_a_public_key_has_tighter_length_limits(api, public_api, name):
    rows = [VIEW | {name: text} for text in ("x" * 128, "x" * 129, "å" * 65)]
    expected_reason = f"{name} is longer than 128 bytes, the limit with a public key"
    assert get_reasons(public_api.post("events", rows)) == [None, expected_reason, expected_reason]
    assert api.post("events", rows[1:])["stored"] == 2


def test_a_public_key_cannot_send_a_phone_number(public_api):
    assert public_api.post("events", [VIEW | {"phone": "0701234567"}], status=403)["code"] == "secret_key_required"


def test_invalid_email_creates_no_customer(shop, api):
    orders = [{"type": "purchase", "product_id": "tea", "order_id": number, "email": "n/a"} for number in range(1, 4)]
    assert api.post("events", orders)["stored"] == 3
    assert not shop.customers.exists()


def test_a_null_sale_price_ends_the_sale(api):
    def patch_and_get_price(**changes):
        api.patch("products", [{"product_id": "tea"} | changes])
        return api.get("products")["items"][0]["price"]

    assert patch_and_get_price(price=100, sale_price=50) == 50
    assert patch_and_get_price(price=90) == 50
    assert patch_and_get_price(sale_price=None) == 90
    assert patch_and_get_price(sale_price=50, sale_ends_at="2020-01-01") == 90
