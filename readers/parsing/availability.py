"""Availability and publication as shops write them: Draft, In stock, Tillfälligt slut, schema.org URLs, Only 3 left."""

import polars as pl

from readers.parsing import vocabulary
from readers.parsing.strings import cast_to_text, normalize_keywords, parse_booleans

SCHEMA_ORG_PREFIX = r"^(https?://(www\.)?schema\.org/|schema:)"
QUALIFIER = rf"\b({'|'.join(vocabulary.STOCK_QUALIFIERS.split())})\b"
# A number or a range: 5, -2, 1,200, 0.5, 10-20.
COUNT = r"-?[0-9]+([ .,][0-9]{3})*([.,][0-9]+)?(\s?[-–]\s?[0-9]+)?"
SYMBOLS = {**dict.fromkeys("✓✔✅∞", True), **dict.fromkeys("✗✘❌", False)}


def parse_availability(text: pl.Series) -> pl.Series:
    """Return whether each text means that the product can be ordered, or null where its meaning is unknown."""
    text = text.str.normalize("NFKC").str.to_lowercase().str.replace(SCHEMA_ORG_PREFIX, "")
    remainder = text.str.replace(COUNT, " ").str.replace_all(QUALIFIER, " ")
    parts = pl.DataFrame(
        {
            "whole": parse_booleans(text, vocabulary.IN_STOCK, vocabulary.SOLD_OUT),
            "symbol": text.str.strip_chars("\ufe0f").replace_strict(SYMBOLS, default=None, return_dtype=pl.Boolean),
            "words": parse_booleans(remainder, vocabulary.IN_STOCK, vocabulary.SOLD_OUT),
            "has_no_words": normalize_keywords(remainder) == "",
            "count": text.str.extract(f"({COUNT})"),
            "is_lower_bound": text.str.starts_with(">"),
        }
    )
    count, words = pl.col("count"), pl.col("words")
    is_positive = pl.col("is_lower_bound") | (count.str.contains("[1-9]") & ~count.str.starts_with("-"))
    is_count_positive = pl.when(count.is_not_null(), words | pl.col("has_no_words")).then(is_positive)
    return parts.select(pl.coalesce(is_count_positive, "whole", "symbol", words)).to_series()


def parse_published(cells: pl.Series) -> pl.Series:
    """Return whether each cell means that the product is published, or null where its meaning is unknown."""
    return parse_booleans(cells, vocabulary.PUBLISHED, vocabulary.UNPUBLISHED)


def combine_published(*columns: pl.Series) -> pl.Expr:
    """Return one word for `published`: false if any column says so, or else an unknown word before a known one.

    The normalizer asks for the meaning of an unknown word, so a plugin must not replace it with null or true.
    """
    states = [parse_published(cells) for cells in columns]
    unknown_words = [
        pl.when(state.is_null()).then(cast_to_text(cells)) for cells, state in zip(columns, states, strict=True)
    ]
    is_published = pl.min_horizontal(map(pl.lit, states))
    return pl.coalesce(pl.when(~is_published).then(pl.lit("false")), *unknown_words, is_published.cast(pl.String))
