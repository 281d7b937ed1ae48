"""Deletes expired history: what is older than a client keeps, and the visitors that only the public key reported."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta

import polars as pl
from django.db.models import F
from django.utils import timezone

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.jobs.context import ProgressCallback
from comordo.shop import sql
from comordo.shop.identity.commit import apply_identity_changes, delete_customers, resolve_stored_aliases
from comordo.shop.identity.registration import IS_PUBLIC_GUEST
from comordo.shop.ingestion.rows import RETURN
from comordo.shop.models.customers import ALIAS_COLUMNS
from comordo.shop.times import to_microseconds
from comordo.shop.write_context import WriteContext, get_dataset_state

VISITOR_RETENTION_DAYS = 90

_ORDER_LINES = "SELECT 1 FROM shop_interaction i WHERE i.client_id = o.client_id AND i.identity_id = o.identity_id"
_IDLE_CUSTOMERS = f"""SELECT c.id FROM shop_customer c WHERE c.customer_id <> '' AND NOT EXISTS (
    SELECT 1 FROM shop_customeridentity d
    {sql.ORDERED_JOIN} shop_interaction i ON i.client_id = d.client_id AND i.identity_id = d.id
    WHERE d.customer_id = c.id)"""
_EXPIRED_VISITORS = """SELECT customer_id FROM shop_customeralias
    WHERE last_public_event < %s AND is_primary AND client_id + 0 = %s"""
_EXPIRED_GUEST_EVENTS = f"""SELECT i.id, i.identity_id
    FROM (SELECT id, client_id FROM shop_customeridentity WHERE {IS_PUBLIC_GUEST} AND client_id + 0 = %s) d
    {sql.ORDERED_JOIN} shop_interaction i ON i.client_id = d.client_id AND i.identity_id = d.id
    WHERE i.order_key = 0 AND i.time < %s"""
_ROW_SCHEMA = {"id": pl.Int64, "identity_id": pl.Int64}


def get_retention_start(client: Client) -> datetime | None:
    """Return the time before which `client` keeps no history, or None if it keeps all."""
    return timezone.now() - timedelta(days=client.retention_days) if client.retention_days else None


def delete_history_before(client: Client, start: int, progress: ProgressCallback) -> tuple[int, int]:
    """Return how many interactions and customers were deleted. Call it from the client's job, and then recount.

    An interaction without a time is as old as its file.
    """
    query = (
        "SELECT id, identity_id FROM shop_interaction WHERE client_id = %s AND COALESCE(NULLIF(time, 0), as_of) < %s"
    )
    rows = sql.fetch_frame(_ROW_SCHEMA, query, client.pk, start)
    _delete_interactions(client, rows, progress)
    _delete_empty_orders(client, start)
    return rows.height, _delete_idle_customers(client)


def has_expired_public_events(client: Client) -> bool:
    """Return whether `delete_expired_public_events` has anything to delete for `client`."""
    start = _get_visitor_retention_start(client)
    return bool(
        sql.fetch_rows(f"{_EXPIRED_VISITORS} LIMIT 1", start, client.pk)
        or sql.fetch_rows(f"{_EXPIRED_GUEST_EVENTS} LIMIT 1", client.pk, start)
    )


def delete_expired_public_events(client: Client, progress: ProgressCallback) -> tuple[int, int]:
    """Return how many interactions and visitors were deleted. Call it from the client's job, and then recount."""
    start = _get_visitor_retention_start(client)
    guest_rows = sql.fetch_frame(_ROW_SCHEMA, _EXPIRED_GUEST_EVENTS, client.pk, start)
    _delete_interactions(client, guest_rows, lambda *_: None)
    interaction_count, visitor_count = guest_rows.height, 0
    candidates = [key for (key,) in sql.fetch_rows(_EXPIRED_VISITORS, start, client.pk)]
    for batch in sql.iter_batches(candidates, sql.BATCH_SIZE // 10):
        progress(visitor_count, len(candidates))
        with write_transaction(client.pk):
            # A visitor may have come back since the first query.
            query = f"{_EXPIRED_VISITORS} AND customer_id {sql.IN_ARRAY}"
            keys = [key for (key,) in sql.fetch_rows(query, start, client.pk, sql.encode_array(batch))]
            query = f"""SELECT i.id, d.id FROM shop_customeridentity d {sql.ORDERED_JOIN} shop_interaction i
                ON i.client_id = d.client_id AND i.identity_id = d.id WHERE d.customer_id {sql.IN_ARRAY}
                AND {sql.match_client(client.pk, "d")}"""
            rows = sql.fetch_frame(_ROW_SCHEMA, query, sql.encode_array(keys))
            _delete_interactions(client, rows, lambda *_: None)
            _delete_customer_rows(client, keys)
        interaction_count, visitor_count = interaction_count + rows.height, visitor_count + len(keys)
    return interaction_count, visitor_count


def _get_visitor_retention_start(client: Client) -> int:
    """Return the start of a whole day, so that no click is deleted while its day's results can still change."""
    first_day = timezone.localdate(timezone.now(), client.zone) - timedelta(VISITOR_RETENTION_DAYS)
    return to_microseconds(datetime.combine(first_day, time(), client.zone))


def _delete_interactions(client: Client, rows: pl.DataFrame, progress: ProgressCallback) -> None:
    """Delete `rows`, which have `id` and `identity_id`, and mark their customers and the aggregates as changed."""
    where_pks = f"WHERE id {sql.IN_ARRAY} AND {sql.match_client(client.pk)}"
    for index, batch in enumerate(rows.iter_slices(sql.BATCH_SIZE)):
        progress(index * sql.BATCH_SIZE, rows.height)
        with write_transaction(client.pk):
            sql.execute_sql(f"DELETE FROM shop_interaction {where_pks}", sql.encode_array(batch["id"]))
            sql.execute_sql(
                f"""UPDATE shop_customer SET revision = revision + 1
                WHERE id IN (SELECT customer_id FROM shop_customeridentity {where_pks})""",
                sql.encode_array(batch["identity_id"].unique()),
            )
            get_dataset_state(client).as_queryset().update(revision=F("revision") + 1, dirty_count=F("dirty_count") + 1)


def _delete_empty_orders(client: Client, start: int) -> None:
    """Delete the orders without lines. One cancelled since `start` stays, so that an older export cannot restore it."""
    client_filter = sql.match_client(client.pk)
    has_lines = f"EXISTS ({_ORDER_LINES} AND i.order_key = COALESCE(o.canonical_order_id, o.id))"
    orders = sql.fetch_frame(
        {"id": pl.Int64, "order_key": pl.Int64, "is_needed": pl.Int8},
        f"""SELECT id, COALESCE(canonical_order_id, id), CASE WHEN cancelled_time >= %s OR {has_lines} THEN 1 ELSE 0 END
        FROM shop_order o WHERE client_id = %s""",
        *(start, client.pk),
    )
    for batch in orders.filter(pl.col("is_needed").max().over("order_key") == 0).iter_slices(sql.BATCH_SIZE):
        with write_transaction(client.pk):
            # The API may have added a line since.
            statement = f"DELETE FROM shop_order AS o WHERE id {sql.IN_ARRAY} AND {client_filter} AND NOT {has_lines}"
            sql.execute_sql(statement, sql.encode_array(batch["id"]))


def _delete_idle_customers(client: Client) -> int:
    """Delete the customers that no interaction refers to, and return their number."""
    query = f"""SELECT d.customer_id FROM shop_interaction i {sql.ORDERED_JOIN} shop_customeridentity d
        ON d.id = i.stated_identity_id WHERE i.client_id = %s AND i.type = {RETURN}"""
    named_by_returns = set(sql.fetch_rows(query, client.pk))
    rows = sql.fetch_rows(f"{_IDLE_CUSTOMERS} AND c.client_id = %s", client.pk)
    deleted_count = 0
    for batch in sql.iter_batches([row[0] for row in rows if row not in named_by_returns]):
        with write_transaction(client.pk):
            query = f"{_IDLE_CUSTOMERS} AND c.id {sql.IN_ARRAY} AND {sql.match_client(client.pk, 'c')}"
            keys = [key for (key,) in sql.fetch_rows(query, sql.encode_array(batch))]
            _delete_customer_rows(client, keys)
        deleted_count += len(keys)
    return deleted_count


def _delete_customer_rows(client: Client, customer_keys: Sequence[int]) -> None:
    """Delete `customer_keys`, which have no interactions. An alias that another customer shares moves to that one."""
    context = WriteContext(client.pk, get_dataset_state(client).committed_import_id)
    keys, where_customers = (
        sql.encode_array(customer_keys),
        f"WHERE customer_id {sql.IN_ARRAY} AND {context.client_filter}",
    )
    identity_query = f"SELECT id FROM shop_customeridentity {where_customers}"
    sql.execute_sql(f"DELETE FROM shop_customerattributes WHERE identity_id IN ({identity_query})", keys)
    sql.execute_sql(f"DELETE FROM shop_customeridentity {where_customers}", keys)
    is_in_use = " OR ".join(
        f"EXISTS (SELECT 1 FROM shop_customeridentity WHERE {name} = a.id)" for name in ALIAS_COLUMNS
    )
    sql.execute_sql(f"DELETE FROM shop_customeralias AS a {where_customers} AND NOT ({is_in_use})", keys)
    shared_keys = [key for (key,) in sql.fetch_rows(f"SELECT id FROM shop_customeralias {where_customers}", keys)]
    sql.execute_sql(f"UPDATE shop_customeralias SET is_primary = FALSE {where_customers}", keys)
    resolve_stored_aliases(context, shared_keys)
    delete_customers(context, {*customer_keys, *apply_identity_changes(context)})
