"""Currencies as shops write them: SEK, eur, €, US Dollar."""

import re
import unicodedata

import polars as pl

from readers.parsing.strings import NULL_PLACEHOLDER

CURRENCY_CODE = re.compile("[A-Z]{3}")
SPELLINGS = {
    "EUR": "€, EURO, EUROS",
    "GBP": "£, POUND STERLING, BRITISH POUND, STERLING",
    "USD": "US$, US $, $US, US DOLLAR, US DOLLARS, UNITED STATES DOLLAR",
    "CAD": "CA$, C$, CANADIAN DOLLAR",
    "AUD": "AU$, A$, AUSTRALIAN DOLLAR",
    "NZD": "NZ$",
    "BRL": "R$",
    "SEK": "SKR, SVENSKA KRONOR, SVENSK KRONA, SWEDISH KRONA",
    "NOK": "NKR, NORSKE KRONER, NORSKA KRONOR, NORWEGIAN KRONE",
    "DKK": "DKR, DANSKE KRONER, DANSKA KRONOR, DANISH KRONE",
    "CHF": "SFR, SWISS FRANC",
    "PLN": "ZŁ, ZL",
    "CZK": "KČ",
    "HUF": "FT",
    "INR": "₹",
    "RUB": "₽",
    "UAH": "₴",
    "TRY": "₺",
    "KRW": "₩",
}
CODES = {spelling: code for code, spellings in SPELLINGS.items() for spelling in spellings.split(", ")}
# Each of these stands for several currencies, so the shop's own applies.
AMBIGUOUS = ("$", "¥", "KR", "KRONA", "KRONOR", "KRONE", "KRONER", "DOLLAR", "DOLLARS", "FR", "RS")


def normalize_currency(text: str) -> str | None:
    """Return the currency code, None if `text` names no single currency, or else the unknown text in upper case."""
    spelling = unicodedata.normalize("NFKC", text).strip(". ").upper()
    return None if spelling in AMBIGUOUS or re.match(NULL_PLACEHOLDER, spelling) else CODES.get(spelling, spelling)


def extract_currencies(amounts: pl.Series) -> pl.Series:
    """Return the currency code or symbol that is written beside each amount, if there is one."""
    codes = amounts.str.extract(r"(?:^|[^A-Za-z])([A-Z]{3})(?:$|[^A-Za-z])")
    return codes.fill_null(amounts.str.extract("([€£])"))
