"""Imports files, and undoes the latest import. Both prepare their changes, and commit them in one short transaction."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from typing import Any

from django.db.models import F

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.core.errors import ApplicationError
from comordo.jobs.context import JobContext
from comordo.shop.aggregates.recount import (
    AggregateSnapshot,
    InitialImportCache,
    compute_aggregates,
    read_stored_aggregates,
    recompute_aggregates,
)
from comordo.shop.aggregates.stats import Stats, build_stats
from comordo.shop.catalogue import record_storage, refresh
from comordo.shop.catalogue.coverage import CatalogueCoverage, measure_coverage
from comordo.shop.catalogue.resolver import ProductChangeSet, ProductResolver
from comordo.shop.identity.commit import ConcurrentIdentities, resolve_without_later_imports
from comordo.shop.identity.placeholders import describe_placeholders
from comordo.shop.imports.confirmation import find_hold
from comordo.shop.imports.errors import UncommittedImportError, describe_rejected_files
from comordo.shop.imports.file_importer import FileImporter, ImportFile
from comordo.shop.imports.purge import purge_invisible_rows
from comordo.shop.imports.reporting import list_first_rejections, sum_counts
from comordo.shop.ingestion.batch import FractionCallback
from comordo.shop.ingestion.deduplication import remove_duplicates
from comordo.shop.ingestion.returns import link_all_returns
from comordo.shop.models import Import, Product
from comordo.shop.spool import Spool
from comordo.shop.write_context import WriteContext, get_dataset_state, get_or_create_dataset_state


def import_files(
    job_context: JobContext,
    files: Sequence[ImportFile],
    *,
    complete: bool = False,
    is_confirmed: bool = False,
    dry_run: bool = False,
    warnings: Sequence[str] = (),
) -> dict[str, Any]:
    """Import `files` and return the report, whose warnings begin with `warnings`. A `dry_run` does not commit.

    With `complete`, products that the files omit become unavailable. Raises UncommittedImportError if all files were
    rejected, or if a complete catalogue needs `is_confirmed`.
    """
    client = job_context.client
    purge_invisible_rows(client)
    with write_transaction(client.pk):
        dataset_state = get_or_create_dataset_state(client)
        file_import = client.imports.create(
            title=", ".join(file.name for file in files)[:200],
            job=job_context.job,
            created_by_id=job_context.job.created_by_id,
            is_complete=complete,
            previous_import_id=dataset_state.committed_import_id,
        )
    context = WriteContext(client.pk, dataset_state.committed_import_id, import_id=file_import.pk)
    concurrent_identities = ConcurrentIdentities(context)
    # `as_of` identifies the rows of one file, so it must differ between files.
    files = sorted(files, key=lambda file: file.as_of)
    for previous_file, file in pairwise(files):
        file.as_of = max(file.as_of, previous_file.as_of + 2)

    try:
        with ExitStack() as exit_stack:
            exit_stack.enter_context(_raise_gc_threshold())
            importers = [FileImporter(file_import, context, file, exit_stack) for file in files]
            cache = InitialImportCache(dataset_state, exit_stack.enter_context(Spool(client.pk)))
            change_set, planned_revision = _stage_files(job_context, context, importers, cache, complete)
            job_context.start_stage("Counting", 0.85, 0.95)
            concurrent_identities.resolve_new_identities()
            if has_linked_returns := link_all_returns(client, context):
                cache.invalidate_rows()
            has_changes = bool(context.identity_changes.aliases or context.moved_references) or has_linked_returns
            has_changes |= any(importer.has_changes for importer in importers)
            stored_aggregates = None if has_changes else read_stored_aggregates(client)
            aggregates = stored_aggregates or compute_aggregates(client, context, cache)
        if get_dataset_state(client).catalogue_revision != planned_revision:
            change_set, planned_revision = _plan_product_changes(client, context)
        has_catalogue = any(importer.catalogue_keys for importer in importers)
        coverage = measure_coverage(
            client, change_set, aggregates.sales, has_catalogue=has_catalogue, is_complete=complete
        )
        stats = build_stats(client, aggregates.totals, change_set.product_count)
        rejection_messages = describe_rejected_files(importers)
        report = _build_report(file_import, context, importers, coverage, stats, [*warnings, *rejection_messages])
        if len(rejection_messages) == sum(importer.counts.read > 0 for importer in importers):
            raise UncommittedImportError(" ".join(rejection_messages), report)
        if complete and not is_confirmed and (hold := find_hold(client, context, change_set, importers)):
            raise UncommittedImportError(hold.message, report | {"held": hold.to_json()})
        if dry_run:
            purge_invisible_rows(client)
            return report
        has_changes |= bool(change_set.changes)
        with job_context.commit_result():
            is_exact = _commit_changes(client, context, change_set, planned_revision, aggregates, has_changes)
            dataset_state.as_queryset().update(has_full_catalogue=coverage.is_full)
            is_exact &= not concurrent_identities.commit_changes()
            client.imports.filter(pk=file_import.pk).update(
                status=Import.Status.DONE,
                report=report,
                has_catalogue=has_catalogue,
                has_full_catalogue=coverage.is_full,
            )
    except Exception:
        # A cancellation is no Exception: a cancelled or killed import must end at once, and the next job purges it.
        purge_invisible_rows(client)
        raise
    job_context.start_stage("Updating the totals of customers and products", 0.95, 1)
    aggregates.save_row_aggregates(is_exact=is_exact)
    purge_invisible_rows(client)
    return report | {"import": file_import.pk}


def undo_import(job_context: JobContext, import_id: int) -> None:
    """Undo the import `import_id`, keeping later API writes. Raises ApplicationError unless it is the latest."""
    client = job_context.client
    file_import = client.imports.filter(pk=import_id, status=Import.Status.DONE).first()
    if file_import is None or not file_import.can_undo or import_id != get_dataset_state(client).committed_import_id:
        raise ApplicationError("Only the latest import can be undone.")
    purge_invisible_rows(client)
    job_context.start_stage("Working out what the data was before", 0, 0.4)
    context = WriteContext(client.pk, file_import.previous_import_id)
    concurrent_identities = ConcurrentIdentities(context)
    resolve_without_later_imports(context)
    change_set, planned_revision = _plan_product_changes(client, context, describe_all=True)
    aggregates = compute_aggregates(client, context)
    had_full_catalogue = client.imports.filter(pk=file_import.previous_import_id, has_full_catalogue=True).exists()
    with job_context.commit_result():
        is_exact = _commit_changes(client, context, change_set, planned_revision, aggregates, has_changes=True)
        get_dataset_state(client).as_queryset().update(has_full_catalogue=had_full_catalogue)
        is_exact &= not concurrent_identities.commit_changes()
        client.imports.filter(pk=import_id).update(status=Import.Status.UNDONE)
    job_context.start_stage("Removing its rows", 0.4, 1)
    aggregates.save_row_aggregates(is_exact=is_exact)
    purge_invisible_rows(client)
    recompute_aggregates(client)


@contextmanager
def _raise_gc_threshold() -> Iterator[None]:
    """Collect garbage rarely. An import makes millions of tuples but no cycles, and GC took a fifth of its time."""
    original_thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*original_thresholds)


def _stage_files(
    job_context: JobContext,
    context: WriteContext,
    importers: list[FileImporter],
    cache: InitialImportCache,
    is_complete: bool,
) -> tuple[ProductChangeSet, int]:
    """Write the files' rows as uncommitted versions, and return the result of `_plan_product_changes`."""

    def start_file_stage(index: int, start: float, end: float, stage: str) -> FractionCallback:
        width = (end - start) / len(importers)
        return job_context.start_stage(stage, start + index * width, start + (index + 1) * width)

    for index, importer in enumerate(importers):
        importer.read_rows(start_file_stage(index, 0, 0.25, f"Reading {importer.file.name}"))
    if not any(importer.counts.read for importer in importers):
        raise ApplicationError("There are no rows to load.")
    if is_complete:
        catalogues = [importer for importer in importers if importer.catalogue_keys]
        if not catalogues:
            raise ApplicationError(
                "Only a catalogue can be marked as complete, and no file here is a list of products."
            )
        catalogue_keys = set().union(*(importer.catalogue_keys for importer in catalogues))
        record_storage.mark_missing_as_dropped(context, catalogue_keys, catalogues[0].file.as_of)
    for index, importer in enumerate(importers):
        stage = f"Finding the customers and orders of {importer.file.name}"
        importer.events.register_events(start_file_stage(index, 0.25, 0.4, stage))
    job_context.start_stage("Matching products", 0.4, 0.45)
    change_set, planned_revision = _plan_product_changes(job_context.client, context)
    if context.moved_references or context.identity_changes.identities:
        remove_duplicates(job_context.client, context)
    for index, importer in enumerate(importers):
        importer.store_events(start_file_stage(index, 0.45, 0.85, f"Storing {importer.file.name}"), cache)
    return change_set, planned_revision


