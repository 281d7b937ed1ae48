"""Exporting a customer's personal data, and permanently deleting a customer, expired history or a whole client."""

import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import orjson
from django.apps import apps
from django.db.models import DO_NOTHING, Max, QuerySet
from django.utils import timezone
from pydantic import ValidationError

from comordo.clients.models import Client, ClientOwned
from comordo.clients.updates import bump_revision, update_client
from comordo.core import artifacts
from comordo.core.db import WRITE_BATCH_SIZE, delete_in_batches, execute_sql, truncate_wal, write_transaction
from comordo.core.errors import ApplicationError
from comordo.insights.persona_members import get_customer_persona, remove_persona_members
from comordo.jobs import kinds, queue
from comordo.jobs.context import JobContext
from comordo.jobs.models import Job
from comordo.jobs.registry import Actor
from comordo.results.privacy import erase_customer_results, erase_unknown_identifier, export_customer_results
from comordo.serving.context import get_serving_context
from comordo.serving.models import CandidateCacheEntry, Kind
from comordo.serving.pipeline import recommend_products
from comordo.serving.request import RecommendationRequest
from comordo.shop import sql, times
from comordo.shop.aggregates.recount import recompute_aggregates
from comordo.shop.aggregates.stats import get_stats
from comordo.shop.identity.identifiers import Identifier
from comordo.shop.identity.lookup import find_data_subject, list_possible_identifiers
from comordo.shop.imports import uploads
from comordo.shop.imports.purge import purge_invisible_rows
from comordo.shop.models import Customer, CustomerAlias, ErasureTombstone
from comordo.shop.privacy import erasure, redaction, retention
from comordo.shop.privacy.tombstones import save_tombstones
from comordo.shop.queries import browse
from comordo.training import versions
from comordo.training.models import ModelVersion
from comordo.workflows import training
from recommender import RecommenderError

NO_LIMIT = 2**31
INTERNAL_FIELDS = ("product", "position")  # fields of a history entry that hold database keys
MODEL_RETENTION_GRACE = timedelta(days=30)  # how long a model version may contain history that has since expired
JOB_STOP_TIMEOUT_SECONDS = 20  # how long deleting a client waits for its running job


@dataclass(frozen=True)
class PersonalData:
    shop: str
    exported_at: datetime
    customer_id: str
    aliases: list[dict[str, str]]
    attributes: dict[str, Any]
    persona: str | None
    interactions: list[dict[str, Any]]
    recommendations: list[dict[str, Any]]
    credit: list[dict[str, Any]]
    experiments: list[dict[str, Any]]

    def to_json(self) -> bytes:
        """Return indented JSON. Its keys are the field names, which the API's schema publishes."""
        return orjson.dumps(self, option=orjson.OPT_INDENT_2 | orjson.OPT_UTC_Z)


@dataclass(frozen=True)
class ErasureResult:
    found: bool
    interaction_count: int
    job: Job  # completes the erasure, along with all others that precede it


def export_personal_data_by_identifier(client: Client, identifier: str) -> PersonalData | None:
    """Return the data of the customer with `identifier`: an id, e-mail address, visitor id or phone number.

    Return None if no customer has it, and raise an ApplicationError if several do.
    """
    customer = client.customers.filter(pk=find_data_subject(client, identifier) or 0).first()
    return export_personal_data(customer) if customer else None


def export_personal_data(customer: Customer) -> PersonalData:
    """Return everything that is stored about `customer`."""
    client, identifiers = customer.client, erasure.list_customer_identifiers(customer.client, customer.pk)
    persona = get_customer_persona(client, customer)
    return PersonalData(
        shop=client.name,
        exported_at=timezone.now(),
        customer_id=customer.customer_id,
        aliases=[_serialize_identifier(identifier) for identifier in identifiers],
        attributes=browse.get_customer_attributes(customer),
        persona=persona.name if persona else None,
        interactions=[
            {name: value for name, value in entry._asdict().items() if name not in INTERNAL_FIELDS}
            for entry in browse.list_history_entries(client, customer.pk, NO_LIMIT)
        ],
        recommendations=_list_recommendations(client, customer),
        **export_customer_results(client, customer.pk),
    )


def _serialize_identifier(identifier: Identifier) -> dict[str, str]:
    return {"kind": CustomerAlias.Kind(identifier[0]).name.lower(), "text": identifier[1]}


def _list_recommendations(client: Client, customer: Customer) -> list[dict[str, Any]]:
    serving_context = get_serving_context(client.pk)
    placement = serving_context.get_placement(Kind.FOR_YOU.value)
    if not placement:
        return []
    result = recommend_products(serving_context, placement, RecommendationRequest(customer=customer.customer_id))
    return [{name: item[name] for name in ("product_id", "name", "reason")} for item in result.serialize_items()]


