"""The one object that holds what a server process caches about its clients."""

import threading
from collections import OrderedDict
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from comordo.clients.models import ApiKey

if TYPE_CHECKING:
    from comordo.serving.context import ServingContext

MAX_CACHED_CLIENTS = 256
MAX_CACHED_KEYS = 10_000
LOCK_COUNT = 32  # Locks are striped by client, so that loading a large shop blocks few others.


class ProcessCache:
    """Cached objects, which each request validates against the client's revisions in the database."""

    def __init__(self) -> None:
        self.serving_contexts: OrderedDict[int, ServingContext] = OrderedDict()  # by client id, in order of loading
        self.api_keys: dict[str, ApiKey] = {}  # by digest
        # The values belong to `comordo.results.tracking`, which this package may not import.
        self.tracking_contexts: WeakKeyDictionary[ServingContext, Any] = WeakKeyDictionary()
        self._locks = [threading.Lock() for _ in range(LOCK_COUNT)]

    def get_lock(self, client_id: int) -> threading.Lock:
        """Return the lock to hold while loading the client's serving context."""
        return self._locks[client_id % LOCK_COUNT]

    def store_serving_context(self, client_id: int, context: "ServingContext") -> None:
        """Cache `context`, and evict the least recently loaded one beyond `MAX_CACHED_CLIENTS`."""
        self.serving_contexts[client_id] = context
        self.serving_contexts.move_to_end(client_id)
        if len(self.serving_contexts) > MAX_CACHED_CLIENTS:
            self.serving_contexts.popitem(last=False)

    def store_api_key(self, digest: str, key: ApiKey) -> None:
        """Cache `key`, after evicting all keys if there are `MAX_CACHED_KEYS`."""
        if len(self.api_keys) >= MAX_CACHED_KEYS:
            self.api_keys.clear()
        self.api_keys[digest] = key

    def clear_entries(self) -> None:
        """Evict everything."""
        self.serving_contexts.clear()
        self.api_keys.clear()
        self.tracking_contexts.clear()


process_cache = ProcessCache()
