"""Reads the current history of a customer or visitor. Each function is one indexed query."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from comordo.shop import sql
from comordo.shop.identity.identifiers import VISITOR, normalize_query, parse_identifier

# The columns of recommender.Events, with a product's primary key for the item and `order_key` for the order.
HISTORY_DTYPE = np.dtype(
    [("product", "i8"), ("type", "i1"), ("time", "f8"), ("order", "i8"), ("quantity", "f4"), ("value", "f4")]
)

_EVENT_QUERY = f"""r.product_id, i.type, NULLIF(i.time, 0) / 1e6, COALESCE(NULLIF(i.order_key, 0), -1),
    i.quantity, i.value
    FROM shop_datasetstate l {sql.ORDERED_JOIN} shop_customeridentity d ON TRUE
    {sql.ORDERED_JOIN} shop_interaction i ON i.client_id = l.client_id AND i.identity_id = d.id
    {sql.ORDERED_JOIN} shop_productreference r ON r.id = i.reference_id
    WHERE l.client_id = %s AND i.insert_import_id <= l.committed_import_id
    AND (i.delete_import_id IS NULL OR i.delete_import_id > l.committed_import_id) AND"""

_CUSTOMER_QUERY = f"""SELECT c.id, c.revision + l.history_version FROM shop_datasetstate l
    {sql.ORDERED_JOIN} shop_customeralias a ON a.client_id = l.client_id
    {sql.ORDERED_JOIN} shop_customer c ON c.id = a.customer_id
    WHERE l.client_id = %s AND a.insert_import_id <= l.committed_import_id AND"""


class CustomerVersion(NamedTuple):
    pk: int
    revision: int  # changes whenever the customer's history does


def find_customer(client_id: int, alias: str) -> CustomerVersion | None:
    """Return the customer with the id or e-mail address `alias`, or else with that visitor id, or None."""
    kind, text = parse_identifier(alias := normalize_query(alias))
    condition = f"a.text IN (%s, %s) AND (a.text = %s AND a.kind = %s OR a.text = %s AND a.kind = {VISITOR})"
    rows = sql.fetch_rows(
        f"{_CUSTOMER_QUERY} {condition} ORDER BY a.kind LIMIT 1", client_id, text, alias, text, kind, alias
    )
    return CustomerVersion(*rows[0]) if rows else None


def find_visitor(client_id: int, visitor_id: str) -> CustomerVersion | None:
    """Return the customer that `visitor_id` is linked to, which may be the anonymous visitor itself, or None."""
    rows = sql.fetch_rows(
        f"{_CUSTOMER_QUERY} a.text = %s AND a.kind = {VISITOR}", client_id, normalize_query(visitor_id)
    )
    return CustomerVersion(*rows[0]) if rows else None


def read_customer_history(client_id: int, customer_pk: int) -> np.ndarray:
    """Return the events of `customer_pk` in HISTORY_DTYPE, unordered. Unknown times and values are NaN."""
    return np.array(sql.fetch_rows(f"SELECT {_EVENT_QUERY} d.customer_id = %s", client_id, customer_pk), HISTORY_DTYPE)


def read_customer_histories(client_id: int, customer_pks: Iterable[int]) -> np.ndarray:
    """Return the events of `customer_pks`, unordered, in HISTORY_DTYPE with an additional `customer` field."""
    rows = sql.fetch_rows(
        f"SELECT d.customer_id, {_EVENT_QUERY} d.customer_id {sql.IN_ARRAY}", client_id, sql.encode_array(customer_pks)
    )
    return np.array(rows, [("customer", "i8"), *HISTORY_DTYPE.descr])


def read_visitor_history(client_id: int, visitor_id: str) -> np.ndarray:
    """Return the events that had `visitor_id` as their only identifier, which excludes a linked customer's."""
    alias_query = f"SELECT id FROM shop_customeralias WHERE client_id = %s AND text = %s AND kind = {VISITOR}"
    condition = f"d.visitor_alias = ({alias_query}) AND COALESCE(d.id_alias, d.email_alias, d.phone_alias) IS NULL"
    return np.array(
        sql.fetch_rows(f"SELECT {_EVENT_QUERY} {condition}", client_id, client_id, normalize_query(visitor_id)),
        HISTORY_DTYPE,
    )
