"""Converts a client's dataset into the recommender's `Interactions`."""

import numpy as np
import polars as pl

from comordo.clients.models import Client
from comordo.core.errors import ApplicationError
from comordo.shop.queries.dataset import Dataset
from comordo.training.bundle import ModelBundle
from recommender import Interactions, TypeWeights
from recommender.tasks import Task


def build_interactions(client: Client, dataset: Dataset) -> Interactions:
    """Return `dataset` with the event weights of `client`. Raise ApplicationError if it has no events."""
    if not len(dataset.events):
        raise ApplicationError(f"{client.name} has no orders or other interactions yet. Load a file of them first.")
    return Interactions.from_events(
        dataset.events,
        len(dataset.customer_pks),
        len(dataset.products),
        type_weights=TypeWeights(**client.event_weights),
        catalogue=dataset.catalogue,
    )


def build_interactions_for_bundle(bundle: ModelBundle, dataset: Dataset) -> Interactions:
    """Return the histories in `dataset`, with the item indices and event weights that `bundle` was trained with."""
    dataset_pks, bundle_pks = dataset.products["pk"], pl.Series(bundle.product_pks)
    events = dataset.events[:]
    events.item = _find_indices(dataset_pks, bundle_pks)[events.item]
    # A deleted product gets index -1, and so another's description. It has no events, and is never recommended.
    catalogue = dataset.catalogue.select_items(_find_indices(bundle_pks, dataset_pks))
    type_weights = bundle.models[Task.PERSONAL].type_weights
    return Interactions.from_events(
        events, len(dataset.customer_pks), len(bundle_pks), type_weights=type_weights, catalogue=catalogue
    )


def _find_indices(keys: pl.Series, indexed_keys: pl.Series) -> np.ndarray:
    """Return the index in `indexed_keys` of each of `keys`, or -1 if it is missing."""
    indices = np.arange(len(indexed_keys))
    return keys.replace_strict(indexed_keys, indices, default=-1, return_dtype=pl.Int32).to_numpy()
