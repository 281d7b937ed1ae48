"""Serves tracked recommendations: assigns the variant, signs the list's id, and buffers the impression in memory."""

import logging
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db import DatabaseError, connection
from django.utils import timezone

from comordo.clients.models import Client
from comordo.clients.time_zones import SECOND, TimeZoneHistory
from comordo.core.db import write_transaction
from comordo.results.deltas import ALL_PRODUCTS, MetricDelta
from comordo.results.experiments.bucketing import assign_variant, get_bucketing_identifier
from comordo.results.models import ALL_PLACEMENTS, Experiment
from comordo.results.queries import Exposure, apply_deltas, insert_assignments
from comordo.results.recommendation_ids import PREVIEW_ID, RecommendationIdSigner
from comordo.serving.compiled_placement import CompiledPlacement
from comordo.serving.context import ServingContext
from comordo.serving.pipeline import RecommendationResult, recommend_products
from comordo.serving.process_cache import process_cache
from comordo.serving.request import RecommendationRequest
from comordo.shop import sql
from comordo.shop.times import to_microseconds

FLUSH_INTERVAL_SECONDS = 5

logger = logging.getLogger(__name__)


class TrackedRecommendation(NamedTuple):
    """A recommendation result with its signed recommendation id."""

    id: str
    result: RecommendationResult


class _TrackingContext:
    """The signer and running experiments of a `ServingContext`, valid until the end of the client's day."""

    def __init__(self, serving_context: ServingContext) -> None:
        client = serving_context.client
        zone_history, now = TimeZoneHistory(client), to_microseconds(timezone.now())
        self.day = zone_history.get_day(now).isoformat()
        self.expires_at = zone_history.get_day_end(now) / SECOND
        self.signer = RecommendationIdSigner(client)
        self.product_pks: list[int] = serving_context.catalogue.products["pk"].to_list()
        self.treatments: dict[str, tuple[Experiment, CompiledPlacement]] = {
            experiment.placement: (experiment, serving_context.compile_placement(experiment.treatment_settings))
            for experiment in client.experiments.filter(ended_at=None, simulated=False).defer("daily_statistics")
            if is_treatment_ready(serving_context, experiment)
        }


@dataclass
class _PendingWrites:
    """One client's aggregated impressions and exposures. They are kept until their write has committed."""

    impression_counts: Counter[tuple[str, str, int]] = field(default_factory=Counter)  # by day, placement and product
    exposures: dict[tuple[int, int, str], Exposure] = field(default_factory=dict)  # by experiment and identifier


_impression_queue: deque[tuple[int, str, str, list[int], Exposure | None]] = deque()
_pending_writes: dict[int, _PendingWrites] = defaultdict(_PendingWrites)
_flush_lock = threading.Lock()
_schedule_lock = threading.Lock()  # held while a flush is scheduled


def serve_recommendations(
    serving_context: ServingContext, placement_name: str, request: RecommendationRequest, *, preview: bool = False
) -> TrackedRecommendation | None:
    """Return the list for `request` with its id, and record the impression. Return None for an unknown placement.

    With `preview`, the list is the same, but nothing is recorded and its id never earns credit.
    """
    placement = serving_context.get_placement(placement_name)
    if placement is None:
        return None
    now, exposure = time.time(), None
    tracking_context = process_cache.tracking_contexts.get(serving_context)
    if tracking_context is None or now >= tracking_context.expires_at:
        tracking_context = process_cache.tracking_contexts[serving_context] = _TrackingContext(serving_context)
    if placement_name in tracking_context.treatments and (identifier := get_bucketing_identifier(request)):
        experiment, treatment = tracking_context.treatments[placement_name]
        variant = assign_variant(experiment, identifier[1])
        placement = treatment if variant else placement
        exposure = experiment.pk, *identifier, variant, int(now * 1e6)
    result = recommend_products(serving_context, placement, request)
    if preview:
        return TrackedRecommendation(PREVIEW_ID, result)
    product_pks = [tracking_context.product_pks[ranked_item.item] for ranked_item in result.ranked_items]
    record_impression(serving_context.client.pk, tracking_context.day, placement_name, product_pks, exposure)
    requester = (request.visitor or request.customer or "").strip()
    return TrackedRecommendation(tracking_context.signer.create_id(placement_name, now, product_pks, requester), result)


def is_treatment_ready(serving_context: ServingContext, experiment: Experiment) -> bool:
    """Return whether the treatment's model is fitted. Until then, both variants would score with the live model."""
    algorithm, model_bundle = experiment.treatment_settings.algorithm, serving_context.model_bundle
    return algorithm is None or (model_bundle is not None and algorithm in model_bundle.override_models)


def record_impression(
    client_id: int, day: str, placement: str, product_pks: list[int], exposure: Exposure | None
) -> None:
    """Queue one served list, which a background thread writes within `FLUSH_INTERVAL_SECONDS`."""
    _impression_queue.append((client_id, day, placement, product_pks, exposure))
    _schedule_flush()


def flush_impressions() -> None:
    """Write all impressions and exposures that this process has queued."""
    with _flush_lock:
        for _ in range(len(_impression_queue)):
            client_id, day, placement, product_pks, exposure = _impression_queue.popleft()
            if product_pks:
                metric_keys = [(day, placement, product) for product in (ALL_PRODUCTS, *product_pks)]
                _pending_writes[client_id].impression_counts.update([(day, ALL_PLACEMENTS, ALL_PRODUCTS), *metric_keys])
            if exposure:
                _pending_writes[client_id].exposures.setdefault(exposure[:3], exposure)
        for client_id in list(_pending_writes):
            _write_pending(client_id, _pending_writes[client_id])
            del _pending_writes[client_id]


def _schedule_flush() -> None:
    if _schedule_lock.acquire(blocking=False):
        threading.Thread(target=_flush_after_delay, name="results", daemon=False).start()


def _flush_after_delay() -> None:
    # The join returns early when the process is about to exit, and Python then waits for this thread. Unlike an
    # `atexit` function, that also works in a web server's worker processes.
    main_thread = threading.main_thread()
    main_thread.join(FLUSH_INTERVAL_SECONDS)
    _schedule_lock.release()
    try:
        flush_impressions()
    except DatabaseError:
        logger.exception("Writing the buffered impressions failed")
        if main_thread.is_alive():
            _schedule_flush()
    finally:
        connection.close()


def _write_pending(client_id: int, pending: _PendingWrites) -> None:
    """Write `pending` in batches, since a large catalogue gives many rows. Committed counts are removed from it."""
    counts = pending.impression_counts
    for metric_keys in sql.iter_batches(sorted(counts)):
        with write_transaction(client_id):
            if Client.objects.filter(pk=client_id).exists():
                apply_deltas(client_id, [MetricDelta(*key, impression_count=counts[key]) for key in metric_keys])
        for key in metric_keys:
            del counts[key]
    for exposures in sql.iter_batches(list(pending.exposures.values())):
        with write_transaction(client_id):
            _save_exposures(client_id, exposures)


def _save_exposures(client_id: int, exposures: Sequence[Exposure]) -> None:
    """Store `exposures` as assignments, except in experiments that are finalized or deleted."""
    experiment_ids = {exposure[0] for exposure in exposures}
    open_experiments = Experiment.across_clients.filter(pk__in=experiment_ids, is_finalized=False)
    open_experiments.update(needs_refresh=True)
    open_ids = set(open_experiments.values_list("pk", flat=True))
    insert_assignments(client_id, [exposure for exposure in exposures if exposure[0] in open_ids])
