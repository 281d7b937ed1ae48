"""Stores one API batch of normalized events in one transaction."""

import polars as pl
from django.db.models import F

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.jobs import kinds
from comordo.shop import sql, times
from comordo.shop.aggregates import totals
from comordo.shop.catalogue import refresh
from comordo.shop.catalogue.resolution import ReferenceTexts, iter_reference_aliases
from comordo.shop.identity.commit import apply_identity_changes, delete_customers
from comordo.shop.ingestion.batch import EventBatchWriter
from comordo.shop.ingestion.duplicate_key import is_keyed_by_time
from comordo.shop.ingestion.preparation import prepare_events, replace_phone_numbers
from comordo.shop.ingestion.returns import link_related_returns
from comordo.shop.ingestion.rows import PURCHASE, RETURN, RowChanges, select_rows
from comordo.shop.models import DatasetState
from comordo.shop.privacy.filtering import filter_erased_events
from comordo.shop.queries.catalogue import find_products
from comordo.shop.times import DAY
from comordo.shop.write_context import WriteContext, get_or_create_dataset_state
from readers.tables import EVENTS

UNKNOWN_PRODUCT = "unknown product"

MAX_PUBLIC_EVENTS_PER_DAY = 5_000_000
PUBLIC_QUOTA_EXCEEDED = f"the public key's limit of {MAX_PUBLIC_EVENTS_PER_DAY:,} events a day is reached"
# If more interactions than this change customer, a job updates the totals, so that the write lock is held briefly.
MAX_RECOUNTED_ROWS = 5_000


def store_api_events(client: Client, events: pl.DataFrame, *, trusted: bool) -> dict[int, str]:
    """Store normalized `events`, and return the reason for each row index that is a duplicate or is skipped."""
    if not trusted:
        events = _restrict_public_events(client, events)
    events = replace_phone_numbers(client.pk, events)
    with write_transaction(client.pk):
        # Inside the transaction, so that no erasure can come between the filter and the write.
        events = filter_erased_events(client, events, is_api_write=True)
        reasons = {index: reason for index, reason in enumerate(events["skipped"]) if reason}
        rows = prepare_events(events)
        if not rows.height:
            return reasons
        dataset_state = get_or_create_dataset_state(client)
        if not (trusted or _consume_public_quota(dataset_state, rows.height)):
            return dict.fromkeys(rows["key"], PUBLIC_QUOTA_EXCEEDED) | reasons
        return _store_rows(client, dataset_state, rows, trusted) | reasons


def _store_rows(client: Client, dataset_state: DatasetState, events: pl.DataFrame, is_trusted: bool) -> dict[int, str]:
    """Register the identities, references and orders of `events`, store them, and update the aggregates."""
    context = WriteContext(client.pk, dataset_state.committed_import_id)
    shop_totals = totals.Totals.from_json(dataset_state.totals)
    batch = EventBatchWriter(
        client, context, events.lazy(), times.get_current_time(), dataset_state.last_gross_import_id
    )
    batch.register_identities(is_public=not is_trusted)
    batch.register_references()
    if references := batch.new_references:
        texts = [
            text
            for code, sku, title, _ in references.values()
            for text, _ in iter_reference_aliases(ReferenceTexts(code, sku, title, ""))
        ]
        if refresh.resolve_products(context, texts, reference_pks=list(references)):
            kinds.RECOUNT.enqueue_once(client)
    if events["order"].count():
        batch.register_orders()
    has_changes = bool(context.identity_changes.aliases or context.identity_changes.identities)
    moved_rows = _reassign_identities(client, dataset_state, context, shop_totals) if has_changes else RowChanges()
    batch.load_owners()

    reasons: dict[int, str] = {}
    changes = []
    for _, result in batch.store_rows(batch.build_rows(events)):
        reasons |= result.reasons
        changes += result.changes.list_visible_changes(context)
        has_changes |= result.has_changes
    sales = [row for _, row in changes + moved_rows.list_visible_changes(context) if row.type in (PURCHASE, RETURN)]
    if sales:
        customer_keys = {row.customer for row in sales if row.customer}
        linked_returns = link_related_returns(context, batch.local_times, batch.orders.related_keys, customer_keys)
        changes += linked_returns.list_visible_changes(context)
    totals.apply_aggregate_deltas(context, shop_totals, client.implied_currency, changes)
    if has_changes:
        dataset_state.as_queryset().update(totals=shop_totals.to_json(), revision=F("revision") + 1)
    return reasons


def _reassign_identities(
    client: Client, dataset_state: DatasetState, context: WriteContext, shop_totals: totals.Totals
) -> RowChanges:
    """Apply the identity changes of `context`. To the totals, each moved row leaves one customer and joins another."""
    customers = context.identity_changes.identities
    condition = f"i.client_id = %s AND i.identity_id {sql.IN_ARRAY} LIMIT {MAX_RECOUNTED_ROWS + 1}"
    rows = select_rows(
        WriteContext(client.pk, dataset_state.committed_import_id),
        "shop_interaction i",
        condition,
        client.pk,
        sql.encode_array(customers),
    )
    obsolete_customers = apply_identity_changes(context)
    moved_rows = RowChanges()
    needs_job = len(rows) > MAX_RECOUNTED_ROWS
    if not needs_job:
        moved_rows.removed = {row.key: row for row in rows}
        moved_rows.added = [row._replace(customer=customers[row.identity_id]) for row in rows]
        totals.apply_aggregate_deltas(
            context, shop_totals, client.implied_currency, moved_rows.list_visible_changes(context)
        )
    delete_customers(context, obsolete_customers)
    # A sale without an order or event id is identified by its customer, so it may now be stored twice.
    if needs_job or any(row.type in (PURCHASE, RETURN) and is_keyed_by_time(row) for row in rows):
        dataset_state.as_queryset().update(
            dirty_count=F("dirty_count") + 1,
            needs_deduplication=True,
            history_version=F("history_version") + int(needs_job),
        )
        kinds.RECOUNT.enqueue_once(client)
    return moved_rows


def _consume_public_quota(dataset_state: DatasetState, event_count: int) -> bool:
    """Count `event_count` events against today's quota, and return whether they fit in it."""
    day = times.get_current_time() // DAY
    total = event_count + (dataset_state.public_event_count if dataset_state.public_event_day == day else 0)
    if total <= MAX_PUBLIC_EVENTS_PER_DAY:
        dataset_state.as_queryset().update(public_event_day=day, public_event_count=total)
    return total <= MAX_PUBLIC_EVENTS_PER_DAY


def _restrict_public_events(client: Client, events: pl.DataFrame) -> pl.DataFrame:
    """Return `events` with at most one customer identifier in each row, skipping rows whose product does not exist."""
    references = [
        product_id or sku or title or "" for product_id, sku, title in events["product_id", "sku", "title"].rows()
    ]
    pks = find_products(client.pk, references)
    query = f"SELECT id, product_id FROM shop_product WHERE id {sql.IN_ARRAY} AND {sql.match_client(client.pk)}"
    ids = dict(sql.fetch_rows(query, sql.encode_array(pks.values())))
    product_ids = pl.Series("product_id", [ids.get(pks.get(reference)) for reference in references], pl.String)
    return events.with_columns(
        product_ids,
        *(pl.lit(None, EVENTS[name]).alias(name) for name in ("sku", "title", "name", "phone", "cancelled")),
        email=pl.when(pl.col("customer_id").is_null()).then("email"),
        skipped=pl.when(product_ids.is_null(), pl.col("rejected").is_null())
        .then(pl.lit(UNKNOWN_PRODUCT))
        .otherwise("skipped"),
    )
