"""Rate limiting: each API key's requests in the current second, counted across all server processes."""

import fcntl
import logging
import mmap
import os
import struct
import threading
import time
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from comordo.api.errors import ApiError
from comordo.core.locks import get_lock_path

logger = logging.getLogger(__name__)


class FileCounter:
    """A hash table in a file that every process on one machine maps. Colliding keys reset each other's count."""

    ROW_FORMAT = struct.Struct("qqq")  # key id, second, count
    ROW_COUNT = 16_384

    def __init__(self, path: Path) -> None:
        size = self.ROW_COUNT * self.ROW_FORMAT.size
        # The file is not sparse, since writing to a hole of a mapped file on a full disk kills the process.
        with path.open("ab") as file:
            file.write(bytes(max(size - file.tell(), 0)))
        self.descriptor = os.open(path, os.O_RDWR)
        self.table = mmap.mmap(self.descriptor, size)
        self.thread_lock = threading.Lock()  # The file lock excludes only other processes.

    def increment_count(self, key_id: int, second: int) -> int:
        """Count one request of `key_id` in the Unix time `second`, and return the new count."""
        offset = key_id % self.ROW_COUNT * self.ROW_FORMAT.size
        with self.thread_lock:
            fcntl.lockf(self.descriptor, fcntl.LOCK_EX)
            try:
                row_key_id, row_second, count = self.ROW_FORMAT.unpack_from(self.table, offset)
                # A request that waited for the lock into the next second is counted in that second.
                if row_key_id != key_id or row_second not in (second, second + 1):
                    row_second, count = second, 0
                self.ROW_FORMAT.pack_into(self.table, offset, key_id, row_second, count + 1)
            finally:
                fcntl.lockf(self.descriptor, fcntl.LOCK_UN)
        return count + 1


class RedisCounter:
    """A counter that several machines share. While Redis is unavailable, each uses its `fallback_counter`."""

    SOCKET_TIMEOUT_SECONDS = 0.1
    RETRY_DELAY_SECONDS = 5
    KEY_TTL_SECONDS = 5

    def __init__(self, url: str, fallback_counter: FileCounter) -> None:
        import redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        self.redis = redis.Redis.from_url(
            url,
            socket_timeout=self.SOCKET_TIMEOUT_SECONDS,
            socket_connect_timeout=self.SOCKET_TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )
        self.fallback_counter, self.error_class, self.retry_at = fallback_counter, redis.RedisError, 0

    def increment_count(self, key_id: int, second: int) -> int:
        """Count one request of `key_id` in the Unix time `second`, and return the new count."""
        if second >= self.retry_at:
            redis_key = f"comordo:rate:{key_id}:{second}"
            try:
                pipeline = self.redis.pipeline(transaction=False)
                pipeline.incr(redis_key)
                pipeline.expire(redis_key, self.KEY_TTL_SECONDS)
                return pipeline.execute()[0]
            except self.error_class:
                logger.warning("Redis does not answer, so this machine keeps the rate limits by itself")
                self.retry_at = second + self.RETRY_DELAY_SECONDS
        return self.fallback_counter.increment_count(key_id, second)


@cache
def get_counter() -> FileCounter | RedisCounter:
    """Return the process's request counter, which uses Redis if it is configured."""
    fallback_counter = FileCounter(get_lock_path("rates"))
    return RedisCounter(settings.REDIS_URL, fallback_counter) if settings.REDIS_URL else fallback_counter


class ApiKeyThrottle(BaseThrottle):
    """Raises a 429 when a key exceeds its client's `rate_limit`."""

    def allow_request(self, request: Request, view: Any) -> bool:
        key = view.principal.key
        if get_counter().increment_count(key.pk, int(time.time())) > key.client.rate_limit:
            raise ApiError(429, "rate_limited", f"This key may make {key.client.rate_limit:,} requests a second.")
        return True
