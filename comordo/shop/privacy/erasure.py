"""Erases customers from the shop's data, in two steps.

`erase_customer_data` deletes their identifiers and history at once. It leaves the rows of the customer, its aliases and
its identities without their texts, since an import that is under way may be about to write rows that point at them.
One of the client's jobs then deletes those.
"""

from collections import defaultdict
from collections.abc import Collection

from django.db.models import F

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.shop import sql, times
from comordo.shop.aggregates import totals
from comordo.shop.identity.commit import apply_identity_changes, delete_customers, resolve_stored_aliases
from comordo.shop.identity.identifiers import EMAIL, ERASED, ID, VISITOR, Identifier
from comordo.shop.ingestion.order_index import NO_EVIDENCE
from comordo.shop.ingestion.rows import RETURN, get_customer_identities, select_customer_rows
from comordo.shop.models import Customer
from comordo.shop.models.customers import ALIAS_COLUMNS, NO_CUSTOMER
from comordo.shop.privacy.tombstones import ORDER_NAME, compute_digests, save_tombstones
from comordo.shop.times import MAX_ZONE_DIFFERENCE
from comordo.shop.write_context import WriteContext, get_or_create_dataset_state


def list_customer_identifiers(client: Client, customer_pk: int) -> list[Identifier]:
    """Return the customer's own identifiers, and the addresses that it shares with a later customer."""
    query = f"""SELECT a.kind, a.text FROM shop_customeridentity d
        {sql.ORDERED_JOIN} shop_customeralias a ON a.id = d.email_alias
        WHERE d.customer_id = %s AND a.customer_id <> {NO_CUSTOMER} AND {sql.match_client(client.pk, "d")}"""
    identifiers = {*_get_aliases(client, customer_pk).values(), *sql.fetch_rows(query, customer_pk)}
    return sorted(identifier for identifier in identifiers if identifier[0] != ERASED)


def list_exclusive_identifiers(client: Client, customer_pk: int) -> list[Identifier]:
    """Return the identifiers that erasing the customer deletes."""
    aliases = _get_aliases(client, customer_pk)
    shared_keys = _find_shared_addresses(client, aliases, customer_pk)
    return [identifier for key, identifier in aliases.items() if key not in shared_keys and identifier[0] != ERASED]


def erase_customer_data(client: Client, customer_pk: int) -> int:
    """Delete the identifiers and history of `customer_pk`, and return its number of interactions.

    Call it inside a transaction.
    """
    dataset_state = get_or_create_dataset_state(client)
    context = WriteContext(client.pk, dataset_state.committed_import_id)
    identity_keys = get_customer_identities(context, [customer_pk])
    visible_rows = select_customer_rows(context, [customer_pk])
    customer_rows = f"FROM shop_interaction WHERE client_id = %s AND identity_id {sql.IN_ARRAY}"
    parameters = client.pk, sql.encode_array(identity_keys)
    order_keys = [
        key for (key,) in sql.fetch_rows(f"SELECT DISTINCT order_key {customer_rows} AND order_key > 0", *parameters)
    ]
    # A wrong time zone can date these after the erasure, now or when their file is loaded again.
    query = f"SELECT DISTINCT time {customer_rows} AND time > %s"
    recent_times = [
        time for (time,) in sql.fetch_rows(query, *parameters, times.get_current_time() - MAX_ZONE_DIFFERENCE)
    ]
    sql.execute_sql(f"DELETE {customer_rows}", *parameters)
    shop_totals = totals.Totals.from_json(dataset_state.totals)
    totals.apply_aggregate_deltas(context, shop_totals, client.implied_currency, [(-1, row) for row in visible_rows])
    dataset_state.as_queryset().update(
        totals=shop_totals.to_json(), revision=F("revision") + 1, dirty_count=F("dirty_count") + 1
    )

    aliases = _get_aliases(client, customer_pk)
    identifiers = [identifier for identifier in aliases.values() if identifier[0] != ERASED]
    has_shop_id = any(kind == ID for kind, _ in identifiers)
    event_times = {
        identifier: recent_times if identifier[0] != VISITOR or len(identifiers) == 1 else []
        for identifier in identifiers
    }
    save_tombstones(client, event_times, had_shop_id=has_shop_id)
    save_tombstones(client, _delete_orders(context, order_keys, identity_keys))
    sql.execute_sql(
        f"DELETE FROM shop_customerattributes WHERE identity_id {sql.IN_ARRAY} AND {context.client_filter}",
        sql.encode_array(identity_keys),
    )
    shared_keys = _find_shared_addresses(client, aliases, customer_pk)
    sql.execute_sql(
        f"""UPDATE shop_customeralias SET kind = {ERASED}, text = CAST(id AS TEXT)
        WHERE id {sql.IN_ARRAY} AND {context.client_filter}""",
        sql.encode_array(aliases.keys() - shared_keys),
    )
    _unlink_aliases(context, customer_pk, aliases.keys() - shared_keys)
    Customer._base_manager.filter(pk=customer_pk, client=client).update(customer_id="", revision=F("revision") + 1)
    return len(visible_rows)


