"""The widget in a browser, against a mock shop and API."""

import pytest
from playwright.sync_api import expect

from tests.browser.mock_shop import MockShop, build_item
from tests.support.installation import wait_until

CONSENT_SCRIPT = '<script>(window.comordo ||= []).push(["consent", true])</script>'
TAG = "comordo-recommendations"


@pytest.fixture
def mock_shop():
    mock_shop = MockShop()
    yield mock_shop
    mock_shop.close()


@pytest.fixture
def shop_page(browser):
    """A shopper's browser page. The test fails if the page has an uncaught exception."""
    context = browser.new_context()
    shop_page, errors = context.new_page(), []
    shop_page.on("pageerror", lambda error: errors.append(str(error)))
    yield shop_page
    context.close()
    assert errors == []


@pytest.fixture
def open_widget(mock_shop, shop_page):
    """Return a function that loads a page with one widget, and waits for its `expected_state`."""

    def open_page(attributes="", preceding_html="", expected_state="ready"):
        mock_shop.html = f"{preceding_html}<{TAG} {attributes}></{TAG}>"
        shop_page.goto(mock_shop.url)
        expect(shop_page.locator(TAG)).to_have_attribute("data-state", expected_state)

    return open_page


def test_widget_formats_products_in_the_shop_locale_and_scrolls(mock_shop, shop_page, open_widget):
    mock_shop.items[0] |= {"regular_price": 1500, "brand": "Acme"}
    open_widget("""placement="cart" products="a, b" exclude='["c,d"]' n="12" heading="More" heading-level="3" """)
    assert mock_shop.queries == [{"placement": "cart", "product": ["a", "b"], "exclude": ["c,d"], "n": ["12"]}]
    assert mock_shop.headers[0]["Authorization"] == "Bearer pk_test"
    expect(shop_page.get_by_role("region", name="More").get_by_role("heading", level=3)).to_have_text("More")
    expect(shop_page.get_by_role("link").first).to_have_accessible_name(
        "Acme Product 0 1 299,50 kr Tidigare 1 500,00 kr Because you bought Tea"
    )
    shop_page.emulate_media(reduced_motion="reduce")
    expect(shop_page.get_by_role("button", name="Föregående")).to_be_disabled()
    shop_page.get_by_role("button", name="Fler").click()
    expect(shop_page.get_by_role("link").first).not_to_be_in_viewport()
    shop_page.locator(TAG).evaluate("element => element.style.setProperty('--comordo-card-width', '50px')")
    expect(shop_page.get_by_role("button")).to_have_count(0)


def test_nothing_is_stored_or_sent_without_consent(mock_shop, shop_page, open_widget):
    open_widget(
        'product="tea"', preceding_html="<script>addEventListener('click', event => event.preventDefault())</script>"
    )
    shop_page.get_by_role("link").first.click()
    assert shop_page.evaluate("comordo.cart('early'), [comordo.visitor(), localStorage.length, document.cookie]") == [
        None,
        0,
        "",
    ]

    visitor_id = shop_page.evaluate("comordo.consent(true), comordo.visitor()")
    wait_until(lambda: mock_shop.events)
    shop_page.reload()
    wait_until(lambda: len(mock_shop.queries) == 2)
    assert shop_page.evaluate("comordo.consent(true), comordo.visitor()") == visitor_id
    wait_until(lambda: len(mock_shop.queries) == 3 and len(mock_shop.events) == 2)

    assert shop_page.evaluate("comordo.consent(false), comordo.cart('late'), localStorage.length") == 0
    wait_until(lambda: len(mock_shop.queries) == 4)
    assert [query.get("visitor") for query in mock_shop.queries] == [None, None, [visitor_id], None]
    assert [(event["type"], event["product_id"], event["visitor_id"]) for event in mock_shop.events] == [
        ("view", "tea", visitor_id)
    ] * 2
    assert shop_page.evaluate("comordo.consent(true), comordo.visitor()") != visitor_id


def test_consent_withdrawal_propagates_to_other_tabs(mock_shop, shop_page, open_widget):
    open_widget(preceding_html=CONSENT_SCRIPT)
    other_page = shop_page.context.new_page()
    other_page.goto(f"{mock_shop.url}/cookies")
    other_page.evaluate("comordo.push(['consent', false])")
    wait_until(lambda: shop_page.evaluate("comordo.visitor()") is None)
    assert shop_page.evaluate("localStorage.length") == 0


