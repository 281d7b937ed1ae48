"""Limits what events sent with a public key can add to the results: one list earns one shopper's clicks.

A recommendation id is accepted from its requester, and from the first visitor and the first customer who send it.
Claims hold digests keyed by the list, so they cannot be matched across lists or to a person.
"""

from collections.abc import Sequence
from datetime import date
from typing import Any

from comordo.clients.models import Client
from comordo.core.db import delete_in_batches, write_transaction
from comordo.results.models import ListClaim
from comordo.results.recommendation_ids import Impression, RecommendationIdSigner
from comordo.results.retention import get_current_day
from comordo.shop.queries.catalogue import find_products

VISITOR, CUSTOMER = "visitor", "customer"

Event = dict[str, Any]
Owners = dict[tuple[str, str], str]  # `ListClaim.owner` by `list_digest` and `subject`


def apply_list_claims(client: Client, events: Sequence[Event]) -> None:
    """Record the claims of `events`, and modify in place those that conflict with earlier claims.

    An event loses a `recommendation_id` that is invalid or another shopper's. A click on a product that someone else
    has clicked in the same list becomes a view, which earns credit but is not counted as a click.
    """
    events = [event for event in events if isinstance(event.get("recommendation_id"), str)]
    if not events:
        return
    signer = RecommendationIdSigner(client)
    products = find_products(client.pk, {_get_product_text(event) for event in events})
    verified_events = []
    for event in events:
        impression = signer.verify_id(event["recommendation_id"].strip())
        product = products.get(_get_product_text(event))
        if impression and product:
            verified_events.append((event, impression, product))
        else:
            del event["recommendation_id"]
    if not verified_events:
        return
    with write_transaction(client.pk):
        list_digests = {signer.compute_digest(impression) for _, impression, _ in verified_events}
        claims = client.list_claims.filter(list_digest__in=list_digests)
        stored_owners = {(claim.list_digest, claim.subject): claim.owner for claim in claims}
        owners, day = dict(stored_owners), get_current_day(client)
        for event, impression, product in verified_events:
            _apply_claims(signer, owners, event, impression, product)
        ListClaim.across_clients.bulk_create(
            ListClaim(client=client, list_digest=list_digest, subject=subject, owner=owner, day=day)
            for (list_digest, subject), owner in owners.items()
            if (list_digest, subject) not in stored_owners
        )


def delete_expired_claims(client: Client, min_day: date) -> None:
    """Delete the claims of `client` that were made before `min_day`."""
    claims = client.list_claims.filter(day__lt=min_day)
    if claims.exists():
        delete_in_batches(claims)


def _apply_claims(
    signer: RecommendationIdSigner, owners: Owners, event: Event, impression: Impression, product: int
) -> None:
    """Add the claims of `event` to `owners`, or modify `event` if another shopper holds them."""
    list_digest = signer.compute_digest(impression)
    identifiers = {kind: text for kind in (CUSTOMER, VISITOR) if (text := _get_text(event, f"{kind}_id"))}
    digests = {kind: signer.compute_digest(impression, f"{kind}:{text}") for kind, text in identifiers.items()}
    requester_kinds = {kind for kind, text in identifiers.items() if signer.is_requester(impression, text)}
    conflicts = {kind for kind, digest in digests.items() if owners.get((list_digest, kind), digest) != digest}
    if conflicts - requester_kinds and CUSTOMER not in requester_kinds:
        del event["recommendation_id"]
        return
    for kind, digest in digests.items():
        owners.setdefault((list_digest, kind), digest)
    if event["type"] == "click":
        # Products outside the list share one subject, which bounds the number of a list's claims.
        subject = f"click:{product if impression.has_product(product) else 0}"
        candidates = list(digests.values()) or [""]
        if owners.setdefault((list_digest, subject), candidates[0]) not in candidates:
            event["type"] = "view"


def _get_product_text(event: Event) -> str:
    return _get_text(event, "product_id") or _get_text(event, "sku")


def _get_text(event: Event, field: str) -> str:
    value = event.get(field)
    return "" if value is None else str(value).replace("\0", "").strip()
