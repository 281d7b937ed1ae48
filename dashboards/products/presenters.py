"""The tabs of the product list, and a product's ineligibility label and sale periods."""

from datetime import time, timedelta
from typing import NamedTuple

import polars as pl
from django.db.models import QuerySet
from django.utils.dateformat import format as format_date
from django.utils.timezone import localtime

from comordo.clients.models import Client
from comordo.serving.context import get_serving_context
from comordo.shop import times
from comordo.shop.catalogue.eligibility import IneligibilityReason, get_ineligibility_reason
from comordo.shop.catalogue.prices import Price
from comordo.shop.models import Product
from comordo.shop.queries import browse

MAX_LISTED_SALE_PERIODS = 3
TAB_LABELS = {"": "All", "fees": "Possible fees", "held": "Not recommended", "nameless": "Without a name"}
# No database index covers these filters, so they run on the serving context's in-memory catalogue.
TAB_FILTERS = {"held": ~pl.col("recommendable"), "nameless": pl.col("name") == ""}
INELIGIBILITY_LABELS = {
    IneligibilityReason.NEVER_RECOMMEND: "Never recommended",
    IneligibilityReason.GIFT_CARD: "Gift card",
    IneligibilityReason.NOT_LISTED: "Not in the catalogue",
    IneligibilityReason.UNPUBLISHED: "Unpublished",
    IneligibilityReason.SOLD_OUT: "Sold out",
}


def get_tab_products(client: Client, tab: str, search_text: str) -> QuerySet[Product]:
    """Return the products in `tab`, best-sellers first. `search_text` applies only to the "All" tab."""
    if tab in TAB_FILTERS:
        matches = get_serving_context(client.pk).catalogue.products.filter(TAB_FILTERS[tab])
        product_pks = matches.top_k(browse.MAX_SEARCH_MATCHES, by=["purchases", "pk"])["pk"].to_list()
        return Product.across_clients.filter(pk__in=product_pks).defer("description").order_by("-purchase_count", "-pk")
    if tab == "fees":
        return browse.list_suspected_fees(client).filter(gift_card=False).order_by("-purchase_count", "-pk")
    return browse.search_products(client, search_text)


def get_ineligibility_label(product: Product, has_full_catalogue: bool) -> str:
    """Return why `product` is not recommended, or "" if it is eligible."""
    reason = get_ineligibility_reason(product, has_full_catalogue)
    return "" if reason is None else INELIGIBILITY_LABELS[reason]


class SalePeriod(NamedTuple):
    """A current or future sale price, with its dates formatted for display."""

    price: Price
    is_running: bool
    start: str  # empty for no limit
    end: str  # inclusive; empty for no limit


def list_sale_periods(product: Product) -> list[SalePeriod]:
    """Return the first periods that have not ended and in which `product` costs less than its regular price."""
    starts = [0, *(change[0] for change in product.price_changes)]
    prices = [
        Price(product.price, product.regular_price, product.currency),
        *(Price(*change[1:]) for change in product.price_changes),
    ]
    now = times.get_current_time()
    return [
        SalePeriod(price, start <= now, _format_boundary(start), _format_boundary(end, is_end=True))
        for price, start, end in zip(prices, starts, [*starts[1:], 0], strict=True)
        if price.amount is not None and price.amount < (price.regular_amount or 0) and (not end or now < end)
    ][:MAX_LISTED_SALE_PERIODS]


def _format_boundary(microseconds: int, *, is_end: bool = False) -> str:
    """Return the local date, and the time unless it is midnight. An end at midnight is given as the day before."""
    if (boundary := times.from_microseconds(microseconds)) is None:
        return ""
    local_boundary = localtime(boundary)
    if local_boundary.time() != time():
        return format_date(local_boundary, "j M Y, H:i")
    return format_date(local_boundary - timedelta(days=int(is_end)), "j M Y")
