"""Compares each client's latest algorithm comparison, as the thesis compares its data sets."""

from django.db.models import Max
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse

from comordo.clients.models import Client
from comordo.training.models import TuningRun
from comordo.training.studies.config import StudyKind
from comordo.training.studies.measurements import Measurement, load_measurements
from dashboards.access import DashboardRequest, require_staff
from dashboards.research.charts.measurement_charts import plot_grouped_bars
from dashboards.research.presenters.labels import METRIC_LABELS
from dashboards.research.presenters.measurement_sections import TIME_LABELS
from dashboards.research.presenters.sections import Cell, Section, Table, build_measurement_cell
from dashboards.research.views.downloads import build_csv_download, build_csv_record

MAX_CLIENTS = 12


@require_staff
def show_client_comparison(request: DashboardRequest, client: Client) -> HttpResponse:
    """Render the quality and duration of each algorithm for up to `MAX_CLIENTS` clients."""
    studies = _list_latest_studies()
    measurements_by_client = {study.client.slug: _list_successful_measurements(study) for study in studies}
    recorded_keys = {
        key
        for measurements in measurements_by_client.values()
        for measurement in measurements
        for key in measurement.values
    }
    metric = request.GET["metric"] if request.GET.get("metric") in recorded_keys & METRIC_LABELS.keys() else "ndcg"
    metric_label, sections = METRIC_LABELS[metric], []
    if recorded_keys:
        caption = "Compare within a client. Between clients, the level mostly tells how dense their data is."
        sections.append(
            Section(
                f"{metric_label} by client", caption, plot_grouped_bars(measurements_by_client, metric, metric_label)
            )
        )
        sections += [
            Section(
                title,
                "On a log scale: each client's data has its own size.",
                plot_grouped_bars(measurements_by_client, key, "Seconds", is_log_scale=True),
                is_half_width=True,
            )
            for key, title in TIME_LABELS.items()
            if key in recorded_keys
        ]
        table_rows = [
            [
                Cell(
                    f"{study.client.name}: {measurement.name}",
                    parameters=measurement.parameters,
                    url=reverse("study", args=[study.client.slug, study.pk]),
                ),
                *(build_measurement_cell(measurement, key) for key in (metric, *TIME_LABELS)),
            ]
            for study in studies
            for measurement in measurements_by_client[study.client.slug]
        ]
        caption = "Parameters that are alike for many clients make a good start for a new one."
        sections.append(
            Section(
                "Parameters, quality and time",
                caption,
                table=Table(["Client and algorithm", metric_label, *TIME_LABELS.values()], table_rows),
            )
        )
    metric_choices = {key: text for key, text in METRIC_LABELS.items() if key in recorded_keys}
    context = {"sections": sections, "metric": metric, "metric_choices": metric_choices, "max_clients": MAX_CLIENTS}
    return render(request, "research/client_comparison.html", context)


@require_staff
def download_client_comparison(request: DashboardRequest, client: Client) -> HttpResponseBase:
    """Return the measurements behind the client comparison as CSV."""
    records = [
        {"client": study.client.slug} | build_csv_record(measurement)
        for study in _list_latest_studies()
        for measurement in _list_successful_measurements(study)
    ]
    return build_csv_download("algorithms-by-client.csv", records)


def _list_latest_studies() -> list[TuningRun]:
    """Return each client's latest finished algorithm comparison, for up to `MAX_CLIENTS` clients."""
    finished_studies = TuningRun.across_clients.filter(kind=StudyKind.ALGORITHMS, seconds__isnull=False)
    latest_pks = finished_studies.order_by().values("client").annotate(last=Max("pk")).values("last")
    return list(finished_studies.filter(pk__in=latest_pks).select_related("client")[:MAX_CLIENTS])


def _list_successful_measurements(study: TuningRun) -> list[Measurement]:
    return [measurement for measurement in load_measurements(study) if not measurement.error]
