"""Batch writes, request body limits and pagination."""

import io

from comordo.api import serialization
from tests.support import shops


def iter_pages(api, path, **query):
    page = api.get(path, **query)
    yield page["items"]
    while page["next"]:
        page = api.get(path, **query, cursor=page["next"])
        yield page["items"]


def test_each_row_gets_a_result_and_a_resent_batch_stores_nothing(shop, api):
    rows = [
        shops.build_purchase("ann", "tea", order_id="1"),
        {"type": "sniff"},
        shops.build_purchase("ann", "tea", quantity=0),
        None,
    ]
    first_response = api.post("events", rows)
    assert [result["status"] for result in first_response["results"]] == ["stored", "rejected", "skipped", "rejected"]
    assert "type must be one of" in first_response["results"][1]["reason"]
    assert [first_response[count] for count in ("stored", "duplicates", "skipped", "rejected")] == [1, 0, 1, 2]
    assert api.post("events", rows)["duplicates"] == 1
    [event] = api.get("customers/history", customer="ann")["items"]
    assert (event["product_id"], event["order_id"], event["price"]) == ("tea", "1", 10)
    assert event["timestamp"] == "2024-01-01T00:00:00Z"

    patch_response = api.patch(
        "products", [{"product_id": "tea", "available": False, "sku": "T"}, {"product_id": "x", "price": "low"}]
    )
    assert patch_response["results"] == [
        {"status": "stored", "reason": None},
        {"status": "rejected", "reason": "price must be a number"},
    ]
    [tea] = api.get("products", product=["T", "x"])["items"]
    assert (tea["product_id"], tea["available"], tea["published"], tea["recommendable"]) == ("tea", False, True, False)


def test_pagination_neither_skips_nor_repeats_rows_during_inserts(shop, api):
    api.patch("products", shops.build_catalogue())
    id_pages = [[product["product_id"] for product in page] for page in iter_pages(api, "products", limit=10)]
    assert list(map(len, id_pages)) == [10, 10]
    assert sorted(id_pages[0] + id_pages[1]) == [product["product_id"] for product in shops.build_catalogue()]

    api.post("events", [shops.build_purchase("ann", f"tea-{number}", day=number // 4) for number in range(10)])
    listed_events = []
    for day, page in enumerate(iter_pages(api, "customers/history", customer="ann", limit=3), 50):
        listed_events += page
        api.post("events", [shops.build_purchase("ann", "tool-0", day)])
    assert sorted(event["product_id"] for event in listed_events) == [f"tea-{number}" for number in range(10)]
    assert listed_events == sorted(listed_events, key=lambda event: event["timestamp"], reverse=True)
    assert [len(page) for page in iter_pages(api, "placements", limit=5)] == [5, 3]
    api.get("jobs", cursor="somewhere", status=400)


def test_malformed_or_oversized_body_is_rejected_entirely(shop, api, monkeypatch):
    def post_raw_body(body, **request_options):
        response = api.http_client.post("/api/v1/events", body, "application/x-www-form-urlencoded", **request_options)
        return response.status_code, response.json().get("code")

    for body in (b"", b"{}", b"[{]", b'[{"price": NaN}]', b"\xff", b"[" * 5000):
        assert post_raw_body(body) == (400, "invalid")
    assert api.post("events", [shops.build_purchase("ann", "tea")] * 10_001, status=400)["code"] == "too_large"
    assert api.get("products")["items"] == []
    assert post_raw_body(b"[]" + b" " * 3_000_000) == (200, None)

    monkeypatch.setattr(serialization, "MAX_BODY_BYTES", 10)
    assert post_raw_body(b"[]" + b" " * 9) == (413, "too_large")
    for body, status in ((b"[]", 200), (b"[]" + b" " * 9, 413)):
        assert post_raw_body(b"", HTTP_TRANSFER_ENCODING="chunked", **{"wsgi.input": io.BytesIO(body)})[0] == status
