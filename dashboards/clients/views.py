"""Views for the list of clients, creating a client, and a client's overview."""

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRefresh

from comordo.clients.models import Client
from comordo.jobs import queue
from comordo.jobs.heartbeat import has_live_worker
from comordo.jobs.models import Job
from comordo.workflows.onboarding import onboard_client
from dashboards.access import DashboardRequest, get_accessible_clients, require_staff
from dashboards.clients.forms import ClientForm
from dashboards.clients.presenters import (
    TRAFFIC_DAYS,
    Severity,
    build_client_rows,
    build_setup_steps,
    get_client_statuses,
    iter_catalogue_alerts,
    iter_status_alerts,
)
from dashboards.forms import get_search_text
from dashboards.insights.charts import build_sales_chart
from dashboards.pagination import paginate_rows
from dashboards.results.presenters import build_results_card

CLIENT_PAGE_SIZE = 50
MAX_LISTED_JOBS = 8


def redirect_to_home(request: DashboardRequest) -> HttpResponse:
    """Redirect a member of exactly one client to its overview, and all other users to the list of clients."""
    clients = get_accessible_clients(request.user)[:2]
    if len(clients) == 1 and not request.user.is_staff:
        return redirect("overview", clients[0].slug)
    return redirect("clients")


def list_clients(request: DashboardRequest) -> HttpResponse:
    """List a member's clients or, for staff, all clients with their alerts and the job queue."""
    if not request.user.is_staff:
        return render(request, "clients/member_index.html", {"clients": get_accessible_clients(request.user)})
    search_text = get_search_text(request)
    rows = build_client_rows(Client.objects.filter(Q(name__icontains=search_text) | Q(slug__icontains=search_text)))
    unfinished_jobs = Job.across_clients.filter(status__in=Job.UNFINISHED)
    context = {
        "search_text": search_text,
        "page": paginate_rows(request, rows, CLIENT_PAGE_SIZE),
        "client_count": len(rows),
        "unhealthy_client_count": sum(any(alert.severity > Severity.INFO for alert in row.alerts) for row in rows),
        "impression_count": sum(row.status.impression_count for row in rows),
        "traffic_days": TRAFFIC_DAYS,
        "has_live_worker": has_live_worker(),
        "unfinished_job_count": unfinished_jobs.count(),
        "jobs": unfinished_jobs.select_related("client").defer("log").order_by("-status", "pk")[:MAX_LISTED_JOBS],
    }
    return render(request, "clients/index.html", context)


@require_staff
@never_cache
def create_client(request: DashboardRequest) -> HttpResponse:
    """Create a client. Its keys appear in this response only, so that the secret key is not stored in a session."""
    form = ClientForm(request.POST or None)
    if form.is_valid():
        return render(request, "clients/created.html", {"keys": onboard_client(form.instance), "client": form.instance})
    return render(request, "clients/create.html", {"form": form})


def show_overview(request: DashboardRequest, client: Client) -> HttpResponse:
    """Show the setup checklist, totals, sales, model quality and alerts of `client`."""
    [status] = get_client_statuses(Client.objects.filter(pk=client.pk))
    steps, stats, lifts = build_setup_steps(status), status.stats, status.lift_by_task_label
    next_step = next((step for step in steps if not step.is_done), None)
    alerts = [*iter_status_alerts(status), *iter_catalogue_alerts(status)]
    context = {
        "client": client,
        "status": status,
        "stats": stats,
        # (currency, amount) pairs, with the main currency first
        "revenue": sorted(stats.revenue.items(), key=lambda pair: pair[0] != stats.currency),
        "steps": steps if next_step else [],
        "next_step": next_step,
        "alerts": sorted(alerts, key=lambda alert: -alert.severity),
        "job": queue.get_next_job(client),
        "card": build_results_card(client),
        "chart": build_sales_chart(client),
        "lifts": lifts,
        "max_lift": max([1, *lifts.values()]),
    }
    return render(request, "clients/overview.html", context)


def show_job_progress(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Render the overview's progress fragment for the job `pk`, or make htmx reload the page once it has finished."""
    job = get_object_or_404(client.jobs.defer("log"), pk=pk)
    return HttpResponseClientRefresh() if job.finished else render(request, "clients/job_progress.html", {"job": job})
