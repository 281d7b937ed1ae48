from collections.abc import Callable
from typing import Any

from django.db import migrations
from django.db.models import F

Entries = list[list[Any]]

BATCH_SIZE = 500
TALLY_KEYS = {"DayTally": ("day", "placement"), "ProductTally": ("day", "placement", "product")}


def rewrite_trails(apps: Any, convert_entries: Callable[[Entries, Any], Entries]) -> None:
    trails = apps.get_model("results", "Trail").across_clients
    last_pk = 0
    while batch := list(trails.filter(pk__gt=last_pk).select_related("client").order_by("pk")[:BATCH_SIZE]):
        for trail in batch:
            trail.entries = convert_entries(trail.entries, trail.client)
        trails.bulk_update(batch, ["entries"])
        last_pk = batch[-1].pk


def label_currencies(apps: Any, schema_editor: object) -> None:
    """Add `priced` and `currency` to trail entries. For clients without a currency, label what is never recomputed."""
    rewrite_trails(apps, lambda entries, client: [[*entry, 0, ""] for entry in entries])
    for account in apps.get_model("results", "Account").across_clients.filter(client__currency=""):
        currency = account.basis.rpartition(" ")[2]
        for model_name in TALLY_KEYS:
            tallies = apps.get_model("results", model_name).across_clients.filter(client=account.client_id)
            tallies.filter(day__lt=account.open_from).update(currency=currency)
        apps.get_model("results", "Experiment").across_clients.filter(client=account.client_id).update(
            currency=currency
        )


def is_client_currency(currency: str, client: Any) -> bool:
    return not client.currency or currency in ("", client.currency)


def remove_entry_currencies(entries: Entries, client: Any) -> Entries:
    return [
        [*fields, revenue, unpriced] if is_client_currency(currency, client) else [*fields, 0, unpriced + priced]
        for *fields, revenue, unpriced, priced, currency in entries
    ]


def merge_currencies(apps: Any, schema_editor: object) -> None:
    """Leave one tally for each key. Purchases in other currencies than the client's become `unpriced`."""
    rewrite_trails(apps, remove_entry_currencies)
    for model_name, key_fields in TALLY_KEYS.items():
        tallies = apps.get_model("results", model_name).across_clients
        for tally in tallies.exclude(currency="").select_related("client"):
            if not is_client_currency(tally.currency, tally.client):
                tally.revenue, tally.unpriced = 0, tally.unpriced + tally.priced
            key = {name: getattr(tally, name) for name in ("client_id", *key_fields)}
            target, _ = tallies.get_or_create(currency="", **key)
            columns = ("lists", "clicks", "orders", "revenue", "unpriced")
            tallies.filter(pk=target.pk).update(**{name: F(name) + getattr(tally, name) for name in columns})
            tally.delete()


class Migration(migrations.Migration):
    dependencies = [("results", "0002_currencies")]

    operations = [migrations.RunPython(label_currencies, merge_currencies)]
