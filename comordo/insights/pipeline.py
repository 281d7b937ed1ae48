"""Computes and publishes a client's data analysis and personas."""

from comordo.core.errors import ApplicationError
from comordo.insights.models import MIN_CLUSTERS, Analysis
from comordo.insights.personas import PersonaDataset, build_personas, build_purchase_matrix
from comordo.insights.publishing import publish_analysis
from comordo.insights.serialization import serialize_compactness, serialize_connectivity, serialize_counts
from comordo.insights.staleness import count_analysed_events
from comordo.jobs.context import JobContext
from comordo.shop.aggregates.stats import get_stats
from comordo.shop.queries.dataset import read_dataset
from recommender.analysis.compactness import analyse_compactness
from recommender.analysis.connectivity import connectivity
from recommender.analysis.core import Core
from recommender.analysis.counts import count
from recommender.analysis.tastes import taste_groups


def run_analysis(job_context: JobContext, cluster_count: int | None) -> Analysis:
    """Analyse the client's purchases and ratings, and publish the result as its current analysis.

    If `cluster_count` is None, the count that is selected for the personas is used for both other clusterings too.
    """
    client = job_context.client
    job_context.start_stage("Reading who bought what", 0.15, 0.3)
    event_count, dataset = count_analysed_events(client), read_dataset(client)
    purchase_matrix = build_purchase_matrix(dataset)
    if not purchase_matrix.nnz:
        raise ApplicationError("No known customer has bought or rated anything yet, so there is nothing to analyse.")
    core = Core.of(purchase_matrix)
    persona_data = PersonaDataset.from_dataset(client, dataset, core)

    job_context.start_stage("Finding personas", 0.3, 0.55)
    labels = taste_groups(persona_data.matrix, cluster_count, persona_data.categories.matrix)
    personas = build_personas(persona_data, labels)
    k = cluster_count or max(len(personas), MIN_CLUSTERS)
    job_context.start_stage("Clustering customers by their histories", 0.55, 0.7)
    compactness = analyse_compactness(core.matrix, k)
    job_context.start_stage("Clustering the graph of customers and products", 0.7, 0.95)
    analysis = Analysis(
        client=client,
        event_count=event_count,
        cluster_count=k,
        is_cluster_count_manual=cluster_count is not None,
        customer_count=len(core.users),
        revenue=float(persona_data.spend.sum()),
        currency=get_stats(client).currency,
        counts=serialize_counts(count(core.matrix)),
        compactness=serialize_compactness(compactness),
        connectivity=serialize_connectivity(connectivity(core.matrix, k)),
    )
    job_context.start_stage("Saving", 0.95, 1)
    member_pks = [persona_data.customer_pks[labels == label] for label in range(len(personas))]
    publish_analysis(analysis, personas, member_pks, job_context.commit_result)
    return analysis
