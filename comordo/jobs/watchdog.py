"""Detects a stalled django-q2 cluster from outside, by sending it heartbeat tasks at a steady rate."""

import logging
import time
from datetime import datetime

from django.conf import settings
from django.db import DatabaseError

from comordo.jobs import heartbeat, queue

HEARTBEATS_PER_TIMEOUT = 12
STARTUP_GRACE_SECONDS = 60  # added to the timeout until a cluster's first heartbeat

logger = logging.getLogger(__name__)


class WorkerWatchdog:
    """Watches this machine's worker. It measures with the monotonic clock, and only compares the stored heartbeats."""

    def __init__(self) -> None:
        self._last_heartbeat: datetime | None = None
        self._heartbeat_observed_at = time.monotonic()
        self._timeout_starts_at = self._heartbeat_observed_at + STARTUP_GRACE_SECONDS

    def detect_stall(self) -> bool:
        """Wake the worker if necessary, and return whether it must be restarted. Call this about once a second."""
        now, timeout_seconds = time.monotonic(), settings.HEARTBEAT_TIMEOUT_SECONDS
        try:
            last_heartbeat = heartbeat.get_last_heartbeat()
            if last_heartbeat != self._last_heartbeat:
                self._last_heartbeat = last_heartbeat
                self._heartbeat_observed_at = self._timeout_starts_at = now
            is_heartbeat_due = now - self._heartbeat_observed_at > timeout_seconds / HEARTBEATS_PER_TIMEOUT
            if last_heartbeat is None or is_heartbeat_due or queue.get_unreserved_jobs().exists():
                queue.wake_worker(settings.WORKER_NAME)
        except DatabaseError as error:
            logger.warning("The worker cannot use the database (%s)", type(error).__name__)
            self._timeout_starts_at = now + STARTUP_GRACE_SECONDS
        if now - self._timeout_starts_at > timeout_seconds:
            self._timeout_starts_at = now + STARTUP_GRACE_SECONDS
            return True
        return False