def find_unfinished_customers(client: Client) -> set[int]:
    """Return the customers with erased aliases, and those whom an import that was under way has brought back."""
    query = f"SELECT customer_id FROM shop_customeralias WHERE client_id = %s AND kind = {ERASED}"
    customer_pks = {customer_pk for (customer_pk,) in sql.fetch_rows(query, client.pk)}
    pending = client.erasure_tombstones.filter(is_pending=True, last_alias_id__isnull=False)
    if last_aliases := {digest: key or 0 for digest, key in pending.values_list("digest", "last_alias_id")}:
        query = (
            "SELECT kind, text, id, customer_id, is_primary FROM shop_customeralias WHERE client_id = %s AND id > %s"
        )
        new_aliases = {row[:2]: row[2:] for row in sql.fetch_rows(query, client.pk, min(last_aliases.values()))}
        had_shop_id = set(pending.filter(had_shop_id=True).values_list("digest", flat=True))
        for digest, identifier in compute_digests(client.pk, new_aliases).items():
            key, customer_pk, is_primary = new_aliases[identifier]
            is_same_person = is_primary or (identifier[0] == EMAIL and digest not in had_shop_id)
            if key > last_aliases.get(digest, key) and is_same_person:
                customer_pks.add(customer_pk)
    return customer_pks - {NO_CUSTOMER}


def delete_erased_customers(client: Client, customer_pks: Collection[int]) -> None:
    """Delete the remaining rows of erased customers. Call it from the client's job, so that no import is under way."""
    context = WriteContext(client.pk, 0)
    identity_keys = get_customer_identities(context, customer_pks)
    keys = sql.encode_array(identity_keys)
    # A cancelled order has no lines to be found by, and orders have no index of their identities.
    query = f"""SELECT DISTINCT COALESCE(canonical_order_id, id) FROM shop_order
        WHERE client_id = %s AND identity_id {sql.IN_ARRAY}"""
    order_keys = [key for (key,) in sql.fetch_rows(query, client.pk, keys)]
    query = f"""SELECT id FROM shop_interaction
        WHERE client_id = %s AND type = {RETURN} AND stated_identity_id {sql.IN_ARRAY}"""
    return_keys = [key for (key,) in sql.fetch_rows(query, client.pk, keys)]
    with write_transaction(client.pk):
        save_tombstones(client, _delete_orders(context, order_keys, identity_keys), is_pending=False)
        sql.execute_sql(
            f"UPDATE shop_interaction SET stated_identity_id = 0 WHERE id {sql.IN_ARRAY} AND {context.client_filter}",
            sql.encode_array(return_keys),
        )
        sql.execute_sql(f"DELETE FROM shop_customeridentity WHERE id {sql.IN_ARRAY} AND {context.client_filter}", keys)
        sql.execute_sql(
            f"DELETE FROM shop_customeralias WHERE customer_id {sql.IN_ARRAY} AND {context.client_filter}",
            sql.encode_array(customer_pks),
        )
        delete_customers(context, customer_pks)


def _get_aliases(client: Client, customer_pk: int) -> dict[int, Identifier]:
    """Return the identifiers by primary key, including those that an uncommitted import has added."""
    query = f"SELECT id, kind, text FROM shop_customeralias WHERE customer_id = %s AND {sql.match_client(client.pk)}"
    return {key: (kind, text) for key, kind, text in sql.fetch_rows(query, customer_pk)}


