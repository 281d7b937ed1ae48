"""The rule that fixes a product's position."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from comordo.serving.rules.base import MAX_LIST_LENGTH, BaseRule, Text

if TYPE_CHECKING:
    from comordo.serving.catalogue_index import CatalogueIndex
    from comordo.serving.compiled_placement import CompiledPlacement


class Pin(BaseRule):
    """Show one product at a fixed position, as long as it is in stock and no other rule removes it."""

    label = "Pin"
    sort_order = 50

    action: Literal["pin"]
    product: Text = Field(description="An id or SKU.")
    position: int = Field(1, ge=1, le=MAX_LIST_LENGTH)

    def apply_effect(self, placement: "CompiledPlacement") -> None:
        """Pin the product, replacing any earlier pin of the same product or position."""
        for item in placement.catalogue.find_items([self.product]).values():
            placement.pins = {index: other_item for index, other_item in placement.pins.items() if other_item != item}
            placement.pins[self.position - 1] = item

    def find_unmatched_terms(self, catalogue: "CatalogueIndex") -> list[str]:
        return [] if catalogue.find_items([self.product]) else [self.product]
