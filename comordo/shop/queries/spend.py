"""Customers' spend in every currency. `Customer.spend` holds only the shop's main currency."""

from collections.abc import Sequence

from comordo.clients.models import Client
from comordo.shop import sql
from comordo.shop.aggregates.stats import Stats
from comordo.shop.ingestion.rows import IS_VISIBLE, PURCHASE, RETURN
from comordo.shop.models import Customer
from comordo.shop.write_context import get_dataset_state


def get_other_currencies(stats: Stats) -> list[str]:
    """Return the currencies in which the shop has revenue, except that of `Customer.spend`."""
    return [currency for currency in stats.revenue if currency != stats.currency]


def get_spend(client: Client, stats: Stats, customers: Sequence[Customer]) -> list[dict[str, float]]:
    """Return each customer's non-zero spend by currency, less returns, with the main currency first."""
    amounts = {customer.pk: {stats.currency: customer.spend} for customer in customers}
    if customers and get_other_currencies(stats):
        committed_import_id = get_dataset_state(client).committed_import_id
        for customer_pk, currency, amount in sql.fetch_rows(
            f"""SELECT d.customer_id, COALESCE(NULLIF(i.currency, ''), %s),
            SUM(CASE WHEN i.type = {RETURN} THEN -1 ELSE 1 END * i.quantity * i.price)
            FROM shop_customeridentity d
            {sql.ORDERED_JOIN} shop_interaction i ON i.client_id = %s AND i.identity_id = d.id
            WHERE d.customer_id {sql.IN_ARRAY} AND i.type IN ({PURCHASE}, {RETURN}) AND i.price IS NOT NULL
            AND {IS_VISIBLE} GROUP BY 1, 2 ORDER BY 2""",
            *(client.implied_currency, client.pk, sql.encode_array(amounts), committed_import_id, committed_import_id),
        ):
            amounts[customer_pk][currency] = amount
    return [
        {currency: round(amount, 2) for currency, amount in amounts[customer.pk].items() if round(amount, 2)}
        for customer in customers
    ]
