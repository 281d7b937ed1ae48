"""API keys, allowed origins and the signing secret."""

import pytest

from comordo.clients.credentials import create_api_key, find_api_key
from comordo.clients.models import ApiKey

KEYS_URL = "/clients/north/settings/keys/"


@pytest.fixture(autouse=True)
def _log_in_owner(client, owner):
    client.force_login(owner)


def test_secret_key_is_shown_once_and_not_stored(client, shop):
    response = client.post(KEYS_URL + "new/", {"kind": "secret", "name": "Stock"})
    key = response.context["new_key"]
    assert key in response.text
    assert "no-store" in response["Cache-Control"]
    assert find_api_key(key).name == "Stock"
    stored_data = [
        client.get(KEYS_URL).text,
        dict(client.session),
        list(shop.audit_log_entries.values()),
        list(shop.api_keys.values()),
    ]
    assert key not in str(stored_data)


def test_rotated_key_works_until_it_is_revoked(client, shop):
    old_key_text = create_api_key(shop, ApiKey.Kind.SECRET, "Stock")
    key_pk = find_api_key(old_key_text).pk
    revision = find_api_key(old_key_text).client.revision
    new_key_text = client.post(f"{KEYS_URL}{key_pk}/rotate/").context["new_key"]
    assert "already been replaced" in client.post(f"{KEYS_URL}{key_pk}/rotate/", follow=True).text
    assert find_api_key(old_key_text).replaced_at
    client.post(f"{KEYS_URL}{key_pk}/revoke/")
    assert find_api_key(old_key_text) is None
    assert (find_api_key(new_key_text).name, find_api_key(new_key_text).kind) == ("Stock", "secret")
    assert find_api_key(new_key_text).client.revision > revision


def test_other_clients_key_cannot_be_rotated_or_revoked(client, other_shop):
    key = find_api_key(create_api_key(other_shop, ApiKey.Kind.SECRET))
    assert [client.post(f"{KEYS_URL}{key.pk}/{action}/").status_code for action in ("rotate", "revoke")] == [404, 404]


def test_origins_are_saved_only_if_all_are_valid(client, shop):
    shop.refresh_from_db()
    revision = shop.revision
    client.post(KEYS_URL + "origins/", {"origins": "Shop.example/\r\nlocalhost:3000"})
    assert "has a wildcard" in client.post(KEYS_URL + "origins/", {"origins": "*.shop.example"}).text
    shop.refresh_from_db()
    assert (shop.origins, shop.revision) == (["https://shop.example", "http://localhost:3000"], revision + 1)


def test_signing_secret_is_shown_on_request_and_the_access_is_logged(client, shop):
    assert shop.signing_secret not in client.get(KEYS_URL).text
    assert shop.signing_secret in client.post(KEYS_URL + "signing-secret/").text
    assert shop.audit_log_entries.get().text == "Looked at the signing secret."
    html = client.post(KEYS_URL + "signing-secret/rotate/").text
    assert shop.signing_secret not in html
    shop.refresh_from_db()
    assert shop.signing_secret in html
