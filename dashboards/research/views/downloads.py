"""CSV downloads of a study's trials and measurements."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404

from comordo.clients.models import Client
from comordo.training.studies.measurements import Measurement, load_measurements
from dashboards.access import DashboardRequest, require_staff
from dashboards.downloads import stream_rows_as_csv


@require_staff
def download_trials(request: DashboardRequest, client: Client, pk: int) -> HttpResponseBase:
    """Return the trials of the study `pk` as CSV."""
    records = [
        {"series": trial.series, "trial": trial.number, "task": trial.task, "algorithm": trial.algorithm}
        | trial.metrics
        | {"seconds": trial.seconds}
        | trial.parameters
        for trial in get_object_or_404(client.tuning_runs, pk=pk).trials.all()
    ]
    return build_csv_download(f"{client.slug}-study-{pk}-trials.csv", records)


@require_staff
def download_measurements(request: DashboardRequest, client: Client, pk: int) -> HttpResponseBase:
    """Return the measurements of the study `pk` as CSV."""
    study = get_object_or_404(client.tuning_runs, pk=pk)
    return build_csv_download(
        f"{client.slug}-study-{pk}.csv", [build_csv_record(measurement) for measurement in load_measurements(study)]
    )


def build_csv_record(measurement: Measurement) -> dict[str, Any]:
    """Return `measurement` as a flat mapping from CSV column to value."""
    deviations = {f"{name}_deviation": value for name, value in measurement.deviations.items()}
    return (
        {"name": measurement.name}
        | measurement.values
        | deviations
        | measurement.parameters
        | {"problem": measurement.error or None}
    )


def build_csv_download(filename: str, records: Sequence[dict[str, Any]]) -> HttpResponseBase:
    """Return `records` as a CSV download whose columns are the union of their keys."""
    columns = list(dict.fromkeys(name for record in records for name in record)) or ["name"]
    return stream_rows_as_csv(filename, columns, (tuple(record.get(name) for name in columns) for record in records))
