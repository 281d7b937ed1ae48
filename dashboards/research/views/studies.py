"""Pages for starting, monitoring, stopping and deleting studies."""

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from comordo.clients.models import Client
from comordo.core.errors import ApplicationError
from comordo.jobs import control, queue
from comordo.jobs.models import Job
from comordo.shop.aggregates.stats import get_stats
from comordo.training.models import TuningRun
from comordo.training.studies import retention
from comordo.training.studies.config import StudyConfig, StudyKind, deserialize_study_config
from comordo.workflows import tuning
from dashboards.access import DashboardRequest, require_staff
from dashboards.audit import report_change
from dashboards.pagination import paginate_rows
from dashboards.research.forms.studies import (
    DEFAULT_ALGORITHM,
    FILTER_LABELS,
    StudyForm,
    build_default_config,
    list_study_algorithms,
)
from dashboards.research.presenters.labels import STUDY_TYPES
from dashboards.research.presenters.study_report import StudyReport
from recommender import algorithms
from recommender.tuning import strategies


@require_staff
def list_studies(request: DashboardRequest, client: Client) -> HttpResponse:
    """Render the study types and a page of the client's studies."""
    queue.fail_dead_jobs()
    studies = client.tuning_runs.select_related("job__created_by").defer("measurements", "options", "job__log")
    page = paginate_rows(request, studies)
    context = {
        "page": page,
        "has_running_study": any(_is_running(study) for study in page.rows),
        "study_types": STUDY_TYPES.values(),
        "has_data": get_stats(client).interactions > 0,
        "max_studies": retention.MAX_STUDIES,
    }
    return render(request, "research/index.html", context)


@require_staff
def create_study(request: DashboardRequest, client: Client, kind: str) -> HttpResponse:
    """Render the form for a study of `kind`, and start the study when a valid form is posted."""
    if kind not in STUDY_TYPES:
        raise Http404
    study_type = STUDY_TYPES[StudyKind(kind)]
    if study_type.kind == StudyKind.AUTOMATIC:
        if request.method == "POST":
            return _start_study(request, client, StudyConfig(kind=study_type.kind))
        return render(request, "research/automatic.html", {"study_type": study_type})
    names = list_study_algorithms(study_type.kind)
    algorithm = request.GET.get("algorithm", "")
    initial_config = build_default_config(
        client, study_type.kind, algorithm if algorithm in names else DEFAULT_ALGORITHM
    )
    return _handle_study_form(request, client, initial_config)


@require_staff
def repeat_study(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Render the study form, prefilled with the config of the study `pk`."""
    study = get_object_or_404(client.tuning_runs, pk=pk)
    if study.kind == StudyKind.AUTOMATIC:
        return redirect("study-new", client.slug, study.kind)
    initial_config = deserialize_study_config(study.options)
    if initial_config.kind == StudyKind.SEARCH and initial_config.axes is None:
        default_axes = build_default_config(client, initial_config.kind, initial_config.algorithm).axes or {}
        initial_config = initial_config.model_copy(
            update={"axes": {name: None for name in default_axes if name not in initial_config.base_parameters}}
        )
    return _handle_study_form(request, client, initial_config)


@require_staff
def show_study(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Render the study `pk`. A poll gets 204 if its `seen` parameter equals the current result version."""
    study = get_object_or_404(client.tuning_runs.select_related("job"), pk=pk)
    result_version = f"{study.trials.count()}-{len(study.measurements)}"
    if request.GET.get("seen") == result_version:
        return HttpResponse(status=204)
    report = StudyReport(study, request.GET.dict())
    config = deserialize_study_config(study.options) if study.options and study.kind != StudyKind.AUTOMATIC else None
    page = paginate_rows(request, report.rank_trials(), size=10) if report.is_search else None
    context = {
        "study": study,
        "job": study.job,
        "blocking_job": _get_blocking_job(client, study),
        "study_type": STUDY_TYPES[report.kind],
        "config": config,
        "is_running": _is_running(study),
        "result_version": result_version,
        "report": report,
        "page": page,
        "trial_rows": [(trial, report.format_trial_cells(trial)) for trial in page.rows] if page else [],
        "filters": [f"{FILTER_LABELS[name]}: {value:,}" for name, value in config.filters if value] if config else [],
        "ranges": (config.axes or {}).items() if config else (),
        "saved_set": client.parameter_sets.filter(run=study).first(),
    }
    return render(request, "research/study.html", context)


@require_staff
def show_study_progress(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Render the progress of the study `pk` for htmx polling, or reload the page once it has finished."""
    queue.fail_dead_jobs()
    study = get_object_or_404(client.tuning_runs.select_related("job").defer("measurements"), pk=pk)
    if not _is_running(study):
        return HttpResponseClientRefresh()
    return render(
        request,
        "research/progress.html",
        {"study": study, "job": study.job, "blocking_job": _get_blocking_job(client, study)},
    )


@require_staff
@require_POST
def stop_study(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Cancel the job of the study `pk` if the study is still running."""
    study = get_object_or_404(client.tuning_runs, pk=pk)
    if study.job and _is_running(study):
        control.cancel_job(study.job, request.user)
    return redirect("study", client.slug, pk)


@require_staff
@require_POST
def delete_study(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Delete the study `pk` and its trials."""
    study = get_object_or_404(client.tuning_runs, pk=pk)
    try:
        retention.delete_study(study)
    except ApplicationError as error:
        messages.error(request, str(error))
        return redirect("study", client.slug, pk)
    report_change(request, f"Deleted the study “{study}”.")
    return redirect("research", client.slug)


def _handle_study_form(request: DashboardRequest, client: Client, initial_config: StudyConfig) -> HttpResponse:
    form = StudyForm(initial_config, request.POST if request.method == "POST" else None)
    if request.method == "POST" and form.is_valid():
        return _start_study(request, client, form.config)
    context = {
        "form": form,
        "study_type": STUDY_TYPES[initial_config.kind],
        "algorithms": list_study_algorithms(initial_config.kind),
        "algorithm_description": initial_config.algorithm and algorithms.get_class(initial_config.algorithm).__doc__,
        "strategies": [strategies.get_strategy(name) for name in strategies.list_strategy_names()],
    }
    return render(request, "research/new.html", context)


def _start_study(request: DashboardRequest, client: Client, config: StudyConfig) -> HttpResponse:
    try:
        job = queue.dispatch_job(tuning.create_tuning_job(client, config, request.user))
    except ApplicationError as error:
        messages.error(request, str(error))
        return redirect("research", client.slug)
    if config.pin:
        report_change(request, f"Started tuning {config.algorithm}, to pin the result.")
    return redirect("study", client.slug, job.arguments["pk"])


def _is_running(study: TuningRun) -> bool:
    """Return whether `study` is unfinished. An automatic tuning can finish while its job goes on training."""
    return study.seconds is None and study.job is not None and not study.job.finished


def _get_blocking_job(client: Client, study: TuningRun) -> Job | None:
    """Return the job at the head of the client's queue, unless that is the job of `study`."""
    next_job = queue.get_next_job(client)
    return next_job if next_job != study.job else None
