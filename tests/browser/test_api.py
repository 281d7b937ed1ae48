"""The API on a real server: its OpenAPI schema, its documented examples, and the widget on a second origin."""

import hmac
import json
import os
import re
import shutil
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.mock_shop import MockShop
from tests.support import shops
from tests.support.installation import wait_until

MANUAL_PATH = Path(__file__).parents[2] / "docs" / "api.md"


@pytest.fixture(scope="module")
def keys(site):
    return site.run_json_command("addclient", "api")


@pytest.fixture
def call_api(site, keys):
    def send_request(method, path, body=None):
        headers, data = {"Authorization": f"Bearer {keys['secret_key']}"}, body and json.dumps(body).encode()
        with urllib.request.urlopen(
            urllib.request.Request(f"{site.url}/api/v1/{path}", data, headers, method=method)
        ) as response:
            return json.load(response)

    return send_request


@pytest.mark.parametrize(
    ("language", "command"),
    [("sh", ["sh", "-e"]), ("python", [sys.executable]), ("js", ["node", "--input-type=module"])],
)
def test_documented_quick_start_runs(site, keys, language, command):
    if not shutil.which(program := "curl" if language == "sh" else command[0]):
        pytest.skip(f"{program} is not on the PATH")
    script = "\n".join(re.findall(f"```{language}\n(.*?)```", MANUAL_PATH.read_text(), re.DOTALL))
    environment = os.environ | {"COMORDO": site.url, "KEY": keys["secret_key"]}
    output = subprocess.check_output(command, input=script, env=environment, text=True)
    assert "Teapot" in output
    assert "Green tea" not in output
    assert not re.search('"rejected":[1-9]', output)


def test_widget_merges_visitor_history_after_login(site, keys, call_api, page):
    mock_shop = MockShop()
    mock_shop.api_url, mock_shop.key = site.url, keys["public_key"]
    call_api("PATCH", "products", [product | {"url": "/product"} for product in shops.build_catalogue()])
    call_api("POST", "events", [shops.build_purchase("ann", "tea-2")])
    shop_page = page.context.browser.new_page()
    try:
        mock_shop.html = '<comordo-recommendations placement="related" product="tea-1" n="8"></comordo-recommendations>'
        shop_page.goto(mock_shop.url)
        expect(shop_page.locator("comordo-recommendations")).to_have_attribute("data-state", "empty")

        page.goto("/clients/api/settings/keys/")
        page.locator("[name=origins]").fill(mock_shop.url)
        page.locator("form:has([name=origins]) button").click()
        page.get_by_role("button", name="Show secret").click()
        secret = page.locator("#signing-secret pre").inner_text()
        shop_page.reload()
        expect(shop_page.get_by_role("link").first).to_have_accessible_name(
            re.compile("Acme Tea 2 30 From the same category")
        )
        assert call_api("GET", "customers/history?customer=ann")["items"][0]["type"] == "purchase"

        visitor_id = shop_page.evaluate("comordo.consent(true), comordo.visitor()")
        wait_until(lambda: call_api("GET", f"customers/history?customer={visitor_id}")["items"])
        expires = int(time.time()) + 3600
        token = f"{expires}.{hmac.new(secret.encode(), f'{expires}.ann'.encode(), 'sha256').hexdigest()}"
        shop_page.evaluate("token => comordo.identify('ann', token)", token)
        expect(shop_page.get_by_text("Tea 2")).to_have_count(0)
        shop_page.get_by_role("link").first.click()
        wait_until(lambda: len(call_api("GET", "customers/history?customer=ann")["items"]) == 3)
        click, view, _ = call_api("GET", "customers/history?customer=ann")["items"]
        assert (click["type"], view["type"], view["product_id"]) == ("click", "view", "tea-1")
        assert click["recommendation_id"].startswith("related.")
    finally:
        shop_page.close()
        mock_shop.close()


def test_swagger_ui_sends_requests_without_external_hosts(site, keys, page):
    request_urls = []
    page.on("request", lambda request: request_urls.append(request.url))
    page.goto("/api/docs")
    page.get_by_role("button", name="Authorize").click()
    page.get_by_label("auth-bearer-value").fill(keys["secret_key"])
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close").last.click()
    page.get_by_text("Get a list").first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"placement": "for-you"')
    assert all(url.startswith((site.url, "data:", "blob:")) for url in request_urls)


def test_schemathesis_reports_no_failures(site, keys, tmp_path):
    """Run a few examples, without operations that start jobs. Set SCHEMATHESIS_EXAMPLES for a full run."""
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/api/v1/schema", "--checks=all"]
    command += ["--header", f"Authorization: Bearer {keys['secret_key']}", "--generation-database=none"]
    if examples := os.environ.get("SCHEMATHESIS_EXAMPLES"):
        command += [f"--max-examples={examples}"]
    else:
        command += ["--seed=0", "--max-examples=2", "--phases=examples,fuzzing", "--suppress-health-check=all"]
        command += ["--exclude-operation-id-regex=train|start_import|erase|save_placement"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout
    assert keys["secret_key"] not in site.log_path.read_text()
