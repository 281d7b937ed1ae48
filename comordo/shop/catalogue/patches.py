"""Applies the product rows of one API batch."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.jobs import kinds
from comordo.shop import sql, times
from comordo.shop.catalogue import record_storage, refresh
from comordo.shop.catalogue.limits import ProductKey, ProductLimits, find_product_keys
from comordo.shop.catalogue.resolution import find_roots
from comordo.shop.catalogue.source_records import ProductUpdate, build_product_update
from comordo.shop.queries.catalogue import find_products
from comordo.shop.write_context import WriteContext, get_or_create_dataset_state

BATCH_ALIAS_COUNT = 1_500  # stored and incoming aliases after which a batch of products is closed


def apply_patches(client: Client, rows: Sequence[dict[str, Any]]) -> list[str | None]:
    """Write `rows`, and return for each one None if it changed the catalogue, or else why it did not."""
    known_ids = find_products(client.pk, [row["product_id"] for row in rows])
    # `available` restores a product that a complete catalogue omitted. Other fields, such as the price, do not.
    dropped_flags = [False if row["available"] or row["product_id"] not in known_ids else None for row in rows]
    now = times.get_current_time()
    updates = [
        build_product_update(row, client, now, listed=True, dropped=is_dropped)
        for row, is_dropped in zip(rows, dropped_flags, strict=True)
    ]
    limits = ProductLimits(WriteContext(client.pk, _read_committed_import_id(client) or 0))
    product_keys = find_product_keys(client.pk, updates)
    skip_reasons = limits.check_updates(updates, product_keys)
    group_keys = _group_linked_products(updates, product_keys)
    alias_counts: Counter[ProductKey] = Counter()
    for product_key, group_key in group_keys.items():
        alias_counts[group_key] += limits.aliases.sizes[product_key]
    indices_by_product: dict[ProductKey, list[int]] = defaultdict(list)
    for index, product_key in enumerate(product_keys):
        if skip_reasons[index] is None:
            indices_by_product[group_keys[product_key]].append(index)
    for indices, alias_count in _iter_batches(indices_by_product, alias_counts):
        batch = [updates[index] for index in indices]
        batch_reasons = _write_batch(client, batch, is_large=alias_count > 2 * BATCH_ALIAS_COUNT)
        for index, reason in zip(indices, batch_reasons, strict=True):
            skip_reasons[index] = reason
    return skip_reasons


def _read_committed_import_id(client: Client) -> int | None:
    """Return `committed_import_id`, or None without a dataset state. The ORM would take a third of a patch's time."""
    rows = sql.fetch_rows("SELECT committed_import_id FROM shop_datasetstate WHERE client_id = %s", client.pk)
    return rows[0][0] if rows else None


def _group_linked_products(
    updates: Sequence[ProductUpdate], product_keys: Sequence[ProductKey]
) -> dict[ProductKey, ProductKey]:
    """Return a group for each product. A row joins the row that has its key as an id or SKU, since they may merge."""
    indices = {product_key: index for index, product_key in enumerate(product_keys)}
    pairs = [(update, indices[product_key]) for update, product_key in zip(updates, product_keys, strict=True)]
    claimants = {identifier: index for update, index in pairs for identifier in update.identifiers}
    edges = {
        index: claimant
        for update, index in pairs
        for identifier in (f"sku:{update.key}", f"id:{update.key}")
        if (claimant := claimants.get(identifier, index)) != index
    }
    roots = find_roots(edges)
    return {product_key: product_keys[roots.get(index, index)] for product_key, index in indices.items()}


def _iter_batches(
    indices_by_product: Mapping[ProductKey, list[int]], alias_counts: Mapping[ProductKey, int]
) -> Iterator[tuple[list[int], int]]:
    """Yield (row indices, alias count). Each product is in one batch, since resolving it reads all its variants."""
    batch: list[int] = []
    alias_count = 0
    for product_key, indices in indices_by_product.items():
        batch += indices
        alias_count += alias_counts[product_key]
        if alias_count >= BATCH_ALIAS_COUNT or len(batch) >= record_storage.RECORD_BATCH_SIZE // 2:
            yield batch, alias_count
            batch, alias_count = [], 0
    if batch:
        yield batch, alias_count


def _write_batch(client: Client, updates: Sequence[ProductUpdate], *, is_large: bool) -> list[str | None]:
    """Write `updates` in short transactions, update their products once, and return their skip reasons.

    If the process ends between the two steps, sending the rows again updates the products.
    """
    skip_reasons: list[str | None] = []
    unresolved_records: dict[int, ProductUpdate] = {}
    product_pks: set[int] = set()
    for batch in sql.iter_batches(updates, record_storage.RECORD_BATCH_SIZE):
        with write_transaction(client.pk):
            committed_import_id = _read_committed_import_id(client)
            if committed_import_id is None:
                committed_import_id = get_or_create_dataset_state(client).committed_import_id
            context = WriteContext(client.pk, committed_import_id)
            result = record_storage.write_source_records(context, batch)
            skip_reasons += result.skip_reasons
            unresolved_records |= result.unresolved_records
            product_pks |= result.product_pks
            if None in result.skip_reasons:
                sql.execute_sql("UPDATE shop_datasetstate SET revision = revision + 1 WHERE client_id = %s", client.pk)
            is_last_batch = len(skip_reasons) == len(updates)
            if is_last_batch and unresolved_records and refresh.resolve_products(context, records=unresolved_records):
                kinds.RECOUNT.enqueue_once(client)
            if is_last_batch and product_pks and not is_large:
                refresh.refresh_descriptions(context, product_pks)
            elif result.product_pks:
                # An import that commits before the products are updated finds them by their revision.
                refresh.increment_product_revisions(client.pk, result.product_pks)
    if product_pks and is_large:
        refresh.refresh_descriptions_outside_lock(client, product_pks)
    return skip_reasons
