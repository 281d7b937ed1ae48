"""The job that keeps a client's sales history, data analysis and personas up to date."""

from typing import Any

from comordo.clients.models import Client
from comordo.core.errors import ApplicationError
from comordo.insights.models import MAX_CLUSTERS, MIN_CLUSTERS, get_current_analysis
from comordo.insights.staleness import count_analysed_events, is_stale
from comordo.jobs import kinds
from comordo.jobs.context import JobContext
from comordo.jobs.models import Job
from comordo.jobs.registry import Actor
from comordo.shop.aggregates.stats import get_stats
from comordo.shop.write_context import get_dataset_state


def create_analysis_job(
    client: Client, cluster_count: int | None = None, actor: Actor = None, *, routine: bool = False
) -> Job:
    """Return a queued analysis job, without dispatching it. A `routine` one clusters again only if that is stale."""
    if cluster_count is not None and not MIN_CLUSTERS <= cluster_count <= MAX_CLUSTERS:
        raise ApplicationError(f"The number of clusters must be from {MIN_CLUSTERS} to {MAX_CLUSTERS}.")
    return kinds.ANALYSE.get_or_create_job(client, kinds.AnalysisArguments(cluster_count, routine), actor=actor)


def enqueue_analysis_if_stale(client: Client) -> Job | None:
    """Enqueue and return a routine analysis if the data of `client` has changed since the last one."""
    histories = client.sales_histories.filter(is_current=True, currency=get_stats(client).currency)
    if histories.filter(revision=get_dataset_state(client).revision).exists() and not _needs_clustering(client):
        return None
    return kinds.ANALYSE.enqueue_once(client, kinds.AnalysisArguments(cluster_count=None, is_routine=True))


def get_unfinished_analysis_job(client: Client) -> Job | None:
    """Return the latest queued or running analysis job of `client`."""
    return client.jobs.filter(kind=kinds.ANALYSE.name, status__in=Job.UNFINISHED).defer("log").first()


def run_analysis(job_context: JobContext, arguments: kinds.AnalysisArguments) -> dict[str, Any]:
    """Rebuild the sales history and then the clusters and personas, and return the counts of the new analysis."""
    from comordo.insights.sales_aggregation import rebuild_sales_history

    client, cluster_count = job_context.client, arguments.cluster_count
    job_context.start_stage("Counting sales by day", 0, 0.15)
    rebuild_sales_history(client)
    if arguments.is_routine:
        if not _needs_clustering(client):
            return {}
        previous_analysis = get_current_analysis(client)
        cluster_count = previous_analysis.manual_cluster_count if previous_analysis else None

    from comordo.insights import pipeline

    analysis = pipeline.run_analysis(job_context, cluster_count)
    product_count = analysis.counts["items"]["count"]
    return {"customers": analysis.customer_count, "products": product_count, "personas": analysis.personas.count()}


def _needs_clustering(client: Client) -> bool:
    """Return whether `client` has data to cluster, and an analysis that is missing, stale or in another currency."""
    stats, analysis = get_stats(client), get_current_analysis(client)
    if not (stats.pairs or (stats.ratings and stats.customers + stats.visitors)):
        return False
    return analysis is None or analysis.currency != stats.currency or is_stale(analysis, count_analysed_events(client))
