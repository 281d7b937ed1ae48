"""The rule that keeps bought and rated products eligible."""

from typing import TYPE_CHECKING, Literal

from comordo.serving.rules.base import BaseRule

if TYPE_CHECKING:
    from comordo.serving.compiled_placement import CompiledPlacement


class AllowRepeats(BaseRule):
    """Also show what the customer has bought."""

    label = "Allow repeats"
    sort_order = 80

    action: Literal["allow-repeats"]

    def apply_effect(self, placement: "CompiledPlacement") -> None:
        placement.allow_repeats = True
