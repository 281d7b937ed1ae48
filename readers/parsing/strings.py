"""Parses text into keywords, booleans, lists, JSON objects and plain text."""

import html
import re
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Any

import orjson
import polars as pl

from readers.fields import MAX_JSON_DEPTH, TEXTS

# The closing quote is optional, so that an unterminated string is scanned once.
JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?', re.DOTALL)
BRACKET = re.compile(r"[][{}]")


def is_nested_too_deeply(text: str) -> bool:
    """Return whether the arrays and objects in `text` are nested more than MAX_JSON_DEPTH levels deep."""
    if text.count("[") + text.count("{") <= MAX_JSON_DEPTH:
        return False
    steps = (1 if bracket in "[{" else -1 for bracket in BRACKET.findall(JSON_STRING.sub("", text)))
    return any(depth > MAX_JSON_DEPTH for depth in accumulate(steps))


# Text: ids, keywords, yes and no, lists, JSON objects and HTML.


TRUE_WORDS = "true t yes y 1 ja j sant sand sann x oui si sim tak ano kylla wahr vrai vero verdadero waar да"
FALSE_WORDS = "false f no n 0 nej nei falskt falsk nein non nao nie ne nee ei falsch faux falso onwaar нет"
# Placeholders for a missing number or date.
NULL_PLACEHOLDER = r"(?i)^(n/?a|#n/a|nan|nat|null|none|nil|\\n|[-–—?])$"


def cast_to_text(cells: pl.Series) -> pl.Series:
    """Return `cells` as text, with nested values as JSON, and with the float 17850.0 as the id 17850."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype.is_nested():
        encoded = cells.to_frame("v").select(
            pl.when(pl.col("v").is_not_null()).then(pl.struct("v").struct.json_encode())
        )
        return encoded.to_series().str.strip_prefix('{"v":').str.strip_suffix("}").alias(cells.name)
    return cells.cast(pl.String)


def map_distinct(cells: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Return `cells` mapped by `convert`, which gets each distinct value once. Most columns have few of them."""
    distinct = cells.drop_nulls().unique()
    return expand_distinct(cells, distinct, convert(distinct))


def expand_distinct(cells: pl.Series, distinct: pl.Series, converted: pl.Series) -> pl.Series:
    """Return `cells` with each value of `distinct` replaced by the value of `converted` at the same index."""
    if distinct.is_empty():
        return converted.clear(len(cells)).alias(cells.name)
    indices = cells.replace_strict(distinct, pl.int_range(len(distinct), eager=True), default=None)
    return converted.gather(indices).alias(cells.name)


def normalize_keywords(cells: pl.Series) -> pl.Series:
    """Return `cells` without letter case, accents, spaces or punctuation: `In stock` becomes `instock`."""

    def normalize_distinct(text: pl.Series) -> pl.Series:
        text = text.str.normalize("NFKD").str.to_lowercase().str.replace(r"^(-?\d+)[.,]0+$", "${1}")
        return text.str.replace_all(r"(^-\d)|[^\pL\pN]", "${1}")

    return map_distinct(cast_to_text(cells), normalize_distinct)


def parse_booleans(cells: pl.Series, true_words: str = "", false_words: str = "") -> pl.Series:
    """Return `cells` as booleans, or null if unknown. `true_words` and `false_words` add space-separated keywords."""
    if cells.dtype == pl.Boolean:
        return cells
    value_by_word = dict.fromkeys(f"{TRUE_WORDS} {true_words}".split(), True) | dict.fromkeys(
        f"{FALSE_WORDS} {false_words}".split(), False
    )
    return normalize_keywords(cells).replace_strict(value_by_word, default=None, return_dtype=pl.Boolean)


def parse_lists(cells: pl.Series, separators: str = "|") -> pl.Series:
    """Return `cells` as lists, from JSON or from text split at any of `separators`, which a backslash escapes."""

    def split_distinct(text: pl.Series) -> pl.Series:
        parts = text.str.extract_all(rf"(?:\\.|[^{separators}])+")
        parts = parts.list.eval(pl.element().str.replace_all(rf"\\([{separators}])", "${1}").str.strip_chars())
        is_json = text.str.contains(r"^(\[(?s:.*)\]|\{(?s:.*)\})$")
        if is_json.any():
            decoded = [
                _parse_json_labels(cell) if is_json_cell else None
                for cell, is_json_cell in zip(text, is_json, strict=True)
            ]
            parts = pl.Series(decoded, dtype=TEXTS).fill_null(parts)
        return parts.list.filter(pl.element() != "")

    return cells if cells.dtype == TEXTS else map_distinct(cast_to_text(cells), split_distinct)


def build_json_object(pairs: Iterable[tuple[pl.Expr, pl.Expr]]) -> pl.Expr:
    """Return a JSON object of the (name, value) `pairs` in which neither is null, or null if there are none."""
    members = [
        pl.when(name.is_not_null() & value.is_not_null()).then(
            _encode_json_string(name) + ":" + _encode_json_string(value)
        )
        for name, value in pairs
    ]
    body = pl.concat_str(members, separator=",", ignore_nulls=True)
    return pl.when(body != "").then("{" + body + "}")


def filter_json_objects(cells: pl.Series) -> pl.Series:
    """Return `cells` with null where there is no JSON object. Too deep nesting is left for the normalizer to reject."""

    def is_retained(cell: str) -> bool:
        return is_nested_too_deeply(cell) or isinstance(_parse_json(cell), dict)

    return map_distinct(
        cast_to_text(cells),
        lambda text: pl.Series([cell if is_retained(cell) else None for cell in text], dtype=pl.String),
    )


def strip_html(cells: pl.Series) -> pl.Series:
    """Return the visible text of the HTML in `cells`, or null where there is none."""
    text = cells.str.replace_all(r"(?is)<script\b.*?</script>|<style\b.*?</style>|<!--.*?-->", " ")
    text = text.str.replace_all(r"(?i)</?(a|b|i|u|em|strong|span|sub|sup)(\s[^<>]*)?>", "")
    text = unescape_entities(text.str.replace_all(r"</?[a-zA-Z][^<>]*>", " "))
    return text.str.replace_all(r"\s{2,}|[^\S ]", " ").str.strip_chars().replace("", None)


def unescape_entities(cells: pl.Series) -> pl.Series:
    """Return `cells` with HTML entities decoded."""
    entities = cells.str.extract_all(r"&#?\w{1,30};").explode().drop_nulls().unique().to_list()
    return cells.str.replace_many(entities, [html.unescape(entity) for entity in entities]) if entities else cells


def _encode_json_string(text: pl.Expr) -> pl.Expr:
    return pl.struct(text.alias("v")).struct.json_encode().str.slice(len('{"v":')).str.strip_suffix("}")


def _parse_json(cell: str) -> Any:
    try:
        return orjson.loads(cell)
    except orjson.JSONDecodeError:
        return None


def _parse_json_labels(cell: str) -> list[str] | None:
    if is_nested_too_deeply(cell):
        return [cell]  # undecoded, for the normalizer to reject its row
    value = _parse_json(cell)
    return None if value is None else _collect_labels(value)


def _collect_labels(value: Any, prefix: str = "") -> list[str]:
    """Return the strings and integers in `value`, each after its key. Floats are embeddings or measures, not labels."""
    if isinstance(value, dict):
        return [label for key, child in value.items() for label in _collect_labels(child, f"{key}: ")]
    if isinstance(value, list):
        return [label for child in value for label in _collect_labels(child, prefix)]
    return [f"{prefix}{value}".strip()] if isinstance(value, str | int) else []
