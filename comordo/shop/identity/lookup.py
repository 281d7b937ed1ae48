"""Finds the one person that a request for disclosure or erasure is about."""

from comordo.clients.models import Client
from comordo.core.errors import ApplicationError
from comordo.shop.identity.graph import AliasNode, IdentityGraph
from comordo.shop.identity.identifiers import (
    ID,
    PHONE,
    VISITOR,
    Identifier,
    compute_phone_digests,
    normalize_query,
    parse_identifier,
)
from comordo.shop.identity.placeholders import is_reserved
from comordo.shop.identity.resolution import UNCOMMITTED
from comordo.shop.models import Customer
from comordo.shop.write_context import WriteContext
from readers.parsing.contacts import normalize_phone

COUNTRY_CODES = range(1, 1000)


class AmbiguousIdentifierError(ApplicationError):
    """The identifier belongs to several people. `customers` maps their keys to their ids, if they are few."""

    def __init__(self, customers: dict[int, str]) -> None:
        self.customers = customers
        if customers:
            message = f"This belongs to {len(customers)} customers: {', '.join(customers.values())}. Which is meant?"
        else:
            message = "Many people share this value, so it identifies nobody. Use another of the customer's names."
        super().__init__(message)


def list_possible_identifiers(client: Client, text: str) -> list[Identifier]:
    """Return the identifiers that `text` could be, in order of precedence."""
    text = normalize_query(text)
    phone_digests = compute_phone_digests(client.pk, _list_phone_spellings(text)[:1])
    return [parse_identifier(text), (VISITOR, text), *((PHONE, digest) for digest in phone_digests)]


def find_data_subject(client: Client, text: str) -> int | None:
    """Return the key of the customer with the id, address, visitor id or phone number `text`.

    An import that is under way is searched too. Raises AmbiguousIdentifierError unless at most one person is meant.
    """
    graph = IdentityGraph(WriteContext(client.pk, committed_import_id=UNCOMMITTED))
    identifiers = list_possible_identifiers(client, text)[:2]
    stored = graph.find_aliases(identifiers)
    aliases = [stored[identifier] for identifier in identifiers if identifier in stored][:1]
    if not aliases:
        digests = compute_phone_digests(client.pk, _list_phone_spellings(normalize_query(text)))
        aliases = list(graph.find_aliases({(PHONE, digest) for digest in digests}).values())
    if is_reserved(identifiers[0]) or any(alias.is_placeholder for alias in aliases):
        raise AmbiguousIdentifierError({})
    customer_keys = {key for alias in aliases for key in _list_owners(graph, alias)}
    if len(customer_keys) > 1:
        customers = Customer._base_manager.filter(pk__in=customer_keys, client=client).order_by("pk")
        raise AmbiguousIdentifierError(dict(customers.values_list("pk", "customer_id")))
    return next(iter(customer_keys), None)


def _list_owners(graph: IdentityGraph, alias: AliasNode) -> set[int]:
    if alias.kind in (ID, VISITOR):
        return {alias.customer}
    graph.load_identities([alias])
    return {alias.customer, *(identity.customer for identity in graph.get_identities(alias))}


def _list_phone_spellings(text: str) -> list[str]:
    """Return the digits of `text` as typed, and then with and without a country code, since only digests are stored."""
    if (digits := normalize_phone(text)) is None:
        return []
    if text.startswith(("+", "00")):
        return [digits, *(trunk_prefix + digits[length:] for length in (1, 2, 3) for trunk_prefix in ("0", ""))]
    return [digits, *(f"{code}{digits.removeprefix('0')}" for code in COUNTRY_CODES)]
