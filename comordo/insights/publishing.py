"""Replaces the current analysis with a new one, and transfers the personas' custom names."""

from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.insights.models import Analysis, Persona
from comordo.insights.persona_members import get_member_chunks, save_persona_members
from recommender.analysis.tastes import match_clusters


def publish_analysis(
    analysis: Analysis,
    personas: list[Persona],
    member_pks: list[np.ndarray],
    commit: Callable[[], AbstractContextManager[None]],
) -> None:
    """Save `analysis` and its `personas`, with their customers in `member_pks`, and make it current in `commit()`."""
    client = analysis.client
    old_personas = list(client.personas.filter(analysis__is_current=True))
    matches = [
        (old_personas[old_index].pk, personas[new_index])
        for old_index, new_index in _match_personas(old_personas, member_pks)
    ]
    try:
        with write_transaction(client.pk):
            analysis.save()
            for persona in personas:
                persona.client, persona.analysis = client, analysis
                persona.save()
        for persona, customer_pks in zip(personas, member_pks, strict=True):
            save_persona_members(persona, customer_pks)
        with commit():
            _transfer_custom_names(client, matches)
            client.analyses.update(is_current=False)
            client.analyses.filter(pk=analysis.pk).update(is_current=True)
    finally:
        with write_transaction(client.pk):
            client.analyses.filter(is_current=False).only("pk").delete()


def _match_personas(old_personas: list[Persona], new_member_pks: list[np.ndarray]) -> list[tuple[int, int]]:
    """Return the (old, new) index pairs of personas with similar members, most similar first.

    Only customers who are in both analyses are compared, so that new customers do not reduce the similarity.
    """
    if not old_personas or not new_member_pks:
        return []
    old_pks, old_labels = _flatten_with_labels([np.concatenate(get_member_chunks(persona)) for persona in old_personas])
    new_pks, new_labels = _flatten_with_labels(new_member_pks)
    _, old_indices, new_indices = np.intersect1d(old_pks, new_pks, assume_unique=True, return_indices=True)
    return match_clusters(old_labels[old_indices], new_labels[new_indices])


def _flatten_with_labels(groups: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the concatenation of `groups`, and the index of each element's group."""
    return np.concatenate(groups), np.arange(len(groups)).repeat([len(group) for group in groups])


def _transfer_custom_names(client: Client, matches: list[tuple[int, Persona]]) -> None:
    """Copy each custom name to one new persona. `matches` pairs old primary keys with new personas, best first.

    The names are read only now, because a user may have renamed a persona while the job ran.
    """
    custom_names = dict(client.personas.exclude(custom_name="").values_list("pk", "custom_name"))
    for old_pk, new_persona in matches:
        if old_pk in custom_names and not new_persona.custom_name:
            new_persona.custom_name = custom_names.pop(old_pk)
            new_persona.save(update_fields=["custom_name"])
