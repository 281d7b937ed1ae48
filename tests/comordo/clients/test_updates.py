"""A client's settings, their history, and the audit log."""

from zoneinfo import ZoneInfo

import pytest
from django.core.exceptions import ValidationError

from comordo.clients import updates
from comordo.clients.audit import write_audit_log
from comordo.clients.credentials import create_api_key, find_api_key
from comordo.clients.models import ApiKey, Client
from comordo.core.errors import ApplicationError


def test_update_through_a_stale_instance_keeps_other_changes_and_increments_the_revision(shop, other_shop):
    stale_client = Client.objects.get(pk=shop.pk)
    initial_revision = stale_client.revision
    updates.update_client(shop, suspended=True)
    updates.update_client(stale_client, name="Northern")
    assert list(Client.objects.values_list("name", "suspended", "revision")) == [
        ("Northern", True, initial_revision + 2),
        ("South", False, initial_revision),
    ]


def test_audit_log_names_an_api_key_by_its_prefix(shop):
    key_text = create_api_key(shop, ApiKey.Kind.SECRET)
    write_audit_log(shop, find_api_key(key_text), "Started training.")
    assert shop.audit_log_entries.get().actor == f"API key {key_text[:9]}…"


def test_product_id_is_percent_encoded_in_the_product_url():
    shop = Client(product_url="https://shop.example/p/{product_id}?from=list")
    assert shop.build_product_url("a/b ?å") == "https://shop.example/p/a%2Fb%20%3F%C3%A5?from=list"
    assert Client().build_product_url("1") == ""


def test_time_zone_history_records_changes_made_through_stale_copies(shop):
    Client.objects.update(time_zone="Europe/Stockholm")
    stale_client = Client.objects.get()
    updates.update_client(shop, time_zone="Europe/Helsinki")
    updates.update_client(stale_client, time_zone="Asia/Tokyo")
    updates.update_client(shop, time_zone="Europe/Helsinki")
    updates.update_client(shop, time_zone="Europe/Helsinki")

    client = Client.objects.get()
    assert client.former_zones == shop.former_zones == [ZoneInfo("Europe/Stockholm"), ZoneInfo("Asia/Tokyo")]
    assert len(client.time_zone_history) == 3


@pytest.mark.parametrize(
    ("currencies", "expected_implied", "expected_override"),
    [
        (["", "SEK"], "SEK", ""),
        (["SEK", "EUR"], "SEK", "EUR"),
        (["SEK", ""], "SEK", ""),
        (["SEK", "", "EUR", "NOK"], "SEK", "NOK"),
        (["SEK", "EUR", "SEK"], "SEK", ""),
        (["BGN", "EUR"], "BGN", "EUR"),
        (["SKE", "SEK"], "SEK", ""),
    ],
)
def test_implied_currency_is_the_first_valid_currency(shop, currencies, expected_implied, expected_override):
    Client.objects.update(currency=currencies[0])
    for currency in currencies[1:]:
        updates.update_client(shop, currency=currency)

    client = Client.objects.get()
    assert (client.implied_currency, client.currency_override) == (expected_implied, expected_override)


@pytest.mark.parametrize("code", ["SKE", "sek", "KR", "€"])
def test_currency_must_be_an_iso_4217_code(db, code):
    with pytest.raises(ValidationError, match="not a currency code"):
        Client(slug="east", name="East", currency=code).full_clean()


def test_update_with_an_invalid_value_is_rejected_and_changes_nothing(shop):
    stored_values = Client.objects.values().get()
    for invalid_values in [
        {"time_zone": "Mars/Olympus"},
        {"currency": "SKE"},
        {"locale": ""},
        {"product_url": "https://shop.example/"},
        {"rate_limit": 0},
        {"retention_days": 0},
        {"event_weights": {"purchase": 0}},
        {"event_weights": {"view": float("nan")}},
        {"event_weights": {"share": 1}},
    ]:
        with pytest.raises(ApplicationError):
            updates.update_client(shop, name="Northern", **invalid_values)
    assert (Client.objects.values().get(), shop.name) == (stored_values, "North")


def test_invalid_stored_value_does_not_block_updates_of_other_fields(shop):
    Client.objects.update(currency="SKE")
    updates.update_client(Client.objects.get(), suspended=True)
    assert Client.objects.get().suspended
