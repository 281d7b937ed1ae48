"""Views for uploads, import reports, the questions at which an import stops, and merging unmatched products."""

from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from comordo.clients.audit import write_audit_log
from comordo.clients.models import Client, Role
from comordo.core.errors import ApplicationError
from comordo.jobs import queue
from comordo.jobs.kinds import ImportArguments
from comordo.shop.catalogue import merging
from comordo.shop.imports import reporting, uploads
from comordo.shop.models import Import
from comordo.shop.queries.browse import search_products
from comordo.shop.write_context import get_dataset_state
from comordo.workflows import imports
from dashboards.access import DashboardRequest, require_role
from dashboards.audit import report_change
from dashboards.downloads import stream_rows_as_csv
from dashboards.forms import get_query_parameter
from dashboards.imports.forms import ImportConfirmationForm, parse_corrections
from dashboards.imports.presenters import build_file_cards
from dashboards.pagination import paginate_rows
from readers import limits

MAX_MERGE_CANDIDATES = 8
MAX_LISTED_MERGES = 50


def list_imports(request: DashboardRequest, client: Client) -> HttpResponse:
    """Show the upload form, the pending uploads and the finished imports."""
    context = {
        "page": paginate_rows(request, _get_finished_imports(client).select_related("created_by")),
        "pending_uploads": imports.list_pending_uploads(client) if request.access.can_edit else [],
        "has_unmatched": merging.has_catalogue(client) and merging.list_unmatched_products(client).exists(),
        "max_bytes": limits.MAX_FILE_BYTES,
        "max_size_label": limits.format_size(limits.MAX_FILE_BYTES),
        "max_files": uploads.MAX_FILES,
        "too_large_message": uploads.TOO_LARGE,
    }
    return render(request, "imports/index.html", context)


