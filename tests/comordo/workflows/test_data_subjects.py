"""Export and erasure affect exactly one data subject, who stays erased. Public-key visitors expire."""

from datetime import timedelta

import pytest
import time_machine
from django.urls import reverse
from django.utils import timezone

from comordo.clients import updates
from comordo.jobs import queue
from comordo.shop.ingestion import api_events
from comordo.workflows import privacy
from tests.support.api import ApiClient
from tests.support.ingestion import IngestionDriver, run_job_inline

HEADER = "order_id,customer_id,email,product_id,date\n"


@pytest.fixture
def driver(shop, tmp_path):
    return IngestionDriver(shop, tmp_path)


@pytest.fixture
def api(shop):
    return ApiClient(shop.keys.secret_key)


def run_queued_jobs(client):
    while job := queue.get_next_job(client):
        run_job_inline(job)


def list_aliases(api, customer):
    return [alias["text"] for alias in api.get("customers", customer=customer)["aliases"]]


@pytest.mark.parametrize(
    ("row_template", "identifier", "placeholder"),
    [("{n},0,p{n}@example.com", "p7@example.com", "0"), ("{n},c{n},info@shop.example", "c7", "info@shop.example")],
)
def test_customer_with_a_shared_placeholder_is_exported_and_erased_individually(
    driver, api, row_template, identifier, placeholder
):
    path = driver.get_file_path(
        HEADER + "".join(f"{row_template.format(n=index)},mug,2026-03-01\n" for index in range(50))
    )
    driver.import_files(path)
    assert list_aliases(api, identifier) == [identifier]
    assert api.get("customers", customer=placeholder, status=409)["code"] == "ambiguous_customer"
    assert api.delete("customers", customer=placeholder, status=409)["code"] == "ambiguous_customer"
    assert api.delete("customers", customer=identifier)["interactions"] == 1
    run_queued_jobs(driver.client)
    assert driver.import_files(path)["skipped_because"] == {"erased customer": 1}
    assert (driver.stats.customers, driver.stats.purchases) == (49, 49)


@pytest.mark.parametrize(("erased_id", "remaining_id", "remaining_count"), [("1", "2", 2), ("2", "1", 1)])
def test_email_shared_by_two_customer_ids_is_ambiguous(driver, api, erased_id, remaining_id, remaining_count):
    rows = "a,1,ann@example.com,mug,2026-01-01\nb,2,ann@example.com,mug,2026-02-01\nc,,ann@example.com,mug,2026-03-01\n"
    driver.import_files(HEADER + rows)
    assert "2 customers: 1, 2" in api.delete("customers", customer="ann@example.com", status=409)["detail"]
    assert list_aliases(api, "1") == ["1", "ann@example.com"]
    api.delete("customers", customer=erased_id)
    assert api.get("customers", customer="ann@example.com")["customer_id"] == remaining_id
    run_queued_jobs(driver.client)
    driver.import_files(HEADER + rows)
    assert driver.purchased_units == {(remaining_id, "mug"): remaining_count}
    driver.assert_aggregates_match_recount()


def test_page_lists_each_customer_of_a_shared_email(driver, client, owner):
    driver.import_files(HEADER + "a,first,ann@example.com,mug,2026-01-01\nb,second,ann@example.com,mug,2026-02-01\n")
    client.force_login(owner)
    page = client.post(reverse("personal-data", args=["north"]), {"customer": "ann@example.com"}).text
    assert "2 customers share this" in page
    assert page.count("Erase customer") == 2


@pytest.mark.parametrize("phone_number", ["+46701740605", "070-174 06 05", "0046 (0)70 174 06 05"])
def test_phone_number_matches_in_any_format(driver, api, phone_number):
    driver.import_files("shopify-orders-phone.csv")
    assert len(api.get("customers", customer=phone_number)["interactions"]) == 2
    assert api.delete("customers", customer=phone_number)["interactions"] == 2
    run_queued_jobs(driver.client)
    assert driver.import_files("shopify-orders-phone.csv")["skipped_because"] == {"erased customer": 2}


