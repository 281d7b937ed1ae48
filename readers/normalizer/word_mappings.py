"""Maps a file's words for event types, availability and publication. An unknown word raises `ReadError`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import get_args

import polars as pl

from readers.errors import ReadError
from readers.fields import EVENT_TYPES
from readers.parsing import vocabulary
from readers.parsing.availability import parse_availability, parse_published
from readers.parsing.numbers import parse_numbers_by_decimal_mark
from readers.parsing.strings import NULL_PLACEHOLDER, cast_to_text, map_distinct, normalize_keywords
from readers.reader import Options, PublicationState, StockState
from readers.tables import Batch

MAX_REPORTED_WORDS = 50
MAX_REPORTED_LENGTH = 100  # of a word; also the length of the prefix by which a mapping matches it
SKIP = "skip"
IN_STOCK, SOLD_OUT = get_args(StockState)
PUBLISHED, HIDDEN = get_args(PublicationState)
EVENT_TYPE_BY_WORD = {word: type for type, words in vocabulary.EVENT_TYPES.items() for word in words.split()}
# `N/A` and `None` are not among these, since they can also mean sold out.
MISSING_VALUE = r"(?i)^(#n/a|nan|null|\\n|[-–—?]|)$"


@dataclass(frozen=True)
class WordOption:
    """A reader option that maps words to `choices`."""

    name: str
    noun: str
    choices: tuple[str, ...]
    example_choice: str
    parse: Callable[[pl.Series], pl.Series]  # returns the built-in choice for each word, or null
    select_words: Callable[[Batch], pl.Series]  # returns the words of a plugin's batch that need a meaning


def _select_words(rows: pl.DataFrame, name: str) -> pl.Series:
    """Return the distinct words in the column `name`, leaving out rows that will not be stored."""
    if name not in rows or not rows[name].count():
        return pl.Series(dtype=pl.String)
    is_usable = [pl.col(reason).is_null() for reason in ("skipped", "rejected") if reason in rows]
    has_product = pl.any_horizontal(pl.col("^(product_id|sku|title)$").is_not_null())
    return cast_to_text(rows.select(pl.col(name).filter(has_product, *is_usable).drop_nulls().unique()).to_series())


def _select_stated_words(rows: pl.DataFrame, name: str) -> pl.Series:
    words = _select_words(rows, name)
    return words.filter(~words.str.contains(MISSING_VALUE))


def _select_stock_words(batch: Batch) -> pl.Series:
    """Return the words in `available`, and the cells of `stock` that are not numbers."""
    counts = _select_words(batch.products, "stock")
    if not counts.is_empty():
        numbers = reduce(pl.Series.fill_null, parse_numbers_by_decimal_mark(counts).values())
        counts = counts.filter(numbers.is_null() & ~counts.str.contains(NULL_PLACEHOLDER))
    return pl.concat([_select_stated_words(batch.products, "available").alias("stock"), counts.alias("stock")])


def _convert_to_choices(states: pl.Series, if_true: str, if_false: str) -> pl.Series:
    return states.replace_strict({True: if_true, False: if_false}, default=None, return_dtype=pl.String)


EVENT_TYPES_OPTION = WordOption(
    "event_types",
    "event types",
    (*EVENT_TYPES, SKIP),
    "click",
    lambda words: normalize_keywords(words).replace_strict(EVENT_TYPE_BY_WORD, default=None, return_dtype=pl.String),
    lambda batch: _select_words(batch.events, "type"),
)
STOCK_OPTION = WordOption(
    "stock_words",
    "stock words",
    (IN_STOCK, SOLD_OUT),
    SOLD_OUT,
    lambda words: _convert_to_choices(parse_availability(words), IN_STOCK, SOLD_OUT),
    _select_stock_words,
)
PUBLISHED_OPTION = WordOption(
    "published_words",
    "words for being published",
    (PUBLISHED, HIDDEN),
    HIDDEN,
    lambda words: _convert_to_choices(parse_published(words), PUBLISHED, HIDDEN),
    lambda batch: _select_stated_words(batch.products, "published"),
)
WORD_OPTIONS = (EVENT_TYPES_OPTION, STOCK_OPTION, PUBLISHED_OPTION)


class WordMapper:
    """Translates one file's words with the user's mapping for `option`, and otherwise the built-in vocabulary."""

    def __init__(self, option: WordOption, options: Options, reread: Callable[[], Iterator[Batch]]) -> None:
        self.option = option
        self.reread = reread
        mapping: Mapping[str, str] = getattr(options, option.name, {})
        keys = _compute_keys(pl.Series(list(mapping), dtype=pl.String)) if mapping else ()
        self.choice_by_key = dict(zip(keys, mapping.values(), strict=True))

    def translate_words(self, cells: pl.Series) -> pl.Series:
        """Return the choice that each cell means, or null."""
        return map_distinct(cast_to_text(cells), self._translate_distinct)

    def check_words(self, batch: Batch) -> None:
        """Raise a ReadError that lists all of the file's unknown words, if `batch` has one."""
        if not (unknown_words := self._find_unknown_words(batch)):
            return
        for raw in self.reread():
            unknown_words |= self._find_unknown_words(raw)
            if len(unknown_words) >= MAX_REPORTED_WORDS:
                break
        option, values = self.option, sorted(unknown_words)[:MAX_REPORTED_WORDS]
        raise ReadError(
            f"These {option.noun} are unknown: {', '.join(values)}.",
            advice=f"Say what each means with the option {option.name}, as {values[0]}={option.example_choice}. "
            f"The meanings are {', '.join(option.choices[:-1])} and {option.choices[-1]}.",
            option=option.name,
            values=values,
            choices=option.choices,
        )

    def _translate_distinct(self, words: pl.Series) -> pl.Series:
        built_in = self.option.parse(words)
        if not self.choice_by_key:
            return built_in
        mapped = _compute_keys(words).replace_strict(self.choice_by_key, default=None, return_dtype=pl.String)
        return mapped.fill_null(built_in)

    def _find_unknown_words(self, batch: Batch) -> set[str]:
        words = self.option.select_words(batch)
        if words.is_empty():
            return set()
        return set(words.filter(self._translate_distinct(words).is_null()).str.head(MAX_REPORTED_LENGTH))


def _compute_keys(words: pl.Series) -> pl.Series:
    """Return the keyword of each word, or the word itself if it consists of symbols."""
    words = words.str.head(MAX_REPORTED_LENGTH)
    return normalize_keywords(words).replace("", None).fill_null(words)
