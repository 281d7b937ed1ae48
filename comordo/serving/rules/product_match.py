"""The base class of rules that act on the products that match some conditions."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from comordo.serving.rules.base import BaseRule, Text

if TYPE_CHECKING:
    import numpy as np

    from comordo.serving.catalogue_index import CatalogueIndex
    from comordo.serving.compiled_placement import CompiledPlacement, RuleEffects
    from comordo.serving.request import UserContext

Texts = Annotated[tuple[Text, ...], Field(max_length=5_000)]


class ProductMatchRule(BaseRule):
    """A product matches if it meets every condition that is set. It meets a list by having any of its entries."""

    categories: Texts = Field((), description="A category takes in those below it. Letter case does not matter.")
    brands: Texts = ()
    tags: Texts = ()
    products: Texts = Field((), description="Ids or SKUs.")
    min_price: float | None = Field(None, ge=0)
    max_price: float | None = Field(None, ge=0)
    on_sale: bool | None = None
    relation: Literal["same-category", "other-category"] | None = Field(
        None, description="Compared with the product in view. Without one, the rule rests."
    )

    @model_validator(mode="after")
    def _validate_conditions(self) -> Self:
        condition_names = ProductMatchRule.model_fields.keys() - BaseRule.model_fields.keys()
        if all(getattr(self, name) in (None, ()) for name in condition_names):
            raise ValueError("say which products the rule is about")
        if self.min_price is not None and self.max_price is not None and self.max_price < self.min_price:
            raise ValueError("the highest price is below the lowest")
        return self

    def update_effects(self, effects: "RuleEffects", matches: "np.ndarray") -> "RuleEffects":
        """Return `effects` with the rule applied to the items in the mask `matches`."""
        raise NotImplementedError

    def apply_effect(self, placement: "CompiledPlacement") -> None:
        matches = self._match_products(placement.catalogue)
        if self.relation is None:
            placement.effects = self.update_effects(placement.effects, matches)
        else:
            placement.user_effects.append(partial(self._apply_relation, matches))

    def find_unmatched_terms(self, catalogue: "CatalogueIndex") -> list[str]:
        known_products = catalogue.find_items(self.products)
        return [
            term
            for facet, terms in self._get_facet_terms().items()
            for term in terms
            if not catalogue.match_facet(facet, [term]).any()
        ] + [product for product in self.products if product not in known_products]

    def _get_facet_terms(self) -> dict[str, tuple[str, ...]]:
        return {"category": self.categories, "brand": self.brands, "tag": self.tags}

    def _match_products(self, catalogue: "CatalogueIndex") -> "np.ndarray":
        """Return a mask of the items that meet every condition except `relation`. A missing price meets no bound."""
        matches = ~catalogue.build_mask([])
        for facet, terms in self._get_facet_terms().items():
            if terms:
                matches &= catalogue.match_facet(facet, terms)
        if self.products:
            matches &= catalogue.build_mask(catalogue.find_items(self.products).values())
        if self.min_price is not None:
            matches &= catalogue.prices >= self.min_price
        if self.max_price is not None:
            matches &= catalogue.prices <= self.max_price
        if self.on_sale is not None:
            matches &= catalogue.on_sale == self.on_sale
        return matches

    def _apply_relation(self, matches: "np.ndarray", effects: "RuleEffects", user: "UserContext") -> "RuleEffects":
        """Apply the rule to those `matches` that meet `relation`. It has no effect without a viewed category."""
        if not user.viewed_items or not (same_category := user.same_category_mask).any():
            return effects
        related = same_category if self.relation == "same-category" else ~same_category
        return self.update_effects(effects, matches & related)
