"""Template filters for a customer's display name."""

from django import template

from comordo.shop.identity.identifiers import PHONE_DIGEST
from comordo.shop.models import Customer, CustomerAlias

DIGEST_PREFIX_LENGTH = 4

register = template.Library()


@register.filter
def is_phone_digest(customer_or_alias: Customer | CustomerAlias) -> bool:
    """Return whether the identifier of `customer_or_alias` is the digest of a phone number."""
    return bool(PHONE_DIGEST.fullmatch(str(customer_or_alias)))


@register.filter
def format_name(customer: Customer) -> str:
    """Return the customer's id, or a short label if the id is the digest of a phone number."""
    if is_phone_digest(customer):
        return f"Phone customer {customer.customer_id.partition(':')[2][:DIGEST_PREFIX_LENGTH]}"
    return customer.customer_id


@register.filter
def format_title(customer: Customer) -> str:
    """Return the display name, prefixed with "Customer" or "Anonymous visitor" if it is a plain id."""
    if is_phone_digest(customer) or "@" in customer.customer_id:
        return format_name(customer)
    return f"{'Anonymous visitor' if customer.is_visitor else 'Customer'} {customer.customer_id}"
