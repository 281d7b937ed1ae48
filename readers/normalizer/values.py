"""The canonical form and the limits of each field's values."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl

from readers.fields import (
    MAX_CATEGORY_DEPTH,
    MAX_FUTURE_HOURS,
    MAX_JSON_DEPTH,
    MAX_LIST_LENGTH,
    MAX_MAGNITUDE,
    Field,
    FieldType,
)
from readers.normalizer.rules import Rule
from readers.parsing.contacts import normalize_customer_id, normalize_email, normalize_phone
from readers.parsing.currencies import CURRENCY_CODE, normalize_currency
from readers.parsing.strings import is_nested_too_deeply

# Scientific notation as spreadsheets write it: 7.35001E+12, 7,35001E+12, 5E+12, 7.35001E12. The id 1E5 is not.
ROUNDED_ID = re.compile(r"[0-9]([.,][0-9]+[eE]\+?|[eE]\+)[0-9]{2,3}")
ESCAPED_NUL = re.compile(r"(\\\\)|\\u0000")  # in JSON; the group keeps an escaped backslash whole
# An id that no rule changes or rejects. A large column is filtered by this, to keep most values out of Python.
PLAIN_ID = r"^[A-Za-z0-9_#-]{1,64}$"
PLAIN_TEXT = r"^[!-~]([ -~]*[!-~])?$"  # likewise: printable ASCII without outer spaces
STRUCTURE_CHARACTER = r"[>\[{]"  # counted by the depth limits of a list's items
MIN_FILTERED_ROWS = 100
NESTING_MESSAGE = f"has JSON nested more than {MAX_JSON_DEPTH} levels deep"
TITLE_FIELDS = ("name", "title", "titles")
NO_BREAK_SPACE = "\u00a0"
CONVERSIONS: Mapping[str, Callable[[str], str | None]] = {
    "customer_id": normalize_customer_id,
    "email": normalize_email,
    "phone": normalize_phone,
    "currency": normalize_currency,
}


class InvalidValueError(Exception):
    """A value rejects its row. The message continues the name of its column."""


class ColumnNormalizer:
    """Trims text, removes NUL, composes it (NFC), converts it to the form of its field, and checks the limits."""

    def __init__(self, field: Field, *, keep_empty_text: bool, is_verbatim: bool) -> None:
        self.field = field
        self.keep_empty_text = keep_empty_text and field.type is FieldType.TEXT
        self.replace_no_break_space = field.name in TITLE_FIELDS and not is_verbatim

    def normalize_cells(self, cells: pl.Series) -> tuple[pl.Series, list[Rule]]:
        """Return `cells` in canonical form, and rules that reject the invalid ones."""
        match self.field.type:
            case FieldType.ID | FieldType.TEXT | FieldType.JSON_OBJECT:
                return self._normalize_texts(cells)
            case FieldType.ID_LIST | FieldType.TEXT_LIST:
                return self._normalize_lists(cells)
            case FieldType.NUMBER | FieldType.AMOUNT:
                return cells, _check_range(cells, -MAX_MAGNITUDE, MAX_MAGNITUDE, "must be a number of ordinary size")
            case FieldType.TIME if not self.field.allows_future:
                latest = datetime.now(UTC) + timedelta(hours=MAX_FUTURE_HOURS)
                return cells, _check_range(cells, None, latest, "is a date in the future")
        return cells, []

    def _normalize_texts(self, cells: pl.Series) -> tuple[pl.Series, list[Rule]]:
        candidates = cells
        if len(cells) >= MIN_FILTERED_ROWS:
            candidates = cells.unique()
            candidates = candidates.filter(~self._match_canonical(candidates))
        replacements, texts_by_message = {}, defaultdict(list)
        for text in set(candidates.to_list()) - {None}:
            try:
                if (normalized := self._normalize_text(text)) != text:
                    replacements[text] = normalized
            except InvalidValueError as error:
                replacements[text] = None
                texts_by_message[str(error)].append(text)
        rules = [Rule(pl.lit(cells.is_in(texts)), message, cells.name) for message, texts in texts_by_message.items()]
        if replacements:
            cells = cells.replace(list(replacements), pl.Series(list(replacements.values()), dtype=pl.String))
        return cells, rules

    def _match_canonical(self, texts: pl.Series) -> pl.Series:
        """Return a mask of `texts` that no rule changes or rejects. It may miss some."""
        if self.field.type in (FieldType.ID, FieldType.ID_LIST):
            return texts.str.contains(PLAIN_ID)
        if self.field.type is FieldType.JSON_OBJECT or self.field.name in CONVERSIONS:
            return texts.is_null()
        return texts.str.contains(PLAIN_TEXT) & (texts.str.len_bytes() <= self.field.max_length)

    def _normalize_lists(self, cells: pl.Series) -> tuple[pl.Series, list[Rule]]:
        if len(cells) >= MIN_FILTERED_ROWS and self._are_lists_canonical(cells):
            return cells, []
        lists, indices_by_message = cells.to_list(), defaultdict(list)
        normalized_lists: list[list[str] | None] = []
        for index, items in enumerate(lists):
            try:
                normalized_lists.append(items and self._normalize_list(items))
            except InvalidValueError as error:
                normalized_lists.append(None)
                indices_by_message[str(error)].append(index)
        rules = [
            Rule(pl.int_range(pl.len()).is_in(indices), message, cells.name)
            for message, indices in indices_by_message.items()
        ]
        return cells if normalized_lists == lists else pl.Series(cells.name, normalized_lists, cells.dtype), rules

    def _are_lists_canonical(self, cells: pl.Series) -> bool:
        """Return whether no list in `cells` is changed or rejected, checking each distinct item once."""
        lengths = cells.list.len()
        if (lengths > MAX_LIST_LENGTH).any():
            return False
        items = cells.filter(lengths > 0).explode().unique()
        if items.has_nulls():
            return False
        items = items.filter(~self._match_canonical(items) | items.str.contains(STRUCTURE_CHARACTER))
        try:
            return all(self._normalize_list([item]) == [item] for item in items.to_list())
        except InvalidValueError:
            return False

    def _normalize_list(self, items: list[str | None]) -> list[str]:
        if len(items) > MAX_LIST_LENGTH:
            raise InvalidValueError(f"has more than {MAX_LIST_LENGTH:,} items")
        texts = [item for item in items if item]
        if any(map(is_nested_too_deeply, texts)):
            raise InvalidValueError(NESTING_MESSAGE)
        if self.field.name == "categories" and any(path.count(">") >= MAX_CATEGORY_DEPTH for path in texts):
            raise InvalidValueError(f"has a path of more than {MAX_CATEGORY_DEPTH} levels")
        return [text for text in map(self._normalize_text, texts) if text]

    def _normalize_text(self, text: str) -> str | None:
        field, is_empty = self.field, not text.strip()
        text = text.replace("\0", "").strip()  # PostgreSQL cannot store NUL, which fixed-width exports leave
        if field.type is FieldType.JSON_OBJECT and is_nested_too_deeply(text):
            raise InvalidValueError(NESTING_MESSAGE)
        # Checked before composition, which takes quadratic time on a long run of combining marks.
        if len(text) > field.max_length:
            raise InvalidValueError(f"has a value longer than {field.max_length:,} characters")
        if field.type is FieldType.JSON_OBJECT:
            return ESCAPED_NUL.sub(r"\1", text) or None
        text = unicodedata.normalize("NFC", text)
        if self.replace_no_break_space:
            text = text.replace(NO_BREAK_SPACE, " ")
        if field.type in (FieldType.ID, FieldType.ID_LIST) and ROUNDED_ID.fullmatch(text):
            raise InvalidValueError("has an id that a spreadsheet rounded to scientific notation")
        if field.name not in CONVERSIONS:
            return text if text or (is_empty and self.keep_empty_text) else None
        converted = CONVERSIONS[field.name](text)
        if field.name == "currency" and converted and not CURRENCY_CODE.fullmatch(converted):
            raise InvalidValueError("must be a three-letter currency code")
        return converted or None


def _check_range(cells: pl.Series, minimum: Any, maximum: Any, message: str) -> list[Rule]:
    """Return a rule for each bound that a value of `cells` exceeds."""
    rules = []
    if cells.count() and minimum is not None and cells.min() < minimum:
        rules.append(Rule(pl.lit(cells < minimum), message, cells.name))
    if cells.count() and cells.max() > maximum:
        rules.append(Rule(pl.lit(cells > maximum), message, cells.name))
    return rules
