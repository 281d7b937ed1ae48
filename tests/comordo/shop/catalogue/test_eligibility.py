"""A product row and the catalogue frame report the same reason for not being recommended."""

from itertools import product

import polars as pl
import pytest

from comordo.shop.catalogue.eligibility import IneligibilityReason, build_eligibility_columns, get_ineligibility_reason
from comordo.shop.models import Product

FIELD_NAMES = ("never_recommend", "gift_card", "is_listed", "published", "available")
ELIGIBLE_FIELDS = dict(zip(FIELD_NAMES, (None, False, True, True, True), strict=True))


@pytest.mark.parametrize(
    ("changed_fields", "expected_reason"),
    [
        ({}, None),
        ({"never_recommend": False}, None),
        ({"never_recommend": True, "gift_card": True}, IneligibilityReason.NEVER_RECOMMEND),
        ({"gift_card": True, "is_listed": False}, IneligibilityReason.GIFT_CARD),
        ({"is_listed": False, "published": False}, IneligibilityReason.NOT_LISTED),
        ({"published": False, "available": False}, IneligibilityReason.UNPUBLISHED),
        ({"available": False}, IneligibilityReason.SOLD_OUT),
    ],
)
def test_first_applicable_reason_is_reported(changed_fields, expected_reason):
    assert get_ineligibility_reason(Product(**ELIGIBLE_FIELDS | changed_fields), True) == expected_reason


@pytest.mark.parametrize("has_full_catalogue", [False, True])
def test_frame_columns_agree_with_the_product_row_for_every_combination(has_full_catalogue):
    combinations = list(product((None, False, True), *[(False, True)] * 4))
    frame = pl.DataFrame(combinations, dict.fromkeys(FIELD_NAMES, pl.Boolean), orient="row").cast(pl.Int8)
    rows = frame.select(build_eligibility_columns(has_full_catalogue)).rows()
    for values, row in zip(combinations, rows, strict=True):
        never_recommend, gift_card, is_listed, published, available = values
        for_sale = not (never_recommend or gift_card) and (is_listed or not has_full_catalogue)
        reason = get_ineligibility_reason(Product(**dict(zip(FIELD_NAMES, values, strict=True))), has_full_catalogue)
        assert row == (reason, for_sale and published and available, for_sale)