def test_click_event_survives_navigation_and_identifies_list_and_customer(mock_shop, shop_page, open_widget):
    open_widget('customer="ann" token="signed"', preceding_html=CONSENT_SCRIPT)
    [query] = mock_shop.queries
    assert (query["customer"], query["token"]) == (["ann"], ["signed"])
    mock_shop.is_responding.clear()
    shop_page.get_by_role("link").nth(1).press("Enter")
    shop_page.wait_for_url("**/products/p1")
    assert mock_shop.events == []
    mock_shop.is_responding.set()
    [event] = wait_until(lambda: mock_shop.events)
    assert event.pop("event_id")
    assert event == {
        "type": "click",
        "product_id": "p1",
        "recommendation_id": "list-1",
        "visitor_id": query["visitor"][0],
        "customer_id": "ann",
        "token": "signed",
    }


def test_queued_commands_run_after_load_and_invalid_ones_are_ignored(mock_shop, open_widget):
    commands = '["view", "tea"], null, ["nonsense"], ["identify", 7, "signed"], ["consent", true], ["cart", 42, 2]'
    open_widget(preceding_html=f"<script>(window.comordo ||= []).push({commands})</script>")
    wait_until(lambda: len(mock_shop.events) == 2)
    assert {
        (event["type"], event["product_id"], event.get("quantity"), event["customer_id"]) for event in mock_shop.events
    } == {
        ("view", "tea", None, "7"),
        ("cart", "42", 2, "7"),
    }


def test_console_reports_rejected_events_and_missing_links(mock_shop, shop_page, open_widget):
    mock_shop.items = [build_item(0, url=None)]
    with shop_page.expect_console_message(lambda message: "no links" in message.text):
        open_widget(preceding_html=CONSENT_SCRIPT)
    for mock_shop.events_response in [
        {"results": [{"status": "rejected", "reason": "No good"}]},
        {"detail": "No good"},
    ]:
        with shop_page.expect_console_message(lambda message: '"tea" was not stored: No good' in message.text):
            shop_page.evaluate("comordo.cart('tea')")


def test_invalid_token_falls_back_to_anonymous_and_attribute_changes_are_batched(mock_shop, shop_page, open_widget):
    open_widget('customer="ann" token="expired"')
    assert mock_shop.queries[1:] == [{"placement": "for-you"}]
    mock_shop.items = [build_item(99)]
    shop_page.locator(TAG).evaluate("e => { e.removeAttribute('token'); e.setAttribute('product', 'a&b') }")
    expect(shop_page.get_by_role("link")).to_have_count(1)
    assert mock_shop.queries[2:] == [{"placement": "for-you", "product": ["a&b"]}]


def test_catalogue_text_is_escaped_and_only_http_links_are_rendered(mock_shop, shop_page, open_widget):
    markup = "<img src=x onerror=alert(1)>"
    mock_shop.items = [
        build_item(
            0, name=markup, brand=markup, reason=markup, url=" java\nscript:alert(1)", image_url="data:image/png,x"
        ),
        build_item(1, name=None, url=None, price=5, currency="kronor", image_url="/no-image"),
    ]
    open_widget(f'heading="{markup}"')
    expect(shop_page.get_by_text(markup)).to_have_count(4)
    expect(shop_page.locator("a, img")).to_have_count(0)
    expect(shop_page.get_by_role("listitem").last).to_have_text("p15,00Because you bought Tea")


def test_widget_collapses_on_error_empty_list_or_timeout(mock_shop, shop_page, open_widget):
    for mock_shop.status, mock_shop.items in [(500, [build_item(0)]), (200, None), (200, [])]:
        open_widget('heading="More"', expected_state="empty")
        assert shop_page.locator(TAG).bounding_box()["height"] == 0
    mock_shop.items = [build_item(0)]
    mock_shop.is_responding.clear()
    shop_page.clock.install()
    shop_page.goto(mock_shop.url)
    shop_page.clock.fast_forward(4000)
    expect(shop_page.locator(TAG)).to_have_attribute("data-state", "empty")
    assert shop_page.locator(TAG).bounding_box()["height"] == 0
