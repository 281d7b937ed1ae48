"""Keeps the daily metrics consistent with the interactions, by replacing the contributions of changed customers."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.results.attribution.last_touch import LastTouchAttributor
from comordo.results.attribution.sales import DAY, RecordInterpreter
from comordo.results.attribution.state import get_attribution_state
from comordo.results.deltas import MetricDelta, sum_deltas
from comordo.results.models import AttributionState
from comordo.results.queries import GUESTS, AttributionQueries, apply_deltas, insert_attributions
from comordo.results.recommendation_ids import RecommendationIdSigner
from comordo.shop import sql
from comordo.shop.times import to_microseconds

CUSTOMER_BATCH_SIZE = 200


def refresh_attributions(
    client: Client, state: AttributionState, queries: AttributionQueries, interpreter: RecordInterpreter
) -> Iterator[None]:
    """Recompute the stale `CustomerAttribution` rows. Yield before each batch, so that the caller can stop."""
    # One day before midnight UTC precedes the start of `first_mutable_date` in every time zone.
    first_mutable_time = to_microseconds(datetime.combine(state.first_mutable_date, time(), UTC)) - DAY
    min_time = first_mutable_time - state.window_days * DAY
    current_versions = queries.get_attributable_customers(min_time)
    stored_versions = dict(client.customer_attributions.values_list("customer", "source_version"))
    stale_customers = [pk for pk, version in current_versions.items() if stored_versions.get(pk) != version]
    expired_customers = stored_versions.keys() - current_versions.keys()
    for batch in sql.iter_batches([*stale_customers, *expired_customers], CUSTOMER_BATCH_SIZE):
        yield
        signer = RecommendationIdSigner(client)
        attributor = LastTouchAttributor(signer, state.window_days, interpreter, queries.merged_products)
        customers = [pk for pk in batch if pk in current_versions]
        records = queries.fetch_customer_records(customers)
        if GUESTS in customers:
            records[GUESTS] = queries.fetch_guest_records(min_time)
        new_attributions = {
            pk: (current_versions[pk], attributor.compute_deltas(records[pk], is_single_customer=pk != GUESTS))
            for pk in customers
        }
        _replace_attributions(client, list(batch), new_attributions)


def _replace_attributions(
    client: Client, customers: list[int], new_attributions: dict[int, tuple[int, list[MetricDelta]]]
) -> None:
    """Replace the attributions of `customers`, and apply the difference to the daily metrics.

    `new_attributions` maps a customer's key to a source version and deltas.
    """
    with write_transaction(client.pk):
        first_mutable_date = get_attribution_state(client).first_mutable_date
        old_attributions = client.customer_attributions.filter(customer__in=customers)
        old_deltas = [
            MetricDelta(*values)
            for stored_deltas in old_attributions.values_list("metric_deltas", flat=True)
            for values in stored_deltas
        ]
        new_deltas = (delta for _, deltas in new_attributions.values() for delta in deltas)
        apply_deltas(client.pk, _filter_mutable_deltas(sum_deltas(new_deltas, old_deltas), first_mutable_date))
        old_attributions.delete()
        rows = [
            (customer, source_version, _filter_mutable_deltas(deltas, first_mutable_date))
            for customer, (source_version, deltas) in new_attributions.items()
        ]
        insert_attributions(client.pk, rows)


def _filter_mutable_deltas(deltas: list[MetricDelta], first_mutable_date: date) -> list[MetricDelta]:
    min_day = first_mutable_date.isoformat()
    return [delta for delta in deltas if delta.day >= min_day]
