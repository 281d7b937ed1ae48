"""The results page and the experiment pages."""

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_POST

from comordo.clients.models import Client, Role
from comordo.core.errors import ApplicationError
from comordo.results import reports, retention, rollup
from comordo.results.attribution.state import WINDOW_DAYS_RANGE, get_attribution_state, set_attribution_window
from comordo.results.csv_export import build_csv_response
from comordo.results.currencies import get_current_currency, get_default_currency
from comordo.results.experiments import lifecycle
from comordo.results.experiments.analysis import analyse_experiment
from comordo.results.tracking import is_treatment_ready
from comordo.serving.context import get_serving_context
from comordo.serving.placements import PlacementSettings
from comordo.shop.write_context import get_dataset_state
from comordo.workflows import experimentation
from dashboards.access import DashboardRequest, require_role
from dashboards.audit import report_change
from dashboards.pagination import paginate_rows
from dashboards.placements.forms.placements import PlacementSettingsForm
from dashboards.placements.views import render_editor, should_save_form
from dashboards.results import charts, presenters
from dashboards.results.forms import ExperimentForm, FilterForm, WindowForm

PERIOD_PRESETS = {7: "7 days", 30: "30 days", 90: "90 days", 365: "Year"}
MAX_PRODUCT_ROWS, MAX_DAY_ROWS = 10, 92


def show_results(request: DashboardRequest, client: Client) -> HttpResponse:
    """Render the metrics for the period and placement in the query string."""
    rollup.refresh_metrics(client)
    form = FilterForm(client, request.GET)
    period, placement = form.period, form.get_value("placement")
    summary = reports.get_summary(client, period, placement)
    metric = form.get_value("show", presenters.select_default_metric(summary))
    placement_metrics = reports.get_placement_metrics(client, period)
    placement_names = [*client.placements.values_list("name", flat=True), *placement_metrics, placement]
    today = retention.get_current_day(client)
    context = {
        "form": form,
        "summary": summary,
        "growth": presenters.compute_growth(summary),
        "has_metrics": client.placement_metrics.exists(),
        "presets": PERIOD_PRESETS,
        "selected_preset": period.day_count if period.end == today else None,
        "placement": placement,
        "placement_names": dict.fromkeys(placement_names),
        "metric": metric,
        "metric_title": charts.METRIC_TITLES[metric],
        "chart": charts.plot_daily_metric(summary, metric),
        "placement_metrics": {name: metrics for name, metrics in placement_metrics.items() if placement in ("", name)},
        "product_metrics": reports.get_top_product_metrics(client, period, placement, MAX_PRODUCT_ROWS),
        "latest_days": list(summary.daily_metrics.items())[::-1][:MAX_DAY_ROWS],
        "first_product_date": retention.get_first_product_metrics_date(client),
        "mutable_days": (today - retention.compute_first_mutable_date(client, get_attribution_state(client))).days,
        "window_range": WINDOW_DAYS_RANGE,
    }
    return render(request, "results/index.html", context)


def download_results(request: DashboardRequest, client: Client) -> HttpResponseBase:
    """Return the filtered metrics as CSV, or the results page with errors if the filters are invalid."""
    form = FilterForm(client, request.GET)
    if not form.is_valid():
        return show_results(request, client)
    return build_csv_response(client, form.get_value("by", "day"), form.period, form.get_value("placement"))


@require_POST
def update_attribution_window(request: DashboardRequest, client: Client) -> HttpResponse:
    """Save the posted attribution window."""
    form = WindowForm(request.POST)
    if form.is_valid():
        days = form.cleaned_data["days"]
        set_attribution_window(client, days)
        report_change(request, f"Set the attribution window to {days} day{'s' * (days > 1)}.")
    else:
        messages.error(request, f"The window must be from {WINDOW_DAYS_RANGE[0]} to {WINDOW_DAYS_RANGE[-1]} days.")
    return redirect("results", client.slug)


def list_experiments(request: DashboardRequest, client: Client) -> HttpResponse:
    """Render a page of the client's experiments with their verdicts."""
    rollup.refresh_metrics(client)
    page = paginate_rows(request, client.experiments.all())
    return render(
        request, "results/experiments.html", {"page": page, "analyses": list(map(analyse_experiment, page.rows))}
    )


