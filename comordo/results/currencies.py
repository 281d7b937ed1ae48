"""Selects the currency of results. A stored code of "" means the default currency, and is resolved when read."""

from comordo.clients.models import Client
from comordo.shop.models import DatasetState


def get_default_currency(client: Client, dataset_state: DatasetState) -> str:
    """Return the currency of amounts without one: the client's first, or else the most common in its orders."""
    return client.implied_currency or dataset_state.totals.get("currency") or ""


def get_current_currency(client: Client, dataset_state: DatasetState) -> str:
    """Return the currency that the shop sells in now."""
    return client.currency or get_default_currency(client, dataset_state)


def get_storable_currency(client: Client, dataset_state: DatasetState) -> str:
    """Return the current currency as a code to store: "" if it is the client's first, which may yet be corrected."""
    currency = get_current_currency(client, dataset_state)
    return "" if currency == client.implied_currency else currency
