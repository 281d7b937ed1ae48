"""Infers a format that holds for a whole file, such as the date order or the decimal mark."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import reduce
from itertools import combinations

import polars as pl

from readers.errors import ReadError
from readers.parsing.strings import expand_distinct

ValuesByFormat = dict[str, pl.Series]


@dataclass
class FormatInference:
    """Parses every value in all candidate formats, and excludes the formats in which some value is invalid.

    A value that parses differently in several formats is ambiguous. If the rows so far leave several formats, the whole
    file is scanned, so that the result does not depend on batch boundaries.
    """

    option: str  # the reader option that sets the format
    noun: str  # what a value is called in the error message
    parse_all_formats: Callable[[pl.Series], ValuesByFormat]
    scan_file: Callable[[], Iterable[pl.Series]]
    user_format: str | None = None
    default_format: str | None = None  # used if the file's values leave several formats
    excluded_formats: set[str] = field(default_factory=set)
    first_ambiguous_value: tuple[int, str] | None = None  # its line and text
    is_file_scanned: bool = False

    def parse_cells(self, text: pl.Series, lines: pl.Series) -> pl.Series:
        """Return the parsed `text`. Raise `ReadError`, naming one of `lines`, if the format stays ambiguous."""
        distinct = text.drop_nulls().unique(maintain_order=True)
        values_by_format = self.parse_all_formats(distinct)
        if self.user_format:
            return expand_distinct(text, distinct, values_by_format[self.user_format])
        self._exclude_formats(values_by_format)
        if (
            not self.first_ambiguous_value
            and (is_ambiguous := _find_ambiguous_values(values_by_format.values(), len(distinct))).any()
        ):
            value = distinct.filter(is_ambiguous)[0]
            self.first_ambiguous_value = lines.filter(text == value)[0], value
        formats = self._resolve_format(list(values_by_format)) if self.first_ambiguous_value else list(values_by_format)
        return expand_distinct(
            text, distinct, reduce(pl.Series.fill_null, (values_by_format[format_name] for format_name in formats))
        )

    def _exclude_formats(self, values_by_format: ValuesByFormat) -> None:
        """Exclude each format that fails on a value that another format parses."""
        valid_count = reduce(pl.Series.fill_null, values_by_format.values()).count()
        self.excluded_formats |= {
            format_name for format_name, values in values_by_format.items() if values.count() < valid_count
        }

    def _resolve_format(self, formats: list[str]) -> list[str]:
        """Return a list with the one of `formats` that the file uses, or raise `ReadError`."""

        def get_remaining_formats() -> list[str]:
            return [format_name for format_name in formats if format_name not in self.excluded_formats]

        if len(get_remaining_formats()) > 1 and not self.is_file_scanned:
            self.is_file_scanned = True
            for text in self.scan_file():
                self._exclude_formats(self.parse_all_formats(text.drop_nulls().unique()))
                if len(get_remaining_formats()) <= 1:
                    break
        remaining = get_remaining_formats()
        if len(remaining) == 1:
            return remaining
        if self.default_format in remaining:
            return [self.default_format]
        assert self.first_ambiguous_value
        line, value = self.first_ambiguous_value
        formats = remaining or formats
        reason = (
            f"no other {self.noun} shows which" if remaining else f"the file has {self.noun}s of more than one kind"
        )
        raise ReadError(
            f"The {self.noun} {value} on line {line} can be read in more than one way, and {reason}. "
            f"Set {self.option} to {' or '.join(formats)}.",
            option=self.option,
            values=[value],
            choices=formats,
        )


def _find_ambiguous_values(parsed_columns: Iterable[pl.Series], value_count: int) -> pl.Series:
    """Return a mask of the positions at which two of `parsed_columns` have different non-null values."""
    is_ambiguous = pl.repeat(False, value_count, eager=True)
    for first, second in combinations(parsed_columns, 2):
        is_ambiguous |= (first != second).fill_null(False)
    return is_ambiguous
