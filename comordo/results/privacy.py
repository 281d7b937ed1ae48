"""Exports and erases a customer's attribution and experiment assignments. Their interactions are the shop app's."""

from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.db.models import QuerySet

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.results.currencies import get_default_currency
from comordo.results.deltas import ALL_PRODUCTS, MetricDelta
from comordo.results.models import MONEY_UNITS, ExperimentAssignment
from comordo.results.queries import fetch_identifiers
from comordo.shop import sql
from comordo.shop.identity.identifiers import Identifier
from comordo.shop.identity.lookup import list_possible_identifiers
from comordo.shop.times import from_microseconds
from comordo.shop.write_context import get_dataset_state

IDENTIFIER_BATCH_SIZE = 500


def export_customer_results(client: Client, customer_pk: int) -> dict[str, list[dict[str, Any]]]:
    """Return the `credit` and `experiments` sections of the customer's personal data export."""
    attribution = client.customer_attributions.filter(customer=customer_pk).first()
    stored_deltas = attribution.metric_deltas if attribution else ()
    deltas = [delta for delta in map(MetricDelta._make, stored_deltas) if delta.product != ALL_PRODUCTS]
    products = client.products.in_bulk({delta.product for delta in deltas})
    default_currency = get_default_currency(client, get_dataset_state(client))
    credit_rows = [
        {
            "day": delta.day,
            "placement": delta.placement,
            "product_id": products[delta.product].product_id if delta.product in products else None,
            "clicks": delta.click_count,
            "orders": delta.order_count,
            "revenue": delta.revenue / MONEY_UNITS,
            "currency": delta.currency or default_currency,
        }
        for delta in deltas
    ]
    experiment_rows = [
        {
            "experiment": str(assignment.experiment),
            "name": assignment.identifier,
            "variant": "challenger" if assignment.variant else "original",
            "entered": from_microseconds(assignment.exposure_time),
            "revenue": assignment.revenue,
            "currency": assignment.experiment.currency or default_currency,
        }
        for assignments in _select_assignments(client, fetch_identifiers(client.pk, [customer_pk]))
        for assignment in assignments.select_related("experiment")
    ]
    return {"credit": credit_rows, "experiments": experiment_rows}


def erase_customer_results(client: Client, customer_pks: Collection[int]) -> None:
    """Delete the attributions and assignments of `customer_pks`. Call it before their aliases are deleted.

    The daily metrics identify nobody, and do not change.
    """
    with write_transaction(client.pk):
        client.customer_attributions.filter(customer__in=customer_pks).delete()
        _delete_assignments(client, fetch_identifiers(client.pk, customer_pks))


def erase_unknown_identifier(client: Client, identifier: str) -> bool:
    """Delete the assignments of an `identifier` that no customer has, and return whether there were any.

    Someone who was only served a list has no customer row, but may have an assignment.
    """
    with write_transaction(client.pk):
        return _delete_assignments(client, list_possible_identifiers(client, identifier))


def _delete_assignments(client: Client, identifiers: Iterable[Identifier]) -> bool:
    """Delete the assignments of `identifiers`, and return whether there were any."""
    deleted_count = sum(assignments.delete()[0] for assignments in _select_assignments(client, identifiers))
    if deleted_count:
        client.experiments.filter(is_finalized=False).update(needs_refresh=True)
    return deleted_count > 0


def _select_assignments(client: Client, identifiers: Iterable[Identifier]) -> Iterator[QuerySet[ExperimentAssignment]]:
    """Yield the assignments of `identifiers`, in batches."""
    assignments = client.experiment_assignments.filter(experiment__in=client.experiments.all()).order_by("pk")
    for kind, group in groupby(sorted(identifiers), itemgetter(0)):
        for texts in sql.iter_batches([text for _, text in group], IDENTIFIER_BATCH_SIZE):
            yield assignments.filter(identifier_kind=kind, identifier__in=texts)
