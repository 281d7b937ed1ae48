"""Decides whether an identifier is a placeholder: a value that many people share, and that identifies nobody.

The rule is monotonic. More events can make an identifier a placeholder but never the reverse, so the result does not
depend on the order in which they arrive.
"""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import TypeVar

from django.utils.text import get_text_list

from comordo.shop.identity.identifiers import EMAIL, ID, PHONE, VISITOR, Identifier

Key = TypeVar("Key", bound=Hashable)

MAX_IDS_PER_IDENTIFIER = 3
MAX_EMAILS_PER_IDENTIFIER = 4
MAX_PHONES_PER_IDENTIFIER = 9  # gifts go to other numbers, and one number has several spellings

# Dataset ids often count from 0, so this id is a placeholder only if the events show that it is shared.
ZERO_ID = (ID, "0")
MAX_VISITORS_PER_ZERO_ID = 4

MAX_REPORTED_PLACEHOLDERS = 20
_KIND_LABELS = {ID: "customer id", EMAIL: "e-mail address", PHONE: "phone number", VISITOR: "visitor id"}

_RESERVED_TEXT = re.compile(r"guest|gäst|gast|anonymous|anonym|unknown|undefined|null|none|n/a|-1|\(not set\)")
_RESERVED_EMAIL = re.compile(r"(no[-_.]?(e?-?mail|reply)|do[-_.]?not[-_.]?reply|none|unknown)@.*")


def is_reserved(identifier: Identifier) -> bool:
    """Return whether the text of `identifier` alone says that it stands for no value."""
    kind, text = identifier
    return bool(_RESERVED_EMAIL.fullmatch(text) if kind == EMAIL else _RESERVED_TEXT.fullmatch(text.lower()))


def is_placeholder(
    identifier: Identifier, combinations: Iterable[Sequence[Key | None]], get_identifier: Callable[[Key], Identifier]
) -> bool:
    """Return whether `identifier` is a placeholder, given the `combinations` of identifiers that contain it.

    Each combination has a key or None in each slot. `get_identifier` is called for keys in the id slot only.
    """
    if is_reserved(identifier):
        return True
    ids, emails, phones, visitors = set(), set(), set(), set()
    for shop_id, email, phone, visitor in combinations:
        ids.add(shop_id)
        emails.add(email)
        visitors.add(visitor)
        # An id and an address together identify one person, however many numbers they come with.
        phones.add(None if shop_id and email else phone)
    email_count, phone_count, visitor_count = (len(keys - {None}) for keys in (emails, phones, visitors))
    if identifier == ZERO_ID:
        return email_count + phone_count > 0 or visitor_count > MAX_VISITORS_PER_ZERO_ID
    if email_count > MAX_EMAILS_PER_IDENTIFIER or phone_count > MAX_PHONES_PER_IDENTIFIER:
        return True
    shop_ids = [get_identifier(key) for key in ids if key] if len(ids) > MAX_IDS_PER_IDENTIFIER else []
    return sum(shop_id != ZERO_ID and not is_reserved(shop_id) for shop_id in shop_ids) > MAX_IDS_PER_IDENTIFIER


def describe_placeholders(identifiers: Collection[Identifier]) -> tuple[list[dict[str, str | None]], list[str]]:
    """Return the report's entries and warnings for these placeholders. A phone number is not known as text."""
    entries = [
        {"kind": _KIND_LABELS[kind], "value": None if kind == PHONE else text[:100]}
        for kind, text in sorted(identifiers)[:MAX_REPORTED_PLACEHOLDERS]
    ]
    names = [f"the {entry['kind']} “{entry['value']}”" if entry["value"] else f"a {entry['kind']}" for entry in entries]
    if len(identifiers) > len(entries):
        names.append(f"{len(identifiers) - len(entries):,} more")
    warning = (
        f"Many people share {get_text_list(list(dict.fromkeys(names)), 'and')}. "
        "Such a placeholder identifies nobody, so its rows go by their other ids and addresses, or count as guests'."
    )
    return entries, [warning] if entries else []
