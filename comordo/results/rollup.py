"""The incremental roll-up, which brings daily metrics and experiment outcomes up to date with the interactions."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.core.locks import acquire_file_lock
from comordo.results import retention
from comordo.results.attribution.claims import delete_expired_claims
from comordo.results.attribution.refresh import refresh_attributions
from comordo.results.attribution.sales import RecordInterpreter
from comordo.results.attribution.state import get_attribution_state, update_attribution_state
from comordo.results.currencies import get_current_currency, get_default_currency
from comordo.results.experiments.outcomes import refresh_outcomes
from comordo.results.models import AttributionState, Experiment
from comordo.results.queries import AttributionQueries
from comordo.results.tracking import flush_impressions
from comordo.shop.models import DatasetState
from comordo.shop.write_context import get_dataset_state

INLINE_ROLLUP_SECONDS = 0.15
MAX_INLINE_ROLLUP_ROWS = 50_000  # Finding the stale rows among this many takes about INLINE_ROLLUP_SECONDS.
CLIENT_TIME_LIMIT_SECONDS = 15  # so that one large client's backlog does not delay the others

logger = logging.getLogger(__name__)


def roll_up_results(client: Client, max_seconds: float = float("inf")) -> None:
    """Roll up for about `max_seconds` at most; the next call resumes. Return at once if another roll-up is running."""
    with suppress(BlockingIOError), acquire_file_lock(f"results-{client.pk}", wait=False):
        _run_rollup(client, max_seconds)


def refresh_metrics(client: Client) -> None:
    """Before a read, flush this process's impressions, and roll up briefly if `client` is small enough."""
    flush_impressions()
    if get_attribution_state(client).row_count < MAX_INLINE_ROLLUP_ROWS:
        roll_up_results(client, INLINE_ROLLUP_SECONDS)


def maintain_results() -> None:
    """Roll up and expire the results of every client. This periodic task is not a job, so it never waits for one.

    With no change and no open experiment, it makes two queries for any number of clients.
    """
    open_experiments = Experiment.across_clients.exclude(is_finalized=True, needs_refresh=False)
    experimenting_client_ids = set(open_experiments.values_list("client", flat=True))
    clients = Client.objects.select_related("attribution_state", "dataset_state")
    for client in clients.order_by("attribution_state__row_count"):
        state = getattr(client, "attribution_state", None) or AttributionState()
        dataset_state = getattr(client, "dataset_state", None) or DatasetState()
        if client.pk in experimenting_client_ids or is_rollup_due(client, state, dataset_state):
            try:
                _maintain_client_results(client)
            except Exception:
                logger.exception("The results roll-up of client %s failed", client.slug)


def is_rollup_due(client: Client, state: AttributionState, dataset_state: DatasetState) -> bool:
    """Return whether the data, the settings or the first mutable date changed after the last complete roll-up."""
    return (
        state.dataset_revision != dataset_state.revision
        or state.settings_fingerprint != _compute_settings_fingerprint(client, state, dataset_state)
        or state.first_mutable_date < retention.compute_first_mutable_date(client, state)
    )


def _maintain_client_results(client: Client) -> None:
    roll_up_results(client, CLIENT_TIME_LIMIT_SECONDS)
    retention.delete_expired_product_metrics(client)
    delete_expired_claims(client, get_attribution_state(client).first_mutable_date)
    for experiment in client.experiments.exclude(is_finalized=True, needs_refresh=False):
        retention.expire_experiment(experiment)


def _run_rollup(client: Client, max_seconds: float) -> None:
    deadline = time.monotonic() + max_seconds
    state, dataset_state = get_attribution_state(client), get_dataset_state(client)
    is_due = is_rollup_due(client, state, dataset_state)
    open_experiments = client.experiments.filter(is_finalized=False, simulated=False)
    stale_experiments = list(open_experiments if is_due else open_experiments.filter(needs_refresh=True))
    if not (is_due or stale_experiments):
        return
    queries = _begin_rollup(client, state, dataset_state, stale_experiments)
    interpreter = RecordInterpreter(client, get_default_currency(client, dataset_state))
    tasks = [refresh_attributions(client, state, queries, interpreter)] if is_due else []
    tasks += [refresh_outcomes(experiment, queries, interpreter) for experiment in stale_experiments]
    completion_flags = [_run_batches(batches, deadline) for batches in tasks]
    assignments = client.experiment_assignments.filter(experiment__in=open_experiments)
    update_attribution_state(
        client,
        dataset_revision=dataset_state.revision if all(completion_flags) else -1,
        row_count=client.customer_attributions.count() + assignments.count(),
    )


def _run_batches(batches: Iterator[None], deadline: float) -> bool:
    """Run `batches` until `deadline`, and return whether all ran. The first always runs, which guarantees progress."""
    return all(index == 0 or time.monotonic() < deadline for index, _ in enumerate(batches))


def _begin_rollup(
    client: Client, state: AttributionState, dataset_state: DatasetState, stale_experiments: list[Experiment]
) -> AttributionQueries:
    """Invalidate all attributions if the settings changed, and mark `state` as due until the roll-up completes."""
    fingerprint = _compute_settings_fingerprint(client, state, dataset_state)
    state.settings_version += fingerprint != state.settings_fingerprint
    state.first_mutable_date = max(state.first_mutable_date, retention.compute_first_mutable_date(client, state))
    with write_transaction(client.pk):
        experiment_ids = [experiment.pk for experiment in stale_experiments]
        client.experiments.filter(pk__in=experiment_ids).update(needs_refresh=False)
        update_attribution_state(
            client,
            settings_fingerprint=fingerprint,
            settings_version=state.settings_version,
            first_mutable_date=state.first_mutable_date,
            dataset_revision=-1,
        )
    return AttributionQueries(dataset_state, state.settings_version)


def _compute_settings_fingerprint(client: Client, state: AttributionState, dataset_state: DatasetState) -> str:
    default_currency = get_default_currency(client, dataset_state)
    return f"{state.window_days} {default_currency} {get_current_currency(client, dataset_state)}"
