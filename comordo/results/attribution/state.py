"""Reads and updates a client's `AttributionState`."""

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.core.errors import ApplicationError
from comordo.results.models import AttributionState

WINDOW_DAYS_RANGE = range(1, 31)


def get_attribution_state(client: Client) -> AttributionState:
    """Return the state of `client` from the database, or an unsaved default if it has none."""
    return AttributionState.across_clients.filter(client=client).first() or AttributionState(client_id=client.pk)


def update_attribution_state(client: Client, **field_values: object) -> None:
    """Write `field_values` to the state of `client`, creating the row if necessary."""
    with write_transaction(client.pk):
        AttributionState.across_clients.update_or_create(client=client, defaults=field_values)


def set_attribution_window(client: Client, window_days: int) -> None:
    """Set the attribution window. The next roll-up recomputes the days that are still mutable."""
    if window_days not in WINDOW_DAYS_RANGE:
        raise ApplicationError(
            f"The attribution window must be from {WINDOW_DAYS_RANGE[0]} to {WINDOW_DAYS_RANGE[-1]} days."
        )
    update_attribution_state(client, window_days=window_days)
