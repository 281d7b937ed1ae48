"""The model pages: versions, training, publishing and the schedule."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.core.errors import ApplicationError
from comordo.jobs import queue
from comordo.jobs.kinds import TRAIN
from comordo.jobs.models import Job
from comordo.shop.aggregates.stats import get_stats
from comordo.training import schedule, versions
from comordo.training.models import ModelVersion
from comordo.workflows import training
from dashboards.access import DashboardRequest
from dashboards.audit import report_change
from dashboards.models.forms import ScheduleForm
from dashboards.models.presenters import build_version_card

Status = ModelVersion.Status


def list_versions(request: DashboardRequest, client: Client) -> HttpResponse:
    """Render the live version's quality, the version list and the schedule form."""
    return _render_versions_page(request, client, ScheduleForm(instance=schedule.get_schedule(client)))


def show_version(request: DashboardRequest, client: Client, number: int) -> HttpResponse:
    """Render the quality of version `number`."""
    version = get_object_or_404(versions.get_finished_versions(client), number=number)
    return render(request, "models/version.html", {"card": build_version_card(version), "version": version})


@require_POST
def start_training(request: DashboardRequest, client: Client) -> HttpResponse:
    """Queue a training job, which tunes first if `retune` is posted."""
    retune = "retune" in request.POST
    queue.dispatch_job(training.create_training_job(client, request.user, retune=retune))
    report_change(request, "Started tuning and training." if retune else "Started training.")
    return redirect("models", client.slug)


def show_training_progress(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Render the progress of the job `pk` for htmx polling, or reload the page once it has finished."""
    job = get_object_or_404(client.jobs.defer("log"), pk=pk)
    return HttpResponseClientRefresh() if job.finished else render(request, "models/training.html", {"job": job})


@require_POST
def publish_version(request: DashboardRequest, client: Client, number: int) -> HttpResponse:
    """Make version `number` live, unless it already is."""
    version = get_object_or_404(versions.get_finished_versions(client), number=number)
    if version.status != Status.LIVE:
        was_held = version.status == Status.HELD
        try:
            training.activate_version(version, request.user)
        except ApplicationError as error:
            messages.error(request, str(error))
        else:
            report_change(
                request,
                f"Published version {number}, which was held back." if was_held else f"Switched to version {number}.",
            )
    return redirect("models", client.slug)


def edit_schedule(request: DashboardRequest, client: Client) -> HttpResponse:
    """Save the posted retraining and retuning intervals."""
    if request.method != "POST":
        return list_versions(request, client)
    form = ScheduleForm(request.POST, instance=schedule.get_schedule(client))
    if not form.is_valid():
        return _render_versions_page(request, client, form)
    with write_transaction(client.pk):
        form.save()
    report_change(request, form.describe_schedule())
    return redirect("models", client.slug)


def _render_versions_page(request: DashboardRequest, client: Client, form: ScheduleForm) -> HttpResponse:
    cards = [build_version_card(version) for version in versions.get_finished_versions(client)]
    last_job = client.jobs.filter(kind=TRAIN.name).defer("log").first()
    for field in form.fields.values():
        field.disabled = not request.access.can_edit
    context = {
        "cards": cards,
        "live_card": next((card for card in cards if card.version.status == Status.LIVE), None),
        "held_version": cards[0].version if cards and cards[0].version.status == Status.HELD else None,
        "running_job": last_job if last_job and not last_job.finished else None,
        "failed_job": last_job if last_job and last_job.status == Job.Status.FAILED else None,
        "has_data": get_stats(client).interactions > 0,
        "has_changed_inputs": schedule.has_changed_inputs(client),
        "next_training_time": schedule.get_next_training_time(client),
        "form": form,
    }
    return render(request, "models/index.html", context)
