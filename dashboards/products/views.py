"""Views for the list of products, one product, its "never recommend" flag and its audience."""

from django.http import HttpResponse, HttpResponseBadRequest, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from comordo.clients.models import Client, Role
from comordo.insights.mailing_lists import build_mailing_list
from comordo.serving.audience import find_audience
from comordo.serving.context import get_serving_context
from comordo.serving.models import Kind
from comordo.serving.request import RecommendationRequest
from comordo.shop.aggregates.stats import get_stats
from comordo.shop.catalogue.refresh import set_never_recommend
from comordo.shop.models import ProductAlias
from comordo.shop.queries.spend import get_spend
from comordo.shop.write_context import get_dataset_state
from dashboards.access import DashboardRequest, require_role
from dashboards.audit import report_change
from dashboards.customers.presenters import get_default_placement_items
from dashboards.downloads import stream_frames_as_csv
from dashboards.forms import get_query_parameter, get_search_text
from dashboards.insights.charts import build_sales_chart
from dashboards.pagination import paginate_rows
from dashboards.products.presenters import TAB_LABELS, get_ineligibility_label, get_tab_products, list_sale_periods

LIST_LENGTH = 6
DOWNLOAD_SIZES = ("100", "1000", "5000")


def list_products(request: DashboardRequest, client: Client) -> HttpResponse:
    """List the products of the tab that `?show=` selects, or those that match the search text."""
    search_text, dataset_state = get_search_text(request), get_dataset_state(client)
    active_tab = request.GET["show"] if request.GET.get("show") in TAB_LABELS else ""
    page = paginate_rows(request, get_tab_products(client, active_tab, search_text))
    context = {
        "page": page,
        "rows": [
            (product, get_ineligibility_label(product, dataset_state.has_full_catalogue)) for product in page.rows
        ],
        "search_text": search_text,
        "active_tab": active_tab,
        "tabs": TAB_LABELS,
        "product_count": dataset_state.product_count,
    }
    return render(request, "products/index.html", context)


def redirect_to_product(request: DashboardRequest, client: Client) -> HttpResponse:
    """Redirect to the page of the product whose `product_id` is `?id=`. Recommendations carry no primary keys."""
    product = get_object_or_404(client.products, product_id=get_query_parameter(request, "id"))
    return redirect("product", client.slug, product.pk)


def show_product(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Show the details, sales, related products and most likely buyers of the product `pk`."""
    product, serving_context = get_object_or_404(client.products, pk=pk), get_serving_context(client.pk)
    recommendation_request = RecommendationRequest(products=[product.product_id], n=LIST_LENGTH)
    aliases = product.aliases.filter(kind__lt=ProductAlias.Kind.TITLE).exclude(text=product.product_id)
    stats, audience = get_stats(client), find_audience(serving_context, product, LIST_LENGTH)
    spends = get_spend(client, stats, [prospect.customer for prospect in audience])
    context = {
        "product": product,
        "ineligibility_label": get_ineligibility_label(product, get_dataset_state(client).has_full_catalogue),
        "aliases": aliases.order_by("text").values_list("text", flat=True).distinct()[:20],
        "sale_periods": list_sale_periods(product),
        "attributes": product.attributes.items(),
        "stats": stats,
        "chart": build_sales_chart(client, product),
        "is_trained": serving_context.model_bundle is not None,
        "related_items": get_default_placement_items(serving_context, Kind.RELATED, recommendation_request),
        "together_items": get_default_placement_items(serving_context, Kind.BOUGHT_TOGETHER, recommendation_request),
        "audience_rows": list(zip(audience, spends, strict=True)),
        "download_sizes": DOWNLOAD_SIZES,
    }
    return render(request, "products/detail.html", context)


@require_POST
def toggle_never_recommend(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Set the `never_recommend` flag of the product `pk` from the posted `never`, and redirect to a local `next`."""
    product = get_object_or_404(client.products, pk=pk)
    if request.POST.get("never") not in ("yes", "no"):
        return HttpResponseBadRequest("“never” must be yes or no.")
    never_recommend = request.POST["never"] == "yes"
    set_never_recommend(product, never_recommend)
    report_change(request, f"{'Stopped' if never_recommend else 'Allowed'} recommending “{product}”.")
    next_url = request.POST.get("next", "")
    if url_has_allowed_host_and_scheme(next_url, None) and next_url.startswith("/"):
        return redirect(next_url)
    return redirect("product", client.slug, pk)


@require_role(Role.EDITOR)
def download_audience(request: DashboardRequest, client: Client, pk: int) -> HttpResponse | StreamingHttpResponse:
    """Download the `?n=` most likely buyers of the product `pk` as a mailing list."""
    product, size = get_object_or_404(client.products, pk=pk), request.GET.get("n", DOWNLOAD_SIZES[0])
    if size not in DOWNLOAD_SIZES:
        return HttpResponseBadRequest(f"“n” must be one of {', '.join(DOWNLOAD_SIZES)}.")
    customers = [prospect.customer for prospect in find_audience(get_serving_context(client.pk), product, int(size))]
    filename = f"{client.slug}-likely-buyers-of-{slugify(str(product)[:60], allow_unicode=True)}.csv"
    return stream_frames_as_csv(filename, [build_mailing_list(client, customers)])
