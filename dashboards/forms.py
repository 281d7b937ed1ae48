"""Input handling that all sections share: the form renderer, forms generated from pydantic models, and search text."""

from collections.abc import Collection
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest
from django.utils.text import capfirst
from pydantic import BaseModel, ValidationError

from comordo.core.declarations import FieldDeclaration, list_declared_fields

MAX_SEARCH_LENGTH = 200


class FormRenderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


class PydanticForm(forms.Form):
    """A form with a field for each scalar field of `model`. After validation, `value` is the `model` instance.

    An empty field takes the model's default. Fields in `fixed_values` get those values and are not shown.
    `field_names` restricts the form to some fields.
    """

    value: BaseModel

    def __init__(
        self,
        model: type[BaseModel],
        *args: Any,
        fixed_values: dict[str, Any] | None = None,
        field_names: Collection[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.model = model
        self.fixed_values = fixed_values or {}
        for declaration in list_declared_fields(model):
            is_included = field_names is None or declaration.name in field_names
            if is_included and declaration.value_type is not dict and declaration.name not in self.fixed_values:
                self.fields[declaration.name] = _build_form_field(declaration)

    def clean(self) -> None:
        entered_values = {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        try:
            self.value = self.model(**self.fixed_values, **entered_values)
        except ValidationError as validation_error:
            for error in validation_error.errors():
                field_name = str(error["loc"][0]) if error["loc"] else ""
                message = capfirst(error["msg"].removeprefix("Value error, ").rstrip(".")) + "."
                self.add_error(field_name if field_name in self.fields else None, message)


def _build_form_field(declaration: FieldDeclaration) -> forms.Field:
    options: dict[str, Any] = {"required": False, "help_text": declaration.help, "initial": declaration.default}
    blank_choices = [("", "Automatic")] if declaration.default is None else []
    if declaration.choices:
        choices = [(choice, choice) for choice in declaration.choices]
        return forms.ChoiceField(choices=blank_choices + choices, **options)
    if declaration.value_type is bool and declaration.default is None:
        return forms.ChoiceField(choices=[*blank_choices, ("True", "Yes"), ("False", "No")], **options)
    if declaration.value_type is bool:
        return forms.BooleanField(**options)
    if declaration.value_type is int:
        return forms.IntegerField(**options)
    if declaration.value_type is float:
        return forms.FloatField(**options)
    return forms.CharField(strip=False, **options)


def get_query_parameter(request: HttpRequest, name: str) -> str:
    """Return the query parameter `name`, or "", without NUL characters, which PostgreSQL rejects."""
    return request.GET.get(name, "").replace("\0", "")


def get_search_text(request: HttpRequest, max_length: int = MAX_SEARCH_LENGTH) -> str:
    """Return the search parameter `q`, stripped and truncated to `max_length`."""
    return get_query_parameter(request, "q").strip()[:max_length]
