"""Updating a client's settings, and the revision counter that invalidates the server processes' caches."""

from copy import copy

from babel.numbers import is_currency
from django.core.exceptions import ValidationError
from django.db.models import F
from django.utils import timezone

from comordo.clients.models import Client
from comordo.clients.validators import validate_event_weights
from comordo.core.db import write_transaction
from comordo.core.errors import ApplicationError


def bump_revision(client: Client) -> None:
    """Increment `client.revision` in the database. Call this in every transaction that changes API responses."""
    Client.objects.filter(pk=client.pk).update(revision=F("revision") + 1)


def update_client(client: Client, **values: object) -> None:
    """Set and save only the fields in `values`, so that a stale `client` instance overwrites no other change.

    Raise ApplicationError, and change nothing, if any of `values` is invalid.
    """
    _validate_values(client, values)
    with write_transaction(client.pk):
        bump_revision(client)  # First, since it locks the row: concurrent changes then both enter the history.
        if values.keys() & {"time_zone", "currency"}:
            values |= _build_history_fields(Client.objects.get(pk=client.pk), values)
        for name, value in values.items():
            setattr(client, name, value)
        client.save(update_fields=values)


def _validate_values(client: Client, values: dict[str, object]) -> None:
    """Run the model's validators on the fields in `values` only, since other stored fields may predate a validator."""
    updated_client = copy(client)
    for name, value in values.items():
        setattr(updated_client, name, value)
    try:
        updated_client.clean_fields(exclude={field.name for field in Client._meta.fields} - values.keys())
        if "event_weights" in values:
            validate_event_weights(updated_client.event_weights)
    except ValidationError as error:
        raise ApplicationError(" ".join(error.messages)) from error


def _build_history_fields(stored: Client, values: dict[str, object]) -> dict[str, object]:
    """Return `time_zone_history` and `original_currency` as they must be once `values` is applied to `stored`."""
    if values.get("time_zone", stored.time_zone) != stored.time_zone:
        stored.time_zone_history.append({"time_zone": stored.time_zone, "ended_at": timezone.now().isoformat()})
    # An invalid code is a typing error: it is not retained, so that correcting it relabels the stored amounts.
    if values.get("currency", stored.currency) != stored.currency and is_currency(stored.implied_currency):
        stored.original_currency = stored.implied_currency
    return {"time_zone_history": stored.time_zone_history, "original_currency": stored.original_currency}
