"""An interaction is stored once, however often and by whichever channel it arrives."""

import os
from datetime import UTC, datetime

from tests.support.ingestion import ORDER_HEADER, get_report_counts

MARCH, APRIL = datetime(2026, 3, 20, tzinfo=UTC), datetime(2026, 4, 20, tzinfo=UTC)


def test_lines_add_up_within_a_file_and_a_later_file_replaces_them(driver):
    first_file = (
        ORDER_HEADER + "1,a,x,2,5,2026-03-01,paid\n" * 2 + "2,b,x,1,5,2026-03-02,pending\n2,b,y,-1,5,2026-03-02,\n"
    )
    assert get_report_counts(driver.import_files(first_file)) == (4, 4, 0, 0, 0)
    assert (driver.purchased_units, driver.get_event_units("return")) == (
        {("a", "x"): 4, ("b", "x"): 1},
        {("b", "y"): 1},
    )
    assert get_report_counts(driver.import_files(first_file)) == (4, 0, 4, 0, 0)
    overlapping_file = (
        ORDER_HEADER + "1,a,x,3,5,2026-03-01,paid\n2,b,x,1,5,2026-03-02,paid\n3,a,x,1,5,2026-03-03,on-hold\n"
    )
    assert get_report_counts(driver.import_files(overlapping_file)) == (3, 2, 1, 0, 0)
    assert driver.purchased_units == {("a", "x"): 4, ("b", "x"): 1}
    assert (driver.stats.purchases, driver.stats.revenue) == (3, {"": 20})
    driver.assert_aggregates_match_recount()


def test_older_export_does_not_replace_a_quantity(driver):
    driver.import_files(ORDER_HEADER + "1,a,x,3,5,2026-03-01,\n", exported_at=APRIL)
    report = driver.import_files(ORDER_HEADER + "1,a,x,1,5,2026-03-01,\n", exported_at=MARCH)
    assert report["skipped_because"] == {"older than what is stored": 1}
    assert (driver.purchased_units, report["warnings"]) == ({("a", "x"): 3}, [])
    os.utime(undated_path := driver.get_file_path(ORDER_HEADER + "1,a,x,1,5,2026-03-01,\n"), (MARCH.timestamp(),) * 2)
    assert "was saved 2026-03-20 00:00, so it did not overwrite" in driver.import_files(undated_path)["warnings"][0]


def test_cancelled_order_is_removed_and_an_old_export_does_not_restore_it(driver):
    paid_orders = ORDER_HEADER + "1,a,x,1,5,2026-03-01,paid\n1,a,y,1,5,2026-03-01,paid\n2,b,x,1,5,2026-03-02,paid\n"
    driver.import_files(paid_orders)
    driver.import_files(ORDER_HEADER + "1,a,x,1,5,2026-03-01,cancelled\n")
    assert driver.purchased_units == {("b", "x"): 1}
    assert driver.import_files(paid_orders)["skipped_because"] == {"cancelled order": 2}
    assert driver.post_events({"order_id": "1", "customer_id": "a", "product_id": "x"}) == ["cancelled order"]
    assert (driver.purchased_units, driver.stats.customers) == ({("b", "x"): 1}, 1)


def test_failed_payment_that_a_newer_export_shows_as_paid_counts(driver):
    driver.import_files(ORDER_HEADER + "1,a,x,1,5,2026-03-01,failed\n", exported_at=MARCH)
    driver.import_files(ORDER_HEADER + "1,a,x,1,5,2026-03-01,paid\n", exported_at=APRIL)
    assert driver.purchased_units == {("a", "x"): 1}


def test_order_posted_under_its_alias_is_not_counted_twice(driver):
    driver.import_files("shopify-products.csv")
    event = {"order_id": "5000000000001", "customer_id": "77", "product_id": "LS-BL-M", "quantity": 2, "price": 399}
    assert driver.post_events(event) == ["stored"]
    assert driver.import_files("shopify-orders.csv")["duplicates"] == 1
    assert (driver.stats.purchases, driver.stats.units) == (5, 6)
    assert driver.post_events(event | {"order_id": "#2001"}) == ["duplicate"]
    driver.post_events({"order_id": "5000000000001", "cancelled": True})
    assert driver.stats.purchases == 3
    driver.assert_aggregates_match_recount()


def test_other_events_match_by_id_or_else_by_customer_product_type_and_time(driver):
    header = "event_id,user_id,item_id,event_type,timestamp\n"
    rows = "e1,a,x,view,1772359200\ne1,a,x,view,1772359200\n,a,x,view,1772359300\n,a,x,cart,1772359300\n"
    assert get_report_counts(driver.import_files(header + rows)) == (4, 3, 1, 0, 0)
    view = {"type": "view", "customer_id": "a", "product_id": "x"}
    variations = [{"event_id": "e1"}, {"timestamp": 1772359300}, {"timestamp": 1772359400}]
    assert driver.post_events(*(view | fields for fields in variations)) == ["duplicate", "duplicate", "stored"]
    assert (driver.stats.views, driver.stats.carts) == (3, 1)


def test_currencies_are_never_summed(driver):
    header = "order_id,customer_id,product_id,price,currency\n"
    driver.import_files(header + "1,a,x,100,SEK\n2,a,y,200,SEK\n3,a,x,9,EUR\n")
    driver.post_events({"customer_id": "a", "product_id": "x", "order_id": "4", "price": 8, "currency": "eur"})
    assert driver.stats.revenue == {"EUR": 17, "SEK": 300}
    assert (driver.client.customers.get().spend, driver.stats.currency) == (300, "SEK")


def test_naive_times_are_in_the_client_time_zone(driver):
    driver.client.time_zone = "Europe/Stockholm"
    driver.import_files(ORDER_HEADER + "1,a,x,1,5,2026-03-01 10:00,\n")
    driver.post_events({"customer_id": "a", "product_id": "x", "timestamp": "2026-07-01T10:00"})
    assert (driver.stats.first.hour, driver.stats.last.hour) == (9, 8)


def test_similar_ids_stay_distinct_and_clients_are_isolated(driver, other_driver):
    ids = ["0042", "42", "A/B", "a/b", "å ö", "NA", "1E5", "12345678901234567890", "12345678901234567891"]
    driver.import_files("order_id,customer_id,product_id\n" + "".join(f"{text},{text},{text}\n" for text in ids))
    other_driver.post_events({"order_id": "42", "customer_id": "42", "product_id": "42", "quantity": 7})
    other_driver.post_events({"order_id": "NA", "cancelled": True})
    assert driver.purchased_units == {(text, text): 1 for text in ids}
    assert other_driver.purchased_units == {("42", "42"): 7}
