"""Limits that apply to every caller that saves serving settings."""

import pytest

from comordo.core.errors import ApplicationError
from comordo.serving import placements
from comordo.serving.placements import PlacementSettings
from comordo.serving.reasons import MAX_TEMPLATE_LENGTH, Reason
from comordo.serving.rules import MAX_RULES, AllowRepeats


def test_too_many_shop_rules_and_too_long_templates_are_not_saved(shop):
    with pytest.raises(ApplicationError, match="100 shop-wide rules"):
        placements.save_shop_rules(shop, (AllowRepeats(action="allow-repeats"),) * (MAX_RULES + 1))
    with pytest.raises(ApplicationError, match="200 characters"):
        placements.save_reason_templates(shop, {Reason.NEW: "x" * (MAX_TEMPLATE_LENGTH + 1)})
    assert placements.get_serving_settings(shop).pk is None


def test_creating_a_placement_with_an_existing_name_is_rejected(shop):
    placements.create_placement(shop, PlacementSettings(name="sale", kind="new"))
    with pytest.raises(ApplicationError, match="already a placement called sale"):
        placements.create_placement(shop, PlacementSettings(name="sale", kind="popular"))
    assert shop.placements.get(name="sale").kind == "new"