def erase_customer_by_identifier(client: Client, identifier: str, actor: Actor = None) -> ErasureResult:
    """Erase the customer with `identifier`: an id, e-mail address, visitor id or phone number.

    If no customer has it, tombstones still block its past events. Raise an ApplicationError if several customers do.
    """
    kinds.ERASE.check_permission(client, actor)
    with write_transaction(client.pk):
        if customer_pk := find_data_subject(client, identifier):
            return erase_customer(client, customer_pk, actor)
        redaction.redact_identifiers(client, [identifier.strip()])
        save_tombstones(client, dict.fromkeys(list_possible_identifiers(client, identifier), ()))
        was_found = erase_unknown_identifier(client, identifier)
        return ErasureResult(was_found, 0, kinds.ERASE.enqueue_once(client, actor=actor))


def erase_customer(client: Client, customer_pk: int, actor: Actor = None) -> ErasureResult:
    """Delete the rows of the customer `customer_pk` now, and enqueue the job that replaces models and uploads."""
    kinds.ERASE.check_permission(client, actor)
    with write_transaction(client.pk):
        interaction_count = _delete_customer_rows(client, customer_pk)
        return ErasureResult(True, interaction_count, kinds.ERASE.enqueue_once(client, actor=actor))


def _delete_customer_rows(client: Client, customer_pk: int) -> int:
    """Delete or redact the customer's data in every app, and return the number of deleted interactions."""
    redaction.redact_identifiers(client, [text for _, text in erasure.list_exclusive_identifiers(client, customer_pk)])
    erase_customer_results(client, [customer_pk])
    remove_persona_members(client, [customer_pk])
    client.candidate_cache_entries.filter(
        version__in=client.versions.all(), scope=CandidateCacheEntry.Scope.PERSONAL, entity_key=customer_pk
    ).delete()
    return erasure.erase_customer_data(client, customer_pk)


def run_erasure(job_context: JobContext) -> dict[str, int | None]:
    """Complete all pending erasures, and return the number of customers and of the refitted model version.

    The emptied customer rows are deleted last, so that after a failure the next run still finds them.
    """
    client = job_context.client
    job_context.start_stage("Removing what imports and trainings have added meanwhile", 0, 0.2)
    purge_invisible_rows(client)
    customer_pks = erasure.find_unfinished_customers(client)
    for customer_pk in customer_pks:
        with write_transaction(client.pk):
            _delete_customer_rows(client, customer_pk)
    cutoff_time = times.get_current_time()
    job_context.start_stage("Deleting uploads that were never loaded", 0.2, 0.3)
    _delete_uploads(client)
    job_context.start_stage("Counting again", 0.3, 0.7)
    recompute_aggregates(client)
    version_number = _replace_versions(job_context, client.versions.all()) if customer_pks else None
    erasure.delete_erased_customers(client, customer_pks)
    with write_transaction(client.pk):
        completed_tombstones = client.erasure_tombstones.filter(is_pending=True, time__lte=cutoff_time)
        completed_tombstones.update(is_pending=False, last_alias_id=None)
    truncate_wal()
    return {"customers": len(customer_pks), "version": version_number}


def _delete_uploads(client: Client) -> None:
    """Delete every upload from before the latest erasure that no job awaits, since not all formats can be searched."""
    erasure_time = client.erasure_tombstones.aggregate(time=Max("time", default=0))["time"] / 1e6
    import_jobs = client.jobs.filter(kind=kinds.IMPORT.name, status__in=Job.UNFINISHED)
    awaited_upload_ids = {arguments.get("upload") for arguments in import_jobs.values_list("arguments", flat=True)}
    for upload_id in set(uploads.list_upload_ids(client)) - awaited_upload_ids:
        if artifacts.read_manifest(uploads.get_upload_directory(client, upload_id)).published_at <= erasure_time:
            uploads.delete_upload(client, upload_id)


def enqueue_due_erasures() -> None:
    """Retry pending erasures whose job failed or was cancelled."""
    pending_client_ids = ErasureTombstone.across_clients.filter(is_pending=True).values("client")
    for client in kinds.ERASE.get_clients_past_interval().filter(pk__in=pending_client_ids):
        kinds.ERASE.enqueue_once(client)


def set_retention_period(client: Client, days: int | None, actor: Actor = None) -> Job | None:
    """Keep history for `days`, or forever if it is None. Return the job that deletes the expired history, if any."""
    kinds.EXPIRE_HISTORY.check_permission(client, actor)
    update_client(client, retention_days=days)
    return kinds.EXPIRE_HISTORY.enqueue_once(client, actor=actor) if days else None


