"""Worker heartbeats. A stalled cluster still has running processes, so only a task that it executed counts as one."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone
from django_q.models import OrmQ

from comordo.core.db import NO_CLIENT, write_transaction
from comordo.jobs.models import Worker

DEAD_WORKER_RETENTION = timedelta(days=1)


def record_heartbeat() -> None:
    """Record that this worker is alive now."""
    with write_transaction(NO_CLIENT):
        Worker.objects.update_or_create(name=settings.WORKER_NAME, defaults={"seen_at": timezone.now()})


def deregister_worker() -> None:
    """Delete the rows and private queues of this worker, and of workers that died without deregistering."""
    is_dead = Q(seen_at__lt=timezone.now() - DEAD_WORKER_RETENTION)
    workers = Worker.objects.filter(Q(name=settings.WORKER_NAME) | is_dead)
    with write_transaction(NO_CLIENT):
        OrmQ.objects.filter(key__in=workers.values("name")).delete()
        workers.delete()


def get_heartbeat_cutoff() -> datetime:
    """Return the cutoff time: a worker or job with no later heartbeat is considered dead."""
    return timezone.now() - timedelta(seconds=settings.HEARTBEAT_TIMEOUT_SECONDS)


def get_live_workers() -> QuerySet[Worker]:
    """Return the workers whose last heartbeat is within the timeout."""
    return Worker.objects.filter(seen_at__gt=get_heartbeat_cutoff())


def has_live_worker() -> bool:
    """Return whether any worker's last heartbeat is within the timeout."""
    return get_live_workers().exists()


def get_last_heartbeat() -> datetime | None:
    """Return the time of this worker's last heartbeat, or None before its first."""
    return Worker.objects.filter(name=settings.WORKER_NAME).values_list("seen_at", flat=True).first()
