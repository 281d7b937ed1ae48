"""The base class of rule types.

Django loads the rule types at startup, so this package imports the numerical modules for type checking only.
"""

from datetime import date
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

if TYPE_CHECKING:
    from comordo.serving.catalogue_index import CatalogueIndex
    from comordo.serving.compiled_placement import CompiledPlacement

MAX_LIST_LENGTH = 100
MAX_STRENGTH = 100

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]


class BaseRule(BaseModel):
    """A rule with an optional date range. A rule type declares `action` as a `Literal` of its name in JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    label: ClassVar[str]  # its name in the editor
    sort_order: ClassVar[int] = 1_000  # in the editor's menu and the API schema

    starts: date | None = Field(None, description="The first day on which the rule holds, in the shop's time zone.")
    ends: date | None = Field(None, description="The last day on which it holds.")
    if TYPE_CHECKING:
        action: str

    @model_validator(mode="after")
    def _validate_date_range(self) -> Self:
        if self.starts and self.ends and self.ends < self.starts:
            raise ValueError("the rule ends before it starts")
        return self

    def is_active_on(self, day: date) -> bool:
        """Return whether `day` is within the rule's inclusive date range."""
        return (self.starts or day) <= day <= (self.ends or day)

    def apply_effect(self, placement: "CompiledPlacement") -> None:
        """Add the rule's effect to `placement`, which is being compiled."""
        raise NotImplementedError

    def find_unmatched_terms(self, catalogue: "CatalogueIndex") -> list[str]:
        """Return the rule's terms that match no product in `catalogue`, and so are probably misspelt."""
        return []
