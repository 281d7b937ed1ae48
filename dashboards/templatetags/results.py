"""Template filters for relative changes on the results pages."""

from django import template

register = template.Library()


@register.filter("signed_percent")
def format_signed_percent(fraction: float | None, digits: int = 0) -> str:
    """Format `fraction` as a percentage with a sign and `digits` decimals, such as +12% or −3%."""
    if fraction is None:
        return "–"
    return f"{fraction:+z.{digits}%}".replace("-", "\N{MINUS SIGN}") if round(fraction * 100, digits) else "0%"


@register.filter("abs")
def get_magnitude(number: float) -> float:
    """Return the absolute value of `number`."""
    return abs(number)
