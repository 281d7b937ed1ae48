"""A staff user onboards and deletes a client in a browser."""

import polars as pl
from playwright.sync_api import expect

from tests.support import shops


def test_staff_create_a_client_import_orders_and_view_recommendations(page, tmp_path):
    def click_link(name):
        page.get_by_role("link", name=name, exact=True).first.click()

    pl.DataFrame(shops.build_orders()).write_csv(tmp_path / "orders.csv")
    click_link("New client")
    page.get_by_label("Name", exact=True).fill("Journey")
    page.get_by_label("Short name").fill("journey")
    page.get_by_role("button", name="Create client").click()
    click_link("Open Journey")

    click_link("Upload orders")
    page.get_by_label("Files").set_input_files(tmp_path / "orders.csv")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("now has 40 customers")).to_be_visible()
    click_link("Follow the training")
    expect(page.get_by_text("Version 1 was published")).to_be_visible()
    click_link("Overview")
    expect(page.get_by_text("Version 1 is live")).to_be_visible()
    expect(page.get_by_role("heading", name="Revenue by week")).to_be_visible()

    click_link("Customers")
    page.get_by_role("searchbox").press_sequentially("c12")
    expect(page.locator("#search-results tbody tr")).to_have_count(1)
    click_link("c12")
    top_recommendation = page.get_by_role("region", name="Recommended now").get_by_role("link").first
    expect(top_recommendation).to_contain_text("tea-")
    name = top_recommendation.inner_text()
    assert name not in {event["product_id"] for event in shops.build_orders() if event["customer_id"] == "c12"}

    top_recommendation.click()
    page.get_by_role("switch", name="Never recommend").press("Space")
    expect(page.get_by_role("switch")).to_be_checked()
    click_link("Customers")
    page.get_by_role("searchbox").fill("c12")
    click_link("c12")
    expect(top_recommendation).not_to_have_text(name)

    click_link("Settings")
    click_link("Service")
    page.get_by_label("to confirm").fill("journey")
    page.get_by_role("button", name="Delete for good").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text("Deleted Journey and all its data.")).to_be_visible()
