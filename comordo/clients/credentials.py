"""API keys and customer tokens.

API keys are long and random, so a plain SHA-256 digest is as safe to store as a slow password hash.

A customer token is the shop server's proof that a browser belongs to one customer. Its form is `EXPIRES.SIGNATURE`:
a Unix time in seconds, and the hexadecimal HMAC-SHA256 of `EXPIRES.CUSTOMER_ID` under the client's signing secret.
"""

import hashlib
import hmac
import re
import secrets
import time

from django.utils import timezone

from comordo.clients.models import ApiKey, Client, new_signing_secret
from comordo.clients.updates import bump_revision, update_client
from comordo.core.db import write_transaction
from comordo.core.errors import ApplicationError

MAX_TOKEN_LIFETIME_DAYS = 31
TOKEN_PATTERN = re.compile(r"([0-9]{1,20})\.([0-9a-fA-F]{64})")


def create_api_key(client: Client, kind: ApiKey.Kind, name: str = "") -> str:
    """Create an API key for `client` and return its text. A secret key's text cannot be retrieved later."""
    is_secret = kind == ApiKey.Kind.SECRET
    key_text = f"{'sk' if is_secret else 'pk'}_{secrets.token_hex(24)}"
    visible_text = key_text[: ApiKey.VISIBLE_PREFIX_LENGTH] if is_secret else key_text
    with write_transaction(client.pk):
        client.api_keys.create(kind=kind, name=name, visible_text=visible_text, digest=hash_secret(key_text))
        bump_revision(client)
    return key_text


def rotate_api_key(key: ApiKey) -> str:
    """Create a replacement for `key` and return its text. `key` stays valid until revoked, which avoids downtime."""
    with write_transaction(key.client_id):
        current_key = key.client.api_keys.filter(pk=key.pk, replaced_at=None, revoked_at=None)
        if not current_key.update(replaced_at=timezone.now()):
            raise ApplicationError(f"The key {key} has already been replaced or revoked.")
        return create_api_key(key.client, ApiKey.Kind(key.kind), key.name)


def revoke_api_key(key: ApiKey) -> bool:
    """Make `key` invalid in all server processes. Return False, and change nothing, if it was already revoked."""
    with write_transaction(key.client_id):
        if not key.client.api_keys.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now()):
            return False
        bump_revision(key.client)
    return True


def find_api_key(key_text: str) -> ApiKey | None:
    """Return the unrevoked key for `key_text`, or None. Raise ApplicationError if its client is suspended."""
    key = ApiKey.across_clients.select_related("client").filter(digest=hash_secret(key_text), revoked_at=None).first()
    if key and key.client.suspended:
        raise ApplicationError("This shop is suspended.")
    return key


def hash_secret(secret: str) -> str:
    """Return the hexadecimal SHA-256 digest under which an API key or an invitation token is stored."""
    return hashlib.sha256(secret.encode()).hexdigest()


def verify_customer_token(client: Client, customer_id: str, token: str) -> None:
    """Raise an ApplicationError that names the cause unless `token` is signed for `customer_id` and unexpired."""
    match = TOKEN_PATTERN.fullmatch(token)
    if not match:
        raise ApplicationError(
            "A customer token is its expiry in Unix seconds, a dot, and an HMAC-SHA256 in hexadecimal."
        )
    expiry_time, signature = match.groups()
    message = f"{expiry_time}.{customer_id}".encode(errors="surrogatepass")
    expected_signature = hmac.digest(client.signing_secret.encode(), message, "sha256")
    if not hmac.compare_digest(bytes.fromhex(signature), expected_signature):
        raise ApplicationError("The customer token was not signed for this customer with the shop's signing secret.")
    remaining_seconds = int(expiry_time) - time.time()
    if remaining_seconds <= 0:
        raise ApplicationError("The customer token has expired.")
    if remaining_seconds > MAX_TOKEN_LIFETIME_DAYS * 24 * 3600:
        raise ApplicationError(
            f"A customer token lasts at most {MAX_TOKEN_LIFETIME_DAYS} days. Is its expiry in seconds?"
        )


def rotate_signing_secret(client: Client) -> None:
    """Replace the signing secret of `client`, which invalidates all of its customer tokens."""
    update_client(client, signing_secret=new_signing_secret())
