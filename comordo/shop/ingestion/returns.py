"""Links returns to their purchases.

A return belongs to the buyer of its order, whichever identifiers it has. Without a price, or at the list price, it
inherits the price that was paid. Both are derived, so they are computed again whenever a purchase may have changed.
"""

from bisect import bisect_right
from collections.abc import Collection, Hashable
from functools import cache
from math import isclose
from operator import attrgetter

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.shop import sql
from comordo.shop.ingestion.duplicates import Rows, group_rows
from comordo.shop.ingestion.order_index import (
    NO_EVIDENCE,
    IndexedOrder,
    OrderIndex,
    OrderMention,
    Role,
    select_order_records,
)
from comordo.shop.ingestion.orders import ensure_order_records
from comordo.shop.ingestion.rows import (
    CUSTOMER_ROWS,
    ORDER_ROWS,
    PURCHASE,
    RETURN,
    InteractionRow,
    RowChanges,
    get_customer_identities,
    get_identity_customers,
    select_rows,
    select_rows_by_key,
)
from comordo.shop.ingestion.versions import AMOUNT_TOLERANCE
from comordo.shop.times import LocalTimes
from comordo.shop.write_context import WriteContext


def link_all_returns(client: Client, context: WriteContext) -> bool:
    """Link every return of `client`, a batch to a transaction, and return whether any changed."""
    # A credit note with its own number and price has nothing to be linked to.
    query = f"""SELECT id FROM shop_interaction i WHERE client_id = %s AND type = {RETURN} AND (
        price IS NULL OR has_inherited_price OR stated_identity_id IS NOT NULL
        OR EXISTS (SELECT 1 FROM shop_order WHERE id = i.order_key AND evidence > {NO_EVIDENCE})
        OR EXISTS (SELECT 1 FROM shop_order WHERE canonical_order_id = i.order_key AND evidence > {NO_EVIDENCE})
        OR order_key IN (SELECT merged_key FROM shop_order WHERE canonical_order_id IS NOT NULL AND client_id + 0 = %s)
    ) ORDER BY identity_id, order_key"""
    local_times, outdated_keys, has_changes = LocalTimes(client), [], False
    # Few links change, so they are found without the write lock, and only those are computed again inside it.
    for keys in sql.iter_batches([key for (key,) in sql.fetch_rows(query, client.pk, client.pk)]):
        with sql.read_snapshot():
            changed_rows = _find_changed_links(context, local_times, select_rows_by_key(context, keys))
        outdated_keys += [old_row.key for old_row, _ in changed_rows]
    for keys in sql.iter_batches(outdated_keys, sql.BATCH_SIZE // 10):
        with write_transaction(context.client_id):
            has_changes |= bool(_link_returns(context, local_times, select_rows_by_key(context, keys)))
    return has_changes


def link_related_returns(
    context: WriteContext, local_times: LocalTimes, order_keys: Collection[int], customer_keys: Collection[int]
) -> RowChanges:
    """Link the returns of these orders, and these customers' returns that have no price. Call it in a transaction."""
    rows = []
    if order_keys:
        keys = sql.encode_array(order_keys)
        rows += select_rows(context, ORDER_ROWS, f"i.type = {RETURN}", keys, keys, context.client_id)
    if customer_keys:
        is_unpriced = f"i.type = {RETURN} AND (i.price IS NULL OR i.has_inherited_price)"
        rows += select_rows(context, CUSTOMER_ROWS, is_unpriced, sql.encode_array(customer_keys), context.client_id)
    return _link_returns(context, local_times, list({row.key: row for row in rows if row.is_visible(context)}.values()))


def _find_changed_links(
    context: WriteContext, local_times: LocalTimes, returns: Rows
) -> list[tuple[InteractionRow, InteractionRow]]:
    """Return each of `returns` whose buyer, order or price must change, with its corrected copy."""
    if not returns:
        return []
    stated = [row.strip_inherited_values() for row in returns]
    customers = get_identity_customers(context, {row.identity_id for row in stated})
    stated = [row._replace(customer=customers.get(row.identity_id, 0)) for row in stated]
    linked = _link_to_orders(context, local_times, stated)
    linked = _inherit_latest_prices(context, local_times, linked)
    return [(old_row, new_row) for old_row, new_row in zip(returns, linked, strict=True) if new_row != old_row]


def _link_returns(context: WriteContext, local_times: LocalTimes, returns: Rows) -> RowChanges:
    """Replace each of `returns` whose link has changed, and return the saved changes."""
    changes = RowChanges()
    for old_row, new_row in _find_changed_links(context, local_times, returns):
        changes.rewrite_row(context, old_row, new_row)
    order_identity_pairs = {(row.order_key, row.identity_id) for row in changes.added if row.stated_identity_id is None}
    ensure_order_records(context, [pair for pair in order_identity_pairs if pair[0]])
    changes.save_changes(context)
    return changes


def _link_to_orders(context: WriteContext, local_times: LocalTimes, returns: Rows) -> Rows:
    """Return `returns`, each with the order, buyer and price of its purchase if its order name matches one."""
    records = select_order_records(context, {row.order_key for row in returns if row.order_key}, is_visible_only=True)
    names = {record.key: record.name for record in reversed(records)}
    index = OrderIndex(context, local_times, is_visible_only=True)
    index.load_orders(names.values())
    orders = {}
    for row in returns:
        if name := names.get(row.order_key):
            # The number may have been reused by an order that arrived after the return.
            mention = OrderMention(name, None, Role.RETURN, row.identity_id, row.time, NO_EVIDENCE)
            if (order := index.find_order(name, mention)) and order.evidence > NO_EVIDENCE:
                orders[row.key] = order
    if not orders:
        return returns
    keys = sql.encode_array({key for order in orders.values() for key in (order.key, *order.merged_keys)})
    rows = select_rows(context, ORDER_ROWS, f"i.type = {PURCHASE}", keys, keys, context.client_id)
    lines = [row for row in rows if row.is_visible(context)]
    groups: dict[Hashable, Rows] = {}
    groups |= group_rows(lines, lambda line: (index.orders[line.order_key],))
    groups |= group_rows(lines, lambda line: (index.orders[line.order_key], line.product))
    groups |= group_rows(lines, lambda line: (index.orders[line.order_key], line.product, line.reference_id))

    @cache
    def summarize_group(*key: Hashable) -> InteractionRow | None:
        return _summarize_lines(groups[key]) if key in groups else None

    def link_to_order(row: InteractionRow, order: IndexedOrder) -> InteractionRow:
        purchase = summarize_group(order, row.product, row.reference_id) or summarize_group(order, row.product)
        if (owner := purchase or summarize_group(order)) is None:
            return row
        row = (_take_net_price(row, purchase) if purchase else row)._replace(order_key=owner.order_key)
        if owner.identity_id == row.identity_id:
            return row
        return row.copy_with_buyer(owner)._replace(stated_identity_id=row.identity_id)

    return [link_to_order(row, orders[row.key]) if row.key in orders else row for row in returns]


def _summarize_lines(lines: Rows) -> InteractionRow:
    """Return one of `lines`, with their mean price and the latest `as_of`."""
    line = min(lines, key=lambda line: line.identity_id)
    if not (priced := [line for line in lines if line.price is not None and line.quantity]):
        return line
    price = sum(line.quantity * (line.price or 0) for line in priced) / sum(line.quantity for line in priced)
    return priced[0].copy_with_buyer(line)._replace(price=round(price, 9), as_of=max(line.as_of for line in lines))


def _inherit_latest_prices(context: WriteContext, local_times: LocalTimes, returns: Rows) -> Rows:
    """Give each return that still has no price that of the customer's latest purchase of the product before it."""
    customer_keys = {row.customer for row in returns if row.price is None and row.customer}
    if not customer_keys:
        return returns
    identity_keys = sql.encode_array(get_customer_identities(context, customer_keys))
    condition = f"i.client_id = %s AND i.identity_id {sql.IN_ARRAY} AND i.type = {PURCHASE} AND i.price IS NOT NULL"
    rows = select_rows(context, "shop_interaction i", condition, context.client_id, identity_keys)
    by_time = group_rows((row for row in rows if row.is_visible(context)), attrgetter("customer", "product", "time"))
    lines = sorted(map(_summarize_lines, by_time.values()), key=attrgetter("time"))
    histories = group_rows(lines, attrgetter("customer", "product"))

    def inherit_latest_price(row: InteractionRow) -> InteractionRow:
        history = histories.get((row.customer, row.product), [])
        count = bisect_right(history, row.time, key=attrgetter("time")) if row.time else len(history)
        # A return with only a date may follow a purchase later that day.
        if count < len(history) and local_times.is_same_time(row.time, history[count].time):
            count += 1
        return _inherit_price(row, history[count - 1] if count else None)

    return list(map(inherit_latest_price, returns))


def _take_net_price(row: InteractionRow, purchase: InteractionRow) -> InteractionRow:
    """Return `row` with a price that takes off no more than `purchase` added to the revenue."""
    if (stated_price := row.price) is None or purchase.price is None:
        return _inherit_price(row, purchase)
    prices = (purchase.price, purchase.list_price or purchase.price)
    is_same_amount = any(isclose(stated_price, price, abs_tol=AMOUNT_TOLERANCE) for price in prices)
    # A return that names no currency gets the shop's current one, which may have changed since the purchase.
    if row.currency is None or is_same_amount:
        row = row._replace(currency=purchase.currency)
    if purchase.list_price is None:
        return row
    # An export from after the refund has deducted it from the line already.
    if row.is_analytics and purchase.insert_import_id and purchase.as_of >= row.time and not purchase.is_analytics:
        return row._replace(price=0, list_price=stated_price, has_inherited_price=True)
    if row.list_price is None and isclose(stated_price, purchase.list_price, abs_tol=AMOUNT_TOLERANCE):
        return row._replace(price=purchase.price, list_price=stated_price, has_inherited_price=True)
    return row


def _inherit_price(row: InteractionRow, purchase: InteractionRow | None) -> InteractionRow:
    if row.price is not None or purchase is None or purchase.price is None:
        return row
    return row._replace(price=purchase.price, list_price=None, currency=purchase.currency, has_inherited_price=True)
