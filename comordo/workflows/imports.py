"""Importing files and undoing imports: creating the jobs, answering their questions, and running them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import zip_longest
from pathlib import Path
from typing import Any, Literal, NamedTuple

from django.core.files.uploadedfile import UploadedFile
from django.utils import timezone

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.core.errors import ApplicationError
from comordo.jobs import kinds, queue
from comordo.jobs.context import JobContext
from comordo.jobs.kinds import ImportArguments, UndoImportArguments
from comordo.jobs.models import Job
from comordo.jobs.registry import Actor
from comordo.shop import times
from comordo.shop.aggregates.recount import recompute_aggregates
from comordo.shop.aggregates.stats import get_stats
from comordo.shop.imports import lifecycle, saved_options, uploads
from comordo.shop.imports.errors import UncommittedImportError
from comordo.shop.imports.file_importer import ImportFile
from comordo.shop.imports.preview import build_preview
from comordo.shop.ingestion.guest_sales import GUEST_SALES_ANSWERS, AmbiguousGuestSalesError
from comordo.shop.models import Import
from comordo.training import versions
from readers import ReadError

MTIME_LAG_MICROSECONDS = 10_000  # how far a file's modification time can lag behind the clock
MAX_LISTED_UPLOADS = 10
DRY_RUN_PREVIEW_ROWS = 10
QUESTION_KEYS = {"held", "guest_sales"}  # in the result of an import that failed for lack of an answer

QuestionState = Literal["open", "answered", "discarded"]


class UploadInUseError(ApplicationError):
    """The unfinished `job` needs the upload."""

    def __init__(self, job: Job) -> None:
        super().__init__("This upload is being imported. Cancel its job first.")
        self.job = job


class PendingUpload(NamedTuple):
    """An upload that has not been imported, with its latest import job, if any."""

    upload_id: int
    file_names: list[str]
    job: Job | None


def create_import_job(
    client: Client,
    paths: Sequence[Path] = (),
    *,
    upload: int | None = None,
    reader: str | None = None,
    options: Mapping[str, Any] | None = None,
    corrections: Sequence[saved_options.OptionOverrides] = (),
    exported_at: datetime | None = None,
    complete: bool = False,
    confirm: bool = False,
    dry_run: bool = False,
    train: bool = False,
    actor: Actor = None,
) -> Job:
    """Return a new import job, without dispatching it. It reads `paths`, or else `upload`, which it then deletes.

    `options` apply to all files, and each of `corrections` to one path. `complete` marks the catalogue as complete,
    and `confirm` imports it even if it would be held for confirmation. `train` adds a training after the import.
    """
    check_export_date(exported_at)
    if upload is not None:
        paths = uploads.fetch_files(client, upload)
    arguments = ImportArguments(
        paths=[str(path.absolute()) for path in paths],
        upload_id=upload,
        reader=reader,
        options=dict(options or {}),
        corrections=list(corrections),
        export_time=times.to_microseconds(exported_at) if exported_at else None,
        is_complete=complete,
        is_confirmed=confirm,
        dry_run=dry_run,
        should_train=train,
    )
    title = f"{'Try' if dry_run else 'Import'} {', '.join(path.name for path in paths)}"
    with write_transaction(client.pk):
        previous_job = None if upload is None else get_latest_upload_job(client, upload)
        job = kinds.IMPORT.create_job(client, arguments, title=title, actor=actor)
        if previous_job:
            _close_question(previous_job, {"next_job": job.pk})
        return job


def preview_files(
    client: Client, paths: Sequence[Path], reader: str | None, options: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """Return the name, reader, column mapping and first rows of each file in `paths`, for a dry run's report."""
    try:
        return [
            {"name": source.name, "reader": source.reader, "mapping": source.mapping}
            | vars(build_preview(source, client.time_zone, DRY_RUN_PREVIEW_ROWS))
            for _, contents in saved_options.open_files(client, paths, reader, options)
            for source in contents.sources
        ]
    except ReadError as error:
        raise ApplicationError(str(error)) from error


def check_export_date(exported_at: datetime | None) -> None:
    """Raise ApplicationError if `exported_at` is before 1990 or in the future."""
    if exported_at and exported_at.year < 1990:
        raise ApplicationError("The date of the export is too long ago.")
    if exported_at and exported_at > timezone.now():
        raise ApplicationError("The date of the export is in the future.")


def enqueue_upload_import(client: Client, files: list[UploadedFile], train: bool = True, **job_options: Any) -> Job:
    """Save `files` as an upload, and enqueue and return its import. `job_options` go to `create_import_job`."""
    upload_id = uploads.save_upload(client, files)
    try:
        return queue.dispatch_job(create_import_job(client, upload=upload_id, train=train, **job_options))
    except ApplicationError:
        uploads.delete_upload(client, upload_id)
        raise


