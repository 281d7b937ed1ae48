"""The review page's card for each uploaded file: its format, column mapping and preview, or its read error."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from django import forms
from django.conf import settings

from comordo.clients.models import Client
from comordo.shop.imports.preview import Preview, build_preview
from comordo.shop.imports.saved_options import OptionOverrides, open_files
from dashboards.forms import PydanticForm
from dashboards.imports.forms import CHOICE_LABELS, FALLBACK_READER, WORD_SECTIONS, WordSection, get_field_label
from readers import Reader, ReadError, Source, find_readers
from readers.formats.raw_table import normalize_column_name

PREVIEW_ROW_COUNT = 8
MAX_LISTED_COLUMNS = 80
MAX_FILE_CARDS = 20
MAX_COLUMN_SELECTS = 600  # for the whole page, since Django accepts at most 1,000 fields in a request


class MappingSelect(NamedTuple):
    """A <select> that maps one of a file's columns to a field, or one of its words to a meaning."""

    name: str  # the column or word
    selected_value: str  # the user's choice, or "" for automatic mapping
    automatic_label: str = ""  # of the blank option
    is_mapped: bool = False
    example_values: str = ""


class WordMapping(NamedTuple):
    section: WordSection
    words: list[MappingSelect]
    meanings: list[tuple[str, str]]  # (value, label) choices


@dataclass
class FileCard:
    """One file on the review page. `source` is None if the file could not be opened."""

    prefix: str  # of its form fields
    name: str
    correction: Mapping[str, Any]  # the user's overrides of the reader and its options
    readers: Mapping[str, type[Reader]]
    source: Source | None = None
    preview: Preview | None = None
    error: ReadError | None = None
    columns: list[MappingSelect] = field(default_factory=list)

    @property
    def reader_name(self) -> str:
        """The reader whose options the card shows."""
        name = self.source.reader if self.source else str(self.correction.get("reader"))
        return name if name in self.readers else FALLBACK_READER

    @property
    def option_values(self) -> Mapping[str, Any]:
        return self.source.options.model_dump() if self.source else self.correction

    @cached_property
    def options_form(self) -> forms.Form:
        options_model = self.readers[self.reader_name].options_model
        form = PydanticForm(options_model, prefix=f"{self.prefix}-option", initial=self.option_values)
        for name, labels in CHOICE_LABELS.items():
            if name in form.fields:
                form.fields[name].widget = forms.Select(choices=[("", "Automatic"), *labels.items()])
        return form

    @cached_property
    def error_option_field(self) -> forms.BoundField | None:
        """The field of the option that would resolve `error`, if there is one."""
        if not (self.error and self.error.option and self.error.option in self.options_form.fields):
            return None
        if self.error.choices:
            labels = CHOICE_LABELS.get(self.error.option, {})
            choices = [("", "Choose…"), *((choice, labels.get(choice, choice)) for choice in self.error.choices)]
            self.options_form.fields[self.error.option].widget = forms.Select(choices=choices)
        return self.options_form[self.error.option]

    @property
    def has_custom_options(self) -> bool:
        """Whether any option differs from its default."""
        return any(
            self.option_values.get(name, form_field.initial) != form_field.initial
            for name, form_field in self.options_form.fields.items()
        )

    @property
    def field_choices(self) -> list[tuple[str, str]]:
        """The (name, label) of each field that a column can be mapped to."""
        return [(name, get_field_label(name)) for name in self.source.fields] if self.source else []

    @property
    def preview_headings(self) -> list[str]:
        return list(map(get_field_label, self.preview.columns)) if self.preview else []

    @property
    def word_mappings(self) -> list[WordMapping]:
        """The word mappings that the reader accepts and that can apply to this file."""
        mappings = []
        for section in WORD_SECTIONS:
            option_name = section.option.name
            unknown_words = self.error.values if self.error and self.error.option == option_name else ()
            meaning_by_word = dict.fromkeys(unknown_words, "") | self.option_values.get(option_name, {})
            is_relevant = meaning_by_word or not self.preview or self.preview.kind == section.preview_kind
            if is_relevant and option_name in self.readers[self.reader_name].options_model.model_fields:
                words = [MappingSelect(word, meaning) for word, meaning in sorted(meaning_by_word.items())]
                meanings = [(choice, get_field_label(choice)) for choice in section.option.choices]
                mappings.append(WordMapping(section, words, meanings))
        return mappings

    @property
    def unread_columns(self) -> str:
        """The comma-separated names of the columns that are not read."""
        names = self.source.unread_columns if self.source else ()
        omitted_count = len(names) - MAX_LISTED_COLUMNS
        return ", ".join(names[:MAX_LISTED_COLUMNS]) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")


def build_file_cards(
    client: Client, paths: Sequence[Path], corrections: Sequence[OptionOverrides]
) -> tuple[list[FileCard], list[str]]:
    """Return the cards for the files at `paths`, and warnings about skipped files and broken plugins.

    `corrections` has an entry for each path. An archive gets a card for each file in it.
    """
    readers = find_readers([settings.PLUGINS_DIR]).readers
    cards, warnings = [], []
    for path_index, path in enumerate(paths):
        overrides = corrections[path_index] if path_index < len(corrections) else {}
        try:
            [(_, contents)] = open_files(client, [path], corrections=[overrides])
        except ReadError as error:
            file_name = error.file or path.name
            cards.append(FileCard(f"f{path_index}_0", file_name, overrides.get(file_name, {}), readers, error=error))
            continue
        warnings += contents.warnings
        for source_index, source in enumerate(contents.sources):
            prefix = f"f{path_index}_{source_index}"
            cards.append(FileCard(prefix, source.name, overrides.get(source.name, {}), readers, source))
    if len(cards) > MAX_FILE_CARDS:
        warnings.append(f"Only {MAX_FILE_CARDS} of the {len(cards):,} files are shown. All of them will be loaded.")
        cards = sorted(cards, key=lambda card: not card.error)[:MAX_FILE_CARDS]
    for card in cards:
        if card.source:
            card.columns = _build_column_selects(card.source, MAX_COLUMN_SELECTS // len(cards))
            try:
                card.preview = build_preview(card.source, client.time_zone, PREVIEW_ROW_COUNT)
            except ReadError as error:
                card.error = error
    return cards, list(dict.fromkeys(warnings))


def _build_column_selects(source: Source, max_count: int) -> list[MappingSelect]:
    """Return selects for up to `max_count` columns of `source`, in file order. Mapped columns take priority."""
    if not source.fields:
        return []
    user_mapping = {
        normalize_column_name(column): field_name
        for column, field_name in getattr(source.options, "columns", {}).items()
    }
    prioritized_columns = sorted(
        source.columns,
        key=lambda column: column not in source.mapping and normalize_column_name(column) not in user_mapping,
    )
    examples = source.get_example_values(prioritized_columns[:max_count])
    selects = []
    for column in source.columns:
        if column in examples:
            user_field, mapped_field = user_mapping.get(normalize_column_name(column), ""), source.mapping.get(column)
            automatic_label = (
                "Automatic" if user_field else get_field_label(mapped_field) if mapped_field else "Not read"
            )
            has_phone_numbers = mapped_field and mapped_field.endswith("phone") and examples[column]
            example_values = "Not shown" if has_phone_numbers else " · ".join(examples[column])
            selects.append(MappingSelect(column, user_field, automatic_label, bool(mapped_field), example_values))
    return selects