def run_history_expiry(job_context: JobContext) -> dict[str, int | None]:
    """Delete history that is past the retention period. Return the deleted counts and any refitted version's number."""
    client = job_context.client
    if (retention_start := retention.get_retention_start(client)) is None:
        raise ApplicationError("The shop no longer has a retention period, so nothing was deleted.")
    purge_invisible_rows(client)
    stage = f"Deleting history from before {retention_start.astimezone(client.zone):%-d %b %Y}"
    interaction_count, customer_count = retention.delete_history_before(
        client, times.to_microseconds(retention_start), job_context.start_stage(stage, 0, 0.5)
    )
    job_context.start_stage("Counting again", 0.5, 0.7)
    recompute_aggregates(client)
    expired_versions = client.versions.filter(created_at__lt=timezone.now() - MODEL_RETENTION_GRACE)
    version_number = _replace_versions(job_context, expired_versions)
    truncate_wal()
    return {"interactions": interaction_count, "customers": customer_count, "version": version_number}


def enqueue_due_history_expiries() -> None:
    """Enqueue the daily expiry of each client that has a retention period."""
    for client in kinds.EXPIRE_HISTORY.get_clients_past_interval().filter(retention_days__isnull=False):
        kinds.EXPIRE_HISTORY.enqueue_once(client)


def run_visitor_expiry(job_context: JobContext) -> dict[str, int]:
    """Delete expired visitors who are known only through the public key, and return the deleted counts."""
    client = job_context.client
    purge_invisible_rows(client)
    on_progress = job_context.start_stage("Deleting visitors who have not been back", 0, 0.6)
    interaction_count, visitor_count = retention.delete_expired_public_events(client, on_progress)
    job_context.start_stage("Counting again", 0.6, 1)
    recompute_aggregates(client)
    return {"interactions": interaction_count, "visitors": visitor_count}


def enqueue_due_visitor_expiries() -> None:
    """Enqueue the daily expiry of each client that has expired public-key events."""
    for client in kinds.EXPIRE_VISITORS.get_clients_past_interval().filter(dataset_state__public_event_day__gt=0):
        if retention.has_expired_public_events(client):
            kinds.EXPIRE_VISITORS.enqueue_once(client)


def _replace_versions(job_context: JobContext, version_queryset: QuerySet[ModelVersion]) -> int | None:
    """Delete the versions in `version_queryset`. If one is live, refit its plan first and return the new number."""
    from comordo.workflows.fitting import refit_live_plan

    client, old_versions, new_version = job_context.client, list(version_queryset), None
    if any(version.status == ModelVersion.Status.LIVE for version in old_versions):
        try:
            new_version = refit_live_plan(job_context)
        except artifacts.StorageUnavailableError:
            raise  # The old version stays live until the job is retried.
        except (ApplicationError, RecommenderError, ValidationError):
            job_context.write_log("Its plan no longer suits the data, or this version of Comordo.")
        if new_version is None and get_stats(client).interactions:
            job_context.write_log(
                "The model could not be fitted again. Best-sellers are shown until the training that follows."
            )
            training.create_training_job(client)
    for version in old_versions:
        delete_in_batches(version.candidate_cache_entries.all())
        with write_transaction(client.pk):
            client.versions.filter(pk=version.pk).delete()
            bump_revision(client)
    versions.prune_versions(client)
    return new_version.number if new_version else None


def delete_client(client: Client) -> None:
    """Delete `client` with all its rows and files. It is suspended first, so an interrupted deletion leaves it so."""
    update_client(client, suspended=True)
    _stop_jobs(client)
    artifacts.delete_client_artifacts(client.pk)
    for model in apps.get_models():
        # No deletion cascades from the large tables, so they go in batches. The others cascade from the client's row.
        if issubclass(model, ClientOwned) and all(
            relation.on_delete is DO_NOTHING for relation in model._meta.related_objects
        ):
            _delete_client_rows(client, model._meta.db_table)
    with write_transaction(client.pk):
        Client.objects.filter(pk=client.pk).delete()
    truncate_wal()


def _delete_client_rows(client: Client, table: str) -> None:
    row_ids = sql.fetch_frame({"id": int}, f"SELECT id FROM {table} WHERE client_id = %s", client.pk)
    for batch in row_ids.iter_slices(WRITE_BATCH_SIZE):
        with write_transaction(client.pk):
            execute_sql(f"DELETE FROM {table} WHERE id {sql.IN_ARRAY}", sql.encode_array(batch["id"]))


def _stop_jobs(client: Client) -> None:
    """Cancel the jobs of `client` and wait for them. Raise ApplicationError after JOB_STOP_TIMEOUT_SECONDS."""
    deadline = time.monotonic() + JOB_STOP_TIMEOUT_SECONDS
    while unfinished_jobs := list(client.jobs.filter(status__in=Job.UNFINISHED)):
        if time.monotonic() > deadline:
            raise ApplicationError(
                f"{client} is suspended, but “{unfinished_jobs[0]}” has not stopped yet. Delete it again in a minute."
            )
        for job in unfinished_jobs:
            queue.cancel_job(job)
        queue.fail_dead_jobs()
        if any(job.status == Job.Status.RUNNING for job in unfinished_jobs):
            time.sleep(0.2)
