"""The rule that caps the products per category or brand."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from comordo.serving.rules.base import MAX_LIST_LENGTH, BaseRule

if TYPE_CHECKING:
    from comordo.serving.compiled_placement import CompiledPlacement


class Limit(BaseRule):
    """Show at most so many products of one category or brand."""

    label = "Limit"
    sort_order = 60

    action: Literal["limit"]
    per: Literal["category", "brand"] = "category"
    most: int = Field(2, ge=1, le=MAX_LIST_LENGTH)

    def apply_effect(self, placement: "CompiledPlacement") -> None:
        placement.add_limit(placement.catalogue.get_group_ids(self.per), max_count=self.most)
