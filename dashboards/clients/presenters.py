"""A client's status, alerts and setup checklist, for its overview and the staff's list of clients."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from enum import IntEnum
from functools import cached_property

from django.db.models import Max, QuerySet, Sum
from django.urls import reverse
from django.utils import timezone
from django.utils.timesince import timesince

from comordo.clients.models import Client
from comordo.jobs.models import Job
from comordo.results.models import ALL_PLACEMENTS, DailyPlacementMetrics
from comordo.shop.aggregates.stats import Stats, build_stats
from comordo.shop.aggregates.totals import Totals
from comordo.shop.models import DatasetState
from comordo.training.labels import QualityLabel, describe_quality
from comordo.training.models import ModelVersion
from comordo.training.serialization import deserialize_assessment
from comordo.workflows.imports import get_question_state
from recommender.tasks import Task
from recommender.tuning.assessment import Quality

TRAFFIC_DAYS = 7
FAILED_JOB_WINDOW = timedelta(days=14)
STALE_DATA_AGE = timedelta(days=7)
CHECKED_PRODUCT_COUNT = 100

TASK_LABELS = {
    Task.PERSONAL: "For you",
    Task.SHORT: "Related products",
    Task.TOGETHER: "Bought together",
    Task.CART: "In the cart",
    Task.BUY_AGAIN: "Buy again",
}


@dataclass(frozen=True)
class ClientStatus:
    client: Client
    stats: Stats
    live_version: ModelVersion | None
    held_version: ModelVersion | None  # only if it is newer than the live version
    failed_jobs: list[Job]  # each is the latest finished job of its kind
    has_unfinished_jobs: bool
    impression_count: int  # in the last TRAFFIC_DAYS

    @cached_property
    def quality_by_task(self) -> dict[Task, Quality]:
        """The live version's holdout metrics, for the tasks that had enough test cases."""
        if self.live_version is None:
            return {}
        assessment = deserialize_assessment(self.live_version.assessment)
        # A random split holds out no product that is in the history, so it cannot evaluate repeat purchases.
        excluded_task = Task.BUY_AGAIN if assessment.days is None else None
        return {
            task: quality for task, quality in assessment.tasks.items() if quality.is_reliable and task != excluded_task
        }

    @property
    def personal_quality(self) -> Quality | None:
        return self.quality_by_task.get(Task.PERSONAL)

    @property
    def quality_label(self) -> QualityLabel:
        return describe_quality(self.personal_quality)

    @property
    def lift_by_task_label(self) -> dict[str, float]:
        """Each task's NDCG relative to the best-seller baseline."""
        qualities = {label: self.quality_by_task.get(task) for task, label in TASK_LABELS.items()}
        return {label: quality.lift for label, quality in qualities.items() if quality and quality.lift is not None}


def get_client_statuses(clients: QuerySet[Client]) -> list[ClientStatus]:
    """Return the status of each of `clients`, in a constant number of queries."""
    live, held = ModelVersion.Status.LIVE, ModelVersion.Status.HELD
    dataset_states = {state.client_id: state for state in DatasetState.across_clients.filter(client__in=clients)}
    versions = ModelVersion.across_clients.filter(client__in=clients, status__in=[live, held]).defer("plan")
    latest_versions = {(version.client_id, version.status): version for version in versions.order_by("number")}
    jobs = Job.across_clients.filter(client__in=clients).order_by()
    failed_jobs = _get_failed_jobs_by_client(jobs)
    busy_client_ids = set(jobs.filter(status__in=Job.UNFINISHED).values_list("client", flat=True))
    impression_counts = _get_impression_counts_by_client(clients)

    def build_status(client: Client) -> ClientStatus:
        dataset_state = dataset_states.get(client.pk) or DatasetState()
        live_version, held_version = latest_versions.get((client.pk, live)), latest_versions.get((client.pk, held))
        is_held_superseded = held_version and live_version and held_version.number <= live_version.number
        return ClientStatus(
            client=client,
            stats=build_stats(client, Totals.from_json(dataset_state.totals), dataset_state.product_count),
            live_version=live_version,
            held_version=None if is_held_superseded else held_version,
            failed_jobs=failed_jobs[client.pk],
            has_unfinished_jobs=client.pk in busy_client_ids,
            impression_count=impression_counts.get(client.pk, 0),
        )

    return [build_status(client) for client in clients]


def _get_failed_jobs_by_client(jobs: QuerySet[Job]) -> defaultdict[int, list[Job]]:
    """Return the recently failed `jobs` after which no job of the same client and kind has succeeded or failed."""
    recent_jobs = jobs.filter(
        status__in=[Job.Status.DONE, Job.Status.FAILED], finished_at__gt=timezone.now() - FAILED_JOB_WINDOW
    )
    latest_pks = recent_jobs.values("client", "kind").annotate(latest_pk=Max("pk")).values("latest_pk")
    failed_jobs = defaultdict(list)
    for job in jobs.filter(pk__in=latest_pks, status=Job.Status.FAILED).defer("log").order_by("-pk"):
        failed_jobs[job.client_id].append(job)
    return failed_jobs


def _get_impression_counts_by_client(clients: QuerySet[Client]) -> dict[int, int]:
    cutoff = timezone.now().date() - timedelta(days=TRAFFIC_DAYS)
    metrics = DailyPlacementMetrics.across_clients.filter(client__in=clients, placement=ALL_PLACEMENTS, day__gt=cutoff)
    return dict(metrics.values_list("client").annotate(Sum("impression_count")))


class Severity(IntEnum):
    INFO = 1
    WARNING = 2
    ERROR = 3


@dataclass(frozen=True)
class Alert:
    severity: Severity
    title: str
    detail: str
    action_label: str
    url: str

    @property
    def css_class(self) -> str:
        return self.severity.name.lower()


