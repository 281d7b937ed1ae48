"""The review page's form data: reader corrections for each file, and the options of the whole import.

A file card's fields are named `PREFIX-reader`, `PREFIX-option-NAME`, `PREFIX-column-NAME`, and as in `WORD_SECTIONS`.
PREFIX is `f{index of the path in the upload}_{index of the file in that path}`.
"""

from datetime import datetime
from typing import Any, NamedTuple, Self

from django import forms
from django.conf import settings
from django.http import QueryDict

from comordo.core.declarations import list_declared_fields
from comordo.core.errors import ApplicationError
from comordo.jobs.kinds import ImportArguments
from comordo.jobs.models import Job
from comordo.shop.times import from_microseconds
from comordo.workflows.imports import check_export_date
from readers import Reader, find_readers
from readers.normalizer.word_mappings import EVENT_TYPES_OPTION, PUBLISHED_OPTION, STOCK_OPTION, WordOption

FALLBACK_READER = "table"  # Its options are shown for a file that could not be opened.

# Only the fields whose label is not their capitalized name.
FIELD_LABELS = {
    "attribute": "Keep as an attribute",
    "compare_at": "Former price",
    "customer_id": "Customer",
    "email": "E-mail",
    "ignore": "Do not read",
    "image_url": "Image address",
    "list_price": "Price shown",
    "name": "Product name",
    "note": "Not stored",
    "order_alias": "Second order id",
    "order_id": "Order",
    "parent_id": "Parent product",
    "price": "Unit price",
    "product_id": "Product id",
    "sale_ends_at": "Sale ends",
    "sale_starts_at": "Sale starts",
    "sku": "SKU",
    "status": "Status",
    "timestamp": "Time",
    "title": "Product title",
    "total": "Line total",
    "type": "Event type",
    "url": "Product address",
    "value": "Weight or rating",
    "visitor_id": "Visitor",
}

# The label of each choice, by option.
CHOICE_LABELS = {
    "content": {"interactions": "Sales or other events", "products": "A list of products"},
    "discount_type": {"amount": "An amount: 0.50 is 0.50 off", "rate": "A rate: 0.50 is 50% off"},
    "guest_sales": {"repeated": "The same sales again", "additional": "Further sales"},
}


class WordSection(NamedTuple):
    """The section of a file card that edits one word mapping option."""

    option: WordOption
    preview_kind: str  # the kind of file to which the option applies
    select_prefix: str  # of the name of each word's <select>
    input_name: str  # of the text input for further WORD=MEANING pairs
    heading: str
    input_label: str
    example: str


WORD_SECTIONS = (
    WordSection(
        EVENT_TYPES_OPTION,
        preview_kind="interactions",
        select_prefix="event-",
        input_name="more-events",
        heading="What the event types mean",
        input_label="Other event types",
        example="like=click, share=skip",
    ),
    WordSection(
        STOCK_OPTION,
        preview_kind="products",
        select_prefix="stock-",
        input_name="more-stock",
        heading="What the stock words mean",
        input_label="Other stock words",
        example="Plenty=in-stock, Soon=sold-out",
    ),
    WordSection(
        PUBLISHED_OPTION,
        preview_kind="products",
        select_prefix="published-",
        input_name="more-published",
        heading="Which words mean that a product is published",
        input_label="Other publishing words",
        example="Approved=published, Review=hidden",
    ),
)


def get_field_label(name: str) -> str:
    """Return the label of the reader field or word meaning `name`."""
    return FIELD_LABELS.get(name, name.replace("_", " ").replace("-", " ").capitalize())


class ImportConfirmationForm(forms.Form):
    exported_at = forms.DateTimeField(
        label="When were the files exported?",
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M"),
        help_text="An old export never overwrites newer stock, prices or cancellations. "
        "If you leave this empty, it is when the files were saved.",
    )
    complete = forms.BooleanField(
        label="This is the whole catalogue",
        required=False,
        help_text="Products that are missing from it become unavailable.",
    )

    @classmethod
    def from_job(cls, job: Job | None) -> Self:
        """Return an unbound form whose initial values are the arguments of the failed `job`, if there is one."""
        if job is None:
            return cls()
        arguments = ImportArguments.from_json(job.arguments)
        exported_at = from_microseconds(arguments.export_time or 0)
        return cls(initial={"exported_at": exported_at, "complete": arguments.is_complete})

    def clean_exported_at(self) -> datetime | None:
        exported_at = self.cleaned_data["exported_at"]
        try:
            check_export_date(exported_at)
        except ApplicationError as error:
            raise forms.ValidationError(str(error)) from error
        return exported_at


def parse_corrections(data: QueryDict, path_count: int) -> list[dict[str, dict[str, Any]]]:
    """Return the posted reader options by file name, for each of the upload's paths.

    They are not validated here: the readers do that, and the file cards show their errors.
    """
    readers = find_readers([settings.PLUGINS_DIR]).readers
    corrections_by_path: dict[str, dict[str, dict[str, Any]]] = {f"f{index}": {} for index in range(path_count)}
    for prefix in data.getlist("card"):
        card_values = _extract_prefixed_fields(data.dict(), f"{prefix}-", keep_blank=True)
        # `shown` names the reader whose options the card had, which differs from `reader` after a change of format.
        displayed_reader = readers.get(str(card_values.get("shown")), readers[FALLBACK_READER])
        path_corrections = corrections_by_path.get(prefix.partition("_")[0], {})
        path_corrections[str(card_values.get("name"))] = _parse_reader_options(card_values, displayed_reader)
    return list(corrections_by_path.values())


def _parse_reader_options(card_values: dict[str, str], reader: type[Reader]) -> dict[str, Any]:
    """Return the options of `reader` in `card_values`, which are one card's fields without its prefix."""
    options: dict[str, Any] = {"reader": card_values.get("reader") or None}
    for declaration in list_declared_fields(reader.options_model):
        field_name = f"option-{declaration.name}"
        if declaration.value_type is bool and declaration.default is not None:
            options[declaration.name] = field_name in card_values
        elif declaration.value_type is not dict and field_name in card_values:
            options[declaration.name] = card_values[field_name] or declaration.default
    if any(name.startswith("column-") for name in card_values):
        options["columns"] = _extract_prefixed_fields(card_values, "column-")
    for section in WORD_SECTIONS:
        pairs = [pair.rpartition("=") for pair in card_values.get(section.input_name, "").split(",") if pair.strip()]
        typed_mapping = {word.strip(): meaning.strip() for word, _, meaning in pairs}
        mapping = _extract_prefixed_fields(card_values, section.select_prefix) | typed_mapping
        if mapping or section.input_name in card_values:
            options[section.option.name] = mapping
    return options


def _extract_prefixed_fields(values: dict[str, Any], prefix: str, keep_blank: bool = False) -> dict[str, str]:
    """Return the entries of `values` whose names start with `prefix`, without that prefix or NUL characters."""
    return {
        name.removeprefix(prefix).replace("\0", ""): value.replace("\0", "")
        for name, value in values.items()
        if name.startswith(prefix) and (value or keep_blank)
    }
