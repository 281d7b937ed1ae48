"""Business rules. Each class declares its parameters, for the editor, the API and the database, and its effect.

To add a rule type, add a module to this package with a subclass of `BaseRule` that sets `label`. Field names are stored
and public JSON keys, and the class name and docstring appear in the OpenAPI schema and the editor.
"""

from typing import TYPE_CHECKING, Annotated, Union, get_args

from pydantic import Field, TypeAdapter

from comordo.serving.discovery import find_subclasses
from comordo.serving.rules.allow_repeats import AllowRepeats
from comordo.serving.rules.base import MAX_LIST_LENGTH, MAX_STRENGTH, BaseRule
from comordo.serving.rules.boosts import Boost, Bury
from comordo.serving.rules.diversify import Diversify
from comordo.serving.rules.filters import Exclude, Include
from comordo.serving.rules.limit import Limit
from comordo.serving.rules.pin import Pin
from comordo.serving.rules.product_match import ProductMatchRule

__all__ = [
    "MAX_LIST_LENGTH",
    "MAX_RULES",
    "MAX_STRENGTH",
    "RULES_ADAPTER",
    "RULE_CLASSES",
    "AllowRepeats",
    "BaseRule",
    "Boost",
    "Bury",
    "Diversify",
    "Exclude",
    "Include",
    "Limit",
    "Pin",
    "ProductMatchRule",
    "Rule",
    "Rules",
]

MAX_RULES = 100

# By the value of `action`.
RULE_CLASSES: dict[str, type[BaseRule]] = {
    get_args(rule_class.model_fields["action"].annotation)[0]: rule_class
    for rule_class in sorted(find_subclasses(__name__, BaseRule, "label"), key=lambda entry: entry.sort_order)
}

if TYPE_CHECKING:
    Rule = BaseRule
else:
    Rule = Annotated[Union[*RULE_CLASSES.values()], Field(discriminator="action")]

Rules = Annotated[tuple[Rule, ...], Field(max_length=MAX_RULES)]
RULES_ADAPTER: TypeAdapter[tuple[Rule, ...]] = TypeAdapter(Rules)
