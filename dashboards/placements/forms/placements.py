"""Forms for a placement's settings, the shop-wide rules, the editor's preview and the reason templates."""

from datetime import date
from typing import Any
from zlib import crc32

from django import forms
from django.http import QueryDict
from django.utils.text import slugify

from comordo.core.errors import ApplicationError
from comordo.serving.context import ServingContext
from comordo.serving.models import Kind
from comordo.serving.placements import (
    PlacementSettings,
    check_name_is_available,
    list_scoring_algorithms,
    validate_reason_template,
)
from comordo.serving.reasons import DEFAULT_TEMPLATES, MAX_TEMPLATE_LENGTH, Reason
from comordo.serving.request import RecommendationRequest
from comordo.serving.rules import MAX_LIST_LENGTH, MAX_RULES, Rule
from dashboards.placements.forms.rules import RuleFormList
from dashboards.placements.forms.widgets import AutocompleteInput, build_term_list_field
from dashboards.placements.presenters import REASON_LABELS

MIN_FALLBACK_FIELD_COUNT = 2
MAX_NAME_LENGTH = 50


class RulesForm(forms.Form):
    """A list of rules, with optimistic locking: `loaded` is a checksum of what was saved when the page was opened."""

    loaded = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(
        self, serving_context: ServingContext, saved_rules: tuple[Rule, ...], data: QueryDict | None, **initial: Any
    ) -> None:
        checksum = str(crc32(repr((saved_rules, initial)).encode()))
        self.has_conflict = data is not None and data.get("loaded", checksum) != checksum
        if data is not None:
            # The form is rendered again with the current checksum, so that a second submission overwrites.
            data = data.copy()
            data["loaded"] = checksum
        super().__init__(data, initial=initial | {"loaded": checksum})
        self.serving_context = serving_context
        self.rule_forms = RuleFormList(serving_context, saved_rules, data)

    def can_save(self) -> bool:
        """Return whether the form and all its rules are valid and without conflict. A conflict adds a form error."""
        if not self.is_valid() & self.rule_forms.is_valid():
            return False
        if self.has_conflict:
            self.add_error(
                None, "Someone else has changed this since you opened it. Save again to replace their changes."
            )
        return not self.has_conflict

    def clean(self) -> None:
        if len(self.rule_forms) > MAX_RULES:
            raise forms.ValidationError(f"There can be {MAX_RULES} rules at most.")


class PlacementSettingsForm(RulesForm):
    """All of a placement's settings except its name."""

    kind = forms.ChoiceField(label="Shows", choices=Kind.choices)
    length = forms.IntegerField(label="Number of products", min_value=1, max_value=MAX_LIST_LENGTH)

    def __init__(
        self, serving_context: ServingContext, saved_settings: PlacementSettings, data: QueryDict | None
    ) -> None:
        fallback_kinds = saved_settings.kinds[1:]
        fallback_field_count = max(MIN_FALLBACK_FIELD_COUNT, len(fallback_kinds))
        self.fallback_field_names = [f"fallback{index}" for index in range(fallback_field_count)]
        initial = saved_settings.model_dump(include={"kind", "length", "algorithm"})
        initial.update(zip(self.fallback_field_names, fallback_kinds, strict=False))
        super().__init__(serving_context, saved_settings.rules, data, **initial)
        self.placement_name = saved_settings.name
        for index, name in enumerate(self.fallback_field_names):
            label = "And then with" if index else "Fill up with"
            self.fields[name] = forms.ChoiceField(label=label, choices=[("", "Nothing"), *Kind.choices], required=False)
        algorithm_choices = [("", "The live model"), *((name, name) for name in list_scoring_algorithms())]
        self.fields["algorithm"] = forms.ChoiceField(label="Model", choices=algorithm_choices, required=False)

    @property
    def settings(self) -> PlacementSettings:
        """The settings of a valid form, without its invalid rules."""
        values = self.cleaned_data
        return PlacementSettings(
            name=self.placement_name,
            fallbacks=tuple(values[name] for name in self.fallback_field_names if values[name]),
            rules=self.rule_forms.valid_rules,
            **{name: values[name] for name in ("kind", "length", "algorithm")},
        )


class NewPlacementForm(forms.Form):
    """The name of a new placement, and the existing placement (`like`) whose settings it copies."""

    name = forms.CharField(
        max_length=MAX_NAME_LENGTH, help_text="What the shop's site asks for it by, such as summer-sale."
    )

    def __init__(self, serving_context: ServingContext, data: QueryDict | None) -> None:
        super().__init__(data)
        self.serving_context = serving_context
        self.fields["like"] = forms.ChoiceField(
            label="Start as a copy of", choices=[(name, name) for name in serving_context.placements]
        )

    def clean_name(self) -> str:
        name = slugify(self.cleaned_data["name"])[:MAX_NAME_LENGTH]
        if not name:
            raise forms.ValidationError("Use letters or digits.")
        try:
            check_name_is_available(self.serving_context.client, name)
        except ApplicationError as error:
            raise forms.ValidationError(str(error)) from error
        return name

    @property
    def settings(self) -> PlacementSettings:
        copied_settings = self.serving_context.placements[self.cleaned_data["like"]]
        return copied_settings.model_copy(update={"name": self.cleaned_data["name"]})


class PreviewForm(forms.Form):
    """The customer, products and date of the editor's preview. Invalid fields are treated as empty."""

    def __init__(self, serving_context: ServingContext, data: QueryDict, *, has_placement_field: bool) -> None:
        super().__init__(data)
        if has_placement_field:
            self.fields["placement"] = forms.ChoiceField(choices=[(name, name) for name in serving_context.placements])
        self.fields["customer"] = forms.CharField(
            required=False, widget=AutocompleteInput(serving_context, "customers", "A stranger")
        )
        self.fields["products"] = build_term_list_field(serving_context, "products", "Product in view, or cart", "None")
        self.fields["day"] = forms.DateField(
            label="On another day", required=False, widget=forms.DateInput({"type": "date"})
        )
        self.full_clean()

    @property
    def placement_name(self) -> str:
        return self.cleaned_data.get("placement", Kind.FOR_YOU)

    @property
    def day(self) -> date | None:
        return self.cleaned_data.get("day")

    @property
    def recommendation_request(self) -> RecommendationRequest:
        return RecommendationRequest(
            self.cleaned_data.get("customer") or None, products=self.cleaned_data["products"][:MAX_LIST_LENGTH]
        )


class ReasonTemplatesForm(forms.Form):
    """An optional custom template for each reason. The placeholders show the defaults for `language`."""

    def __init__(self, language: str, saved_templates: dict[str, str], data: QueryDict | None) -> None:
        super().__init__(data, initial=saved_templates)
        self.language = language
        for reason, default_template in DEFAULT_TEMPLATES[language].items():
            self.fields[reason] = forms.CharField(
                label=REASON_LABELS[reason],
                max_length=MAX_TEMPLATE_LENGTH,
                required=False,
                widget=forms.TextInput({"placeholder": default_template}),
            )

    def clean(self) -> None:
        for field_name, template in list(self.cleaned_data.items()):
            try:
                validate_reason_template(self.language, Reason(field_name), template)
            except ApplicationError as error:
                self.add_error(field_name, str(error))
