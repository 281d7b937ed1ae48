"""Numbers as shops write them: 1249.5, 1,249.50, 1 249,50 kr, $12, 99:-, (5), 2 st."""

import polars as pl

UNIT = r"(?:[a-z]{0,3}\p{Sc}|[a-z]{3}|kr\.?|kronor|zł|kč|ft|st\.?|pcs?\.?|units?|items?|stars?|ea|kg|x)"
NUMBER_PATTERNS = {
    "point": r"^[+-]?(\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})?(\.\d*)?(e[+-]?\d+)?$",
    "comma": r"^[+-]?(\d+|[1-9]\d{0,2}(\.\d{3})+)?(,\d*)?(e[+-]?\d+)?$",
}


def parse_numbers_by_decimal_mark(text: pl.Series) -> dict[str, pl.Series]:
    """Return `text` parsed with each decimal mark, with null where it is invalid with that mark."""
    stripped = (
        text
        if text.str.contains(r"^[0-9.,-]+$").all() and not text.str.ends_with("-").any()
        else _strip_number_formatting(text)
    )
    digits = {
        "point": stripped.str.replace_all(",", "", literal=True),
        "comma": stripped.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True),
    }
    return {
        mark: nullify_non_finite(digits[mark].cast(pl.Float64, strict=False)).set(~stripped.str.contains(pattern), None)
        for mark, pattern in NUMBER_PATTERNS.items()
    }


def nullify_non_finite(numbers: pl.Series) -> pl.Series:
    """Return `numbers` with null in place of NaN and infinity."""
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def _strip_number_formatting(text: pl.Series) -> pl.Series:
    """Return `text` without units and grouping spaces, and with any negative notation as a leading minus."""
    return (
        text.str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace_all("[−–]", "-")
        .str.replace(r"^\((.*)\)$", "-${1}")
        .str.replace(r"[:,.]-$", "")
        .str.replace(rf"^(-?)\s*{UNIT}\s*", "${1}")
        .str.replace(rf"\s*{UNIT}$", "")
        .str.replace(r"^([\d\s.,]+)-$", "-${1}")
        .str.replace_all(r"[\s'’](\d{3})", "${1}")
    )
