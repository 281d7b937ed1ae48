"""Reused numbers, variants, edits, returns and analytics copies of an order."""

from datetime import UTC, datetime
from itertools import permutations

import pytest

from comordo.clients import updates
from comordo.core.errors import ApplicationError
from comordo.shop.ingestion.orders import MAX_ORDER_NAMES
from comordo.shop.queries import browse, export_frames
from tests.support.ingestion import ORDER_HEADER, SAMPLE_DIRECTORY, get_report_counts

MARCH, APRIL = datetime(2026, 3, 20, tzinfo=UTC), datetime(2026, 4, 20, tzinfo=UTC)
SHIRT = {"order_id": "1", "customer_id": "ann", "product_id": "shirt", "timestamp": "2026-03-01T10:00"}
SALES_HEADER = "product_id,quantity,price,date\n"
WITHOUT_CUSTOMERS = {"content": "interactions"}


@pytest.mark.parametrize(
    ("second_row", "expected"),
    [
        ("1001,bo,mug,1,5,2026-03-01 10:00,", {("bo", "mug"): 1, ("bo", "tea"): 1}),  # a corrected customer
        ("1001,bo,mug,1,5,2026-03-01 15:30,", {("ann", "mug"): 1, ("ann", "tea"): 1, ("bo", "mug"): 1}),
        ("1001,bo,mug,1,5,2026-11-01 10:00,", {("ann", "mug"): 1, ("ann", "tea"): 1, ("bo", "mug"): 1}),
        ("1001,ann,mug,1,5,2026-03-05 10:00,", {("ann", "mug"): 2, ("ann", "tea"): 1}),
        ("#1001,ann,mug,3,5,2026-03-01,", {("ann", "mug"): 3, ("ann", "tea"): 1}),
        ("1001,,mug,3,5,2026-03-01 11:00,", {("ann", "mug"): 3, ("ann", "tea"): 1}),
        ("1001,bo,mug,1,5,2026-11-01 10:00,voided", {("ann", "mug"): 1, ("ann", "tea"): 1}),
        ("1001,ann,mug,1,5,2026-03-09 10:00,cancelled", {}),
        ("1001,ann,mug,0,5,2026-03-01 10:00,", {("ann", "tea"): 1}),
    ],
)
def test_order_number_is_reused_only_if_time_or_customer_differ(driver, second_row, expected):
    first_file = driver.get_file_path(
        ORDER_HEADER + "1001,ann,mug,1,5,2026-03-01 10:00,\n1001,ann,tea,1,5,2026-03-01 10:00,\n"
    )
    second_file = driver.get_file_path(f"{ORDER_HEADER}{second_row}\n")
    for path, exported_at in [(first_file, MARCH), (second_file, APRIL)] * 2:
        driver.import_files(path, exported_at=exported_at.replace(month=12, day=exported_at.month))
    assert driver.purchased_units == expected
    driver.assert_aggregates_match_recount()


def test_guest_under_a_reused_number_does_not_inherit_the_customer_of_the_row_above(driver):
    driver.import_files(ORDER_HEADER + "1,ann,mug,1,5,2025-03-01,\n1,,tea,1,5,,\n1,,mug,1,5,2026-03-01,\n")
    assert driver.purchased_units == {("ann", "mug"): 1, ("ann", "tea"): 1, (None, "mug"): 1}


def test_removed_line_stays_removed_whichever_export_comes_first(driver):
    driver.import_files(ORDER_HEADER + "1,ann,mug,0,5,2026-03-01,\n1,ann,tea,1,5,2026-03-01,\n", exported_at=APRIL)
    report = driver.import_files(
        ORDER_HEADER + "1,ann,mug,1,5,2026-03-01,\n1,ann,tea,1,5,2026-03-01,\n", exported_at=MARCH
    )
    assert (get_report_counts(report), driver.purchased_units) == ((2, 0, 1, 1, 0), {("ann", "tea"): 1})


def test_cancelled_line_leaves_the_rest_of_its_order(driver):
    driver.import_files(ORDER_HEADER + "1,ann,mug,1,5,2026-03-01,paid\n1,ann,tea,1,5,2026-03-01,paid\n")
    driver.import_files(ORDER_HEADER + "1,ann,mug,1,5,2026-03-01,cancelled\n1,ann,tea,1,5,2026-03-01,paid\n")
    assert driver.purchased_units == {("ann", "tea"): 1}


@pytest.mark.parametrize("has_catalogue", [False, True])
def test_variants_are_separate_lines_and_the_parent_matches_them(driver, has_catalogue):
    if has_catalogue:
        driver.import_files("product_id,parent_id,sku,name\nm,shirt,SH-M,Shirt\nl,shirt,SH-L,Shirt\n")
    assert driver.post_events(SHIRT) == ["stored"]
    assert driver.post_events(SHIRT | {"sku": "SH-M"}) == ["duplicate"]
    assert driver.post_events(SHIRT | {"sku": "SH-L"}) == ["stored"]
    assert driver.post_events(SHIRT | {"quantity": 2}) == ["duplicate"]
    assert driver.post_events(SHIRT | {"sku": "SH-L", "quantity": 4}) == ["stored"]
    assert (driver.stats.purchases, driver.purchased_units) == (2, {("ann", "shirt"): 5})


