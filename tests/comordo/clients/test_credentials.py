"""API key revocation and customer tokens."""

import hmac
import time

import pytest

from comordo.clients.credentials import (
    create_api_key,
    find_api_key,
    revoke_api_key,
    rotate_signing_secret,
    verify_customer_token,
)
from comordo.clients.models import ApiKey, Client
from comordo.core.errors import ApplicationError


def sign_token(secret, customer_id, seconds=3600):
    """Return a token that expires in `seconds`, built as the manual shows."""
    expiry_time = int(time.time()) + seconds
    signature = hmac.new(secret.encode(), f"{expiry_time}.{customer_id}".encode(), "sha256").hexdigest()
    return f"{expiry_time}.{signature}"


def test_token_signed_with_openssl_is_accepted(monkeypatch):
    # printf '1800000000.åsa@example.com' | openssl dgst -sha256 -hmac ss_example
    monkeypatch.setattr(time, "time", lambda: 1_799_999_000)
    token = "1800000000.6df11f121ab2bd165bb5a7058a60c456dcfe61770f621b18142c373afceacbb0"
    verify_customer_token(Client(signing_secret="ss_example"), "åsa@example.com", token)
    verify_customer_token(Client(signing_secret="ss_example"), "åsa@example.com", token.upper())
    with pytest.raises(ApplicationError, match="not signed"):
        verify_customer_token(Client(signing_secret="ss_example"), "asa@example.com", token)


def test_token_is_bound_to_its_client_customer_and_expiry():
    shop = Client()
    token = sign_token(shop.signing_secret, "7")
    verify_customer_token(shop, "7", token)
    expiry_time, signature = token.split(".")
    for invalid_arguments in [
        (shop, "70", token),
        (Client(), "7", token),
        (shop, "7", f"{int(expiry_time) + 1}.{signature}"),
    ]:
        with pytest.raises(ApplicationError, match="not signed"):
            verify_customer_token(*invalid_arguments)


@pytest.mark.parametrize(
    ("seconds", "expected_message"), [(-1, "expired"), (32 * 86400, "31 days"), (10**12, "in seconds")]
)
def test_expired_or_too_long_lived_token_is_rejected(seconds, expected_message):
    shop = Client()
    with pytest.raises(ApplicationError, match=expected_message):
        verify_customer_token(shop, "7", sign_token(shop.signing_secret, "7", seconds))


@pytest.mark.parametrize("token", ["", "TOKEN", "1.2", "1." + "é" * 64, "1.5." + "a" * 64, "9" * 5000 + "." + "a" * 64])
def test_malformed_token_error_describes_the_format(token):
    with pytest.raises(ApplicationError, match="Unix seconds"):
        verify_customer_token(Client(), "7", token)


def test_rotating_the_signing_secret_invalidates_old_tokens(shop):
    shop.refresh_from_db()
    token, previous_revision = sign_token(shop.signing_secret, "7"), shop.revision
    rotate_signing_secret(shop)
    shop.refresh_from_db()
    verify_customer_token(shop, "7", sign_token(shop.signing_secret, "7"))
    with pytest.raises(ApplicationError):
        verify_customer_token(shop, "7", token)
    assert shop.revision == previous_revision + 1


def test_revoking_a_key_again_keeps_its_revocation_time(shop):
    key = find_api_key(create_api_key(shop, ApiKey.Kind.SECRET))
    assert revoke_api_key(key)
    revoked_at = shop.api_keys.get(pk=key.pk).revoked_at
    assert not revoke_api_key(key)
    assert shop.api_keys.get(pk=key.pk).revoked_at == revoked_at is not None
