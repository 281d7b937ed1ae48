"""A client's statistics, with any outstanding recount applied first."""

from comordo.clients.models import Client
from comordo.jobs import kinds, queue
from comordo.jobs.foreground import run_in_foreground
from comordo.shop.aggregates.stats import Stats, get_stats
from comordo.shop.write_context import get_dataset_state


def refresh_stats(client: Client) -> Stats:
    """Return the statistics of `client`. If its aggregates are dirty and it has no pending job, recount them first."""
    if get_dataset_state(client).dirty_count and not queue.get_next_job(client):
        run_in_foreground(kinds.RECOUNT.get_or_create_job(client))
    return get_stats(client)
