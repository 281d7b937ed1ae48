"""A client's audit log of who changed what."""

from django.contrib.auth.models import User

from comordo.clients.models import ApiKey, Client
from comordo.core.db import write_transaction


def write_audit_log(client: Client, actor: User | ApiKey | None, text: str) -> None:
    """Add `text` to the audit log of `client`. Entries are permanent, so it must contain no customer id or secret.

    `actor` is None for a command, or a job that no user started.
    """
    actor_name = f"API key {actor}" if isinstance(actor, ApiKey) else actor.get_username() if actor else "Comordo"
    with write_transaction(client.pk):
        client.audit_log_entries.create(actor=actor_name, text=text)
