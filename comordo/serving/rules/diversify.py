"""The rule that sets a list's diversity."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from comordo.serving.rules.base import BaseRule

if TYPE_CHECKING:
    from comordo.serving.compiled_placement import CompiledPlacement


class Diversify(BaseRule):
    """Prefer products that are unlike those already in the list."""

    label = "Add variety"
    sort_order = 70

    action: Literal["diversify"]
    amount: float = Field(0.5, ge=0, le=1, description="From 0, none, to 1, strong.")

    def apply_effect(self, placement: "CompiledPlacement") -> None:
        placement.diversity = self.amount