@require_role(Role.EDITOR)
def create_experiment(request: DashboardRequest, client: Client) -> HttpResponse:
    """Render the new-experiment form. When it is valid, start the experiment or redirect to the settings editor."""
    form = ExperimentForm(get_serving_context(client.pk), request.POST or None, request.GET.get("placement", ""))
    if form.is_valid():
        if form.cleaned_data["against"] != "settings":
            return _start_experiment(request, form, *form.build_treatment())
        query = {name: form.cleaned_data[name] for name in ("placement", "against", "share", "goal")}
        return redirect(f"{reverse('experiment-settings', args=[client.slug])}?{urlencode(query)}")
    return render(request, "results/new.html", {"form": form})


@require_role(Role.EDITOR)
def edit_treatment_settings(request: DashboardRequest, client: Client) -> HttpResponse:
    """Render the editor for a manually configured treatment. The query string holds the first step's values."""
    serving_context = get_serving_context(client.pk)
    experiment_form = ExperimentForm(serving_context, request.GET)
    if not experiment_form.is_valid():
        return render(request, "results/new.html", {"form": experiment_form})
    form = PlacementSettingsForm(serving_context, experiment_form.control_settings, request.POST or None)
    if should_save_form(request, form):
        return _start_experiment(
            request,
            experiment_form,
            form.settings,
            presenters.build_treatment_title(
                experiment_form.control_settings, form.settings, serving_context.catalogue
            ),
        )
    request.GET = QueryDict()  # Otherwise the editor would parse the first step's values as preview parameters.
    return render_editor(
        request,
        "results/new_settings.html",
        form,
        experiment_form.control_settings,
        experiment_values=experiment_form.cleaned_data,
    )


def show_experiment(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Render the verdict, intervals and settings of the experiment `pk`."""
    rollup.refresh_metrics(client)
    experiment, serving_context = get_object_or_404(client.experiments, pk=pk), get_serving_context(client.pk)
    analysis, control = analyse_experiment(experiment), PlacementSettings.model_validate(experiment.control)
    current_settings = serving_context.placements.get(experiment.placement, control)
    is_waiting = not experiment.ended_at and not is_treatment_ready(serving_context, experiment)
    dataset_state = get_dataset_state(client)
    context = {
        "experiment": experiment,
        "placement": client.placements.filter(name=experiment.placement).first(),
        "analysis": analysis,
        "goal_comparisons": presenters.build_goal_comparisons(analysis),
        "setting_comparisons": presenters.compare_settings(
            control, experiment.treatment_settings, serving_context.catalogue
        ),
        "was_edited": not experiment.adopted and current_settings.model_dump() != control.model_dump(),
        "is_waiting": is_waiting,
        "chart": charts.plot_daily_lift(experiment),
        "currency": experiment.currency or get_default_currency(client, dataset_state),
        "shop_currency": get_current_currency(client, dataset_state),
        "max_days": retention.get_max_experiment_days(client),
        "days_until_limit": retention.get_max_experiment_days(client) - analysis.elapsed_days,
    }
    return render(request, "results/experiment.html", context)


@require_POST
def end_experiment(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """End the experiment `pk` and leave the placement's settings unchanged."""
    experiment = get_object_or_404(client.experiments, pk=pk)
    if not experiment.ended_at:
        lifecycle.end_experiment(experiment)
        report_change(request, f"Ended the experiment “{experiment.title}”. {experiment.placement} keeps its settings.")
    return redirect("experiment", client.slug, pk)


@require_POST
def adopt_treatment(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """End the experiment `pk` and save its treatment as the placement's settings."""
    experiment = get_object_or_404(client.experiments, pk=pk)
    try:
        if not experiment.adopted:
            experimentation.adopt_treatment(experiment, request.user)
            report_change(request, f"Adopted “{experiment.title}” for everyone in {experiment.placement}.")
    except ApplicationError as error:
        messages.error(request, str(error))
    return redirect("experiment", client.slug, pk)


def _start_experiment(
    request: DashboardRequest, experiment_form: ExperimentForm, treatment: PlacementSettings, title: str
) -> HttpResponse:
    client, values = request.access.client, experiment_form.cleaned_data
    try:
        experiment = experimentation.start_experiment(
            client, treatment, title, values["share"], values["goal"], request.user
        )
    except ApplicationError as error:
        experiment_form.add_error(None, str(error))
        return render(request, "results/new.html", {"form": experiment_form})
    report_change(request, f"Started the experiment “{title}” in {experiment.placement}.")
    return redirect("experiment", client.slug, experiment.pk)
