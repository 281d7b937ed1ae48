"""A product's audience: the customers who have not bought it and are most likely to.

Scoring every customer takes minutes in a large shop. Instead the model is queried once for the product's neighbours,
and customers are ranked by their time-decayed interactions with those. Each model version stores an inverted index from
items to users for this.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from comordo.clients.models import Client
from comordo.core import artifacts
from comordo.serving.context import ServingContext
from comordo.shop.models import Customer, Interaction, Product
from comordo.shop.queries.dataset import Dataset
from comordo.training.bundle import ModelBundle
from recommender import Interactions
from recommender.tasks import Task

NEIGHBOUR_COUNT = 200
HALF_LIFE_DAYS = 120
TARGET_ITEM_WEIGHT = 10  # of an interaction with the product itself, relative to its nearest neighbour
# The field names and the array names are stored, in and as `audience-NAME.npy`.
POSTING_DTYPE = np.dtype([("user", "<i4"), ("weight", "<f4"), ("bought", "?")])
ARRAY_NAMES = ("starts", "entries", "customers")


@dataclass(frozen=True)
class AudienceMember:
    """A likely buyer. `score` is 1 for the most likely."""

    customer: Customer
    score: float


def save_audience_index(model_bundle: ModelBundle, dataset: Dataset, interactions: Interactions) -> None:
    """Write the inverted index of `interactions` to the directory of the bundle's version, before it is published."""
    order = interactions.indices.argsort(kind="stable")
    half_life = HALF_LIFE_DAYS if interactions.has_times else None
    postings = np.empty(interactions.n_pairs, POSTING_DTYPE)
    postings["user"], postings["bought"] = interactions.pair_users[order], interactions.hidden[order]
    postings["weight"] = interactions.to_csr("binary", half_life).values[order]
    offsets = np.append(0, np.bincount(interactions.indices, minlength=interactions.n_items).cumsum())
    for name, array in zip(ARRAY_NAMES, (offsets, postings, dataset.customer_pks), strict=True):
        np.save(_get_array_path(model_bundle, name), array)
    artifacts.publish_artifact(model_bundle.version.directory)


def find_audience(context: ServingContext, product: Product, n: int) -> list[AudienceMember]:
    """Return the `n` most likely buyers of `product`, best first. The list is empty if the model lacks the product."""
    model_bundle = context.model_bundle
    [target_item] = context.catalogue.key_index.get_indices(np.array([product.pk]))
    if model_bundle is None or not 0 <= target_item < context.catalogue.model_item_count:
        return []
    offsets, postings, customer_pks = (
        np.asarray(np.load(_get_array_path(model_bundle, name), mmap_mode="r")) for name in ARRAY_NAMES
    )
    items, affinities = _find_neighbours(model_bundle, target_item)
    posting_lists = [postings[offsets[item] : offsets[item + 1]] for item in items]
    weights = [entries["weight"] * affinity for entries, affinity in zip(posting_lists, affinities, strict=True)]
    users = np.concatenate([entries["user"] for entries in posting_lists])
    scores = np.bincount(users, np.concatenate(weights), len(customer_pks))
    target_postings = posting_lists[0]
    scores[target_postings["user"][target_postings["bought"]]] = 0
    scored_customers = pl.DataFrame({"pk": customer_pks, "score": scores}).filter(pl.col("score") > 0)
    # Twice `n`, since some customers may have bought the product or been erased since training.
    top_customers = scored_customers.top_k(2 * n, by=["score", "pk"]).sort("score", "pk", descending=True)
    score_by_pk: dict[int, float] = dict(top_customers.rows())
    customers = _load_non_buyers(context.client, product, list(score_by_pk))
    selected_pks = [pk for pk in score_by_pk if pk in customers][:n]
    return [AudienceMember(customers[pk], score_by_pk[pk] / score_by_pk[selected_pks[0]]) for pk in selected_pks]


def _find_neighbours(model_bundle: ModelBundle, item: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `item` followed by its neighbours, and their affinities.

    An affinity is the contribution of `item` to the neighbour's score, which excludes the popularity term.
    """
    model = model_bundle.models[Task.SHORT]
    history = Interactions.from_lists([[item]], len(model_bundle.product_pks))
    neighbours = model.top(history, NEIGHBOUR_COUNT).items
    neighbours = neighbours[:, neighbours[0] >= 0]
    affinities = model.contributions(history, neighbours)[0].clip(min=0) if neighbours.size else np.zeros(0)
    return np.append(item, neighbours), np.append(TARGET_ITEM_WEIGHT * (affinities.max(initial=0) or 1), affinities)


def _load_non_buyers(client: Client, product: Product, customer_pks: list[int]) -> dict[int, Customer]:
    """Return, by primary key, those of `customer_pks` that still exist and have not bought `product`."""
    identities = client.customer_identities.filter(customer__in=customer_pks)
    customer_by_identity = dict(identities.values_list("pk", "customer"))
    reference_pks = list(product.references.values_list("pk", flat=True))
    purchases = client.interactions.filter(
        identity_id__in=customer_by_identity, reference__in=reference_pks, type=Interaction.Type.PURCHASE
    )
    buyer_pks = {customer_by_identity[identity] for identity in purchases.values_list("identity_id", flat=True)}
    non_buyer_pks = set(customer_by_identity.values()) - buyer_pks
    return Customer.across_clients.filter(interaction_count__gt=0).in_bulk(non_buyer_pks)


def _get_array_path(model_bundle: ModelBundle, name: str) -> Path:
    return model_bundle.version.directory / f"audience-{name}.npy"
