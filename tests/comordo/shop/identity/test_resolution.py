"""Identity resolution: two shop ids are never merged, and a widely shared identifier is a placeholder."""

import pytest

from comordo.jobs.context import JobContext
from comordo.shop.identity import registration
from comordo.shop.ingestion import api_events
from comordo.shop.models import CustomerAlias
from comordo.shop.queries import export_frames
from tests.support.ingestion import SAMPLE_DIRECTORY

HEADER = "order_id,customer_id,email,product_id,date\n"


def build_orders(buyers, first_number=0):
    """Return one order for each (customer id, e-mail address), each on a later day."""
    return [
        {
            "order_id": f"o{number}",
            "customer_id": customer_id,
            "email": email,
            "product_id": "mug",
            "timestamp": 1_740_000_000 + number * 86_400,
        }
        for number, (customer_id, email) in enumerate(buyers, first_number)
    ]


def format_csv(orders):
    return HEADER + "".join(",".join(str(value or "") for value in order.values()) + "\n" for order in orders)


@pytest.fixture(params=["file", "batch", "separate requests", "separate files"])
def send_orders(request, driver):
    def send_orders(orders):
        for batch in ([order] for order in orders) if "separate" in request.param else [orders]:
            if "file" in request.param:
                driver.import_files(format_csv(batch))
            else:
                driver.post_events(*batch)

    return send_orders


@pytest.mark.parametrize("placeholder", ["0", "guest", "999"])
def test_id_with_many_addresses_is_a_placeholder(driver, send_orders, placeholder):
    emails = [f"p{index}@example.com" for index in range(5)]
    send_orders(build_orders([(placeholder, None), *((placeholder, email) for email in emails)]))
    assert driver.purchased_units == {(None, "mug"): 1} | {(email, "mug"): 1 for email in emails}
    assert (driver.stats.customers, driver.stats.guest_rows, driver.find_customer(placeholder)) == (5, 1, None)
    driver.assert_aggregates_match_recount()


def test_address_with_many_ids_is_a_placeholder(driver, send_orders):
    send_orders(build_orders([(None, "info@shop.example"), *((shop_id, "info@shop.example") for shop_id in "1234")]))
    assert driver.purchased_units == {(customer, "mug"): 1 for customer in (None, *"1234")}
    assert driver.find_customer("info@shop.example") is None
    driver.assert_aggregates_match_recount()


@pytest.mark.parametrize("direction", [1, -1])
def test_address_with_two_ids_belongs_to_the_latest(driver, send_orders, direction):
    send_orders(
        build_orders([("1", "ann@example.com"), (None, "ann@example.com"), ("2", "ann@example.com")])[::direction]
    )
    assert driver.purchased_units == {("1", "mug"): 1, ("2", "mug"): 2}
    driver.assert_aggregates_match_recount()


def test_id_with_few_addresses_and_id_zero_without_any_are_not_placeholders(driver):
    driver.post_events(
        *build_orders([*(("7", f"a{index}@example.com") for index in range(4)), ("0", None), ("NA", None)])
    )
    assert driver.purchased_units == {("7", "mug"): 4, ("0", "mug"): 1, ("NA", "mug"): 1}


def test_addresses_used_as_shop_ids_are_separate_customers(driver):
    buyers = [
        ("a@example.com", "b@example.com"),
        ("b@example.com", "a@example.com"),
        ("c@example.com", "d@example.com"),
    ]
    driver.post_events(*build_orders([*buyers, (None, "d@example.com")]))
    assert driver.purchased_units == {
        ("a@example.com", "mug"): 1,
        ("b@example.com", "mug"): 1,
        ("c@example.com", "mug"): 2,
    }


def test_report_lists_placeholders_and_undo_restores_their_customers(driver):
    driver.import_files(format_csv(build_orders([("999", f"p{index}@example.com") for index in range(4)])))
    expected = driver.snapshot
    report = driver.import_files(
        format_csv(build_orders([("999", "p4@example.com"), ("1", "noemail@shop.example")], 4))
    )
    assert report["placeholders"] == [
        {"kind": "customer id", "value": "999"},
        {"kind": "e-mail address", "value": "noemail@shop.example"},
    ]
    assert any("the customer id “999”" in warning for warning in report["warnings"])
    assert driver.stats.customers == 6
    driver.undo_last_import()
    assert driver.snapshot == expected


