"""The personas page, and the staff-only data analysis tabs."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from comordo.clients.models import Client, Role
from comordo.core.db import write_transaction
from comordo.insights.mailing_lists import iter_persona_mailing_lists
from comordo.insights.models import MAX_CLUSTERS, MIN_CLUSTERS, Analysis, Persona
from comordo.jobs import queue
from comordo.workflows import analysis
from dashboards.access import DashboardRequest, require_role, require_staff
from dashboards.audit import report_change
from dashboards.downloads import stream_frames_as_csv
from dashboards.insights.forms import AnalysisForm, PersonaNameForm
from dashboards.insights.presenters import (
    build_compactness_context,
    build_connectivity_context,
    build_persona_cards,
    build_summary_context,
    get_analysis_status,
)


@require_staff
def show_summary(request: DashboardRequest, client: Client) -> HttpResponse:
    """Render the summary tab: counts, reach and degree distributions."""
    return _render_tab(request, client, "summary", build_summary_context)


@require_staff
def show_compactness(request: DashboardRequest, client: Client) -> HttpResponse:
    """Render the compactness tab: k-means clusters of customers."""
    return _render_tab(request, client, "compactness", build_compactness_context)


@require_staff
def show_connectivity(request: DashboardRequest, client: Client) -> HttpResponse:
    """Render the connectivity tab: spectral clusters of the customer-product graph."""
    return _render_tab(request, client, "connectivity", build_connectivity_context)


@require_POST
def start_analysis(request: DashboardRequest, client: Client) -> HttpResponse:
    """Queue an analysis with the posted cluster count, and redirect to its job."""
    form = AnalysisForm(request.POST)
    if not form.is_valid():
        messages.error(request, f"Choose a number from {MIN_CLUSTERS} to {MAX_CLUSTERS}, or leave it automatic.")
        return redirect("insights", client.slug)
    job = queue.dispatch_job(analysis.create_analysis_job(client, form.cleaned_data["clusters"], request.user))
    return redirect("job", client.slug, job.pk)


def _render_tab(
    request: DashboardRequest, client: Client, tab: str, build_context: Callable[[Analysis], dict[str, Any]]
) -> HttpResponse:
    status = get_analysis_status(client)
    tab_context = build_context(status.analysis) if status.analysis else {}
    return render(request, f"insights/{tab}.html", {"status": status, "tab": tab, **tab_context})


def list_personas(request: DashboardRequest, client: Client) -> HttpResponse:
    """Render a card for each persona of the current analysis."""
    status = get_analysis_status(client)
    cards = build_persona_cards(status.analysis) if status.analysis else []
    unassigned_count = (
        status.analysis.customer_count - sum(card.persona.size for card in cards) if status.analysis else 0
    )
    return render(
        request, "insights/personas.html", {"status": status, "cards": cards, "unassigned_count": unassigned_count}
    )


@require_POST
def rename_persona(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Save the posted custom name of the persona `pk`."""
    with write_transaction(client.pk):
        persona = _get_current_persona(client, pk)
        old_name = persona.name
        form = PersonaNameForm(request.POST, instance=persona)
        if not form.is_valid():
            messages.error(request, f"“{old_name}” was not renamed. {form.errors['custom_name'][0]}")
        elif form.save().name != old_name:
            report_change(request, f"Renamed the persona “{old_name}” to “{persona.name}”.")
    return redirect("insights", client.slug)


@require_role(Role.EDITOR)
def download_persona_customers(request: DashboardRequest, client: Client, pk: int) -> StreamingHttpResponse:
    """Return the members of the persona `pk` as a CSV mailing list."""
    persona = _get_current_persona(client, pk)
    filename = f"{client.slug}-{slugify(persona.name, allow_unicode=True) or 'persona'}.csv"
    return stream_frames_as_csv(filename, iter_persona_mailing_lists(persona))


def _get_current_persona(client: Client, pk: int) -> Persona:
    return get_object_or_404(client.personas, pk=pk, analysis__is_current=True)
