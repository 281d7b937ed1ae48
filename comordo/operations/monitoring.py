"""Health checks and Prometheus metrics, none of which needs a login.

Request metrics cover this machine. Job, worker and model metrics are read from the database.
"""

import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import MiddlewareNotUsed
from django.db import DatabaseError
from django.db.models import Count, Min
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache

from comordo.jobs import heartbeat, queue
from comordo.jobs.models import Job
from comordo.training.models import ModelVersion

LATENCY_BUCKETS_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.3, 1, 5)
HTTP_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}

RequestHandler = Callable[[HttpRequest], HttpResponse]


@login_not_required
@never_cache
def check_liveness(request: HttpRequest) -> JsonResponse:
    """Respond with 200 whenever the web server is running."""
    return JsonResponse({"status": "ok"})


@login_not_required
@never_cache
def check_readiness(request: HttpRequest) -> JsonResponse:
    """Respond with 200 if the database is available and a worker is alive, and with 503 otherwise."""
    try:
        checks = {"database": True, "worker": heartbeat.has_live_worker()}
    except DatabaseError:
        checks = {"database": False, "worker": False}
    is_ready = all(checks.values())
    return JsonResponse({"status": "ok" if is_ready else "unavailable", **checks}, status=200 if is_ready else 503)


@login_not_required
@never_cache
def export_metrics(request: HttpRequest) -> HttpResponse:
    """Respond with the Prometheus metrics if the request has METRICS_TOKEN as its bearer token."""
    if not settings.METRICS_TOKEN:
        raise Http404
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(render_metrics(), content_type="text/plain; version=0.0.4; charset=utf-8")


urlpatterns = [path("healthz", check_liveness), path("readyz", check_readiness), path("metrics", export_metrics)]


def create_probe_host_middleware(get_response: RequestHandler) -> RequestHandler:
    """Return middleware that exempts `urlpatterns` from ALLOWED_HOSTS, since probes connect by IP address."""
    probe_paths = {f"/{url.pattern}" for url in urlpatterns}

    def handle_request(request: HttpRequest) -> HttpResponse:
        if request.path_info in probe_paths:
            request.META["HTTP_HOST"] = "localhost"
        return get_response(request)

    return handle_request


def create_metrics_middleware(get_response: RequestHandler) -> RequestHandler:
    """Return middleware that records the latency of each request, if metrics are enabled."""
    if not settings.METRICS_TOKEN:
        raise MiddlewareNotUsed

    def handle_request(request: HttpRequest) -> HttpResponse:
        start_time = time.perf_counter()
        response = get_response(request)
        route = request.resolver_match.route if request.resolver_match else "other"
        record_request(route, request.method or "", response.status_code, time.perf_counter() - start_time)
        return response

    return handle_request


def record_request(route: str, method: str, status: int, seconds: float) -> None:
    """Add a request to the latency histogram. `route` must be the URL pattern, since callers control the path."""
    if settings.METRICS_TOKEN:
        _get_request_series(route, method if method in HTTP_METHODS else "other", status).observe(seconds)


def render_metrics() -> bytes:
    """Return all metrics in Prometheus's text format."""
    from prometheus_client import CollectorRegistry, generate_latest, multiprocess

    registry = CollectorRegistry()
    registry.register(_DatabaseCollector())
    if settings.METRICS_DIR:
        multiprocess.MultiProcessCollector(registry, settings.METRICS_DIR)
    else:
        registry.register(_get_request_histogram())
    return generate_latest(registry)


@cache
def _get_request_series(route: str, method: str, status: int) -> Any:
    return _get_request_histogram().labels(route, method, status)


@cache
def _get_request_histogram() -> Any:
    from prometheus_client import Histogram

    # Two threads may create it concurrently, and a registry would reject the duplicate.
    labels = ["route", "method", "status"]
    return Histogram(
        "comordo_request_seconds", "Time to answer", labels, buckets=LATENCY_BUCKETS_SECONDS, registry=None
    )


class _DatabaseCollector:
    """A Prometheus collector of the gauges for workers, jobs and live model versions."""

    def collect(self) -> Iterator[Any]:
        from prometheus_client.core import GaugeMetricFamily as Gauge

        now = timezone.now()
        yield Gauge("comordo_workers", "Workers with a fresh heartbeat", heartbeat.get_live_workers().count())
        oldest_created_at = queue.get_ready_jobs().aggregate(oldest=Min("created_at"))["oldest"] or now
        wait_seconds = (now - oldest_created_at).total_seconds()
        yield Gauge("comordo_job_wait_seconds", "Age of the oldest job that is ready", wait_seconds)
        job_counts = Gauge("comordo_jobs", "Jobs on record", labels=["kind", "status"])
        for *labels, count in Job.across_clients.order_by().values_list("kind", "status").annotate(Count("pk")):
            job_counts.add_metric(labels, count)
        yield job_counts
        model_ages = Gauge("comordo_model_age_seconds", "Age of the live model version", labels=["client"])
        live_versions = ModelVersion.across_clients.filter(status=ModelVersion.Status.LIVE)
        for slug, created_at in live_versions.values_list("client__slug", "created_at"):
            model_ages.add_metric([slug], (now - created_at).total_seconds())
        yield model_ages
