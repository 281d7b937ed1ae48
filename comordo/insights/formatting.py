"""Formats product terms and category names for headings."""

from string import capwords


def normalize_case(text: str) -> str:
    """Return `text` in title case if it is all upper case or all lower case, and unchanged otherwise."""
    return capwords(text) if text.isupper() or text.islower() else text


def format_leaf_category(category_path: str) -> str:
    """Return the last part of a `category_path` such as "Clothing > Hoodies", with its case normalized."""
    return normalize_case(category_path.rpartition(">")[2].strip())
