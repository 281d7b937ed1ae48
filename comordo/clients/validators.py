"""Validators of a client's settings. The migrations import the functions, so their names cannot change."""

from zoneinfo import available_timezones

from babel.numbers import is_currency
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator, URLValidator

MIN_EVENT_WEIGHTS = {"view": 0, "click": 0, "cart": 0, "purchase": 0.01, "rating": 0}  # by configurable event type
MAX_EVENT_WEIGHT = 100

# Language, then optional script and region: the part of BCP 47 that determines price formatting.
validate_locale = RegexValidator(
    r"^[a-z]{2,3}(-[A-Z][a-z]{3})?(-([A-Z]{2}|[0-9]{3}))?\Z", "Use a language and a country, such as sv-SE or en-GB."
)


def time_zone(name: str) -> None:
    """Validate that `name` is an IANA time zone."""
    if name != "UTC" and name not in available_timezones():
        raise ValidationError("Use a time zone's name, such as Europe/Stockholm.")


def validate_currency(code: str) -> None:
    """Validate that `code` is an ISO 4217 code, current or withdrawn."""
    if not is_currency(code):
        raise ValidationError("“%(code)s” is not a currency code. Use one such as SEK or EUR.", params={"code": code})


def validate_event_weights(weights: dict[str, float]) -> None:
    """Validate that `weights` maps configurable event types to numbers within their bounds."""
    for event_type, weight in weights.items():
        if event_type not in MIN_EVENT_WEIGHTS:
            raise ValidationError(f"Only these event types have a weight: {', '.join(MIN_EVENT_WEIGHTS)}.")
        if not (min_weight := MIN_EVENT_WEIGHTS[event_type]) <= weight <= MAX_EVENT_WEIGHT:
            raise ValidationError(f"The weight of {event_type} must be from {min_weight} to {MAX_EVENT_WEIGHT}.")


def product_url(url_template: str) -> None:
    """Validate that `url_template` is an HTTP URL with the placeholder {product_id} outside its host name."""
    if "{product_id}" not in url_template:
        raise ValidationError("Put {product_id} where the product's id belongs.")
    # An underscore is invalid in a host name, so a product id can never select the host.
    example_url = url_template.replace("{product_id}", "_")
    if "{" in example_url or "}" in example_url:
        raise ValidationError("Only {product_id} can be filled in.")
    URLValidator(["http", "https"], message="Use a full address that starts with https:// or http://.")(example_url)
