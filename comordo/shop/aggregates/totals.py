"""The shop's totals, and the incremental updates that API writes make to them and to customers and products."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from comordo.shop import sql
from comordo.shop.ingestion.rows import CUSTOMER_ROWS, IS_VISIBLE, PURCHASE, RETURN, InteractionRow
from comordo.shop.write_context import WriteContext
from readers.tables import EVENT_TYPES

REVENUE_SIGNS = {PURCHASE: 1, RETURN: -1}


@dataclass
class Totals:
    """The value of `DatasetState.totals`. The currency "" stands for the client's implied currency."""

    # By event type, and "customers", "visitors", "buyers", "pairs", "units" and "guest_rows" as in Stats.
    counts: Counter[str] = field(default_factory=Counter)
    revenue: Counter[str] = field(default_factory=Counter)  # by currency
    currency: str | None = None  # of `Customer.spend`
    first_event_time: int = 0
    last_event_time: int = 0

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Totals":
        return cls(
            counts=Counter(values.get("counts")),
            revenue=Counter(values.get("revenue")),
            currency=values.get("currency"),
            first_event_time=values.get("first_event_time", 0),
            last_event_time=values.get("last_event_time", 0),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "counts": self.counts,
            "revenue": self.revenue,
            "currency": self.currency,
            "first_event_time": self.first_event_time,
            "last_event_time": self.last_event_time,
        }

    def add_difference(self, new: "Totals", old: "Totals") -> None:
        """Add `new` minus `old` to the counts and the revenue."""
        self.counts.update(new.counts)
        self.counts.subtract(old.counts)
        self.revenue.update(new.revenue)
        self.revenue.subtract(old.revenue)


def apply_aggregate_deltas(
    context: WriteContext, totals: Totals, implied_currency: str, changes: Sequence[tuple[int, InteractionRow]]
) -> None:
    """Update `totals`, customers and products for rows that have just been inserted (1) or deleted (-1).

    It also increments the revision of each affected customer. The caller saves `totals`.
    """
    interaction_deltas: Counter[int] = Counter()
    spend_deltas: dict[int, float] = defaultdict(float)
    purchase_deltas: Counter[tuple[int, int]] = Counter()  # by customer and product
    product_deltas: dict[int, list[float]] = defaultdict(lambda: [0, 0, 0.0])  # buyers, purchases, units
    for sign, row in changes:
        totals.counts[EVENT_TYPES[row.type]] += sign
        totals.counts["guest_rows"] += 0 if row.customer else sign
        interaction_deltas[row.customer] += sign
        if sign > 0 and row.time:
            totals.first_event_time = min(totals.first_event_time or row.time, row.time)
            totals.last_event_time = max(totals.last_event_time, row.time)
        if row.type in REVENUE_SIGNS and row.price is not None:
            amount = sign * REVENUE_SIGNS[row.type] * row.quantity * row.price
            totals.revenue[row.currency or ""] += amount  # type: ignore[assignment]
            if totals.currency is None:
                totals.currency = row.currency or ""
            if (row.currency or implied_currency) == (totals.currency or implied_currency):
                spend_deltas[row.customer] += amount
        if row.type == PURCHASE:
            totals.counts["units"] += sign * row.quantity  # type: ignore[assignment]
            product_deltas[row.product][1] += sign
            product_deltas[row.product][2] += sign * row.quantity
            if row.customer:
                purchase_deltas[row.customer, row.product] += sign
    interaction_deltas.pop(0, None)  # guests

    for product_pk, delta in _iter_buyer_count_deltas(context, purchase_deltas):
        totals.counts["pairs"] += delta
        product_deltas[product_pk][0] += delta
    sql.execute_many(
        f"""UPDATE shop_product SET buyer_count = buyer_count + %s, purchase_count = purchase_count + %s,
        unit_count = unit_count + %s WHERE id = %s AND {context.client_filter}""",
        [(*deltas, pk) for pk, deltas in product_deltas.items()],
    )
    buyer_pks = {customer_pk for customer_pk, _ in purchase_deltas}
    _update_customers(context, totals, interaction_deltas, spend_deltas, buyer_pks)


def _update_customers(
    context: WriteContext,
    totals: Totals,
    interaction_deltas: Counter[int],
    spend_deltas: dict[int, float],
    buyer_pks: set[int],
) -> None:
    """Apply the deltas by customer, count the orders of `buyer_pks` again, and update the customer counts."""
    query = "SELECT d.customer_id, COUNT(DISTINCT COALESCE(NULLIF(-i.order_key, 0), i.time)), MAX(i.time) {} GROUP BY 1"
    order_summaries = {row[0]: row[1:] for row in _query_purchases(context, query, buyer_pks)}
    updates = []
    for pk, is_visitor, old_count, *old_summary in sql.fetch_rows(
        f"""SELECT id, is_visitor, interaction_count, order_count, last_purchase_time FROM shop_customer
        WHERE id {sql.IN_ARRAY} AND {context.client_filter}""",
        sql.encode_array(interaction_deltas),
    ):
        new_summary = order_summaries.get(pk, (0, 0)) if pk in buyer_pks else old_summary
        new_count = old_count + interaction_deltas[pk]
        totals.counts["visitors" if is_visitor else "customers"] += (new_count > 0) - (old_count > 0)
        totals.counts["buyers"] += 0 if is_visitor else (new_summary[0] > 0) - (old_summary[0] > 0)
        updates.append((interaction_deltas[pk], spend_deltas[pk], *new_summary, pk))
    sql.execute_many(
        f"""UPDATE shop_customer SET revision = revision + 1, interaction_count = interaction_count + %s,
        spend = spend + %s, order_count = %s, last_purchase_time = %s WHERE id = %s AND {context.client_filter}""",
        updates,
    )


def _iter_buyer_count_deltas(
    context: WriteContext, purchase_deltas: Counter[tuple[int, int]]
) -> Iterator[tuple[int, int]]:
    """Yield each changed pair's product with 1 if it gained its first purchase, -1 if it lost its last, or else 0."""
    pairs = [pair for pair, delta in purchase_deltas.items() if delta]
    # The unary plus keeps SQLite from searching by product: a customer has far fewer rows than a product.
    query = f"SELECT d.customer_id, r.product_id, COUNT(*) {{}} AND +r.product_id {sql.IN_ARRAY} GROUP BY 1, 2"
    customer_pks, product_pks = {pair[0] for pair in pairs}, {pair[1] for pair in pairs}
    rows = _query_purchases(context, query, customer_pks, sql.encode_array(product_pks))
    purchase_counts = {row[:2]: row[2] for row in rows}
    for pair in pairs:
        new_count = purchase_counts.get(pair, 0)
        yield pair[1], (new_count > 0) - (new_count - purchase_deltas[pair] > 0)


def _query_purchases(context: WriteContext, template: str, customer_pks: set[int], *parameters: str) -> list[Any]:
    """Run `template`, whose `{}` stands for the FROM and WHERE clauses of the visible purchases of `customer_pks`."""
    if not customer_pks:
        return []
    clauses = f"""FROM {CUSTOMER_ROWS} {sql.ORDERED_JOIN} shop_productreference r ON r.id = i.reference_id
        WHERE i.type = {PURCHASE} AND {IS_VISIBLE}"""
    return sql.fetch_rows(
        template.format(clauses),
        *(sql.encode_array(customer_pks), context.client_id, context.visible_import_id, context.visible_import_id),
        *parameters,
    )