def iter_status_alerts(status: ClientStatus) -> Iterator[Alert]:
    """Yield the alerts that follow from `status`, most severe first. This makes no database query."""
    client, last_event_time = status.client, status.stats.last
    model_url, imports_url = (reverse(url_name, args=[client.slug]) for url_name in ("models", "imports"))
    for job in sorted(status.failed_jobs, key=lambda job: bool(get_question_state(job))):
        job_url = reverse("job", args=[client.slug, job.pk])
        if (question_state := get_question_state(job)) is None:
            yield Alert(Severity.ERROR, f"Failed: {job.title}", job.error, "See the job", job_url)
        elif question_state == "open":
            detail = "Nothing is loaded until its question is answered."
            yield Alert(Severity.WARNING, f"Needs an answer: {job.title}", detail, "See the question", job_url)
    if status.held_version:
        detail = status.held_version.validation_error or status.held_version.regression_reason
        yield Alert(Severity.WARNING, "A new model was held back", detail, "Review it", model_url)
    if status.quality_label.tone == "bad":
        detail = "On the latest orders, a list of best-sellers would have done better. Tuning may help."
        yield Alert(Severity.WARNING, "Worse than best-sellers", detail, "See the model", model_url)
    if status.stats.interactions and not status.live_version and not status.has_unfinished_jobs:
        yield Alert(Severity.WARNING, "Not trained", "Everyone gets best-sellers until it is.", "Train", model_url)
    if last_event_time and timezone.now() - last_event_time > STALE_DATA_AGE and not client.is_demo:
        age = timesince(last_event_time, depth=1)
        detail = f"The latest order or event is {age} old, so the lists miss what sells now."
        yield Alert(Severity.WARNING, "Stale data", detail, "Upload orders", imports_url)
    if "" in status.stats.revenue:
        detail = "The prices came without one, so they are shown bare."
        yield Alert(Severity.INFO, "No currency", detail, "Set it", reverse("settings", args=[client.slug]))


def iter_catalogue_alerts(status: ClientStatus) -> Iterator[Alert]:
    """Yield alerts about the client's best-sellers. Only those are checked, since they get the most impressions."""
    client, stats = status.client, status.stats
    products_url = reverse("products", args=[client.slug])
    best_sellers = list(
        client.products.filter(purchase_count__gt=0, gift_card=False)
        .order_by("-purchase_count", "-pk")
        .only("client", "product_id", "name", "suspected_fee_reason", "never_recommend", "price", "currency")[
            :CHECKED_PRODUCT_COUNT
        ]
    )
    if fees := [
        product for product in best_sellers if product.suspected_fee_reason and product.never_recommend is None
    ]:
        title = "A best-seller may not be a real product" if len(fees) == 1 else "Some best-sellers may not be products"
        fee_names = ", ".join(f"“{product}”" for product in fees[:3])
        detail = f"What looks like postage or a fee can be recommended until you decide: {fee_names}."
        yield Alert(Severity.WARNING, title, detail, "Decide", f"{products_url}?show=fees")
    lacks_currency = any(product.price is not None and not product.currency for product in best_sellers)
    if lacks_currency and stats.currency and not client.implied_currency and "" not in stats.revenue:
        detail = f"The orders are in {stats.currency}, but the catalogue names none, so shoppers see bare prices."
        yield Alert(Severity.INFO, "No currency", detail, "Set it", reverse("settings", args=[client.slug]))
    if unnamed_count := sum(not product.name and not product.never_recommend for product in best_sellers):
        detail = (
            f"Shoppers see only an id for {unnamed_count} of the top {len(best_sellers)}. "
            "Upload a catalogue to name them."
        )
        yield Alert(Severity.INFO, "Products without names", detail, "See which", f"{products_url}?show=nameless")


@dataclass(frozen=True)
class ClientRow:
    """A row in the staff's list of clients."""

    status: ClientStatus
    alerts: list[Alert]

    @property
    def priority(self) -> tuple[bool, list[int], int]:
        """The sort key: active before suspended clients, then by alert severities, then by traffic."""
        return not self.status.client.suspended, [alert.severity for alert in self.alerts], self.status.impression_count


def build_client_rows(clients: QuerySet[Client]) -> list[ClientRow]:
    """Return a row for each of `clients`, highest priority first. Suspended clients get no alerts."""
    rows = [
        ClientRow(status, [] if status.client.suspended else list(iter_status_alerts(status)))
        for status in get_client_statuses(clients)
    ]
    return sorted(rows, key=lambda row: row.priority, reverse=True)


@dataclass(frozen=True)
class SetupStep:
    title: str
    detail: str
    is_done: bool
    action_label: str
    url: str


def build_setup_steps(status: ClientStatus) -> list[SetupStep]:
    """Return the onboarding checklist of the client in `status`."""
    client = status.client
    return [
        SetupStep(
            title="Upload the shop's orders",
            detail="An export from Shopify or WooCommerce, or any table of who bought what. A catalogue helps too.",
            is_done=status.stats.interactions > 0,
            action_label="Upload orders",
            url=reverse("imports", args=[client.slug]),
        ),
        SetupStep(
            title="Train the model",
            detail="It starts by itself after an upload, and tests itself against the shop's best-sellers.",
            is_done=status.live_version is not None,
            action_label="See the model",
            url=reverse("models", args=[client.slug]),
        ),
        SetupStep(
            title="Show recommendations in the shop",
            detail="Paste the widget into the shop's pages, or have its developers call the API.",
            is_done=client.placement_metrics.filter(placement=ALL_PLACEMENTS, impression_count__gt=0).exists(),
            action_label="Get the widget",
            url=reverse("settings-widget", args=[client.slug]),
        ),
    ]
