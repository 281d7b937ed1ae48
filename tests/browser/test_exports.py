"""The exports page in a browser."""

import io

import polars as pl
from playwright.sync_api import expect


def test_export_is_downloaded_with_the_selected_options(page, trained_slug):
    page.goto(f"/clients/{trained_slug}/exports/")
    page.get_by_role("link", name="Related products").click()
    page.get_by_label("Placement").select_option("cart")
    expect(page.locator("#export-preview")).to_contain_text("placement=cart")
    page.get_by_label("JSON Lines").check()
    expect(page.locator("#export-preview")).to_contain_text("format=jsonl")
    page.get_by_label("Products in a list").fill("2")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename.startswith("trading-related-cart-")
    assert pl.read_ndjson(io.BytesIO(download.value.path().read_bytes())).shape == (40, 4)
