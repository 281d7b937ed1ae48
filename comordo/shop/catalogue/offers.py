"""The price, sale period and stock of each variant, and the lowest price of a product over time."""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

from comordo.shop.catalogue.prices import Price
from comordo.shop.catalogue.source_records import UNSET, ProductDetails

OFFER_FIELDS = (
    *("price", "sale_price", "sale_starts_at", "sale_ends_at", "currency", "price_currency", "sale_price_currency"),
    *("available", "is_stock_depleted", "sells_without_stock", "published"),
)


class Offer(NamedTuple):
    regular_price: float | None
    currency: str
    sale_price: float | None
    sale_currency: str
    sale_starts_at: int  # inclusive; 0 for no limit
    sale_ends_at: int  # exclusive; 0 for no limit
    available: bool
    published: bool


def get_offers(product_id: str, parent: ProductDetails, variants: Mapping[str, ProductDetails]) -> dict[str, Offer]:
    """Return the offers of a product by entry key: those of its variants, or else its own.

    Variants that a complete catalogue omitted are included only if the product has no other offer.
    """
    if not variants:
        return {product_id: _get_offer(parent, parent)}
    entries = {key: variant for key, variant in variants.items() if not variant.get("dropped", UNSET)[0]}
    if not entries:
        drop_time = max(variant["dropped"][1] for variant in variants.values())
        has_own_price = parent.get("price", UNSET)[1] > drop_time and parent.get("dropped", UNSET)[0] is False
        entries = {product_id: parent} if has_own_price else dict(variants)
    return {key: _get_offer(parent, details) for key, details in entries.items()}


def compute_lowest_prices(offers: Sequence[Offer]) -> list[tuple[int, Price | None]]:
    """Return (start time, lowest price of `offers`) for time 0 and each change. The price is None if unknown."""
    if not any(offer.sale_starts_at or offer.sale_ends_at for offer in offers):  # most products
        prices = [price for offer in offers for _, _, price in _get_price_periods(offer)]
        return [(0, min(prices, key=itemgetter(0)) if prices else None)]
    periods = sorted(
        (start, price.amount, index, end, price)
        for index, offer in enumerate(offers)
        for start, end, price in _get_price_periods(offer)
    )
    boundaries = {0, *(period[0] for period in periods), *(period[3] for period in periods)} - {math.inf}
    active_periods: list[tuple[float | None, int, float, Price]] = []  # a heap with the lowest amount first
    lowest_prices: list[tuple[int, Price | None]] = []
    next_index = 0
    for time in sorted(boundaries):
        while next_index < len(periods) and periods[next_index][0] <= time:
            heapq.heappush(active_periods, periods[next_index][1:])
            next_index += 1
        while active_periods and active_periods[0][2] <= time:
            heapq.heappop(active_periods)
        price = active_periods[0][3] if active_periods else None
        if not lowest_prices or price != lowest_prices[-1][1]:
            lowest_prices.append((int(time), price))
    return lowest_prices


def _get_price_periods(offer: Offer) -> Iterator[tuple[int, float, Price]]:
    """Yield the disjoint periods in which `offer` has a price, as (start, end, price)."""
    regular_price = Price(offer.regular_price, offer.regular_price, offer.currency)
    has_regular_price = offer.regular_price is not None
    if offer.sale_price is None:
        if has_regular_price:
            yield 0, math.inf, regular_price
        return
    is_comparable = has_regular_price and offer.currency == offer.sale_currency
    sale_price = Price(
        offer.sale_price, offer.regular_price if is_comparable else offer.sale_price, offer.sale_currency
    )
    yield offer.sale_starts_at, offer.sale_ends_at or math.inf, sale_price
    if has_regular_price and offer.sale_starts_at:
        yield 0, offer.sale_starts_at, regular_price
    if has_regular_price and offer.sale_ends_at:
        yield offer.sale_ends_at, math.inf, regular_price


def _get_offer(parent: ProductDetails, variant: ProductDetails) -> Offer:
    """Return the offer of `variant`. A newer value of `parent` applies to all of its variants."""
    details = variant
    if parent and parent is not variant:
        details = variant | {
            name: parent[name]
            for name in OFFER_FIELDS
            if name in parent and (name not in variant or parent[name][1] > variant[name][1])
        }
    regular_price, price_time = details.get("price", UNSET)
    sale_price, sale_time = details.get("sale_price", UNSET)
    currency = _get_currency(details, "price_currency")
    if is_sale_valid := bool(sale_price):
        sale_currency = _get_currency(details, "sale_price_currency")
        starts_at = max(details.get("sale_starts_at", UNSET)[0] or 0, 0)
        ends_at = details.get("sale_ends_at", UNSET)[0] or 0
        is_sale_valid = not ends_at or starts_at < ends_at
    if is_sale_valid and regular_price is not None:
        is_sale_valid = sale_price < regular_price if currency == sale_currency else sale_time > price_time
    if not is_sale_valid:
        sale_price, sale_currency, starts_at, ends_at = None, currency, 0, 0
    is_available = _is_available(details) and not _is_dropped(parent, variant)
    is_published = details.get("published", [True])[0] and not _is_hidden_by_parent(parent, variant)
    return Offer(regular_price, currency, sale_price, sale_currency, starts_at, ends_at, is_available, is_published)


def _get_currency(details: ProductDetails, default_field: str) -> str:
    """Return the stated currency or the default that was stored in `default_field`, whichever is newer."""
    stated_currency, default_currency = details.get("currency", UNSET), details.get(default_field, UNSET)
    return (stated_currency if stated_currency[1] >= default_currency[1] else default_currency)[0] or ""


def _is_available(details: ProductDetails) -> bool:
    """Return the newest value of `available`, unless it comes from a stock level that does not limit sales."""
    is_available, update_time = details.get("available", [True, 0])
    if is_available:
        return True
    is_stock_depleted = details.get("is_stock_depleted") == [True, update_time]
    return is_stock_depleted and details.get("sells_without_stock", [False])[0]


def _is_dropped(parent: ProductDetails, variant: ProductDetails) -> bool:
    """Return whether a complete catalogue omitted `variant`, which is dated 1 µs before that catalogue's values."""
    is_dropped, drop_time = variant.get("dropped", UNSET)
    return bool(is_dropped) and parent.get("available", UNSET)[1] <= drop_time + 1


def _is_hidden_by_parent(parent: ProductDetails, variant: ProductDetails) -> bool:
    """Return whether `parent` is unpublished, which overrides its variants' rows in the same file."""
    is_published, update_time = parent.get("published", [True, 0])
    return not is_published and update_time >= variant.get("published", UNSET)[1]
