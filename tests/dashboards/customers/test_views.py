"""The list of customers, a customer's page and the comparison of algorithms."""

from comordo.jobs.foreground import run_in_foreground
from comordo.shop.ingestion.api_writes import write_events
from tests.support.ingestion import IngestionDriver
from tests.support.shops import build_orders, build_purchase

CUSTOMERS_URL = "/clients/north/customers/"


def get_customer_ids(response):
    return [customer.customer_id for customer in response.context["page"].rows]


def test_customers_are_paginated_by_spend_and_searched_by_id_prefix(shop, client, viewer):
    client.force_login(viewer)
    assert "No customers yet" in client.get(CUSTOMERS_URL).text
    write_events(shop, [build_purchase(f"c{index}", "x", price=index + 1) for index in range(30)])
    assert get_customer_ids(client.get(CUSTOMERS_URL)) + get_customer_ids(client.get(CUSTOMERS_URL, {"page": 2})) == [
        f"c{index}" for index in reversed(range(30))
    ]
    assert get_customer_ids(client.get(CUSTOMERS_URL, {"q": " c2\0"})) == [
        f"c{index}" for index in [*range(29, 19, -1), 2]
    ]
    assert "begins with “&lt;i&gt;”" in client.get(CUSTOMERS_URL, {"q": "<i>"}).text


def test_history_is_paginated_newest_first(shop, client, viewer):
    client.force_login(viewer)
    write_events(shop, [build_purchase("<i>", f"p{day}", day) for day in range(20)])
    responses = [
        client.get(f"{CUSTOMERS_URL}{shop.customers.get().pk}/", {"page": page_number}) for page_number in (1, 2)
    ]
    product_ids = [
        entry.product_id for response in responses for group in response.context["history_groups"] for entry in group
    ]
    assert product_ids == [f"p{day}" for day in reversed(range(20))]
    assert "No model has been trained yet" in responses[0].text
    assert "<i>" not in responses[0].text


def test_recommendation_reasons_are_the_customers_purchases(trained_shop, client, viewer):
    client.force_login(viewer)
    purchased_ids = {event["product_id"] for event in build_orders() if event["customer_id"] == "c0"}
    response = client.get(f"{CUSTOMERS_URL}{trained_shop.customers.get(customer_id='c0').pk}/")
    top_item = response.context["for_you_items"][0]
    assert top_item["product_id"] in {f"tea-{index}" for index in range(10)} - purchased_ids
    assert top_item["because"] in purchased_ids
    assert "Because you bought Tea" in response.text
    assert {item["product_id"] for item in response.context["buy_again_items"]} <= purchased_ids


def test_comparison_includes_an_algorithm_once_it_is_fitted(trained_shop, client, staff):
    client.force_login(staff)
    url = f"{CUSTOMERS_URL}{trained_shop.customers.get(customer_id='c0').pk}/compare/?algorithm=ease&algorithm=nonsense"
    assert client.get(url).context["unfitted_algorithms"] == ["ease"]
    assert "The lists appear here" in client.post(url, follow=True).text
    run_in_foreground(trained_shop.jobs.get(kind="alternatives"))
    columns = {column.title: column for column, _ in client.get(url).context["columns"]}
    assert list(columns) == ["Live: item-knn", "ease", "Best-sellers"]
    assert columns["ease"].items[0]["product_id"].startswith("tea")
    assert columns["ease"].items != columns["Live: item-knn"].items


def test_empty_recommendation_list_is_explained(shop, client, viewer):
    client.force_login(viewer)
    write_events(shop, [build_purchase("a", "x")])
    assert "Nothing to offer" in client.get(f"{CUSTOMERS_URL}{shop.customers.get().pk}/").text


def test_phone_customer_is_shown_without_the_full_digest(shop, client, owner, tmp_path):
    client.force_login(owner)
    IngestionDriver(shop, tmp_path).import_files("order_id,phone,sku\n1,+46701740605,x\n")
    customer = shop.customers.get()
    digest = customer.customer_id.removeprefix("phone:")
    for url in (CUSTOMERS_URL, f"{CUSTOMERS_URL}{customer.pk}/"):
        html = client.get(url).text
        assert (f"Phone customer {digest[:4]}" in html, "a digest" in html, digest in html) == (True, True, False)


def test_list_marks_visitors_and_omits_unknown_spend(shop, client, viewer, tmp_path):
    client.force_login(viewer)
    IngestionDriver(shop, tmp_path).import_files(
        "customer_id,visitor_id,sku,price,currency\nann,,x,5,SEK\nbo,,x,,\n,v1,x,,\n"
    )
    html = client.get(CUSTOMERS_URL).text
    assert (html.count(">Anonymous visitor<"), "0.00" in html) == (1, False)
