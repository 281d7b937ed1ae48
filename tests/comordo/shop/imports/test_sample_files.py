"""The sample exports, against results worked out from their rows."""

from datetime import UTC, datetime

from comordo.shop.imports import reporting
from comordo.shop.queries import browse
from tests.support.ingestion import get_report_counts

BUYER_EMAIL = "buyer.one@example.com"


def test_shopify_exports_give_the_same_result_in_either_order(driver, other_driver):
    report = driver.import_files("shopify-orders.csv")
    assert get_report_counts(report) == (7, 5, 0, 2, 0)
    assert report["skipped_because"] == {"cancelled order": 2}
    assert driver.import_files("shopify-products.csv")["warnings"] == []
    assert (driver.stats.products, driver.stats.customers, driver.stats.purchases, driver.stats.guest_rows) == (
        4,
        1,
        5,
        2,
    )
    assert driver.purchased_units == {
        (BUYER_EMAIL, "linen-shirt"): 3,
        (BUYER_EMAIL, "wool-socks"): 1,
        (None, "mug-large"): 1,
        (None, "wool-socks"): 1,
    }
    entries = browse.list_history_entries(driver.client, driver.find_customer("Buyer.One@Example.com").pk)
    assert [entry.order_id for entry in entries if entry.product_id == "linen-shirt"] == ["#2002", "#2001"]
    assert driver.recommendable_ids == {"linen-shirt", "wool-socks"}
    assert not driver.products["mug-large"]["available"]
    assert not driver.products["draft-lamp"]["published"]

    other_driver.import_files("shopify-products.csv")
    other_driver.import_files("shopify-orders.csv")
    assert other_driver.snapshot == driver.snapshot
    assert driver.import_files("shopify-orders.csv", "shopify-products.csv")["stored"] == 0
    assert other_driver.snapshot == driver.snapshot


def test_woocommerce_exports_give_the_expected_customers_and_revenue(driver):
    report = driver.import_files("woocommerce-orders.csv", "woocommerce-products.csv")
    assert [get_report_counts(file) for file in report["files"] if "orders" in file["name"]] == [(4, 3, 0, 1, 0)]
    assert (driver.stats.products, driver.stats.customers, driver.stats.purchases) == (3, 2, 3)
    assert driver.purchased_units == {("7", "45"): 1, ("7", "60"): 1, ("guest@example.com", "60"): 2}
    assert driver.find_customer(BUYER_EMAIL) == driver.find_customer("7")
    [entry] = browse.list_history_entries(driver.client, driver.find_customer("guest@example.com").pk)
    assert (entry.order_id, entry.time, entry.price) == ("302", datetime(2026, 4, 2, 16, 40, tzinfo=UTC), 18)
    assert (driver.products["45"]["price"], driver.products["45"]["regular_price"]) == (42, 45)
    assert driver.recommendable_ids == {"45", "60"}
    assert driver.stats.revenue == {"EUR": 99}


def test_merchant_feed_gives_the_expected_products(driver):
    driver.import_files("merchant-feed.xml")
    assert (driver.products["TV/32"]["name"], driver.products["TV/32"]["price"]) == ('32" TV & stand', 2490)
    assert driver.recommendable_ids == {"TV/32"}
    driver.post_events({"customer_id": "a", "product_id": "0042"})
    assert driver.purchased_units == {("a", "cable"): 1}


def test_swedish_excel_file_keeps_text_ids_and_reports_rejected_rows(driver):
    report = driver.import_files("swedish-excel.csv")
    assert get_report_counts(report) == (6, 4, 0, 0, 2)
    assert driver.purchased_units == {("0042", "Å-1"): 2, ("0042", '32" TV'): 1, ("42", "A/B"): 1, ("NA", "1E5"): 1}
    assert driver.products["Å-1"]["price"] == 1249.5
    expected_rejections = [("swedish-excel.csv", line, "no product") for line in (8, 10)]
    assert list(reporting.iter_rejections(driver.client.imports.get())) == expected_rejections
