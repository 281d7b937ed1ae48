"""The recommendation endpoints."""

from comordo.api.recommendations import RecommendationList
from tests.support import shops


def test_get_post_and_batch_return_the_same_items_with_reasons(trained_shop, api):
    recommended = api.get("recommendations/for-you", customer="c0", n=3)
    assert RecommendationList.model_validate(recommended).model_dump() == recommended
    assert [recommended[key] for key in ("placement", "model", "source", "unknown")] == ["for-you", "v1", "for-you", []]
    assert recommended["items"][0]["reason"].startswith("Because you bought Tea")
    assert {item["categories"][0] for item in recommended["items"]} == {"Kitchen > Tea"}

    body = {"customer": "c0", "n": 3}
    assert api.post("recommendations/for-you", body | {"n": 3.0})["items"] == recommended["items"]
    requests = [{"placement": "for-you", **body}, {"placement": "popular", "n": 20}]
    first, second = api.post("recommendations", {"requests": requests})["lists"]
    assert (first["items"], len(second["items"])) == (recommended["items"], 20)
    lists = api.post("recommendations", {"requests": requests, "distinct": True})["lists"]
    assert len({item["product_id"] for entry in lists for item in entry["items"]}) == 20 == 3 + len(lists[1]["items"])
    assert len({first["id"], second["id"], recommended["id"]}) == 3
    assert api.get("recommendations/new", preview="true")["id"] == "preview"

    query = {"product": ["tool-0", "tool-1"], "exclude": ["tool-2", "tool-3"], "category": "workshop", "n": 100}
    assert sorted(api.get_recommended_ids("cart", **query)) == [f"tool-{number}" for number in range(4, 10)]


def test_posted_events_and_products_affect_the_next_list(trained_shop, api):
    first, second = api.get_recommended_ids(customer="c0")[:2]
    api.post("events", [shops.build_purchase("c0", first, 121), shops.build_purchase("å/ö &+#", "tool-0", 121)])
    api.patch("products", [{"product_id": second, "available": False}, {"product_id": "late", "name": "Late"}])
    recommended = api.get_recommended_ids(customer="c0", n=100)
    assert not {first, second} & set(recommended)
    assert "late" in recommended
    new_customer_list = api.get("recommendations/for-you", customer="å/ö &+#")
    assert (new_customer_list["unknown"], new_customer_list["items"][0]["reason"]) == ([], "Because you bought Tool 0")


def test_requests_accept_integer_ids(shop, api):
    api.patch("products", [{"product_id": number, "name": "Tea", "categories": [9]} for number in (1, 2, 3, 4)])
    api.post("events", [{"type": "purchase", "customer_id": 17, "product_id": 1}])
    body = {"customer": 17, "visitor": 5, "product": [2], "exclude": [3], "category": [9]}
    recommended = api.post("recommendations/cart", body)
    assert (recommended["unknown"], [item["product_id"] for item in recommended["items"]]) == ([], ["4"])
    for invalid in (True, 1.5):
        api.post("recommendations/cart", {"customer": invalid}, status=400)


def test_unknown_ids_and_untrained_shops_get_lists_and_invalid_parameters_get_errors(shop, api):
    empty_list = api.get("recommendations/for-you", customer="nobody", product="nothing")
    assert (empty_list["model"], empty_list["source"], empty_list["unknown"], empty_list["items"]) == (
        None,
        "none",
        ["nobody", "nothing"],
        [],
    )
    shops.seed_shop(shop)
    assert api.get("recommendations/for-you", customer="", product="", category="")["source"] == "popular"

    assert "nowhere" in api.get("recommendations/nowhere", status=404)["detail"]
    invalid = {"n": [0, 101, "ten", ["1", "2"]], "customer_id": ["c0"], "customer": ["\0"], "product": [["a"] * 201]}
    for name, values in invalid.items():
        for value in values:
            assert api.get("recommendations/for-you", **{name: value}, status=400)["detail"].startswith(name)
    assert api.post("recommendations", {"requests": [{"placement": "new"}] * 101}, status=400)["code"] == "invalid"


def test_product_with_only_an_id_is_not_listed_until_it_has_a_name(trained_shop, api):
    api.patch("products", [{"product_id": "typo", "available": True}])
    assert "typo" not in api.get_recommended_ids("new", n=100)
    api.patch("products", [{"product_id": "typo", "name": "Typewriter"}])
    assert api.get_recommended_ids("new")[0] == "typo"
