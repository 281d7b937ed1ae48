"""E-mail addresses and phone numbers, in the form in which they identify a customer."""

import re

EMAIL = re.compile(r"[^@\s]+@[^@\s]+")

# An extension, the trunk prefix in +46 (0)70, and the fraction that a column of floats adds.
PHONE_NOISE = re.compile(r"(?i)(ext\.?|x|#) ?[0-9]{1,6}$|\(0\)|\.0$")
# Includes the dashes and direction marks that a number copied from a contact list has.
PHONE_CHARACTERS = re.compile(r"(?i:tel:?)?['0-9\s+()./\u200e-\u2015\u202a-\u202e-]+")
NON_DIGIT = re.compile("[^0-9]")
MIN_PHONE_DIGITS, MAX_PHONE_DIGITS = 7, 15
# One repeated digit after any country code, or the digits in order.
PHONE_FILLER = re.compile(r"\d{0,2}(\d)\1+|0?1234567(8|89|890)?")


def normalize_email(text: str) -> str | None:
    """Return the address in lower case, or None for other text such as `n/a`, which many customers would share."""
    return text.lower() if EMAIL.fullmatch(text) else None


def normalize_customer_id(text: str) -> str:
    """Return the id, in lower case if it is an e-mail address."""
    return normalize_email(text) or text


def normalize_phone(text: str) -> str | None:
    """Return the number's digits without a leading + or 00, or None if it is implausible."""
    number = PHONE_NOISE.sub("", text)
    digits = NON_DIGIT.sub("", number).removeprefix("00")
    is_plausible = MIN_PHONE_DIGITS <= len(digits) <= MAX_PHONE_DIGITS and not PHONE_FILLER.fullmatch(digits)
    return digits if is_plausible and PHONE_CHARACTERS.fullmatch(number) else None
