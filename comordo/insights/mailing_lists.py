"""Builds downloadable tables of customers with their e-mail addresses and spend."""

from collections.abc import Iterator

import polars as pl

from comordo.clients.models import Client
from comordo.insights.models import Persona
from comordo.insights.persona_members import get_member_chunks
from comordo.shop.aggregates.stats import Stats, get_stats
from comordo.shop.models import Customer, CustomerAlias
from comordo.shop.queries.spend import get_other_currencies, get_spend

MAILING_LIST_SCHEMA = pl.Schema(
    {"customer_id": pl.String, "email": pl.String, "orders": pl.Int64, "spend": pl.Float64, "last_purchase": pl.Int64}
)


def iter_persona_mailing_lists(persona: Persona) -> Iterator[pl.DataFrame]:
    """Yield the mailing list of `persona`, as one table for each chunk of its members."""
    shop_stats = get_stats(persona.client)  # Read once, so that every table has the same columns.
    for customer_pks in get_member_chunks(persona):
        customers = Customer.across_clients.filter(pk__in=customer_pks.tolist(), interaction_count__gt=0)
        yield build_mailing_list(persona.client, list(customers.order_by("pk")), shop_stats)


def build_mailing_list(client: Client, customers: list[Customer], shop_stats: Stats | None = None) -> pl.DataFrame:
    """Return a row for each of `customers`. With several currencies, add `currency` and a spend column for each."""
    shop_stats = shop_stats or get_stats(client)
    aliases = CustomerAlias.across_clients.filter(customer__in=customers, kind=CustomerAlias.Kind.EMAIL)
    emails = dict(aliases.order_by("pk").values_list("customer", "text"))
    rows = [
        (
            customer.customer_id,
            emails.get(customer.pk),
            customer.order_count,
            round(customer.spend, 2),
            customer.last_purchase_time or None,
        )
        for customer in customers
    ]
    local_time = pl.col("last_purchase").cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(client.time_zone)
    table = pl.DataFrame(rows, schema=MAILING_LIST_SCHEMA, orient="row").with_columns(local_time.dt.date())
    other_currencies = get_other_currencies(shop_stats)
    if not other_currencies:
        return table
    spend = get_spend(client, shop_stats, customers)
    columns = {"spend": shop_stats.currency} | {f"spend_{code or 'no_currency'}": code for code in other_currencies}
    return table.with_columns(currency=pl.lit(shop_stats.currency or None, pl.String)).with_columns(
        pl.Series(name, [amounts.get(code) for amounts in spend], pl.Float64) for name, code in columns.items()
    )
