"""The export and personal data endpoints."""

import json

from comordo.serving.exports.export import MAX_CONCURRENT_EXPORTS, create_export
from comordo.shop.ingestion.api_writes import write_events
from tests.support import shops
from tests.support.api import ApiClient


def test_export_is_streamed_only_to_a_secret_key(shop, other_shop):
    shops.seed_shop(shop)
    api = ApiClient(shop.keys.secret_key)
    response = api.send_request("GET", "exports", subject="personal", n=2, separator="tab")
    lines = b"".join(response.streaming_content).splitlines()
    assert (lines[0], len(lines)) == (b"customer_id\trank\tproduct_id\tscore", 81)
    assert response["Content-Disposition"].startswith('attachment; filename="north-personal-')
    assert response["Content-Type"] == "text/csv; charset=utf-8"
    other_shop_response = ApiClient(other_shop.keys.secret_key).send_request(
        "GET", "exports", subject="products", format="jsonl"
    )
    assert b"".join(other_shop_response.streaming_content) == b""
    public_api = ApiClient(shop.keys.public_key)
    public_api.get("exports", subject="products", status=403)
    public_api.get("customers", customer="c1", status=403)
    public_api.delete("customers", customer="c1", status=403)


def test_invalid_export_parameters_fail_before_streaming(shop):
    api = ApiClient(shop.keys.secret_key)
    for invalid_query in ({"subject": "all"}, {"n": 101}, {"format": "pdf"}, {"separator": "pipe"}, {"colour": "red"}):
        api.get("exports", **{"subject": "personal"} | invalid_query, status=400)
    for incompatible_query in ({"placement": "cart"}, {"format": "mat"}, {"seed": 3}):
        api.get("exports", subject="personal", **incompatible_query, status=409)


def test_concurrent_exports_are_limited_and_a_closed_one_releases_its_slot(shop):
    api = ApiClient(shop.keys.secret_key)
    open_exports = [create_export(shop, {"subject": "products"}) for _ in range(MAX_CONCURRENT_EXPORTS)]
    assert api.get("exports", subject="products", status=429)["code"] == "busy"
    open_exports.pop().chunks.close()
    assert list(create_export(shop, {"subject": "products"}).chunks) == list(open_exports[0].chunks)


def test_customer_is_exported_and_erased_by_any_identifier(shop, other_shop):
    write_events(shop, [shops.build_purchase("A/1", "tea", email="a@b.se", visitor_id="v1", order_id="7", quantity=2)])
    write_events(shop, [shops.build_purchase("other", "cup")])
    api, other_shop_api = ApiClient(shop.keys.secret_key), ApiClient(other_shop.keys.secret_key)
    other_shop_api.get("customers", customer="A/1", status=404)
    assert other_shop_api.delete("customers", customer="A/1")["found"] is False

    personal_data = api.get("customers", customer="v1")
    assert [tuple(alias.values()) for alias in personal_data["aliases"]] == [
        ("id", "A/1"),
        ("email", "a@b.se"),
        ("visitor", "v1"),
    ]
    [interaction] = personal_data["interactions"]
    assert (interaction["product_id"], interaction["order_id"], interaction["quantity"], interaction["time"]) == (
        "tea",
        "7",
        2,
        "2024-01-01T00:00:00Z",
    )
    assert [item["product_id"] for item in personal_data["recommendations"]] == ["cup"]
    assert "other" not in json.dumps(personal_data)

    api.delete("customers", customer=" ", status=400)
    assert [api.delete("customers", customer="A/1")["found"] for _ in range(2)] == [True, False]
    api.get("customers", customer="a@b.se", status=404)
    assert [entry.text for entry in shop.audit_log_entries.all()] == ["Erased a customer."]
    rows = b"".join(api.send_request("GET", "exports", subject="personal").streaming_content).splitlines()
    assert {row.split(b",")[0] for row in rows[1:]} == {b"other"}
