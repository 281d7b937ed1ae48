"""Views for listing, following, cancelling and retrying a client's jobs."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from comordo.clients.models import Client
from comordo.core.errors import ApplicationError
from comordo.jobs import control, queue
from dashboards.access import DashboardRequest
from dashboards.pagination import paginate_rows


def list_jobs(request: DashboardRequest, client: Client) -> HttpResponse:
    """List the jobs of `client`, newest first."""
    queue.fail_dead_jobs()
    page = paginate_rows(request, client.jobs.select_related("created_by").defer("log", "result"))
    context = {"page": page, "has_unfinished_jobs": any(not job.finished for job in page.rows)}
    return render(request, "jobs/index.html", context)


def show_job(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Show the progress, outcome and log of the job `pk`."""
    queue.fail_dead_jobs()
    job = get_object_or_404(client.jobs, pk=pk)
    queue_head = queue.get_next_job(client)
    context = {
        "job": job,
        "can_control": control.can_control_job(job, request.user),
        "blocking_job": queue_head if queue_head != job else None,
        "next_job": client.jobs.filter(pk__gt=pk, status__in=job.UNFINISHED).last(),
        "outcome_templates": [f"jobs/outcomes/{job.kind}.html", "jobs/outcomes/default.html"],
    }
    return render(request, "jobs/detail.html", context)


@require_POST
def cancel_job(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Request that the job `pk` stop."""
    try:
        control.cancel_job(get_object_or_404(client.jobs, pk=pk), request.user)
    except control.JobPermissionError as error:
        raise PermissionDenied from error
    except ApplicationError as error:
        messages.error(request, str(error))
    return redirect("job", client.slug, pk)


@require_POST
def retry_job(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Enqueue a copy of the failed or cancelled job `pk`, and redirect to it."""
    job = get_object_or_404(client.jobs, pk=pk)
    try:
        job = control.retry_job(job, request.user)
    except control.JobPermissionError as error:
        raise PermissionDenied from error
    except ApplicationError as error:
        messages.error(request, str(error))
    return redirect("job", client.slug, job.pk)
