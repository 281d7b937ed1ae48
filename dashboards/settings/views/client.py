"""Views for a client's details, event weights, audit log, rate limit, suspension and deletion."""

from copy import copy

from django.contrib import messages
from django.forms import ModelForm
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from comordo.clients.models import Client, Role
from comordo.clients.updates import update_client
from comordo.core.errors import ApplicationError
from comordo.workflows import privacy
from dashboards.access import DashboardRequest, require_role, require_staff
from dashboards.audit import report_change
from dashboards.pagination import paginate_rows
from dashboards.settings.forms import ClientDetailsForm, EventWeightsForm, RateLimitForm


@require_role(Role.OWNER, read_role=Role.VIEWER)
def edit_details(request: DashboardRequest, client: Client) -> HttpResponse:
    """Show and save the name, time zone, currency, language, locale and product URL template of `client`."""
    return _edit_client_fields(request, client, ClientDetailsForm, "settings/details.html")


@require_role(Role.OWNER, read_role=Role.VIEWER)
def edit_event_weights(request: DashboardRequest, client: Client) -> HttpResponse:
    """Show and save the training weight of each event type."""
    form = EventWeightsForm(request.POST or None, initial=client.event_weights)
    if not form.is_valid():
        return render(request, "settings/weights.html", {"form": form})
    if form.weights != client.event_weights:
        update_client(client, event_weights=form.weights)
        summary = ", ".join(f"{event_type} {weight:g}" for event_type, weight in form.weights.items())
        report_change(request, f"Set the event weights to {summary or 'the defaults'}.")
    return redirect("settings-weights", client.slug)


def show_audit_log(request: DashboardRequest, client: Client) -> HttpResponse:
    """List the audit log entries of `client`, newest first."""
    return render(request, "settings/audit_log.html", {"page": paginate_rows(request, client.audit_log_entries.all())})


@require_staff
def edit_rate_limit(request: DashboardRequest, client: Client) -> HttpResponse:
    """Show the staff's service tab, and save the API rate limit of `client`."""
    return _edit_client_fields(request, client, RateLimitForm, "settings/service.html")


@require_staff
@require_POST
def suspend_client(request: DashboardRequest, client: Client) -> HttpResponse:
    """Block the API keys and members of `client`."""
    update_client(client, suspended=True)
    report_change(request, "Suspended the shop.")
    return redirect("settings-service", client.slug)


@require_staff
@require_POST
def resume_client(request: DashboardRequest, client: Client) -> HttpResponse:
    """End the suspension of `client`."""
    update_client(client, suspended=False)
    report_change(request, "Resumed the shop.")
    return redirect("settings-service", client.slug)


@require_staff
@require_POST
def delete_client(request: DashboardRequest, client: Client) -> HttpResponse:
    """Delete `client` and all its data, if the posted `confirmation` is its slug."""
    try:
        if request.POST.get("confirmation", "").strip() != client.slug:
            raise ApplicationError(f"Nothing was deleted. Type “{client.slug}” to confirm.")
        privacy.delete_client(client)
    except ApplicationError as error:
        messages.error(request, str(error))
        return redirect("settings-service", client.slug)
    messages.success(request, f"Deleted {client} and all its data.")
    return redirect("clients")


def _edit_client_fields(
    request: DashboardRequest, client: Client, form_class: type[ModelForm], template_name: str
) -> HttpResponse:
    """Render `form_class` for `client`. If it is valid, save and log the fields that changed instead."""
    # A ModelForm writes even invalid input to its instance, and the base template displays `client`.
    form = form_class(request.POST or None, instance=copy(client))
    if not form.is_valid():
        return render(request, template_name, {"form": form})
    if changed_values := {name: value for name, value in form.cleaned_data.items() if value != getattr(client, name)}:
        descriptions = [
            f"{str(form[name].label).lower()} from {_quote_value(getattr(client, name))} to {_quote_value(value)}"
            for name, value in changed_values.items()
        ]
        update_client(client, **changed_values)
        report_change(request, f"Changed the {'; '.join(descriptions)}.")
    return redirect(request.path)


def _quote_value(value: object) -> str:
    return f"“{value}”" if value else "nothing"