def test_row_dated_after_the_erasure_is_skipped_in_any_time_zone(driver):
    path = driver.get_file_path(
        f"{HEADER},ann,ann@example.com,mug,{timezone.now() + timedelta(hours=1):%Y-%m-%d %H:%M}\n"
    )
    driver.import_files(path)
    privacy.erase_customer_by_identifier(driver.client, "ann")
    run_queued_jobs(driver.client)
    assert driver.import_files(path)["skipped_because"] == {"erased customer": 1}
    updates.update_client(driver.client, time_zone="America/New_York")
    assert driver.import_files(path)["skipped_because"] == {"erased customer": 1}
    assert driver.post_events({"customer_id": "ann", "product_id": "mug"}) == ["stored"]


def test_other_customers_can_reuse_an_erased_order_number(driver):
    driver.import_files(HEADER + "1001,early,,mug,2024-03-01\n1001,ann,,mug,2025-03-01\n")
    privacy.erase_customer_by_identifier(driver.client, "ann")
    run_queued_jobs(driver.client)
    order_line = {"order_id": "1001", "product_id": "mug"}
    assert (
        driver.post_events(
            order_line | {"type": "return", "timestamp": "2025-03-09"}, order_line | {"customer_id": "ann"}
        )
        == ["erased customer"] * 2
    )
    assert driver.import_files(HEADER + "1001,bo,,mug,2026-03-01\n#1001,,,mug,2025-03-01\n")["stored"] == 1
    assert (
        driver.post_events(
            order_line | {"customer_id": "cy"}, order_line | {"type": "return", "timestamp": "2026-03-09"}
        )
        == ["stored"] * 2
    )
    assert driver.purchased_units == {(customer, "mug"): 1 for customer in ("early", "bo", "cy")}
    assert driver.get_event_units("return") == {("bo", "mug"): 1}


def test_public_key_visitors_expire_90_days_after_their_last_event(driver):
    def view_product(visitor, **options):
        assert driver.post_events({"type": "view", "visitor_id": visitor, "product_id": "mug"}, **options) == ["stored"]

    with time_machine.travel(timezone.now()) as clock:
        view_product("from-server")
        for visitor in ("from-server", "gone", "returning", "confirmed", "member", "undefined", None):
            view_product(visitor, trusted=False)
        view_product("confirmed")
        driver.post_events(
            {"type": "view", "visitor_id": "member", "customer_id": "ann", "product_id": "mug"}, trusted=False
        )
        clock.shift(timedelta(days=89))
        view_product("returning", trusted=False)
        privacy.enqueue_due_visitor_expiries()
        assert queue.get_next_job(driver.client) is None
        clock.shift(timedelta(days=2, hours=1))
        privacy.enqueue_due_visitor_expiries()
        assert run_job_inline(queue.get_next_job(driver.client)) == {"interactions": 3, "visitors": 1}
    assert driver.get_event_units("view") == {
        (name, "mug"): 2 for name in ("from-server", "returning", "confirmed", "ann")
    }
    assert driver.find_customer("gone") is None
    driver.assert_aggregates_match_recount()


def test_public_key_events_have_a_daily_quota(driver, monkeypatch):
    monkeypatch.setattr(api_events, "MAX_PUBLIC_EVENTS_PER_DAY", 2)
    driver.patch_products({"product_id": "mug"})
    views = [{"type": "view", "visitor_id": f"v{index}", "product_id": "mug"} for index in range(3)]
    assert driver.post_events(*views[:2], trusted=False) == ["stored"] * 2
    assert driver.post_events(views[2], trusted=False) == [api_events.PUBLIC_QUOTA_EXCEEDED]
    with time_machine.travel(timezone.now() + timedelta(days=1)):
        assert driver.post_events(views[2], trusted=False) == ["stored"]
