"""The editor's form for each rule, generated from the rule's pydantic class."""

from typing import Any

from django import forms
from django.http import QueryDict

from comordo.serving import rules
from comordo.serving.context import ServingContext
from dashboards.forms import PydanticForm
from dashboards.placements.forms.widgets import AutocompleteInput, build_term_list_field

TERM_LIST_FIELDS = ("categories", "brands", "tags", "products")
DATE_FIELDS = ("starts", "ends")
COLLAPSED_FIELDS = (*DATE_FIELDS, "min_price", "max_price", "on_sale", "tags", "relation")
FIELD_LABELS = {
    "min_price": "Price from",
    "max_price": "Price up to",
    "relation": "Same or other category",
    "most": "At most",
    "amount": "How much",
}
FIELD_CHOICES = {
    "on_sale": [("", "Either"), ("True", "Yes"), ("False", "No")],
    "relation": [
        ("", "Any"),
        ("same-category", "Same as the product in view"),
        ("other-category", "Other than the product in view"),
    ],
}


class RuleForm(PydanticForm):
    """The fields of one rule of the type `action`. `key` makes their names unique within the page."""

    value: rules.Rule

    def __init__(
        self, serving_context: ServingContext, action: str, key: str, data: QueryDict | None = None, **kwargs: Any
    ) -> None:
        rule_class = rules.RULE_CLASSES[action]
        generated_fields = rule_class.model_fields.keys() - {*TERM_LIST_FIELDS, *DATE_FIELDS}
        super().__init__(
            rule_class,
            data,
            fixed_values={"action": action},
            field_names=generated_fields,
            prefix=f"rule-{key}",
            **kwargs,
        )
        self.key_and_action, self.title, self.description = f"{key}:{action}", rule_class.label, rule_class.__doc__
        for name in self.fields.keys() & FIELD_CHOICES.keys():
            self.fields[name] = forms.ChoiceField(choices=FIELD_CHOICES[name], required=False)
        for name in self.fields.keys() & FIELD_LABELS.keys():
            self.fields[name].label = FIELD_LABELS[name]
        if issubclass(rule_class, rules.ProductMatchRule):
            term_fields = {
                name: build_term_list_field(serving_context, name, name.capitalize()) for name in TERM_LIST_FIELDS
            }
            self.fields = term_fields | self.fields
        if action == "pin":
            self.fields["product"].widget = AutocompleteInput(serving_context, "products", "Search by name")
        if action == "diversify":
            self.fields["amount"].widget = forms.NumberInput({"type": "range", "min": 0, "max": 1, "step": 0.01})
            self.fields["amount"].help_text = "From none to strong."
        for name, label in zip(DATE_FIELDS, ("First day", "Last day"), strict=True):
            self.fields[name] = forms.DateField(label=label, required=False, widget=forms.DateInput({"type": "date"}))

    @property
    def primary_fields(self) -> list[forms.BoundField]:
        """The fields that are always visible, including `COLLAPSED_FIELDS` that have a value or an error."""
        return [
            field
            for field in self
            if field.name not in COLLAPSED_FIELDS or field.errors or field.value() not in (None, "", [], ())
        ]

    @property
    def collapsed_fields(self) -> list[forms.BoundField]:
        """The remaining fields, which are shown in a closed <details> element."""
        primary_fields = self.primary_fields
        return [self[name] for name in COLLAPSED_FIELDS if name in self.fields and self[name] not in primary_fields]


class RuleFormList(list[RuleForm]):
    """A form for each rule in `data` or, if that is None, for each of `saved_rules`.

    Each rule posts "KEY:ACTION" in a `rule` field, so that the page can add and remove rules without renumbering.
    """

    def __init__(
        self, serving_context: ServingContext, saved_rules: tuple[rules.Rule, ...], data: QueryDict | None
    ) -> None:
        if data is None:
            super().__init__(
                RuleForm(serving_context, rule.action, str(index), initial=rule.model_dump())
                for index, rule in enumerate(saved_rules)
            )
        else:
            posted_rules = (key_and_action.partition(":") for key_and_action in data.getlist("rule"))
            super().__init__(
                RuleForm(serving_context, action, key, data)
                for key, _, action in posted_rules
                if action in rules.RULE_CLASSES
            )

    def is_valid(self) -> bool:
        """Return whether all the forms are valid."""
        return all([form.is_valid() for form in self])  # noqa: C419 (no short circuit: every form must show its errors)

    @property
    def valid_rules(self) -> tuple[rules.Rule, ...]:
        return tuple(form.value for form in self if form.is_valid())
