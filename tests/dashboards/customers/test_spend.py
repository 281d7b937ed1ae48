"""Customers' spend in shops that sell in several currencies."""

import pytest

from comordo.clients import updates
from comordo.insights.mailing_lists import build_mailing_list
from comordo.shop.aggregates.stats import get_stats
from comordo.shop.ingestion.api_writes import write_events
from comordo.shop.queries.spend import get_spend
from tests.support import shops
from tests.support.shops import build_purchase


@pytest.fixture
def euro_customer(shop):
    """A customer who paid 20 EUR, less returns, in a shop that sells in SEK."""
    updates.update_client(shop, currency="SEK")
    shops.seed_shop(shop)
    order = build_purchase("berlin", "tea-0", 110, order_id="de-1", quantity=3, currency="EUR")
    write_events(shop, [order, order | {"type": "return", "quantity": 1}])
    return shop.customers.get(customer_id="berlin")


def test_pages_show_spend_in_the_payment_currency(shop, euro_customer, client, viewer, monkeypatch):
    monkeypatch.setattr("dashboards.products.views.LIST_LENGTH", 100)
    shops.train_model(shop)
    client.force_login(viewer)
    product = shop.products.get(product_id="tea-1")
    for path in (f"customers/{euro_customer.pk}/", "customers/?q=berlin", f"products/{product.pk}/"):
        html = client.get(f"/clients/north/{path}").text.replace("\N{NO-BREAK SPACE}", " ")
        assert "20.00 EUR" in html, path
        assert ">0.00 SEK" not in html.replace("\n", ""), path


def test_mailing_list_has_a_spend_column_for_each_currency(shop, euro_customer):
    other_customer = shop.customers.get(customer_id="c0")
    mailing_list = build_mailing_list(shop, [euro_customer, other_customer])
    assert mailing_list["spend", "currency", "spend_EUR"].rows() == [
        (None, "SEK", 20),
        (other_customer.spend, "SEK", None),
    ]


def test_single_currency_spend_needs_no_query(shop, django_assert_num_queries):
    customer, shop_stats = shops.seed_shop(shop).customers.first(), get_stats(shop)
    with django_assert_num_queries(0):
        assert get_spend(shop, shop_stats, [customer]) == [{"": customer.spend}]
