"""Decides when an analysis is out of date."""

from datetime import timedelta

from django.utils import timezone

from comordo.clients.models import Client
from comordo.insights.models import Analysis
from comordo.shop.aggregates.stats import get_stats

STALE_CHANGE_FRACTION = 0.1
STALE_AGE = timedelta(days=7)


def count_analysed_events(client: Client) -> int:
    """Return the number of events that an analysis of `client` would read: its purchases and ratings."""
    stats = get_stats(client)
    return stats.purchases + stats.ratings


def is_stale(analysis: Analysis, event_count: int) -> bool:
    """Return whether `event_count` differs from that of `analysis` by STALE_CHANGE_FRACTION, or at all at STALE_AGE."""
    difference = abs(event_count - analysis.event_count)
    is_old = timezone.now() - analysis.created_at >= STALE_AGE
    return difference >= STALE_CHANGE_FRACTION * analysis.event_count or (difference > 0 and is_old)
