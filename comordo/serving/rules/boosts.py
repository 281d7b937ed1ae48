"""Rules that scale the rank of products."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from comordo.serving.rules.base import MAX_STRENGTH
from comordo.serving.rules.product_match import ProductMatchRule

if TYPE_CHECKING:
    import numpy as np

    from comordo.serving.compiled_placement import RuleEffects


class Boost(ProductMatchRule):
    """Move the matching products up."""

    label = "Boost"
    sort_order = 30

    action: Literal["boost"]
    strength: float = Field(5, ge=1, le=MAX_STRENGTH, description="At 5, the product in 20th place competes for 4th.")

    def update_effects(self, effects: "RuleEffects", matches: "np.ndarray") -> "RuleEffects":
        return effects.with_boost(matches, self.strength)


class Bury(ProductMatchRule):
    """Move the matching products down."""

    label = "Bury"
    sort_order = 40

    action: Literal["bury"]
    strength: float = Field(20, ge=1, le=MAX_STRENGTH, description="At 20, the product in 2nd place competes for 40th.")

    def update_effects(self, effects: "RuleEffects", matches: "np.ndarray") -> "RuleEffects":
        return effects.with_boost(matches, 1 / self.strength)
