"""What a browser may do with a public key."""

from collections.abc import Sequence
from typing import Any

from comordo.clients.credentials import verify_customer_token
from comordo.clients.models import Client
from comordo.core.errors import ApplicationError
from comordo.results.attribution.claims import apply_list_claims
from comordo.shop.ingestion.api_writes import RowResult, write_events
from readers.fields import EVENT_FIELDS, Access

TOKEN_FIELD_NAME = "token"
PUBLIC_EVENT_TYPES = ("view", "click", "cart")
# A browser's timestamps, prices and orders are not trusted. An unknown field is not ignored, so it rejects its row.
IGNORED_FIELDS = {
    TOKEN_FIELD_NAME,
    *(name for name, field in EVENT_FIELDS.items() if field.access is Access.SECRET_KEY),
}


class PublicAccessError(ApplicationError):
    """A request that a public key may not make. `code` is the API's error code."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def authorize_customer(client: Client, customer_id: str, token: str | None) -> None:
    """Raise `PublicAccessError` unless `token` is the shop's valid signature for `customer_id`."""
    if not token:
        message = "With a public key, a customer needs a token from the shop's server."
        raise PublicAccessError("token_required", message)
    try:
        verify_customer_token(client, customer_id, token)
    except ApplicationError as error:
        raise PublicAccessError("invalid_token", str(error)) from error


def write_public_events(client: Client, events: Sequence[Any]) -> list[RowResult]:
    """Store `events` from a browser, and return a result for each. One forbidden event fails the whole batch."""
    events = [_authorize_event(client, event) if isinstance(event, dict) else event for event in events]
    apply_list_claims(client, [event for event in events if isinstance(event, dict)])
    return write_events(client, events, trusted=False)


def _authorize_event(client: Client, event: dict[str, Any]) -> dict[str, Any]:
    """Return `event` without `IGNORED_FIELDS`. Raise `PublicAccessError` if it needs a secret key or a valid token."""
    if event.get("type") not in PUBLIC_EVENT_TYPES:
        raise PublicAccessError("secret_key_required", "A public key can only send the types view, click and cart.")
    if event.get("email") is not None or event.get("phone") is not None or event.get("cancelled"):
        message = "A public key cannot name a customer by `email` or `phone`, or cancel an order."
        raise PublicAccessError("secret_key_required", message)
    if event.get("customer_id") not in (None, ""):
        authorize_customer(client, str(event["customer_id"]), str(event.get(TOKEN_FIELD_NAME) or ""))
    return {name: value for name, value in event.items() if name not in IGNORED_FIELDS}
