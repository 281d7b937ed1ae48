"""The reason templates that shoppers read. An owner can override any of them; `{product}` is a product's name."""

from collections.abc import Mapping
from enum import StrEnum

PLACEHOLDER = "{product}"
MAX_TEMPLATE_LENGTH = 200


class Reason(StrEnum):
    """Why a product is recommended."""

    BOUGHT = "bought"
    VIEWED = "viewed"
    RATED = "rated"
    SIMILAR = "similar"
    TOGETHER = "together"
    FOR_YOU = "for-you"
    AGAIN = "again"
    CATEGORY = "category"
    POPULAR = "popular"
    TRENDING = "trending"
    NEW = "new"
    PINNED = "pinned"
    OTHER = "other"


DEFAULT_TEMPLATES = {
    "en": {
        Reason.BOUGHT: "Because you bought {product}",
        Reason.VIEWED: "Because you looked at {product}",
        Reason.RATED: "Because you rated {product}",
        Reason.SIMILAR: "Customers who like {product} also like this",
        Reason.TOGETHER: "Often bought with {product}",
        Reason.FOR_YOU: "Picked for you",
        Reason.AGAIN: "You have bought this before",
        Reason.CATEGORY: "From the same category",
        Reason.POPULAR: "A best-seller",
        Reason.TRENDING: "Trending now",
        Reason.NEW: "New in the shop",
        Reason.PINNED: "Our pick",
        Reason.OTHER: "You may also like",
    },
    "sv": {
        Reason.BOUGHT: "Eftersom du köpte {product}",
        Reason.VIEWED: "Eftersom du tittade på {product}",
        Reason.RATED: "Eftersom du betygsatte {product}",
        Reason.SIMILAR: "Kunder som gillar {product} gillar också den här",
        Reason.TOGETHER: "Köps ofta med {product}",
        Reason.FOR_YOU: "Utvald för dig",
        Reason.AGAIN: "Du har köpt den här tidigare",
        Reason.CATEGORY: "Från samma kategori",
        Reason.POPULAR: "En bästsäljare",
        Reason.TRENDING: "Populär just nu",
        Reason.NEW: "Nyhet i butiken",
        Reason.PINNED: "Vårt tips",
        Reason.OTHER: "Du kanske också gillar",
    },
}


def resolve_reason_templates(language: str, overrides: Mapping[str, str]) -> dict[Reason, str]:
    """Return the template of every reason: the non-empty one in `overrides`, or else the default of `language`."""
    return {reason: overrides.get(reason) or template for reason, template in DEFAULT_TEMPLATES[language].items()}