def test_returns_with_different_times_or_event_ids_are_distinct(driver):
    driver.post_events(SHIRT | {"quantity": 9, "price": 10})
    returns = [
        {"timestamp": "2026-03-05T10:00"},
        {"timestamp": "2026-03-20T10:00"},
        {"event_id": "a"},
        {"event_id": "b"},
    ]
    for expected in ("stored", "duplicate"):
        for values in returns:
            assert driver.post_events(SHIRT | {"type": "return", "timestamp": "2026-03-09"} | values) == [expected]
    assert get_report_counts(driver.import_files(ORDER_HEADER + "1,ann,shirt,-1,10,2026-03-05,\n"))[:3] == (1, 0, 1)
    assert (driver.stats.returns, driver.stats.revenue) == (4, {"": 50})
    driver.assert_aggregates_match_recount()


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_return_finds_its_purchase_by_the_order_in_any_sequence(driver, order):
    steps = [
        lambda: driver.post_events(SHIRT | {"customer_id": "old", "price": 7, "timestamp": "2025-03-01"}),
        lambda: driver.import_files(ORDER_HEADER + "1,ann,shirt,3,10,2026-03-01,\n"),
        lambda: driver.post_events(
            {"type": "return", "order_id": "1", "email": "a@example.com", "product_id": "shirt"}
        ),
    ]
    for index in order:
        steps[index]()
    assert (driver.get_event_units("return"), driver.stats.revenue, driver.stats.customers) == (
        {("ann", "shirt"): 1},
        {"": 27},
        2,
    )
    driver.assert_aggregates_match_recount()
    driver.undo_last_import()
    assert (driver.get_event_units("return"), driver.stats.revenue) == ({("old", "shirt"): 1}, {})


def test_return_without_order_or_price_inherits_the_latest_purchase_price(driver):
    driver.post_events(SHIRT | {"price": 10}, SHIRT | {"order_id": "2", "price": 8, "timestamp": "2026-03-10"})
    driver.post_events({"type": "return", "customer_id": "ann", "product_id": "shirt"})
    assert driver.stats.revenue == {"": 10}


def test_refunds_in_two_analytics_files_both_count_and_a_whole_refund_cancels(driver):
    for name in ("ga4-day1.jsonl", "ga4-day2.jsonl", "ga4-day1.jsonl", "ga4-purchase-then-whole-refund.jsonl"):
        driver.import_files(name)
    assert (driver.purchased_units, driver.get_event_units("return")) == ({("1.1", "A"): 3}, {("1.1", "A"): 3})


@pytest.mark.parametrize("analytics_file", ["ga4-hashless.jsonl", "ga4-shopify.jsonl"])
@pytest.mark.parametrize("direction", [1, -1])
def test_order_from_the_shop_and_from_analytics_counts_once_at_the_shops_amount(driver, analytics_file, direction):
    driver.import_files("shopify-products-multi.csv")
    for name in ["shopify-orders-phone.csv", analytics_file][::direction] * 2:
        driver.import_files(name)
    assert (driver.stats.purchases, driver.stats.customers, driver.stats.revenue) == (3, 2, {"SEK": 380})
    driver.assert_aggregates_match_recount()


@pytest.mark.parametrize("files", [[[0, 1]], [[1, 0]], [[0], [1]], [[1], [0], [1]]])
def test_first_event_of_a_replayed_purchase_counts(driver, files):
    events = (SAMPLE_DIRECTORY / "ga4-replayed-purchase.jsonl").read_text().splitlines()
    for indices in files:
        driver.import_files("".join(events[index] + "\n" for index in indices))
    assert driver.purchased_units == {("buyer", "kettle"): 1}
    assert [
        entry.time.date().isoformat()
        for entry in browse.list_history_entries(driver.client, driver.find_customer("buyer").pk)
    ] == ["2026-08-03"]


def test_merged_orders_stay_merged_under_either_name(driver):
    driver.post_events(SHIRT | {"order_id": "5001"})
    driver.post_events(SHIRT | {"order_id": "#1"})
    driver.post_events(SHIRT | {"order_id": "#1", "order_alias": "5001"})
    assert (
        driver.post_events(SHIRT | {"order_id": "1"})
        == driver.post_events(SHIRT | {"order_id": "5001"})
        == ["duplicate"]
    )
    assert driver.purchased_units == {("ann", "shirt"): 1}


def test_rows_without_orders_count_once_after_the_time_zone_is_corrected(driver):
    path = driver.get_file_path(
        "customer_id,product_id,date\n" + "".join(f"ann,mug,2026-03-01 1{hour}:00\n" for hour in range(10))
    )
    driver.import_files(path)
    updates.update_client(driver.client, time_zone="Europe/Stockholm")
    for _ in range(2):
        driver.import_files(path)
        assert (driver.stats.purchases, driver.stats.first.hour) == (10, 9)


