"""Chromium against a real server and worker. All tests share the server, so each creates its own clients."""

import os
import shutil

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import shops
from tests.support.installation import Installation

EXPECT_TIMEOUT_MS = 120_000


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.xdist_group("browser"))


@pytest.fixture(scope="package")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    expect.set_options(timeout=EXPECT_TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="package")
def site(browser, tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("site")).start_server("--demo")
    yield installation
    installation.stop_server()


@pytest.fixture(scope="package")
def trained_slug(site, tmp_path_factory):
    """The slug of a trained shop with the products and orders of `tests.support.shops`."""
    directory = tmp_path_factory.mktemp("trading")
    pl.DataFrame(shops.build_catalogue()).write_parquet(directory / "products.parquet")
    pl.DataFrame(shops.build_orders()).write_parquet(directory / "orders.parquet")
    site.run_command("addclient", "trading")
    site.run_command("load", "trading", *directory.iterdir(), "--train")
    return "trading"


@pytest.fixture
def page(browser, site):
    """A page, logged in as staff. The test fails if the browser's console shows an error."""
    context = browser.new_context(base_url=site.url)
    page = context.new_page()
    errors = []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.goto("/")
    page.get_by_label("Username").fill(site.username)
    page.get_by_label("Password").fill(site.password)
    page.get_by_role("button", name="Log in").click()
    page.wait_for_url("**/clients/")
    yield page
    context.close()
    assert errors == []
