"""Rules that make products ineligible."""

from typing import TYPE_CHECKING, Literal

from comordo.serving.rules.product_match import ProductMatchRule

if TYPE_CHECKING:
    import numpy as np

    from comordo.serving.compiled_placement import RuleEffects


class Include(ProductMatchRule):
    """Show only the matching products."""

    label = "Show only"
    sort_order = 10

    action: Literal["include"]

    def update_effects(self, effects: "RuleEffects", matches: "np.ndarray") -> "RuleEffects":
        return effects.with_filter(matches)


class Exclude(ProductMatchRule):
    """Never show the matching products."""

    label = "Never show"
    sort_order = 20

    action: Literal["exclude"]

    def update_effects(self, effects: "RuleEffects", matches: "np.ndarray") -> "RuleEffects":
        return effects.with_filter(~matches)