def test_new_currency_applies_to_new_amounts_only(driver):
    updates.update_client(driver.client, currency="SEK")
    driver.import_files(path := driver.get_file_path(ORDER_HEADER + "1,ann,mug,1,100,2026-03-01,\n"))
    updates.update_client(driver.client, currency="EUR")
    driver.import_files(path, ORDER_HEADER + "2,ann,mug,1,9,2026-03-02,\n")
    driver.post_events(SHIRT | {"order_id": "3", "price": 1})
    assert driver.stats.revenue == {"EUR": 10, "SEK": 100}


def test_ambiguous_guest_sales_require_the_guest_sales_option(driver):
    first_file = driver.get_file_path(SALES_HEADER + "mug,1,5,2026-03-01\ntea,1,5,2026-03-01\n")
    second_file = driver.get_file_path(SALES_HEADER + "mug,1,5,2026-03-01\n")
    driver.import_files(first_file, options=WITHOUT_CUSTOMERS)
    with pytest.raises(ApplicationError, match="Set the option guest_sales to repeated or additional"):
        driver.import_files(second_file, options=WITHOUT_CUSTOMERS)
    driver.import_files(second_file, options=WITHOUT_CUSTOMERS | {"guest_sales": "additional"})
    for path in (first_file, second_file):
        assert driver.import_files(path, options=WITHOUT_CUSTOMERS)["stored"] == 0
    assert driver.purchased_units == {(None, "mug"): 2, (None, "tea"): 1}
    driver.import_files(SALES_HEADER + "tea,2,5,2026-03-01\n", options=WITHOUT_CUSTOMERS | {"guest_sales": "repeated"})
    assert driver.purchased_units == {(None, "mug"): 2, (None, "tea"): 2}


def test_overlapping_exports_of_guest_sales_are_deduplicated_without_the_option(driver):
    rows = [f"p{index % 3},1,5,2026-03-{index // 3 + 1:02}\n" for index in range(60)]
    driver.import_files(SALES_HEADER + "".join(rows[:40]), options=WITHOUT_CUSTOMERS)
    assert get_report_counts(driver.import_files(SALES_HEADER + "".join(rows[20:]), options=WITHOUT_CUSTOMERS)) == (
        40,
        20,
        20,
        0,
        0,
    )


def test_reimport_matches_each_order_among_several_with_one_number(driver):
    path = driver.get_file_path(
        ORDER_HEADER + "".join(f"1,,p{hour},1,5,{1_740_000_000 + hour * 3600},\n" for hour in range(0, 60, 5))
    )
    driver.import_files(path)
    assert get_report_counts(driver.import_files(path)) == (12, 0, 12, 0, 0)


def test_alias_shared_by_all_orders_merges_a_bounded_number(driver):
    driver.post_events(*(SHIRT | {"order_id": f"o{number}", "order_alias": "none"} for number in range(20)))
    assert driver.client.customers.get().order_count == 20 - (MAX_ORDER_NAMES - 2)


@pytest.mark.parametrize("deduction", ["discount", "tax"])
def test_return_at_the_list_price_deducts_the_paid_price(driver, deduction):
    updates.update_client(driver.client, currency="SEK")
    driver.post_events(SHIRT | {"quantity": 2, "price": 125, deduction: 50})
    updates.update_client(driver.client, currency="EUR")
    for expected in ("stored", "duplicate"):
        assert driver.post_events(SHIRT | {"type": "return", "price": 125}) == [expected]
    assert driver.stats.revenue == {"SEK": 100}
    driver.assert_aggregates_match_recount()


def test_return_in_another_currency_keeps_its_amount_and_currency(driver):
    driver.post_events(*(SHIRT | {"sku": sku, "price": 100, "currency": "SEK"} for sku in ("SH-M", "SH-L")))
    for expected in ("stored", "duplicate"):
        assert driver.post_events(SHIRT | {"type": "return", "price": 9, "currency": "EUR"}) == [expected]
    assert driver.stats.revenue == {"SEK": 200, "EUR": -9}
    driver.assert_aggregates_match_recount()


@pytest.mark.parametrize("direction", [1, -1])
def test_refund_in_both_the_export_and_analytics_is_deducted_once(driver, direction):
    export = (
        "Name,Email,Financial Status,Currency,Subtotal,Total,Refunded Amount,Created at,"
        "Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku\n"
        "T1,a@example.com,partially_refunded,SEK,30,30,10,2026-12-01 10:00:00 +0000,3,A,10,A\n"
    )
    for file in [export, "ga4-day1.jsonl"][::direction]:
        driver.import_files(file)
    assert (driver.stats.revenue, driver.stats.returns) == ({"SEK": 20}, 1)


def test_export_round_trip_keeps_variants_distinct(driver, other_driver):
    driver.post_events(SHIRT | {"sku": "SH-M"}, SHIRT | {"sku": "SH-L"})
    next(export_frames.iter_interaction_frames(driver.client)).write_parquet(
        path := driver.directory / "interactions.parquet"
    )
    other_driver.import_files(path)
    assert other_driver.post_events(SHIRT | {"sku": "SH-M"}) == ["duplicate"]
    assert other_driver.purchased_units == {("ann", "shirt"): 2}
