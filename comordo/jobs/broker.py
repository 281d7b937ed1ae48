"""django-q2's ORM broker, extended with a private queue for each worker."""

from typing import Any

from django.conf import settings
from django_q.brokers.orm import ORM


class WorkerQueueBroker(ORM):
    """Reads this worker's queue before the shared one, because a heartbeat task must reach one specific cluster."""

    def dequeue(self) -> Any:
        return ORM(settings.WORKER_NAME).dequeue() or super().dequeue()