def _plan_product_changes(
    client: Client, context: WriteContext, *, describe_all: bool = False
) -> tuple[ProductChangeSet, int]:
    """Return the pending changes to products, and the catalogue revision that they were computed from."""
    catalogue_revision = get_dataset_state(client).catalogue_revision
    change_set = ProductResolver(context).plan_changes(describe_all=describe_all)
    context.moved_references = change_set.moved_references
    return change_set, catalogue_revision


def _build_report(
    file_import: Import,
    context: WriteContext,
    importers: Sequence[FileImporter],
    coverage: CatalogueCoverage,
    stats: Stats,
    warnings: Sequence[str],
) -> dict[str, Any]:
    """Return the value of `Import.report`. Its keys are public."""
    placeholders, placeholder_warnings = describe_placeholders(context.identity_changes.placeholders)
    file_warnings = [warning for importer in importers for warning in importer.get_warnings()]
    return sum_counts(importer.counts for importer in importers).to_json() | {
        "files": [importer.get_report() for importer in importers],
        "placeholders": placeholders,
        "warnings": [*warnings, *placeholder_warnings, *file_warnings, *coverage.warnings],
        "unmatched": coverage.unmatched_count,
        "rejected_rows": list_first_rejections(file_import),
        "shop": stats.to_json(),
    }


def _commit_changes(
    client: Client,
    context: WriteContext,
    change_set: ProductChangeSet,
    planned_revision: int,
    aggregates: AggregateSnapshot,
    has_changes: bool,
) -> bool:
    """Make the view of `context` the committed one. Return whether no API write has happened since `aggregates`."""
    dataset_state = get_dataset_state(client)
    patched_products = Product._base_manager.filter(client=client, revision__gt=planned_revision)
    patched_pks = list(patched_products.values_list("pk", flat=True))
    change_set.apply_changes()
    dataset_state.as_queryset().update(
        committed_import_id=context.visible_import_id,
        product_count=change_set.product_count,
        revision=F("revision") + int(has_changes),
        history_version=F("history_version") + int(has_changes),
        catalogue_revision=F("catalogue_revision") + int(has_changes),
    )
    if patched_pks:
        refresh.resolve_products(WriteContext(client.pk, context.visible_import_id), product_pks=patched_pks)
        dataset_state.as_queryset().update(product_count=client.products.count())
    aggregates.save_totals()
    return dataset_state.revision == aggregates.dataset_state.revision
