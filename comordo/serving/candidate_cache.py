"""Storage of the candidates that a model version precomputes, before rules and stock apply."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from comordo.clients.models import Client
from comordo.core.db import delete_in_batches, insert_in_batches
from comordo.serving import queries
from comordo.serving.candidates import CANDIDATE_DTYPE, trim_padding
from comordo.serving.models import CandidateCacheEntry
from comordo.training.models import ModelVersion
from comordo.training.versions import get_live_version
from recommender import Interactions

Scope = CandidateCacheEntry.Scope
CacheKey = tuple[int, int]  # entity key and history revision

ITEM_DTYPE = np.dtype("<i4")
COLUMNS = ("client_id", "version_id", "scope", "entity_key", "revision", "candidates", "consumed_items")


class CachedCandidates(NamedTuple):
    """A decoded cache entry."""

    candidates: np.ndarray  # in the format of `trim_padding`
    consumed_items: np.ndarray  # the history's items that were bought or rated


class CacheBatch(NamedTuple):
    """Histories to precompute candidates for, with the entity key and revision of each row."""

    histories: Interactions
    entity_keys: np.ndarray
    revisions: np.ndarray


def read_entry(version: ModelVersion, scope: Scope, key: CacheKey) -> CachedCandidates | None:
    """Return the entry of `version` for `key`, or None if it is missing or has another revision."""
    row = queries.read_cache_row(version, int(scope), *key)
    return _decode_entry(*row) if row else None


def read_entries(version: ModelVersion, scope: Scope, keys: Sequence[CacheKey | None]) -> list[CachedCandidates | None]:
    """Return the result of `read_entry` for each of `keys`, in at most one query. A key of None gives None."""
    if len(keys) == 1:
        return [None if keys[0] is None else read_entry(version, scope, keys[0])]
    entity_keys = {key[0] for key in keys if key is not None}
    rows = queries.read_cache_rows(version, int(scope), sorted(entity_keys)) if entity_keys else []
    entries: dict[CacheKey | None, CachedCandidates] = {
        (entity_key, revision): _decode_entry(candidates, consumed_items)
        for entity_key, revision, candidates, consumed_items in rows
    }
    return [entries.get(key) for key in keys]


def write_entries(version: ModelVersion, scope: Scope, batch: CacheBatch, candidates: np.ndarray) -> None:
    """Insert one entry for each row of `batch`, from the matching row of `candidates`."""
    is_consumed = batch.histories.hidden
    consumed_items = batch.histories.indices[is_consumed].astype(ITEM_DTYPE)
    offsets = np.append(0, is_consumed.cumsum())[batch.histories.indptr].tolist()
    rows = zip(
        batch.entity_keys.tolist(),
        batch.revisions.tolist(),
        (row.tobytes() for row in trim_padding(candidates)),
        (consumed_items[start:stop].tobytes() for start, stop in pairwise(offsets)),
        strict=True,
    )
    shared_values = version.client_id, version.pk, scope.value
    insert_in_batches(CandidateCacheEntry, COLUMNS, (shared_values + row for row in rows))


def delete_entries(version: ModelVersion) -> None:
    """Delete all entries of `version`."""
    delete_in_batches(version.candidate_cache_entries.all())


def delete_stale_entries(client: Client) -> None:
    """Delete the entries of all of the client's model versions except the live one."""
    live_version = get_live_version(client)
    for version in client.versions.exclude(pk=live_version.pk if live_version else 0).only("client"):
        delete_entries(version)


def _decode_entry(candidates: bytes, consumed_items: bytes) -> CachedCandidates:
    return CachedCandidates(np.frombuffer(candidates, CANDIDATE_DTYPE), np.frombuffer(consumed_items, ITEM_DTYPE))
