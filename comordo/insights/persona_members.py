"""Stores and looks up the customers of each persona."""

from collections.abc import Collection

import numpy as np

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.insights.models import Persona, PersonaMemberChunk
from comordo.shop.models import Customer

CHUNK_SIZE = 900  # customers per row: few enough to be the bound parameters of one query
PK_DTYPE = np.dtype("<i8")


def save_persona_members(persona: Persona, customer_pks: np.ndarray) -> None:
    """Store `customer_pks` as the members of `persona`, in sorted chunks."""
    pk_chunks = np.split(np.sort(customer_pks).astype(PK_DTYPE), range(CHUNK_SIZE, len(customer_pks), CHUNK_SIZE))
    chunks = [
        PersonaMemberChunk(
            client=persona.client,
            persona=persona,
            min_customer_pk=int(pks[0]),
            max_customer_pk=int(pks[-1]),
            packed_pks=pks.tobytes(),
        )
        for pks in pk_chunks
    ]
    with write_transaction(persona.client_id):
        persona.persona_member_chunks.bulk_create(chunks)


def remove_persona_members(client: Client, customer_pks: Collection[int]) -> None:
    """Remove the erased customers `customer_pks` from every persona of `client`. Call it inside a transaction."""
    chunks = client.persona_member_chunks
    for customer_pk in customer_pks:
        for chunk in chunks.filter(min_customer_pk__lte=customer_pk, max_customer_pk__gte=customer_pk):
            pks = np.frombuffer(chunk.packed_pks, PK_DTYPE)
            chunks.filter(pk=chunk.pk).update(packed_pks=pks[pks != customer_pk].tobytes())


def get_member_chunks(persona: Persona) -> list[np.ndarray]:
    """Return the customer primary keys of `persona`, in chunks. They include the stale keys of merged customers."""
    packed_chunks = persona.persona_member_chunks.order_by("min_customer_pk").values_list("packed_pks", flat=True)
    return [np.frombuffer(packed_pks, PK_DTYPE) for packed_pks in packed_chunks]


def get_customer_persona(client: Client, customer: Customer) -> Persona | None:
    """Return the current persona of `customer`, or None if they match none or had no purchases at the last analysis."""
    chunks = client.persona_member_chunks.filter(
        persona__analysis__is_current=True, min_customer_pk__lte=customer.pk, max_customer_pk__gte=customer.pk
    )
    for chunk in chunks.select_related("persona"):
        if customer.pk in np.frombuffer(chunk.packed_pks, PK_DTYPE):
            return chunk.persona
    return None
