"""Views for export files, data subject requests (access and erasure), and the retention period."""

from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

from django.core.exceptions import PermissionDenied
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from comordo.clients.models import Client, Role
from comordo.core.errors import ApplicationError
from comordo.core.http import create_download_response
from comordo.jobs.kinds import ERASE, EXPIRE_HISTORY
from comordo.serving.context import get_serving_context
from comordo.serving.exports import Subject, recommendations
from comordo.serving.exports.export import create_export
from comordo.shop.aggregates.stats import get_stats
from comordo.shop.identity.lookup import AmbiguousIdentifierError, find_data_subject
from comordo.shop.queries import export_frames
from comordo.workflows import privacy
from dashboards.access import DashboardRequest, require_role
from dashboards.audit import report_change
from dashboards.customers.views import get_customer_or_404
from dashboards.exports.forms import PERSONAL_DATA_SUBJECTS, CustomerLookupForm, ExportSelection, RetentionForm

PREVIEW_ROW_COUNT = 8
MAX_LISTED_JOBS = 5
DATA_EXPORT_COLUMNS = {
    Subject.INTERACTIONS: export_frames.EVENT_COLUMNS,
    Subject.PRODUCTS: export_frames.PRODUCT_COLUMNS,
}


@require_safe
def show_export_form(request: DashboardRequest, client: Client, error_message: str = "") -> HttpResponse:
    """Show the export form, with a preview and the equivalent API call and command."""
    serving_context = get_serving_context(client.pk)
    selection = ExportSelection(request.GET, serving_context, allow_personal_data=request.access.can_edit)
    context = {
        "selection": selection,
        "error_message": error_message,
        "stats": get_stats(client),
        "is_trained": serving_context.model_bundle is not None,
        "api_url": request.build_absolute_uri(f"/api/v1/exports?{urlencode(selection.parameters)}"),
        "command": selection.format_command(client.slug),
        **_build_preview_context(client, selection),
    }
    return render(request, "exports/index.html", context)


def _build_preview_context(client: Client, selection: ExportSelection) -> dict[str, Any]:
    """Return the export's `columns` and, for recommendations, its first `rows`."""
    if selection.subject in DATA_EXPORT_COLUMNS:
        return {"columns": DATA_EXPORT_COLUMNS[selection.subject]}
    options = selection.list_options
    frames = recommendations.generate_tables(
        client, selection.subject, options.get("placement"), options.get("n"), max_lists=PREVIEW_ROW_COUNT
    )
    preview = next(frames).head(PREVIEW_ROW_COUNT)
    return {"columns": preview.columns, "rows": preview.to_dicts()}


@require_safe
def download_export(request: DashboardRequest, client: Client) -> HttpResponseBase:
    """Stream the selected export, or show the form with its errors. Personal data requires the editor role."""
    if request.GET.get("subject") in PERSONAL_DATA_SUBJECTS and not request.access.can_edit:
        raise PermissionDenied
    selection = ExportSelection(
        request.GET, get_serving_context(client.pk), allow_personal_data=request.access.can_edit
    )
    if not selection.is_valid():
        return show_export_form(request, client)
    try:
        export = create_export(client, selection.parameters)
    except ApplicationError as error:
        return show_export_form(request, client, str(error))
    return create_download_response(export.filename, export.content_type, export.chunks)


@require_role(Role.EDITOR)
def find_personal_data(request: DashboardRequest, client: Client) -> HttpResponse:
    """Look up customers by an identifier. It is sent by POST, to keep it out of browser histories and proxy logs."""
    form, customers = CustomerLookupForm(request.POST or None), []
    if form.is_valid():
        try:
            customer_pks = [find_data_subject(client, form.cleaned_data["customer"]) or 0]
            no_match_message = "The shop has no customer by this name. Give the whole id, address or number."
        except AmbiguousIdentifierError as error:
            customer_pks, no_match_message = list(error.customers), str(error)
        matches = client.customers.exclude(customer_id="").filter(pk__in=customer_pks)
        if not (customers := list(matches.order_by("-last_purchase_time"))):
            form.add_error("customer", no_match_message)
    return _render_personal_data_page(request, client, lookup_form=form, customers=customers)


@require_role(Role.OWNER)
@require_POST
def edit_retention(request: DashboardRequest, client: Client) -> HttpResponse:
    """Set the retention period. One that may delete existing history must be confirmed first."""
    form = RetentionForm(request.POST)
    if not form.is_valid():
        return _render_personal_data_page(request, client, retention_form=form)
    days = form.cleaned_data["retention_days"]
    if days == client.retention_days:
        return redirect("personal-data", client.slug)
    if days and "confirmed" not in request.POST:
        stats, cutoff = get_stats(client), timezone.now() - timedelta(days)
        if stats.interactions and (stats.first is None or stats.first < cutoff):
            return _render_personal_data_page(
                request, client, retention_form=form, cutoff=cutoff, days=days, stats=stats
            )
    job = privacy.set_retention_period(client, days, request.user)
    report_change(request, f"Set history to be kept for {f'{days:,} days' if days else 'good'}.")
    return redirect("job", client.slug, job.pk) if job else redirect("personal-data", client.slug)


@require_role(Role.EDITOR)
@require_safe
def download_personal_data(request: DashboardRequest, client: Client, pk: int) -> HttpResponseBase:
    """Download all stored data about the customer `pk` as JSON."""
    personal_data = privacy.export_personal_data(get_customer_or_404(client, pk))
    return create_download_response(f"{client.slug}-personal-data.json", "application/json", [personal_data.to_json()])


@require_role(Role.OWNER)
@require_POST
def erase_personal_data(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Erase the customer `pk`, and redirect to the job that completes the erasure."""
    erasure = privacy.erase_customer(client, get_customer_or_404(client, pk).pk, request.user)
    report_change(request, "Erased a customer.")
    return redirect("job", client.slug, erasure.job.pk)


def _render_personal_data_page(request: DashboardRequest, client: Client, **extra_context: object) -> HttpResponse:
    context = {
        "lookup_form": CustomerLookupForm(),
        "retention_form": RetentionForm(initial={"retention_days": client.retention_days}),
        "jobs": client.jobs.filter(kind__in=[ERASE.name, EXPIRE_HISTORY.name]).defer("log")[:MAX_LISTED_JOBS],
    }
    return render(request, "exports/personal.html", context | extra_context)
