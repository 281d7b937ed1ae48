"""Derives the columns of a product from its source records and order lines."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from comordo.shop.catalogue.offers import compute_lowest_prices, get_offers
from comordo.shop.catalogue.prices import Price, PriceChanges
from comordo.shop.catalogue.source_records import UNSET, ProductDetails, normalize_title

# For sources without a `gift_card` field. An amount or a variant may follow, but no other word: "Gift card holder".
GIFT_CARD_PATTERN = re.compile(
    r"(gift ?(card|voucher|certificate)|presentkort)( - .*|[\W\d]*(kr|sek|eur|usd|gbp)?\W*)$"
)
NO_PRICE = Price(None, None, "")
EMPTY_TEXT_VALUE: list[Any] = ["", 0]


class OrderLineSummary(NamedTuple):
    """The name and price on the order lines of one reference, which describe a product that has no source record."""

    name: str
    purchase_count: int
    price: float | None
    currency: str


class ProductDescription(NamedTuple):
    """The derived columns of a Product."""

    is_listed: bool
    name: str
    search_text: str
    available: bool
    published: bool
    gift_card: bool
    price: float | None
    regular_price: float | None
    currency: str
    price_changes: PriceChanges
    created_time: int
    brand: str
    categories: list[str]
    tags: list[str]
    url: str
    image_url: str
    attributes: dict[str, Any]
    description: str


def describe_product(
    product_id: str,
    parent: ProductDetails,
    variants: Mapping[str, ProductDetails],
    summaries: Sequence[OrderLineSummary],
) -> ProductDescription:
    """Return the derived columns of `product_id` from the details of its `parent` entry and its `variants`.

    `summaries` supply the name and price if those have none.
    """
    entries = [entry for entry in (parent, *variants.values()) if entry]
    merged_details: ProductDetails = {}
    for entry in reversed(entries):
        merged_details |= entry
    get_detail = merged_details.get
    offers = list(get_offers(product_id, parent, variants).values())
    available_offers = [offer for offer in offers if offer.available and offer.published]
    lowest_prices = compute_lowest_prices(available_offers or offers)
    fallback_price = NO_PRICE if all(price for _, price in lowest_prices) else _get_most_common_price(summaries)
    prices: list[list[Any]] = []
    for time, price in lowest_prices:
        amount, regular_amount, currency = price or fallback_price
        prices.append([time, amount, regular_amount, currency or get_detail("currency", EMPTY_TEXT_VALUE)[0]])
    _, amount, regular_amount, currency = prices[0]
    name = get_detail("name", UNSET)[0] or _get_most_common_name(summaries)
    search_text = normalize_title(f"{product_id} {name}")
    is_published = any(offer.published for offer in offers)
    return ProductDescription(
        is_listed=bool(get_detail("listed", UNSET)[0]),
        name=name,
        search_text=search_text,
        available=bool(available_offers) if is_published else any(offer.available for offer in offers),
        published=is_published,
        gift_card=bool(
            merged_details["gift_card"][0]
            if "gift_card" in merged_details
            else GIFT_CARD_PATTERN.search(search_text[-100:])
        ),
        price=amount,
        regular_price=regular_amount,
        currency=currency,
        price_changes=prices[1:],
        created_time=min((entry["created_at"][0] for entry in entries if "created_at" in entry), default=0),
        brand=get_detail("brand", UNSET)[0] or "",
        categories=_select_list_value("categories", parent, variants.values()),
        tags=_select_list_value("tags", parent, variants.values()),
        url=get_detail("url", UNSET)[0] or "",
        image_url=get_detail("image_url", UNSET)[0] or "",
        attributes=get_detail("attributes", UNSET)[0] or {},
        description=get_detail("description", UNSET)[0] or "",
    )


def _select_list_value(name: str, parent: ProductDetails, variants: Iterable[ProductDetails]) -> list[str]:
    """Return the list field `name` of `parent`, or else that of a variant unless a later update cleared it.

    Files may put such a list on either the parent or the variants.
    """
    if name in parent and parent[name][0]:
        return parent[name][0]
    timestamped_lists = [entry[name] for entry in (parent, *variants) if name in entry]
    if not timestamped_lists:
        return []
    cleared_time = max((time for values, time in timestamped_lists if not values), default=0)
    return next((values for values, time in timestamped_lists if values and time >= cleared_time), [])


def _get_most_common_price(summaries: Sequence[OrderLineSummary]) -> Price:
    """Return the price of the summary with the most purchases, or NO_PRICE."""
    priced_summaries = [summary for summary in summaries if summary.price is not None]
    if not priced_summaries:
        return NO_PRICE
    top_summary = max(priced_summaries, key=lambda summary: (summary.purchase_count, summary.price, summary.currency))
    return Price(top_summary.price, top_summary.price, top_summary.currency)


def _get_most_common_name(summaries: Sequence[OrderLineSummary]) -> str:
    """Return the name with the most purchases in `summaries`, or an empty string."""
    purchase_counts: Counter[str] = Counter()
    for summary in summaries:
        if summary.name:
            purchase_counts[summary.name] += summary.purchase_count
    return min(purchase_counts, key=lambda name: (-purchase_counts[name], name), default="")