def show_import(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Show the report of the import `pk`."""
    file_import = get_object_or_404(_get_finished_imports(client), pk=pk)
    return render(request, "imports/detail.html", {"file_import": file_import, "report": file_import.report})


def download_rejected_rows(request: DashboardRequest, client: Client, pk: int) -> StreamingHttpResponse:
    """Download the file, line and reason of each row that the import `pk` rejected."""
    rejections = reporting.iter_rejections(get_object_or_404(_get_finished_imports(client), pk=pk))
    return stream_rows_as_csv(f"rejected-rows-{pk}.csv", reporting.REJECTION_COLUMNS, rejections)


@require_POST
def undo_import(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Enqueue the job that undoes the import `pk`."""
    file_import = get_object_or_404(_get_finished_imports(client), pk=pk)
    try:
        job = queue.dispatch_job(imports.create_undo_job(file_import, request.user))
    except ApplicationError as error:
        messages.error(request, str(error))
        return redirect("import", client.slug, pk)
    write_audit_log(client, request.user, f"Undid the import of {file_import}.")
    return redirect("job", client.slug, job.pk)


def _get_finished_imports(client: Client) -> QuerySet[Import]:
    return client.imports.exclude(status=Import.Status.LOADING)


@csrf_exempt  # `_save_upload` does the CSRF check. That reads the whole body, so the size is checked first.
@require_POST
def upload_files(request: DashboardRequest, client: Client) -> HttpResponse:
    """Store the posted files as an upload, and redirect to its review page."""
    try:
        uploads.check_size(int(request.headers.get("Content-Length") or 0))
        response = _save_upload(request, client)
    except ApplicationError as error:
        messages.error(request, str(error))
        response = redirect("imports", client.slug)
    if "HX-Request" in request.headers and "Location" in response:
        return HttpResponseClientRedirect(response["Location"])
    return response


@csrf_protect
def _save_upload(request: DashboardRequest, client: Client) -> HttpResponse:
    # static/imports.js sends each file's modification time, in Unix milliseconds.
    timestamps = request.POST.get("modified", "")[:500].split()
    modified_seconds = [int(timestamp) / 1000 if timestamp.isdecimal() else 0 for timestamp in timestamps]
    upload_id = uploads.save_upload(client, request.FILES.getlist("files"), modified_seconds)
    return redirect("upload-review", client.slug, upload_id)


@require_role(Role.EDITOR)
def review_upload(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Show how the upload `pk` is read, with the posted corrections. A POST with `confirm` enqueues its import."""
    previous_job = imports.get_latest_upload_job(client, pk)
    if previous_job and not previous_job.can_retry:
        return redirect("job", client.slug, previous_job.pk)
    if not (paths := uploads.fetch_files(client, pk)):
        raise Http404
    if request.method == "POST":
        form = ImportConfirmationForm(request.POST)
        corrections = parse_corrections(request.POST, len(paths))
    else:
        form = ImportConfirmationForm.from_job(previous_job)
        corrections = ImportArguments.from_json(previous_job.arguments).corrections if previous_job else []
    cards, warnings = build_file_cards(client, paths, corrections)
    can_import = not any(card.error for card in cards)
    if "confirm" in request.POST and can_import and form.is_valid():
        job = imports.enqueue_reviewed_upload(client, pk, request.user, corrections=corrections, **form.cleaned_data)
        return redirect("job", client.slug, job.pk)
    context = {
        "upload_id": pk,
        "cards": cards,
        "warnings": warnings,
        "can_import": can_import,
        "form": form,
        "failed_job": previous_job if request.method == "GET" else None,
        "has_catalogue": any(card.preview and card.preview.kind == "products" for card in cards),
    }
    return render(request, "imports/review.html", context)


@require_POST
def discard_upload(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Delete the upload `pk`, or redirect to the job that is importing it."""
    if not uploads.list_file_names(client, pk):
        raise Http404
    try:
        imports.discard_upload(client, pk)
    except imports.UploadInUseError as error:
        return redirect("job", client.slug, error.job.pk)
    messages.success(request, "The upload was deleted, and nothing was loaded.")
    return redirect("imports", client.slug)


@require_POST
def confirm_import(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Import the complete catalogue that the job `pk` held for confirmation."""
    job = get_object_or_404(client.jobs, pk=pk, result__has_key="held")
    try:
        job = imports.confirm_job(job, request.user)
    except ApplicationError as error:
        messages.error(request, str(error))
    return redirect("job", client.slug, job.pk)


@require_POST
def answer_guest_sales(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Repeat the import job `pk` with the posted `answer` to whether its guest sales are duplicates."""
    job = get_object_or_404(client.jobs, pk=pk, result__has_key="guest_sales")
    try:
        job = imports.answer_guest_sales(job, request.POST.get("answer", ""), request.user)
    except ApplicationError as error:
        messages.error(request, str(error))
    return redirect("job", client.slug, job.pk)


@require_POST
def discard_import(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Close the open question of the import job `pk` without importing."""
    imports.discard_job(get_object_or_404(client.jobs, pk=pk))
    return redirect("job", client.slug, pk)


def list_unmatched_products(request: DashboardRequest, client: Client) -> HttpResponse:
    """List the products that are in interactions but not in the catalogue, and the latest manual merges."""
    merged_references = merging.list_merged_references(client)[:MAX_LISTED_MERGES]
    context = {
        "page": paginate_rows(request, merging.list_unmatched_products(client).defer("description")),
        # References with the same label are merged and unmerged together, so each label is listed once.
        "merged_references": {str(reference): reference for reference in merged_references}.values(),
        "has_catalogue": merging.has_catalogue(client),
        "has_full_catalogue": get_dataset_state(client).has_full_catalogue,
    }
    return render(request, "imports/unmatched.html", context)


@require_role(Role.EDITOR)
def merge_unmatched_product(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Show merge candidates for the unmatched product `pk`, and merge it into the posted `target`."""
    source = get_object_or_404(merging.list_unmatched_products(client), pk=pk)
    if request.method == "POST":
        target_pk = request.POST.get("target", "")[:18]  # 18 digits always fit in a 64-bit integer.
        target = get_object_or_404(client.products, pk=int(target_pk) if target_pk.isdecimal() else 0)
        try:
            merging.merge_products(source, target)
        except ApplicationError as error:
            messages.error(request, str(error))
        else:
            report_change(request, f"Merged {source} into {target}.")
            return redirect("unmatched", client.slug)
    if search_text := get_query_parameter(request, "q").strip():
        candidates = list(search_products(client, search_text).exclude(pk=pk)[:MAX_MERGE_CANDIDATES])
    else:
        candidates = merging.suggest_merge_targets(source, MAX_MERGE_CANDIDATES)
    context = {"source": source, "search_text": search_text, "candidates": candidates}
    return render(request, "imports/merge.html", context)


@require_POST
def undo_product_merge(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Undo the manual merge of the product reference `pk`."""
    reference = get_object_or_404(merging.list_merged_references(client), pk=pk)
    merging.undo_merge(reference)
    report_change(request, f"Took back the merge of {reference}.")
    return redirect("unmatched", client.slug)