def _find_shared_addresses(client: Client, aliases: dict[int, Identifier], customer_pk: int) -> set[int]:
    """Return the keys of the addresses among `aliases` that another customer has too."""
    address_keys = sql.encode_array(key for key, (kind, _) in aliases.items() if kind == EMAIL)
    query = f"""SELECT email_alias, customer_id FROM shop_customeridentity
        WHERE email_alias {sql.IN_ARRAY} AND {sql.match_client(client.pk)}"""
    return {key for key, owner in sql.fetch_rows(query, address_keys) if owner != customer_pk}


def _unlink_aliases(context: WriteContext, customer_pk: int, erased_keys: Collection[int]) -> None:
    """Separate the customer's identities from all surviving aliases, and other identities from `erased_keys`."""
    erased_array, surviving_keys = sql.encode_array(erased_keys), set()
    for column in ALIAS_COLUMNS:
        has_surviving_alias = f"customer_id = %s AND {column} IS NOT NULL AND NOT {column} {sql.IN_ARRAY}"
        query = f"SELECT {column} FROM shop_customeridentity WHERE {has_surviving_alias} AND {context.client_filter}"
        surviving_keys |= {key for (key,) in sql.fetch_rows(query, customer_pk, erased_array)}
        for condition in (has_surviving_alias, f"customer_id <> %s AND {column} {sql.IN_ARRAY}"):
            statement = (
                f"UPDATE shop_customeridentity SET {column} = NULL WHERE {condition} AND {context.client_filter}"
            )
            sql.execute_sql(statement, customer_pk, erased_array)
    query = f"SELECT id, customer_id FROM shop_customeralias WHERE id {sql.IN_ARRAY} AND {context.client_filter}"
    shared_keys = [
        key for key, owner in sql.fetch_rows(query, sql.encode_array(surviving_keys)) if owner == customer_pk
    ]
    resolve_stored_aliases(context, shared_keys)
    delete_customers(context, apply_identity_changes(context))


def _delete_orders(
    context: WriteContext, order_keys: list[int], identity_keys: Collection[int]
) -> dict[Identifier, set[int]]:
    """Delete the identities' records of these orders. Return the times, by name, of those that were theirs alone."""
    query = f"""SELECT id, name, COALESCE(canonical_order_id, id), identity_id, evidence, time FROM shop_order
        WHERE (id {sql.IN_ARRAY} OR canonical_order_id {sql.IN_ARRAY}) AND {context.client_filter}"""
    records, identity_key_set = (
        sql.fetch_rows(query, sql.encode_array(order_keys), sql.encode_array(order_keys)),
        set(identity_keys),
    )
    other_records = [record for record in records if record[3] and record[3] not in identity_key_set]
    query = f"""SELECT o.id FROM shop_order o WHERE o.id {sql.IN_ARRAY} AND {sql.match_client(context.client_id, "o")}
        AND EXISTS (SELECT 1 FROM shop_interaction i WHERE i.client_id = o.client_id
        AND i.identity_id = o.identity_id AND i.order_key = COALESCE(o.canonical_order_id, o.id))"""
    keys_with_lines = {key for (key,) in sql.fetch_rows(query, sql.encode_array(record[0] for record in records))}
    shared_orders = {record[2] for record in other_records if record[0] in keys_with_lines}
    deleted_keys = [
        key
        for key, _, order, identity, _, _ in records
        if identity in identity_key_set or not (order in shared_orders or key in keys_with_lines)
    ]
    sql.execute_sql(
        f"DELETE FROM shop_order WHERE id {sql.IN_ARRAY} AND {context.client_filter}", sql.encode_array(deleted_keys)
    )
    times_by_order: dict[int, set[int]] = defaultdict(set)
    for _, _, order, _, evidence, time in records:
        times_by_order[order] |= {time} if time and evidence > NO_EVIDENCE else set()
    times_by_name: dict[Identifier, set[int]] = defaultdict(set)
    for _, name, order, *_ in records:
        if order not in shared_orders:
            times_by_name[ORDER_NAME, name] |= times_by_order[order]
    return times_by_name
