"""A placement's rules, evaluated against the catalogue once, so that a request only combines masks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from comordo.serving.catalogue_index import CatalogueIndex
from comordo.serving.placements import PlacementSettings
from comordo.serving.request import UserContext
from comordo.serving.rules import MAX_STRENGTH, Rule
from comordo.serving.scoring import select_scorers
from comordo.serving.scoring.base import Scorer
from comordo.training.bundle import ModelBundle


@dataclass(frozen=True, eq=False)
class RuleEffects:
    """The combined effect of filters and boosts on each item of the catalogue."""

    eligible: np.ndarray
    boost_factors: np.ndarray | None = None  # An item's rank is divided by its factor. None if all factors are 1.

    @cached_property
    def max_boost_factor(self) -> float:
        return 1.0 if self.boost_factors is None else float(self.boost_factors.max(initial=0))

    def with_filter(self, item_mask: np.ndarray) -> "RuleEffects":
        """Return a copy in which only items in `item_mask` remain eligible."""
        return RuleEffects(self.eligible & item_mask, self.boost_factors)

    def with_boost(self, item_mask: np.ndarray, factor: float) -> "RuleEffects":
        """Return a copy in which the boost factors of the items in `item_mask` are multiplied by `factor`."""
        factors = np.where(item_mask, factor, 1.0) * (1.0 if self.boost_factors is None else self.boost_factors)
        return RuleEffects(self.eligible, factors.clip(1 / MAX_STRENGTH, MAX_STRENGTH))


class GroupLimit(NamedTuple):
    """A cap on the number of a list's items that have the same group id. Group -1 has no cap."""

    group_ids: np.ndarray
    max_count: int


@dataclass(eq=False)
class CompiledPlacement:
    """A placement bound to one catalogue and model. `BaseRule.apply_effect` sets the fields from `effects` on."""

    settings: PlacementSettings
    catalogue: CatalogueIndex
    model_bundle: ModelBundle | None
    effects: RuleEffects  # of the rules that do not depend on the request
    # The other rules' effects. They may change boost factors and remove eligible items, but must not add any.
    user_effects: list[Callable[[RuleEffects, UserContext], RuleEffects]] = field(default_factory=list)
    pins: dict[int, int] = field(default_factory=dict)  # item by index in the list
    limits: list[GroupLimit] = field(default_factory=list)
    diversity: float = 0
    allow_repeats: bool = False

    @cached_property
    def scorers(self) -> list[Scorer[Any]]:
        """The scorers of the placement's kind and its fallbacks, in the order in which they fill a list."""
        return select_scorers(self.settings.kinds, self.model_bundle, self.settings.algorithm, self.allow_repeats)

    def add_limit(self, group_ids: np.ndarray, max_count: int) -> None:
        """Allow at most `max_count` items with the same value in `group_ids`."""
        self.limits.append(GroupLimit(group_ids, max_count))

    def get_effects(self, user: UserContext) -> RuleEffects:
        """Return the effects of all rules for `user`."""
        effects = self.effects
        for apply_user_effect in self.user_effects:
            effects = apply_user_effect(effects, user)
        return effects


def compile_placement(
    catalogue: CatalogueIndex,
    model_bundle: ModelBundle | None,
    settings: PlacementSettings,
    shop_rules: Iterable[Rule],
    day: date,
) -> CompiledPlacement:
    """Return the placement with the rules that are active on `day`.

    The placement's own rules apply last, so its pins and diversity override those of `shop_rules`.
    """
    placement = CompiledPlacement(settings, catalogue, model_bundle, RuleEffects(catalogue.recommendable))
    for rule in (*shop_rules, *settings.rules):
        if rule.is_active_on(day):
            rule.apply_effect(placement)
    return placement
