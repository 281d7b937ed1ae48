"""Escaping of spreadsheet formulas."""

from itertools import product

import polars as pl

from readers.parsing.formulas import escape_formula, unescape_formula

TEXTS = pl.DataFrame(
    {"text": ["".join(letters) for size in range(5) for letters in product("'=+-@\t\ra", repeat=size)]}
)


def test_escaped_text_never_starts_a_formula():
    assert not any(text.startswith(tuple("=+-@\t\r")) for text in TEXTS.select(escape_formula(pl.col("text")))["text"])


def test_unescape_inverts_escape():
    assert TEXTS.select(unescape_formula(escape_formula(pl.col("text")))).equals(TEXTS)
