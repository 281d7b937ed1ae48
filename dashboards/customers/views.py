"""Views for the list of customers, one customer, and the comparison of algorithms on a customer."""

from collections import Counter
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from comordo.clients.models import Client
from comordo.insights.persona_members import get_customer_persona
from comordo.jobs.kinds import FIT_OVERRIDES
from comordo.serving.context import get_serving_context
from comordo.serving.models import Kind
from comordo.serving.placements import list_scoring_algorithms
from comordo.serving.request import RecommendationRequest
from comordo.shop.aggregates.stats import get_stats
from comordo.shop.models import Customer
from comordo.shop.queries import browse
from comordo.shop.queries.spend import get_spend
from comordo.workflows.training import request_override_models
from dashboards.access import DashboardRequest, require_staff
from dashboards.customers.presenters import (
    build_comparison_columns,
    get_default_placement_items,
    group_by_order_and_day,
    paginate_history,
)
from dashboards.forms import get_search_text
from dashboards.pagination import paginate_rows

DEFAULT_COMPARED_ALGORITHMS = ["katz-eig", "link-analysis"]


def list_customers(request: DashboardRequest, client: Client) -> HttpResponse:
    """List the customers that match the search text, highest spend first."""
    search_text = get_search_text(request)
    page = paginate_rows(request, browse.search_customers(client, search_text))
    stats = get_stats(client)
    context = {
        "page": page,
        "rows": list(zip(page.rows, get_spend(client, stats, page.rows), strict=True)),
        "search_text": search_text,
        "stats": stats,
    }
    return render(request, "customers/index.html", context)


def show_customer(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Show the history, persona and current recommendations of the customer `pk`."""
    customer = get_customer_or_404(client, pk)
    serving_context, page = get_serving_context(client.pk), paginate_history(request, customer)
    for_you_request = RecommendationRequest(customer=customer.customer_id, n=10)
    buy_again_request = RecommendationRequest(customer=customer.customer_id, n=4)
    context = {
        "customer": customer,
        "spend": get_spend(client, get_stats(client), [customer])[0],
        "aliases": customer.aliases.exclude(text=customer.customer_id).order_by("kind", "-pk")[:10],
        "attributes": browse.get_customer_attributes(customer).items(),
        "persona": get_customer_persona(client, customer),
        "page": page,
        "history_groups": group_by_order_and_day(page.rows),
        "is_trained": serving_context.model_bundle is not None,
        "for_you_items": get_default_placement_items(serving_context, Kind.FOR_YOU, for_you_request),
        "buy_again_items": get_default_placement_items(serving_context, Kind.BUY_AGAIN, buy_again_request),
    }
    return render(request, "customers/detail.html", context)


@require_staff
def compare_algorithms(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Show the lists of several algorithms for the customer `pk`. A POST enqueues fitting of the selected ones."""
    customer, serving_context = get_customer_or_404(client, pk), get_serving_context(client.pk)
    algorithms = list_scoring_algorithms()
    requested_algorithms = request.GET.getlist("algorithm") or DEFAULT_COMPARED_ALGORITHMS
    selected_algorithms = [name for name in algorithms if name in requested_algorithms]
    if request.method == "POST":
        request_override_models(client, selected_algorithms, request.user)
        return redirect(request.get_full_path())
    context: dict[str, Any] = {
        "customer": customer,
        "algorithms": algorithms,
        "selected_algorithms": selected_algorithms,
    }
    if bundle := serving_context.model_bundle:
        fitted_algorithms = [name for name in selected_algorithms if name in bundle.override_models]
        columns = build_comparison_columns(serving_context, customer, bundle.version.algorithm, fitted_algorithms)
        live_product_ids = columns[0].product_ids
        column_counts = Counter(product_id for column in columns for product_id in column.product_ids)
        context |= {
            "columns": [(column, len(column.product_ids & live_product_ids)) for column in columns],
            "shared_product_ids": {product_id for product_id, count in column_counts.items() if count > 1},
            "unfitted_algorithms": [name for name in selected_algorithms if name not in fitted_algorithms],
            "job": client.jobs.filter(kind=FIT_OVERRIDES.name, created_at__gte=bundle.version.created_at).first(),
        }
    return render(request, "customers/compare.html", context)


def get_customer_or_404(client: Client, pk: int) -> Customer:
    """Return the customer `pk`. One whose erasure is in progress has an empty `customer_id`, and is a 404."""
    return get_object_or_404(client.customers.exclude(customer_id=""), pk=pk)
