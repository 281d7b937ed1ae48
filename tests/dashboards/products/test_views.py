"""The list of products and a product's page."""

import csv
import io

import pytest

from comordo.shop.ingestion.api_writes import write_events, write_products
from tests.support.shops import build_purchase, seed_shop

PRODUCTS_URL = "/clients/north/products/"


def get_product_ids(client, **query):
    return {product.product_id for product in client.get(PRODUCTS_URL, query).context["page"].rows}


def test_products_are_searched_by_words_and_filtered_by_tab(shop, client, viewer):
    client.force_login(viewer)
    assert "No products yet" in client.get(PRODUCTS_URL).text
    write_products(seed_shop(shop), [{"product_id": "tea-4", "available": False}])
    write_events(shop, [build_purchase("c0", "a/b?c")])
    assert get_product_ids(client, q="3 TOOL") == {"tool-3"}
    assert get_product_ids(client, show="held") == {"tea-4"}
    assert get_product_ids(client, show="nameless") == {"a/b?c"}
    shop.products.filter(product_id="tool-1").update(suspected_fee_reason="Its name is that of a fee.")
    assert get_product_ids(client, show="fees") == {"tool-1"}
    assert client.get(f"{PRODUCTS_URL}find/", {"id": "a/b?c"}, follow=True).context["product"].product_id == "a/b?c"
    assert client.get(f"{PRODUCTS_URL}find/", {"id": "none\0"}).status_code == 404


def test_never_recommend_removes_a_product_from_lists_until_it_is_cleared(trained_shop, client, editor):
    client.force_login(editor)

    def get_related_ids():
        response = client.get(f"{PRODUCTS_URL}find/", {"id": "tea-0"}, follow=True)
        return [item["product_id"] for item in response.context["related_items"]]

    initial_ids = get_related_ids()
    assert {product_id[:3] for product_id in initial_ids} == {"tea"}
    url = f"{PRODUCTS_URL}{trained_shop.products.get(product_id=initial_ids[0]).pk}/"
    assert client.post(f"{url}switch/", {"never": "yes", "next": "//shop.example/"}).url == url
    assert initial_ids[0] not in get_related_ids()
    assert 'aria-checked="true"' in client.get(url).text
    assert trained_shop.audit_log_entries.first().text.startswith("Stopped recommending “Tea")
    assert client.post(f"{url}switch/").status_code == 400
    assert client.post(f"{url}switch/", {"never": "no", "next": PRODUCTS_URL}).url == PRODUCTS_URL
    assert get_related_ids() == initial_ids


def test_audience_download_matches_the_page_and_requires_an_editor(trained_shop, client, editor, viewer):
    client.force_login(editor)
    url = f"{PRODUCTS_URL}{trained_shop.products.get(product_id='tea-7').pk}/"
    listed_ids = [prospect.customer.customer_id for prospect, _ in client.get(url).context["audience_rows"]]
    rows = csv.DictReader(io.StringIO(client.get(f"{url}audience.csv").getvalue().decode("utf-8-sig")))
    assert [row["customer_id"] for row in rows][:6] == listed_ids != []
    assert client.get(f"{url}audience.csv?n=-1").status_code == 400
    client.force_login(viewer)
    assert client.get(f"{url}audience.csv").status_code == 403


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("2020-01-05", "2100-01-10", "Sale now</dt><dd>50.00 instead of 100.00, from 5 Jan 2020 through 10 Jan 2100<"),
        ("2100-01-05T09:30", None, "Coming sale</dt><dd>50.00 instead of 100.00, from 5 Jan 2100, 09:30 with no end"),
        ("2020-01-05", "2020-01-10", None),
    ],
)
def test_current_or_future_sale_is_shown_with_its_dates(shop, client, viewer, start, end, expected):
    client.force_login(viewer)
    sale = {"sale_price": 50, "sale_starts_at": start, "sale_ends_at": end}
    write_products(shop, [{"product_id": "a", "price": 100} | sale])
    html = client.get(f"{PRODUCTS_URL}{shop.products.get().pk}/").text
    assert expected in html if expected else "instead of" not in html
    assert ("The regular price is 100.00" in html) == ("Sale now" in html)
