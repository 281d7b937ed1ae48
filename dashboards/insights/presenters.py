"""View models for the personas page and the data analysis tabs."""

from dataclasses import dataclass
from typing import Any

from comordo.clients.models import Client
from comordo.insights.formatting import format_leaf_category
from comordo.insights.models import Analysis, Persona, get_current_analysis
from comordo.insights.serialization import deserialize_compactness, deserialize_connectivity, deserialize_counts
from comordo.insights.staleness import count_analysed_events, is_stale
from comordo.jobs.models import Job
from comordo.shop.models import Product
from comordo.workflows.analysis import get_unfinished_analysis_job
from dashboards.charts import get_colour
from dashboards.insights import charts
from dashboards.insights.forms import AnalysisForm

MAX_CARD_PRODUCTS = 5
NODE_AXIS_TITLE = "Customers and products"


@dataclass(frozen=True)
class DistinctiveProduct:
    """A product that a persona buys more than other customers do. `share` is of its members."""

    product: Product
    buyer_count: int
    share: float
    lift: str


@dataclass(frozen=True)
class DistinctiveCategory:
    """A category that a persona buys more than other customers do."""

    path: str
    name: str
    lift: str


@dataclass(frozen=True)
class PersonaCard:
    """The context of insights/persona.html."""

    persona: Persona
    colour: str
    customer_share: float
    revenue_share: float
    mean_spend: float
    mean_products: float
    products: list[DistinctiveProduct]
    categories: list[DistinctiveCategory]


def build_persona_cards(analysis: Analysis) -> list[PersonaCard]:
    """Return a card for each persona of `analysis`, without products that are never recommended."""
    personas = list(analysis.personas.all())
    product_pks = [pk for persona in personas for pk, *_ in persona.products]
    eligible_products = analysis.client.products.exclude(never_recommend=True).only(
        "client", "product_id", "name", "image_url"
    )
    products = eligible_products.in_bulk(product_pks)
    return [
        PersonaCard(
            persona=persona,
            colour=get_colour(index),
            customer_share=persona.size / analysis.customer_count,
            revenue_share=persona.revenue / analysis.revenue if analysis.revenue > 0 else 0,
            mean_spend=persona.revenue / persona.size,
            mean_products=persona.products_bought / persona.size,
            products=[
                DistinctiveProduct(products[pk], buyer_count, buyer_count / persona.size, _format_lift(lift))
                for pk, buyer_count, lift in persona.products
                if pk in products
            ][:MAX_CARD_PRODUCTS],
            categories=[
                DistinctiveCategory(path, format_leaf_category(path), _format_lift(lift))
                for path, lift in persona.categories
            ],
        )
        for index, persona in enumerate(personas)
    ]


def _format_lift(lift: float) -> str:
    """Format `lift` as a multiple. Above 50, it mostly reflects how few other customers bought."""
    return f"{lift:.1f}×" if lift < 9.95 else f"{lift:.0f}×" if lift <= 50 else "over 50×"


@dataclass(frozen=True)
class AnalysisStatus:
    """The current analysis, its staleness and any pending job, which every insights page shows."""

    analysis: Analysis | None
    has_data: bool
    is_stale: bool
    job: Job | None
    form: AnalysisForm


def get_analysis_status(client: Client) -> AnalysisStatus:
    """Return the `AnalysisStatus` of `client`."""
    analysis, event_count = get_current_analysis(client), count_analysed_events(client)
    return AnalysisStatus(
        analysis,
        event_count > 0,
        analysis is not None and is_stale(analysis, event_count),
        get_unfinished_analysis_job(client),
        AnalysisForm.from_analysis(analysis),
    )


def build_summary_context(analysis: Analysis) -> dict[str, Any]:
    """Return the counts, degree histograms and reach curve of `analysis`."""
    counts = deserialize_counts(analysis.counts)
    degree_specs = (
        ("Customers", "Products per customer", counts.users),
        ("Products", "Customers per product", counts.items),
    )
    distributions = [
        {
            "title": title,
            "degrees": degrees,
            "linear": charts.plot_histogram(degrees.linear, entity_label, title, logarithmic=False, colour_index=index),
            "logarithmic": charts.plot_histogram(
                degrees.logarithmic, entity_label, title, logarithmic=True, colour_index=index
            ),
        }
        for index, (entity_label, title, degrees) in enumerate(degree_specs)
    ]
    return {"counts": counts, "distributions": distributions, "reach": charts.plot_reach_curve(counts.reach)}


def build_compactness_context(analysis: Analysis) -> dict[str, Any]:
    """Return the k-means clusters of `analysis` and their matrix plots."""
    compactness = deserialize_compactness(analysis.compactness)
    cluster_labels = _build_cluster_labels(len(compactness.clusters))
    return {
        "compactness": compactness,
        "in_original_order": charts.plot_matrix(
            compactness.in_original_order, "Customers, by cluster", "Products", cluster_labels
        ),
        "by_popularity": charts.plot_matrix(
            compactness.by_popularity, "Customers, by cluster", "Products, by popularity", cluster_labels
        ),
    }


def build_connectivity_context(analysis: Analysis) -> dict[str, Any]:
    """Return the spectral clusters of `analysis`, with their eigenvalue and matrix plots."""
    connectivity = deserialize_connectivity(analysis.connectivity)
    cluster_labels = [*_build_cluster_labels(len(connectivity.clusters)), "rest"]
    return {
        "connectivity": connectivity,
        "eigenvalues": charts.plot_eigenvalues(connectivity.eigenvalues, len(connectivity.clusters)),
        "clustered": charts.plot_matrix(
            connectivity.clustered, "Customers, by cluster", "Products, by cluster", cluster_labels, 520
        ),
        "clustered_adjacency": charts.plot_matrix(
            connectivity.clustered_adjacency, NODE_AXIS_TITLE, NODE_AXIS_TITLE, cluster_labels
        ),
        "sorted_adjacency": charts.plot_matrix(connectivity.sorted_adjacency, NODE_AXIS_TITLE, NODE_AXIS_TITLE, []),
        "interactions": charts.plot_matrix(connectivity.interactions, "Customers", "Products", []),
        "adjacency": charts.plot_matrix(connectivity.adjacency, "", "", ["Customers", "Products"]),
    }


def _build_cluster_labels(cluster_count: int) -> list[str]:
    return [str(number) for number in range(1, cluster_count + 1)]
