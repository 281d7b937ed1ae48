"""A list compared with a baseline that ignores rules and eligibility, with the cause of each difference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from comordo.serving.compiled_placement import CompiledPlacement, RuleEffects, compile_placement
from comordo.serving.context import ServingContext
from comordo.serving.explanations import PINNED_SOURCE
from comordo.serving.pipeline import RecommendationResult, recommend_products
from comordo.serving.placements import PlacementSettings
from comordo.serving.request import RecommendationRequest, UserContext, resolve_user
from comordo.serving.rules import Rule
from comordo.shop.catalogue.eligibility import IneligibilityReason


@dataclass(frozen=True)
class PreviewItem:
    """A serialized item, and what moved, added or removed it."""

    item: dict[str, Any]
    baseline_position: int | None
    causes: list[Rule | IneligibilityReason]


@dataclass(frozen=True)
class Preview:
    """A result, with its items and the baseline's items that it lacks."""

    result: RecommendationResult
    shown: list[PreviewItem]
    removed: list[PreviewItem]  # An item without causes was displaced by others.


def build_preview(
    context: ServingContext, settings: PlacementSettings, shop_rules: Sequence[Rule], request: RecommendationRequest
) -> Preview:
    """Return the list for `request` under the unsaved `settings` and `shop_rules`, compared with its baseline."""
    catalogue, model_bundle = context.catalogue, context.model_bundle
    placement = compile_placement(catalogue, model_bundle, settings, shop_rules, context.today)
    result = recommend_products(context, placement, request)
    no_effects = RuleEffects(catalogue.products["product_id"].is_not_null().to_numpy())
    baseline = recommend_products(context, CompiledPlacement(settings, catalogue, model_bundle, no_effects), request)
    positions, baseline_positions = _get_positions(result), _get_positions(baseline)
    undiversified_positions = positions
    if placement.diversity:
        undiversified_positions = _get_positions(recommend_products(context, replace(placement, diversity=0), request))

    causes: dict[int, list[Rule | IneligibilityReason]] = {}
    for item in positions | baseline_positions:
        reason = catalogue.get_ineligibility_reason(item)
        causes[item] = [] if reason is None else [reason]
    eligible_items = [item for item in causes if catalogue.recommendable[item]]
    diversified_items = {item for item in causes if positions.get(item) != undiversified_positions.get(item)}
    user, _ = resolve_user(catalogue, context.model_version, request)
    settings_without_rules = settings.model_copy(update={"rules": ()})
    for rule in (*shop_rules, *settings.rules):
        single_rule = compile_placement(catalogue, model_bundle, settings_without_rules, [rule], context.today)
        for item in _find_affected_items(single_rule, user, result, eligible_items, diversified_items):
            causes[item].append(rule)

    def build_items(source_result: RecommendationResult) -> dict[int, PreviewItem]:
        return {
            ranked.item: PreviewItem(row, baseline_positions.get(ranked.item), causes[ranked.item])
            for ranked, row in zip(source_result.ranked_items, source_result.serialize_items(), strict=True)
        }

    removed = [preview_item for item, preview_item in build_items(baseline).items() if item not in positions]
    return Preview(result, list(build_items(result).values()), removed)


def _find_affected_items(
    single_rule: CompiledPlacement,
    user: UserContext,
    result: RecommendationResult,
    items: Sequence[int],
    diversified_items: set[int],
) -> list[int]:
    """Return those of `items` that the one rule in `single_rule` pinned, moved or allowed in `result`, or kept out."""
    effects = single_rule.get_effects(user)
    source_by_item = {ranked.item: ranked.source for ranked in result.ranked_items}

    def is_affected(item: int) -> bool:
        if source_by_item.get(item) == PINNED_SOURCE:
            return item in single_rule.pins.values()
        if single_rule.diversity and item in diversified_items:
            return True
        boost_factor = 1 if effects.boost_factors is None else effects.boost_factors[item]
        if item in source_by_item:
            return boost_factor != 1 or (single_rule.allow_repeats and item in user.consumed_items)
        is_group_full = any(
            group_ids[item] >= 0 and sum(group_ids[list(source_by_item)] == group_ids[item]) >= max_count
            for group_ids, max_count in single_rule.limits
        )
        return not effects.eligible[item] or boost_factor < 1 or is_group_full

    return [item for item in items if is_affected(item)]


def _get_positions(result: RecommendationResult) -> dict[int, int]:
    """Return the 1-based position of each item in `result`."""
    return {ranked.item: position for position, ranked in enumerate(result.ranked_items, 1)}
