"""Searches and look-ups of customers, products and histories, for pages and the API."""

from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from comordo.clients.models import Client
from comordo.shop import sql
from comordo.shop.catalogue.source_records import combine_details, normalize_title
from comordo.shop.ingestion.rows import IS_VISIBLE
from comordo.shop.models import Customer, Product, ProductAlias
from comordo.shop.times import from_microseconds
from comordo.shop.write_context import get_dataset_state
from readers.tables import EVENT_TYPES

MAX_SEARCH_MATCHES = 2_000  # a search ignores further matches
MAX_CODE_POINT = chr(0x10FFFF)


class HistoryEntry(NamedTuple):
    """One interaction of a customer, with its product."""

    product: int  # its primary key
    product_id: str
    name: str
    type: str
    time: datetime | None
    order_id: str | None
    quantity: float
    price: float | None
    currency: str
    value: float | None
    event_id: str | None
    recommendation_id: str | None
    position: tuple[int, int]  # the pagination cursor, for the parameter `after`


def search_customers(client: Client, text: str = "") -> QuerySet[Customer]:
    """Return the customers with an alias that begins with `text`, in descending order of spend."""
    customers = client.customers.filter(interaction_count__gt=0).order_by("-spend", "-order_count", "-pk")
    if not (text := text.strip()):
        return customers
    pks: set[int] = set()
    for prefix in {text, text.lower()}:
        aliases = client.customer_aliases.filter(text__gte=prefix, text__lt=prefix + MAX_CODE_POINT)
        pks.update(aliases.order_by("text").values_list("customer", flat=True)[:MAX_SEARCH_MATCHES])
    return Customer.across_clients.filter(pk__in=pks, interaction_count__gt=0).order_by("-spend", "-order_count", "-pk")


def search_products(client: Client, text: str = "") -> QuerySet[Product]:
    """Return the products with the alias `text`, or with all its words in their id or name, best-sellers first."""
    ordering = "-purchase_count", "-pk"
    if not (text := text.strip()):
        return client.products.defer("description").order_by(*ordering)
    name_matches = Product._base_manager.filter(
        *(Q(search_text__contains=word) for word in normalize_title(text).split()[:10]), client=client
    )
    aliases = client.product_aliases.filter(text=text, kind__lt=ProductAlias.Kind.MENTION)
    pks = {
        *name_matches.order_by("search_text").values_list("pk", flat=True)[:MAX_SEARCH_MATCHES],
        *aliases.values_list("product", flat=True),
    }
    return Product.across_clients.filter(pk__in=pks).defer("description").order_by(*ordering)


def list_suspected_fees(client: Client) -> QuerySet[Product]:
    """Return the products with a `suspected_fee_reason` that the owner has not decided on, best-sellers first."""
    return client.products.filter(suspected_fee_reason__gt="", never_recommend=None).order_by("-purchase_count")


def list_history_entries(
    client: Client, customer_pk: int, limit: int = 100, offset: int = 0, after: tuple[int, int] | None = None
) -> list[HistoryEntry]:
    """Return a page of the interactions of `customer_pk`, newest first, starting after the position `after`."""
    time, pk = after or (2**62, 0)
    import_id = get_dataset_state(client).committed_import_id
    rows = sql.fetch_rows(
        f"""SELECT p.id, p.product_id, p.name, i.type, i.time,
            COALESCE((SELECT name FROM shop_order WHERE id = i.order_key),
                (SELECT MIN(name) FROM shop_order WHERE canonical_order_id = i.order_key)),
            i.quantity, i.price, COALESCE(i.currency, %s), i.value, i.event_id, i.recommendation_id, i.id
        FROM shop_customeridentity d {sql.ORDERED_JOIN} shop_interaction i ON i.client_id = %s AND i.identity_id = d.id
        {sql.ORDERED_JOIN} shop_productreference r ON r.id = i.reference_id
        {sql.ORDERED_JOIN} shop_product p ON p.id = r.product_id
        WHERE d.customer_id = %s AND {IS_VISIBLE} AND (i.time < %s OR i.time = %s AND i.id > %s)
        ORDER BY i.time DESC, i.id LIMIT %s OFFSET %s""",
        *(client.implied_currency, client.pk, customer_pk, import_id, import_id, time, time, pk, limit, offset),
    )
    return [
        HistoryEntry._make((*row[:3], EVENT_TYPES[row[3]], from_microseconds(row[4]), *row[5:-1], (row[4], row[-1])))
        for row in rows
    ]


def get_customer_attributes(customer: Customer) -> dict[str, Any]:
    """Return the newest value of each attribute of `customer`."""
    identities = customer.identities.values("pk")
    rows = customer.client.customer_attributes.filter(identity_id__in=identities).order_by("pk")
    versions = [{name: [value, row.as_of] for name, value in row.attributes.items()} for row in rows]
    return {name: value for name, (value, _) in combine_details(versions).items()}
