"""Raw SQL for the request path and for exports."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import polars as pl

from comordo.shop import sql
from comordo.training.models import ModelVersion


class Revisions(NamedTuple):
    """The counters that invalidate a serving context."""

    client: int
    catalogue: int
    history: int
    dataset: int  # increases with every event


def read_revisions(client_id: int) -> Revisions | None:
    """Return the client's current revisions, or None if the client does not exist."""
    rows = sql.fetch_rows(
        "SELECT c.revision, COALESCE(s.catalogue_revision, 0), COALESCE(s.history_version, 0), COALESCE(s.revision, 0)"
        " FROM clients_client c LEFT JOIN shop_datasetstate s ON s.client_id = c.id WHERE c.id = %s",
        client_id,
    )
    return Revisions(*rows[0]) if rows else None


def read_cache_row(version: ModelVersion, scope: int, entity_key: int, revision: int) -> tuple[Any, ...] | None:
    """Return `(candidates, consumed_items)` of the cache entry with this key and `revision`, or None."""
    rows = sql.fetch_rows(
        "SELECT candidates, consumed_items FROM serving_candidatecacheentry"
        " WHERE version_id = %s AND scope = %s AND entity_key = %s AND revision = %s AND client_id = %s",
        *(version.id, scope, entity_key, revision, version.client_id),
    )
    return rows[0] if rows else None


def read_cache_rows(version: ModelVersion, scope: int, entity_keys: Iterable[int]) -> list[tuple[Any, ...]]:
    """Return `(entity_key, revision, candidates, consumed_items)` of the cache entries with `entity_keys`."""
    return sql.fetch_rows(
        "SELECT entity_key, revision, candidates, consumed_items FROM serving_candidatecacheentry"
        f" WHERE version_id = %s AND scope = %s AND entity_key {sql.IN_ARRAY} AND client_id = %s",
        *(version.id, scope, sql.encode_array(entity_keys), version.client_id),
    )


def read_customers(client_id: int, limit: int) -> pl.DataFrame:
    """Return `pk`, `customer_id` and history `revision` of the first `limit` identified customers, by primary key."""
    return sql.fetch_frame(
        {"pk": pl.Int64, "customer_id": pl.String, "revision": pl.Int64},
        # `+ 0` disables the index on client_id, with which every row would be sorted even for a small limit.
        """SELECT c.id, c.customer_id, c.revision + s.history_version FROM shop_customer c
        CROSS JOIN shop_datasetstate s WHERE s.client_id = %s AND c.client_id + 0 = s.client_id
        AND c.insert_import_id <= s.committed_import_id AND c.customer_id <> '' ORDER BY c.id LIMIT %s""",
        *(client_id, limit),
    )