def enqueue_reviewed_upload(client: Client, upload_id: int, actor: Actor = None, **job_options: Any) -> Job:
    """Enqueue and return the import of a stored upload, with training. `job_options` go to `create_import_job`.

    An upload is imported once: unless its latest job has failed or been cancelled, that job is returned instead.
    """
    previous_job = get_latest_upload_job(client, upload_id)
    if previous_job and not previous_job.can_retry:
        return previous_job
    return queue.dispatch_job(create_import_job(client, upload=upload_id, train=True, actor=actor, **job_options))


def discard_upload(client: Client, upload_id: int) -> None:
    """Delete an upload, and close its job's open question. Raise UploadInUseError if that job is unfinished."""
    if job := get_latest_upload_job(client, upload_id):
        if not job.finished:
            raise UploadInUseError(job)
        discard_job(job)
    uploads.delete_upload(client, upload_id)


def confirm_job(held_job: Job, actor: Actor = None) -> Job:
    """Enqueue and return the confirmed import of the files of `held_job`. A repeated call returns the same job."""
    if "held" not in held_job.result:
        raise ApplicationError("Only an import that is held for confirmation can be confirmed.")
    arguments = replace(ImportArguments.from_json(held_job.arguments), is_confirmed=True)
    return _enqueue_continuation(held_job, arguments, actor)


def answer_guest_sales(job: Job, answer: str, actor: Actor = None) -> Job:
    """Enqueue and return the import of `job` with `guest_sales` set to `answer` for the file that it asked about.

    A repeated call returns the same job, whatever its `answer`.
    """
    if "guest_sales" not in job.result or answer not in GUEST_SALES_ANSWERS:
        raise ApplicationError("This import did not ask that question.")
    arguments, file_name = ImportArguments.from_json(job.arguments), job.result["guest_sales"]["file"]
    corrections = []
    # Corrections take precedence over `options`, and the review page submits every option as a correction.
    for _, options_by_file in zip_longest(arguments.paths, arguments.corrections):
        options_by_file = options_by_file or {}
        options = options_by_file.get(file_name, {})
        answered_options = options | {"guest_sales": options.get("guest_sales") or answer}
        corrections.append(options_by_file | {file_name: answered_options})
    return _enqueue_continuation(job, replace(arguments, corrections=corrections), actor)


def get_question_state(job: Job) -> QuestionState | None:
    """Return the state of the question at which the import `job` stopped, or None if it asked none."""
    if job.kind != kinds.IMPORT.name or job.status != Job.Status.FAILED or not job.result.keys() & QUESTION_KEYS:
        return None
    return "answered" if "next_job" in job.result else "discarded" if "discarded" in job.result else "open"


def discard_job(job: Job) -> None:
    """Close the open question of `job` and delete its upload. A job without an open question is left unchanged."""
    if _close_question(job, {"discarded": True}):
        upload_id = ImportArguments.from_json(job.arguments).upload_id
        if upload_id is not None:
            uploads.delete_upload(job.client, upload_id)


def _close_question(job: Job, outcome: dict[str, int]) -> bool:
    """Add `outcome` to the result of `job` if its question is open, and return whether it was."""
    with write_transaction(job.client_id):
        job.refresh_from_db(fields=["result"])
        return get_question_state(job) == "open" and bool(job.as_queryset().update(result=job.result | outcome))


def _enqueue_continuation(job: Job, arguments: ImportArguments, actor: Actor) -> Job:
    """Return the job that continues `job`. One is created unless an earlier one is unfinished, done or asking."""
    with write_transaction(job.client_id):
        job.refresh_from_db(fields=["result"])
        if get_question_state(job) == "discarded":
            raise ApplicationError("This import was discarded. Upload the files again.")
        next_job = job.client.jobs.filter(pk=job.result.get("next_job")).first()
        if next_job is None or (next_job.can_retry and not get_question_state(next_job)):
            next_job = kinds.IMPORT.create_job(job.client, arguments, title=job.title, actor=actor)
            job.as_queryset().update(result=job.result | {"next_job": next_job.pk})
    return queue.dispatch_job(next_job)


def get_latest_upload_job(client: Client, upload_id: int) -> Job | None:
    """Return the latest import job for the upload `upload_id`."""
    return client.jobs.filter(kind=kinds.IMPORT.name, arguments__upload=upload_id).defer("log").first()


def list_pending_uploads(client: Client) -> list[PendingUpload]:
    """Return up to MAX_LISTED_UPLOADS uploads of `client` that have not been imported."""
    return [
        PendingUpload(upload_id, uploads.list_file_names(client, upload_id), get_latest_upload_job(client, upload_id))
        for upload_id in uploads.list_upload_ids(client)[:MAX_LISTED_UPLOADS]
    ]


