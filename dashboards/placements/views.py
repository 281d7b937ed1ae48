"""Views for placements, shop-wide rules and reason templates, and the rule editor that experiments also use."""

import secrets
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from comordo.clients.models import Client
from comordo.core.errors import ApplicationError
from comordo.serving import placements
from comordo.serving.context import get_serving_context
from comordo.serving.models import Kind
from comordo.serving.placements import PlacementSettings
from comordo.serving.reasons import Reason
from comordo.serving.rules import RULE_CLASSES
from comordo.workflows.placements import publish_placement
from dashboards.access import DashboardRequest
from dashboards.audit import report_change
from dashboards.forms import get_query_parameter
from dashboards.placements.forms.placements import (
    NewPlacementForm,
    PlacementSettingsForm,
    PreviewForm,
    ReasonTemplatesForm,
    RulesForm,
)
from dashboards.placements.forms.rules import TERM_LIST_FIELDS, RuleForm
from dashboards.placements.forms.widgets import get_suggestions
from dashboards.placements.presenters import (
    ACTION_LABELS,
    KIND_DISPLAYS,
    build_default_preview_query,
    build_editor_preview,
    build_placement_cards,
    summarize_rules,
)


def list_placements(request: DashboardRequest, client: Client) -> HttpResponse:
    """List the placements of `client`. A POST creates one as a copy of another."""
    serving_context = get_serving_context(client.pk)
    form = NewPlacementForm(serving_context, request.POST or None)
    if form.is_valid():
        try:
            placement = placements.create_placement(client, form.settings)
        except ApplicationError as error:
            form.add_error(None, str(error))
        else:
            report_change(request, f"Created the placement {placement}.")
            return redirect("placement", client.slug, placement.pk)
    context = {"cards": build_placement_cards(client, serving_context), "form": form}
    return render(request, "placements/index.html", context)


def edit_placement(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Show the editor for the placement `pk`, and save its settings."""
    placement = get_object_or_404(client.placements, pk=pk)
    serving_context, saved_settings = get_serving_context(client.pk), PlacementSettings.from_placement(placement)
    form = PlacementSettingsForm(serving_context, saved_settings, request.POST or None)
    if should_save_form(request, form):
        settings = form.settings
        publish_placement(client, settings, request.user)
        algorithm_suffix = f" by {settings.algorithm}" if settings.algorithm else ""
        list_summary = f"{settings.length} from “{settings.kind.label}”{algorithm_suffix}"
        rule_summary = summarize_rules(settings.rules, serving_context.catalogue)
        report_change(request, f"Saved the placement {placement}. It shows {list_summary}, with {rule_summary}.")
        return redirect("placement", client.slug, pk)
    context = {
        "placement": placement,
        "experiment": client.experiments.filter(placement=placement.name, ended_at=None).first(),
        "description": KIND_DISPLAYS[saved_settings.kind].description,
        "is_built_in": placement.name in Kind.values,
    }
    return render_editor(request, "placements/edit.html", form, saved_settings, **context)


@require_POST
def delete_placement(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Delete the placement `pk`."""
    placement = get_object_or_404(client.placements, pk=pk)
    try:
        placements.delete_placement(placement)
    except ApplicationError as error:
        messages.error(request, str(error))
        return redirect("placement", client.slug, pk)
    report_change(request, f"Deleted the placement {placement}.")
    return redirect("placements", client.slug)


def edit_shop_rules(request: DashboardRequest, client: Client) -> HttpResponse:
    """Show the editor for the rules that apply to all placements, and save them."""
    serving_context = get_serving_context(client.pk)
    form = RulesForm(serving_context, serving_context.shop_rules, request.POST or None)
    if should_save_form(request, form):
        rules = form.rule_forms.valid_rules
        placements.save_shop_rules(client, rules)
        report_change(request, f"Saved the shop-wide rules, with {summarize_rules(rules, serving_context.catalogue)}.")
        return redirect("shop-rules", client.slug)
    return render_editor(request, "placements/shop_rules.html", form, None)


def edit_reason_templates(request: DashboardRequest, client: Client) -> HttpResponse:
    """Show and save the client's custom explanation templates."""
    saved_templates = placements.get_serving_settings(client).reason_templates
    form = ReasonTemplatesForm(client.language, saved_templates, request.POST or None)
    if form.is_valid():
        placements.save_reason_templates(client, {Reason(name): text for name, text in form.cleaned_data.items()})
        report_change(request, "Saved the wording of reasons.")
        return redirect("wording", client.slug)
    return render(request, "placements/reason_templates.html", {"form": form})


def show_blank_rule(request: DashboardRequest, client: Client, action: str) -> HttpResponse:
    """Render the fragment that the editor appends for a new rule of the type `action`."""
    if action not in RULE_CLASSES:
        raise Http404
    rule_form = RuleForm(get_serving_context(client.pk), action, key=secrets.token_hex(4))
    return render(request, "placements/rule.html", {"rule_form": rule_form})


def suggest_terms(request: DashboardRequest, client: Client, source: str) -> JsonResponse:
    """Return the autocomplete options in `source` for the text in `?q=`."""
    if source not in (*TERM_LIST_FIELDS, "customers"):
        raise Http404
    options = get_suggestions(get_serving_context(client.pk), source, get_query_parameter(request, "q"))
    return JsonResponse({"options": options})


def should_save_form(request: DashboardRequest, form: RulesForm) -> bool:
    """Return whether the user pressed Save and `form` can be saved. htmx posts previews to the same URL."""
    return request.method == "POST" and "HX-Request" not in request.headers and form.can_save()


def render_editor(
    request: DashboardRequest,
    template_name: str,
    form: RulesForm,
    saved_settings: PlacementSettings | None,
    **context: Any,
) -> HttpResponse:
    """Render the rule editor with a preview of the unsaved `form` or, for an htmx request, only that preview.

    `saved_settings` is None when `form` edits the shop-wide rules.
    """
    serving_context, is_shop_wide = form.serving_context, saved_settings is None
    preview_query = request.POST or request.GET or build_default_preview_query(serving_context, saved_settings)
    preview_form = PreviewForm(serving_context, preview_query, has_placement_field=is_shop_wide)
    settings = saved_settings or serving_context.placements[preview_form.placement_name]
    shop_rules = serving_context.shop_rules
    if form.is_valid() and isinstance(form, PlacementSettingsForm):
        settings = form.settings
    elif form.is_valid():
        shop_rules = form.rule_forms.valid_rules
    preview = build_editor_preview(
        serving_context,
        settings,
        shop_rules,
        preview_form.recommendation_request,
        preview_form.day or serving_context.today,
        is_shop_wide=is_shop_wide,
    )
    context |= {
        "form": form,
        "preview_form": preview_form,
        "action_labels": ACTION_LABELS,
        "warnings": [*_describe_form_errors(form), *preview.warnings],
        "has_products": not serving_context.catalogue.products.is_empty(),
        "ranked_rows": preview.ranked_rows,
        "removed_rows": preview.removed_rows,
    }
    return render(request, "placements/preview.html" if "HX-Request" in request.headers else template_name, context)


def _describe_form_errors(form: RulesForm) -> list[str]:
    invalid_rule_forms = [rule_form for rule_form in form.rule_forms if rule_form.errors]
    return [
        *(f"{field.label}: {error}" for field in form for error in field.errors),
        *(f"The rule “{rule_form.title}” is not finished, and is left out." for rule_form in invalid_rule_forms),
    ]
