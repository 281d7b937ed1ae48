"""Attribution and experiments, from a click in the widget to the results page."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.support import shops
from tests.support.installation import wait_until

RESULTS_PATH = "/clients/earning/results/"


@pytest.fixture
def shop_url(tmp_path):
    """Serve the files in `tmp_path` as a shop's site, and return its URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_widget_click_is_attributed_revenue_and_counts_in_an_experiment(browser, site, page, shop_url, tmp_path):
    keys = site.run_json_command("addclient", "earning")

    def call_api(method, path, body):
        headers = {"Authorization": f"Bearer {keys['secret_key']}"}
        assert page.request.fetch(f"/api/v1/{path}", method=method, data=body, headers=headers).ok

    call_api(
        "PATCH",
        "products",
        [product | {"url": f"{shop_url}/{product['product_id']}.html"} for product in shops.build_catalogue()[:3]],
    )
    page.goto("/clients/earning/settings/keys/")
    page.locator("[name=origins]").fill(shop_url)
    page.get_by_role("button", name="Save sites").click()

    page.goto(RESULTS_PATH)
    page.get_by_role("link", name="New experiment").click()
    page.get_by_label("Other rules or settings").check()
    page.get_by_role("button", name="Continue").click()
    page.get_by_label("Number of products").fill("5")
    page.get_by_role("button", name="Start the experiment").click()
    expect(page.get_by_role("heading", name="Waiting for the first customers")).to_be_visible()
    experiment_url = page.url

    (tmp_path / "index.html").write_text(
        f"""<script src="{site.url}/static/widget.js" data-key="{keys["public_key"]}" data-consent="true"></script>
        <comordo-recommendations placement="for-you"></comordo-recommendations>"""
    )
    (tmp_path / "tea-1.html").write_text("Tea")
    with browser.new_context() as shopper_context:
        shop_page = shopper_context.new_page()
        shop_page.goto(shop_url)
        visitor_id = shop_page.evaluate("comordo.visitor()")
        shop_page.get_by_role("link", name="Tea 1").click()
        shop_page.wait_for_url("**/tea-1.html")
        order = {"type": "purchase", "customer_id": "ann", "visitor_id": visitor_id, "order_id": "1", "currency": "SEK"}
        wait_until(lambda: site.run_json_command("stats", "earning")["clicks"])
    lines = {"product_id": "tea-1", "quantity": 2, "price": 24.5}, {"product_id": "tea-2", "price": 30}
    call_api("POST", "events", [order | line for line in lines])

    def has_page_text(path, text):
        page.goto(path)
        return text in " ".join(page.locator("main").inner_text().split())

    wait_until(lambda: has_page_text(RESULTS_PATH, "Credited revenue 49.00 SEK less returns Orders 1"))
    wait_until(lambda: has_page_text(RESULTS_PATH, "Click rate 100.0%"))
    expect(page.locator("#products tbody tr")).to_contain_text(["Tea 1"])
    expect(page.locator("[data-drawn]")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_label("Download by placement").click()
    assert download.value.path().read_text().splitlines()[1] == "for-you,1,1,1.0,1,49.0,SEK"

    wait_until(lambda: has_page_text(experiment_url, "79.00 SEK"))
    page.get_by_role("button", name="Adopt the challenger").click()
    page.get_by_role("dialog").get_by_role("button", name="Adopt the challenger").click()
    expect(page.get_by_role("status")).to_contain_text("Adopted “5 products” for everyone in for-you.")
