"""Assigns variants by hashing the requester's identifier, so that no process needs to store assignments."""

import hashlib

from comordo.results.models import Experiment
from comordo.serving.request import RecommendationRequest
from comordo.shop.identity.identifiers import VISITOR, Identifier, normalize_query, parse_identifier
from readers.fields import MAX_TEXT_LENGTH


def get_bucketing_identifier(request: RecommendationRequest) -> Identifier | None:
    """Return the customer identifier of `request`, or else its visitor's. Return None if no purchase could match it."""
    customer, visitor = normalize_query(request.customer or ""), normalize_query(request.visitor or "")
    kind, text = parse_identifier(customer) if customer else (VISITOR, visitor)
    return (kind, text) if 0 < len(text) <= MAX_TEXT_LENGTH and text.isprintable() else None


def assign_variant(experiment: Experiment, identifier: str) -> int:
    """Return 1 if `identifier` gets the treatment of `experiment`, and 0 if it gets the control."""
    digest = hashlib.blake2b(f"{experiment.salt}{identifier}".encode(), digest_size=8).digest()
    return int(int.from_bytes(digest) % 100 < experiment.treatment_percent)
