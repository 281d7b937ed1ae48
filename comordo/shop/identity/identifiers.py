"""Parses the customer columns of an event into typed identifiers."""

import re
import unicodedata
from collections.abc import Iterable
from hashlib import blake2b

from django.utils.crypto import salted_hmac

from comordo.shop.models import CustomerAlias

ID, EMAIL, VISITOR, PHONE, ERASED = CustomerAlias.Kind.values

Identifier = tuple[int, str]  # the kind and the text
Identifiers = tuple[Identifier | None, ...]  # one for each of IDENTIFIER_COLUMNS

# In order of precedence: an event belongs to the customer of its first identifier that is not a placeholder.
IDENTIFIER_COLUMNS = ("customer_id", "email", "phone", "visitor_id")
ID_SLOT, EMAIL_SLOT, PHONE_SLOT, VISITOR_SLOT = range(4)

PHONE_DIGEST_SALT = "comordo.shop.phone"  # stored digests depend on this value
PHONE_DIGEST = re.compile(r"phone:[0-9a-f]{20}")


def normalize_query(text: str) -> str:
    """Return an identifier that a request looks up in the form in which events store it."""
    return unicodedata.normalize("NFC", text.strip())


def parse_identifier(text: str) -> Identifier:
    """Return the identifier for a customer id. An e-mail address or an exported phone digest keeps its own kind."""
    local_part, _, domain = text.partition("@")
    if local_part and "." in domain:
        return EMAIL, text.lower()
    return (PHONE if text.startswith("phone:") and PHONE_DIGEST.fullmatch(text) else ID), text


def parse_identifiers(
    customer_id: str | None, email: str | None, phone_digest: str | None, visitor_id: str | None
) -> Identifiers:
    """Return the identifiers of one event by slot, with None for each empty column."""
    shop_id = parse_identifier(customer_id) if customer_id else None
    address = (EMAIL, email.lower()) if email else None
    phone = (PHONE, phone_digest) if phone_digest else None
    if shop_id and shop_id[0] == PHONE:
        shop_id, phone = None, shop_id
    elif shop_id and shop_id[0] == EMAIL and address in (None, shop_id):
        shop_id, address = None, shop_id
    return shop_id, address, phone, (VISITOR, visitor_id) if visitor_id else None


def compute_phone_digests(client_id: int, numbers: Iterable[str]) -> list[str]:
    """Return the stored form of each number in `numbers`, which hold digits only. The key is not in the database."""
    key = salted_hmac(PHONE_DIGEST_SALT, str(client_id), algorithm="sha256").digest()
    return [f"phone:{blake2b(number.encode(), digest_size=10, key=key).hexdigest()}" for number in numbers]
