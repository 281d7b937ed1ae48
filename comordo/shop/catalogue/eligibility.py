"""Whether a product may be recommended, before any rule applies, and the reason if it may not."""

from collections.abc import Callable
from enum import IntEnum
from functools import partial
from typing import Any

import polars as pl

from comordo.shop.models import Product


class IneligibilityReason(IntEnum):
    """Why a product is never listed. If several reasons apply, the lowest is reported."""

    # Only an id is known. This depends on the rest of the catalogue, so the serving catalogue index determines it.
    UNDESCRIBED = 0
    NEVER_RECOMMEND = 1
    GIFT_CARD = 2
    NOT_LISTED = 3
    UNPUBLISHED = 4
    SOLD_OUT = 5


# A product with only these reasons still counts as for sale.
TEMPORARY_REASONS = (IneligibilityReason.UNPUBLISHED, IneligibilityReason.SOLD_OUT)


def get_ineligibility_reason(product: Product, has_full_catalogue: bool) -> IneligibilityReason | None:
    """Return why `product` is not recommended, or None if it is eligible."""
    conditions = _build_conditions(partial(getattr, product), has_full_catalogue)
    return next((reason for reason, applies in conditions.items() if applies), None)


def build_eligibility_columns(has_full_catalogue: bool) -> list[pl.Expr]:
    """Return expressions for `ineligibility_reason`, `recommendable` and `for_sale`, over the columns of `Product`."""
    conditions = _build_conditions(lambda name: pl.col(name).cast(pl.Int8), has_full_catalogue)
    reason = pl.coalesce(pl.when(applies).then(pl.lit(key.value, pl.Int8)) for key, applies in conditions.items())
    return [
        reason.alias("ineligibility_reason"),
        reason.is_null().alias("recommendable"),
        reason.is_in([key.value for key in TEMPORARY_REASONS]).fill_null(True).alias("for_sale"),
    ]


def _build_conditions(get_field: Callable[[str], Any], has_full_catalogue: bool) -> dict[IneligibilityReason, Any]:
    """Return each reason's condition. `get_field` returns a field of `Product`, as a value or a Polars expression."""
    return {
        IneligibilityReason.NEVER_RECOMMEND: get_field("never_recommend") == 1,
        IneligibilityReason.GIFT_CARD: get_field("gift_card") == 1,
        IneligibilityReason.NOT_LISTED: get_field("is_listed") < int(has_full_catalogue),
        IneligibilityReason.UNPUBLISHED: get_field("published") == 0,
        IneligibilityReason.SOLD_OUT: get_field("available") == 0,
    }
