"""Escaping of CSV cells that a spreadsheet would evaluate as formulas."""

import polars as pl

# Text that already looks escaped is escaped again, so that `unescape_formula` is an exact inverse.
FORMULA_PREFIX = r"'*[=+\-@\t\r]"


def escape_formula(text: pl.Expr) -> pl.Expr:
    """Prefix `text` with an apostrophe if it starts like a formula."""
    return text.str.replace(rf"^({FORMULA_PREFIX})", "'${1}")


def unescape_formula(text: pl.Expr) -> pl.Expr:
    """Remove the apostrophe that `escape_formula` adds to `text`."""
    return text.str.replace(rf"^'({FORMULA_PREFIX})", "${1}")