def create_undo_job(file_import: Import, actor: Actor = None) -> Job:
    """Return a new job that undoes `file_import`, without dispatching it."""
    if not file_import.can_undo:
        raise ApplicationError("Only the latest import can be undone.")
    title = f"Undo the import of {file_import}"
    return kinds.UNDO_IMPORT.create_job(
        file_import.client, UndoImportArguments(file_import.pk), title=title, actor=actor
    )


def run_import(job_context: JobContext, arguments: ImportArguments) -> dict[str, Any]:
    """Import the files that `arguments` names, and return the import's report."""
    client, upload_id, export_time = job_context.client, arguments.upload_id, arguments.export_time
    # An upload is fetched by its id, since another machine may have received it.
    paths = list(map(Path, arguments.paths)) if upload_id is None else uploads.fetch_files(client, upload_id)
    if not paths:
        raise ApplicationError("The uploaded files are no longer kept. Upload them again.")
    try:
        opened_files = saved_options.open_files(
            client, paths, arguments.reader, arguments.options, arguments.corrections
        )
        sources = [(path, source) for path, contents in opened_files for source in contents.sources]
        files = [
            ImportFile(source, export_time or _estimate_export_time(path), path, is_dated=bool(export_time))
            for path, source in sources
        ]
        warnings = list(dict.fromkeys(warning for _, contents in opened_files for warning in contents.warnings))
        report = lifecycle.import_files(
            job_context,
            files,
            complete=arguments.is_complete,
            is_confirmed=arguments.is_confirmed,
            dry_run=arguments.dry_run,
            warnings=warnings,
        )
    except UncommittedImportError as error:
        queue.finish_job(job_context.job, Job.Status.FAILED, error=str(error), result=error.report)
        raise
    except AmbiguousGuestSalesError as error:
        result = {"guest_sales": {"file": error.file_name, "explanation": error.explanation}, "rejected_rows": []}
        queue.finish_job(job_context.job, Job.Status.FAILED, error=str(error), result=result)
        raise
    except ReadError as error:
        raise ApplicationError(str(error)) from error
    if not arguments.dry_run:
        for _, source in sources:
            saved_options.save_options(client, source)
        if upload_id is not None:
            uploads.delete_upload(client, upload_id)
        uploads.delete_expired_uploads(client)
        if arguments.should_train:
            report["training"] = _create_followup_training(job_context)
    return report


def run_undo(job_context: JobContext, arguments: UndoImportArguments) -> dict[str, Any]:
    """Undo an import, and return its id and that of the training job that follows."""
    lifecycle.undo_import(job_context, arguments.import_id)
    if not get_stats(job_context.client).interactions:
        _delete_derived_data(job_context.client)
    return {"import": arguments.import_id, "training": _create_followup_training(job_context)}


def run_recount(job_context: JobContext) -> None:
    """Recompute the client's aggregates."""
    recompute_aggregates(job_context.client)


def enqueue_due_recounts() -> None:
    """Enqueue a recount for each client with dirty aggregates, no unfinished job and no recently failed recount."""
    busy_client_ids = Job.across_clients.filter(status__in=Job.UNFINISHED).values("client")
    interval_start = timezone.now() - kinds.RECOUNT.interval
    for client in Client.objects.exclude(pk__in=busy_client_ids).filter(dataset_state__dirty_count__gt=0):
        recent_recounts = client.jobs.filter(kind=kinds.RECOUNT.name, created_at__gt=interval_start)
        if not recent_recounts.exclude(status=Job.Status.DONE).exists():
            kinds.RECOUNT.enqueue_once(client)


def _create_followup_training(job_context: JobContext) -> int | None:
    """Queue a training behind the current job and return its id, or None if the client has no interactions."""
    from comordo.workflows import training

    if not get_stats(job_context.client).interactions:
        return None
    return training.create_training_job(job_context.client, job_context.job).pk


def _delete_derived_data(client: Client) -> None:
    """Withdraw the model, sales history and analyses of a client without interactions: no training replaces them."""
    from comordo.serving import candidate_cache

    with write_transaction(client.pk):
        versions.retire_live_version(client)
        client.sales_histories.update(is_current=False)
        client.analyses.only("pk").delete()
    candidate_cache.delete_stale_entries(client)


def _estimate_export_time(path: Path) -> int:
    """Return the latest time, in microseconds, at which `path` can have been exported: when it was last modified."""
    return max(min(path.stat().st_mtime_ns // 1000 + MTIME_LAG_MICROSECONDS, times.get_current_time()), 3)