def test_placeholder_is_detected_across_an_import_and_a_concurrent_api_write(driver):
    class ConcurrentWriteContext(JobContext):
        def commit_result(self):
            driver.post_events(*build_orders([("999", "p3@example.com"), ("999", "p4@example.com")], 3))
            return super().commit_result()

    driver.import_files(
        format_csv(build_orders([("999", f"p{index}@example.com") for index in range(3)])),
        context_class=ConcurrentWriteContext,
    )
    assert driver.purchased_units == {(f"p{index}@example.com", "mug"): 1 for index in range(5)}
    assert sorted(map(str, driver.client.customers.all())) == [f"p{index}@example.com" for index in range(5)]


def test_job_recounts_when_many_rows_change_customer(driver, monkeypatch):
    monkeypatch.setattr(api_events, "MAX_RECOUNTED_ROWS", 2)
    driver.post_events(*build_orders([("0", None)] * 3))
    driver.post_events(*build_orders([("0", "ann@example.com")], 3))
    assert (driver.stats.customers, driver.stats.guest_rows) == (1, 3)
    driver.assert_aggregates_match_recount()


def test_phone_number_identifies_rows_without_an_id_or_address_and_is_not_stored(driver, other_driver):
    rows = [
        {"phone": "+46 70-174 06 05"},
        {"phone": "0046701740605"},
        {"phone": "+46701740606", "email": "bo@example.com"},
    ]
    driver.post_events(*({"order_id": str(number), "product_id": "mug"} | row for number, row in enumerate(rows)))
    assert sorted(driver.purchased_units.values()) == [1, 2]
    assert not CustomerAlias._base_manager.filter(text__contains="1740").exists()
    exported = next(export_frames.iter_interaction_frames(driver.client))
    exported.write_parquet(path := driver.directory / "interactions.parquet")
    other_driver.import_files(path)
    assert other_driver.purchased_units == driver.purchased_units


def test_visitors_are_not_counted_as_customers_until_they_log_in(driver):
    driver.post_events(
        {"visitor_id": "v", "product_id": "mug"}, {"type": "view", "visitor_id": "w", "product_id": "mug"}
    )
    assert (driver.stats.customers, driver.stats.buyers, driver.stats.visitors) == (0, 0, 2)
    driver.post_events({"type": "view", "visitor_id": "v", "customer_id": "ann", "product_id": "mug"})
    assert (driver.stats.customers, driver.stats.buyers, driver.stats.visitors) == (1, 1, 1)
    driver.assert_aggregates_match_recount()


def test_visitor_ids_beyond_the_limit_are_dropped_and_their_events_stored(driver, monkeypatch):
    monkeypatch.setattr(registration, "MAX_IDENTITIES_PER_ALIAS", 3)
    views = [{"type": "view", "visitor_id": f"v{index}", "timestamp": 1_740_000_000 + index} for index in range(5)]
    driver.post_events(*(view | {"customer_id": "ann", "product_id": "mug"} for view in views))
    assert driver.get_event_units("view") == {("ann", "mug"): 5}
    assert [driver.find_customer(view["visitor_id"]) is not None for view in views] == [True, True, True, False, False]


def test_id_is_found_in_either_unicode_form(driver):
    driver.post_events({"customer_id": "A\N{COMBINING RING ABOVE}sa", "product_id": "mug"})
    assert driver.find_customer("Åsa") == driver.find_customer("A\N{COMBINING RING ABOVE}sa") is not None


@pytest.mark.parametrize("shared", [{"customer_id": "0"}, {"customer_id": "1"}, {"email": "driver@shop.example"}])
def test_identifier_with_many_phone_numbers_is_a_placeholder(driver, shared):
    driver.post_events(*(shared | {"phone": f"+467017406{number}", "product_id": "mug"} for number in range(10, 20)))
    assert driver.stats.customers == 10


@pytest.mark.parametrize("direction", [1, -1])
def test_same_order_from_two_sources_links_their_buyer_identifiers(driver, direction):
    analytics = (SAMPLE_DIRECTORY / "ga4-shopify.jsonl").read_text().replace('"17961192', '"17961156')  # 09:00 UTC
    line = {"order_id": "1001", "customer_id": "77", "sku": "SH-S", "timestamp": "2026-12-01T09:00:00Z"}
    steps = [
        lambda: driver.post_events(line),
        lambda: driver.import_files("shopify-orders-phone.csv"),
        lambda: driver.import_files(analytics),
    ]
    driver.import_files("shopify-products-multi.csv")
    for step in steps[::direction]:
        step()
    assert driver.find_customer("77") == driver.find_customer("a@x.example") == driver.find_customer("1.1")
    assert (driver.stats.purchases, driver.stats.customers, driver.stats.visitors) == (3, 2, 0)
    driver.assert_aggregates_match_recount()
