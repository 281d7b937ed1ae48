"""Forms for the export selection, the lookup of a data subject, and the retention period."""

import shlex
from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import QueryDict

from comordo.clients.models import Client
from comordo.serving.context import ServingContext
from comordo.serving.exports import Subject, recommendations
from comordo.serving.exports.export import DEFAULT_FORMAT, find_formats
from comordo.serving.rules import MAX_LIST_LENGTH
from dashboards.forms import PydanticForm
from readers.fields import MAX_TEXT_LENGTH

PERSONAL_DATA_SUBJECTS = (Subject.PERSONAL, Subject.INTERACTIONS)  # Their rows have customer ids.
# A file that is downloaded in a browser is usually opened in a spreadsheet.
INITIAL_FORMAT_OPTIONS = {"excel": True}


@dataclass(frozen=True)
class SubjectOption:
    subject: Subject
    icon: str
    title: str
    description: str


SUBJECT_OPTIONS = (
    SubjectOption(Subject.PERSONAL, "user", "Personal lists", "What to offer each customer, as in a newsletter."),
    SubjectOption(Subject.RELATED, "link", "Related products", "What goes with each product."),
    SubjectOption(Subject.GENERAL, "fire", "General list", "Best-sellers, trending or new: the same for everyone."),
    SubjectOption(Subject.INTERACTIONS, "shopping-cart", "Interactions", "Every purchase, return, view and rating."),
    SubjectOption(Subject.PRODUCTS, "shopping-bag", "Products", "The catalogue, with variants, prices and stock."),
)


class ListOptionsForm(forms.Form):
    """The placement and list length of a recommendation export."""

    placement = forms.ChoiceField(required=False, help_text="Its rules apply, and what is sold out is left out.")
    n = forms.IntegerField(
        label="Products in a list",
        required=False,
        min_value=1,
        max_value=MAX_LIST_LENGTH,
        widget=forms.NumberInput({"placeholder": "As the placement"}),
    )

    def __init__(self, query: QueryDict, placement_names: list[str]) -> None:
        super().__init__(query)
        self.fields["placement"].choices = [(name, name) for name in placement_names]  # type: ignore[attr-defined]


class ExportSelection:
    """The subject, format and options in the export page's query string. Unknown ones fall back to the defaults."""

    def __init__(self, query: QueryDict, serving_context: ServingContext, *, allow_personal_data: bool) -> None:
        self.subject_options = [
            option for option in SUBJECT_OPTIONS if allow_personal_data or option.subject not in PERSONAL_DATA_SUBJECTS
        ]
        self.subject_option = next(
            (option for option in self.subject_options if option.subject == query.get("subject")),
            self.subject_options[0],
        )
        self.subject = self.subject_option.subject

        registry = find_formats()
        self.plugin_errors = registry.plugin_errors
        exporters = {
            name: exporter for name, exporter in registry.exporters.items() if self.subject in exporter.subjects
        }
        self.exporters = sorted(exporters.values(), key=lambda exporter: -len(exporter.subjects))
        self.exporter = exporters.get(query.get("format", ""), exporters[DEFAULT_FORMAT])

        self.list_form: ListOptionsForm | None = None
        if self.subject in recommendations.KINDS_BY_SUBJECT:
            placement_names = recommendations.list_exportable_placements(serving_context, self.subject)
            self.list_form = ListOptionsForm(query, placement_names)
        # `shown` names the format whose fields the page had. For another format, an absent checkbox is not False.
        format_data = query if query.get("shown") == self.exporter.name else None
        self.format_form = PydanticForm(self.exporter.options_model, format_data, initial=INITIAL_FORMAT_OPTIONS)

    def is_valid(self) -> bool:
        """Return whether all bound forms are valid."""
        return all(form.is_valid() for form in (self.list_form, self.format_form) if form and form.is_bound)

    @property
    def list_options(self) -> dict[str, Any]:
        """The non-empty values of `list_form`, if it is valid."""
        values = self.list_form.cleaned_data if self.list_form and self.list_form.is_valid() else {}
        return {name: value for name, value in values.items() if value}

    @property
    def parameters(self) -> dict[str, Any]:
        """The export's parameters as the API takes them, without format options that have their default value."""
        parameters = {"subject": self.subject.value, **self.list_options, "format": self.exporter.name}
        if not self.format_form.is_valid():
            return parameters
        return parameters | self.format_form.value.model_dump(mode="json", exclude_defaults=True)

    def format_command(self, client_slug: str) -> str:
        """Return the `comordo export` command line that is equivalent to this selection."""
        arguments = ["comordo", "export", client_slug, self.subject.value]
        for name, value in self.parameters.items():
            flag = name.replace("_", "-")
            if isinstance(value, bool):
                arguments.append(f"--{flag}" if value else f"--no-{flag}")
            elif name != "subject":
                arguments += ["-n" if name == "n" else f"--{flag}", str(value)]
        return shlex.join(arguments)


class CustomerLookupForm(forms.Form):
    customer = forms.CharField(
        label="Customer id, e-mail address, phone number or visitor id", max_length=MAX_TEXT_LENGTH
    )


class RetentionForm(forms.ModelForm):
    class Meta:
        model = Client
        fields = ["retention_days"]
        labels = {"retention_days": "Days to keep history"}
        help_texts = {"retention_days": "730 is two years. Leave it empty to keep everything."}
