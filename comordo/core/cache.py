"""A Redis cache backend that falls back to process memory, so that no request fails while Redis is unavailable."""

import logging
from typing import Any

from django.core.cache.backends.locmem import LocMemCache
from django.core.cache.backends.redis import RedisCache
from redis import RedisError

logger = logging.getLogger(__name__)


def _create_fallback_method(method_name: str) -> Any:
    """Return a method that calls `method_name` on Redis, or on a local-memory cache after a RedisError."""

    def call_with_fallback(self: "FallbackRedisCache", *args: Any, **kwargs: Any) -> Any:
        try:
            return getattr(RedisCache, method_name)(self, *args, **kwargs)
        except RedisError:
            logger.warning("Redis is unavailable; falling back to this process's local-memory cache")
            return getattr(LocMemCache("without-redis", {}), method_name)(*args, **kwargs)

    return call_with_fallback


class FallbackRedisCache(RedisCache):
    add, get, set, touch, incr = map(_create_fallback_method, ["add", "get", "set", "touch", "incr"])
    has_key, get_many, set_many = map(_create_fallback_method, ["has_key", "get_many", "set_many"])
    delete, delete_many, clear = map(_create_fallback_method, ["delete", "delete_many", "clear"])
