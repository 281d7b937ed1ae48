"""Builds the purchase data that personas are clustered on, and describes each cluster as a persona."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from comordo.clients.models import Client
from comordo.insights.models import Persona
from comordo.insights.naming import ProductFeatures, suggest_names
from comordo.insights.queries import fetch_customer_spend
from comordo.shop.queries.browse import list_suspected_fees
from comordo.shop.queries.dataset import Dataset
from recommender import EventType
from recommender.analysis.core import Core
from recommender.analysis.distinctive_features import find_distinctive_features
from recommender.analysis.kmeans import build_membership_matrix

MAX_STORED_PRODUCTS = 10  # more than a page shows, because some may be deleted later
MAX_STORED_CATEGORIES = 4


def build_purchase_matrix(dataset: Dataset) -> sparse.csr_array:
    """Return the customers × products counts of purchases and ratings in `dataset`, without guests."""
    events = dataset.events
    mask = (events.user >= 0) & np.isin(events.type, [EventType.PURCHASE, EventType.RATING])
    shape = len(dataset.customer_pks), len(dataset.products)
    return sparse.csr_array((np.ones(mask.sum(), np.float32), (events.user[mask], events.item[mask])), shape)


@dataclass(frozen=True)
class PersonaDataset:
    """The purchase matrix without products that reflect no preference: postage, gift cards and excluded products."""

    matrix: sparse.csr_array  # customers × products
    customer_pks: np.ndarray
    spend: np.ndarray  # by customer
    product_pks: np.ndarray
    product_names: list[str]
    categories: ProductFeatures

    @classmethod
    def from_dataset(cls, client: Client, dataset: Dataset, core: Core) -> Self:
        """Return the persona data of `core`, which is the pruned purchase matrix of `dataset`."""
        fee_pks = list(list_suspected_fees(client).values_list("pk", flat=True))
        products = dataset.products[core.items].with_row_index().filter("for_sale", ~pl.col("pk").is_in(fee_pks))
        customers = pl.DataFrame({"pk": dataset.customer_pks[core.users]})
        customers = customers.join(fetch_customer_spend(client), on="pk", how="left", maintain_order="left")
        return cls(
            matrix=core.matrix[:, products["index"].to_numpy()],
            customer_pks=customers["pk"].to_numpy(),
            spend=customers["spend"].fill_null(0).to_numpy(),
            product_pks=products["pk"].to_numpy(),
            product_names=products["name"].to_list(),
            categories=ProductFeatures.from_lists(products["categories"].to_list()),
        )


def build_personas(data: PersonaDataset, labels: np.ndarray) -> list[Persona]:
    """Return an unsaved persona for each cluster in the customers' `labels`, in label order. Label -1 has none."""
    if labels.max() < 0:
        return []
    buyer_counts = build_membership_matrix(labels + 1)[1:] @ data.matrix
    totals = buyer_counts.sum(axis=1, dtype=np.float64)
    names = suggest_names(buyer_counts, data.product_names, data.categories)
    products = find_distinctive_features(buyer_counts, totals, MAX_STORED_PRODUCTS)
    categories = find_distinctive_features(buyer_counts @ data.categories.matrix, totals, MAX_STORED_CATEGORIES)
    return [
        Persona(
            suggested_name=names[label],
            size=int((labels == label).sum()),
            revenue=float(data.spend[labels == label].sum()),
            products_bought=int(totals[label]),
            products=[
                [int(data.product_pks[product.column]), product.count, product.lift] for product in products[label]
            ],
            categories=[[data.categories.names[category.column], category.lift] for category in categories[label]],
        )
        for label in range(len(totals))
    ]
