"""Computes each assigned customer's outcome: all net purchases since their first exposure, clicked or not."""

from collections.abc import Iterator, Sequence
from math import inf

from django.db.models import Count, F, Q, Sum
from django.utils import timezone

from comordo.clients.time_zones import TimeZoneHistory
from comordo.core.db import write_transaction
from comordo.results.attribution.refresh import CUSTOMER_BATCH_SIZE
from comordo.results.attribution.sales import RecordInterpreter, compute_net_sales
from comordo.results.currencies import get_storable_currency
from comordo.results.experiments.sequential import VariantStatistics
from comordo.results.models import Experiment
from comordo.results.queries import AssignmentOutcome, AttributionQueries, update_outcomes
from comordo.shop import sql
from comordo.shop.times import to_microseconds


def refresh_outcomes(
    experiment: Experiment, queries: AttributionQueries, interpreter: RecordInterpreter
) -> Iterator[None]:
    """Update the stale assignments and today's statistics. Yield before each batch, so that the caller can stop."""
    stale_assignments = queries.fetch_stale_assignments(experiment.pk)
    reset_outcomes = [AssignmentOutcome(pk) for pk, _, customer in stale_assignments if customer is None]
    update_outcomes(experiment.client_id, reset_outcomes)
    customers = {pk for _, old_pk, new_pk in stale_assignments for pk in (old_pk, new_pk) if pk}
    for batch in sql.iter_batches(sorted(customers), CUSTOMER_BATCH_SIZE):
        yield
        outcomes = _compute_outcomes(experiment, queries, interpreter, batch)
        with write_transaction(experiment.client_id):
            update_outcomes(experiment.client_id, outcomes)
    _save_daily_statistics(experiment)
    currency = get_storable_currency(experiment.client, queries.dataset_state)
    if _update_currency(experiment, currency, interpreter.default_currency):
        yield from refresh_outcomes(experiment, queries, interpreter)


def _update_currency(experiment: Experiment, currency: str, default_currency: str) -> bool:
    """Set the experiment's currency unless it has revenue in another. Return whether assignments are now stale."""
    if currency == experiment.currency:
        return False
    assignments = experiment.client.experiment_assignments.filter(experiment=experiment)
    is_different = (currency or default_currency) != (experiment.currency or default_currency)
    if is_different and assignments.filter(revenue__gt=0).exists():
        return False
    experiment.currency = currency
    with write_transaction(experiment.client_id):
        experiment.save(update_fields=["currency"])
        return is_different and assignments.filter(has_purchased=True).update(source_version=-1) > 0


def _compute_outcomes(
    experiment: Experiment, queries: AttributionQueries, interpreter: RecordInterpreter, customers: Sequence[int]
) -> list[AssignmentOutcome]:
    """Return the outcome of every assignment of `customers`."""
    assignments_by_customer = queries.fetch_assignments(experiment.pk, customers)
    records_by_customer = queries.fetch_customer_records(assignments_by_customer.keys())
    currency = experiment.currency or interpreter.default_currency
    end_time = to_microseconds(experiment.ended_at) if experiment.ended_at else inf
    outcomes = []
    for customer, assignments in assignments_by_customer.items():
        # A customer with several identifiers counts in the variant of their first exposure, which was purely random.
        (exposure_time, first_id, revision), *later_assignments = sorted(assignments)
        sales = [
            sale
            for sale in compute_net_sales(records_by_customer[customer], interpreter)
            if sale.purchase.time <= end_time and interpreter.get_latest_time(sale.purchase) >= exposure_time
        ]
        source_version = revision + queries.version_offset
        revenue = sum(sale.revenue for sale in sales if interpreter.get_currency(sale.purchase) == currency)
        outcomes.append(
            AssignmentOutcome(first_id, customer, source_version, has_purchased=bool(sales), revenue=revenue)
        )
        outcomes += [
            AssignmentOutcome(pk, customer, source_version, is_counted=False) for _, pk, _ in later_assignments
        ]
    return outcomes


def _save_daily_statistics(experiment: Experiment) -> None:
    """Store both variants' cumulative statistics under today's date, or the end date of an ended `experiment`."""
    client = experiment.client
    rows = (
        client.experiment_assignments.filter(experiment=experiment, is_counted=True)
        .values_list("variant")
        .annotate(
            Count("pk"),
            buyer_count=Count("pk", filter=Q(has_purchased=True)),
            value_sum=Sum("revenue"),
            squared_value_sum=Sum(F("revenue") * F("revenue")),
        )
    )
    statistics_by_variant = {variant: VariantStatistics(*values) for variant, *values in rows}
    day = TimeZoneHistory(client).get_day(to_microseconds(experiment.ended_at or timezone.now())).isoformat()
    snapshot = [statistics_by_variant.get(variant, VariantStatistics()).to_json() for variant in (0, 1)]
    if statistics_by_variant and snapshot != experiment.daily_statistics.get(day):
        experiment.daily_statistics[day] = snapshot
        with write_transaction(client.pk):
            experiment_row = client.experiments.filter(pk=experiment.pk, is_finalized=False)
            experiment_row.update(daily_statistics=experiment.daily_statistics)
