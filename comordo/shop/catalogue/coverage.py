"""Measures what share of the purchases are of products in the catalogue."""

from typing import NamedTuple

import polars as pl

from comordo.clients.models import Client
from comordo.shop.catalogue.resolver import ProductChangeSet
from comordo.shop.models import Import

# A catalogue that covers this share of the purchases is assumed to contain every product that is for sale.
MIN_FULL_CATALOGUE_SHARE = 0.75


class CatalogueCoverage(NamedTuple):
    is_full: bool
    unmatched_count: int  # purchased products that are not in the catalogue
    warnings: list[str]


def measure_coverage(
    client: Client, change_set: ProductChangeSet, sales: pl.DataFrame, *, has_catalogue: bool, is_complete: bool
) -> CatalogueCoverage:
    """Return how well the catalogue after `change_set` covers `sales`, which has `purchase_count` by product `id`.

    `has_catalogue` and `is_complete` describe the current import.
    """
    catalogue_imports = client.imports.filter(status=Import.Status.DONE, has_catalogue=True)
    if not (has_catalogue or catalogue_imports.exists()):
        return CatalogueCoverage(False, 0, [])
    unmatched = sales.filter(~pl.col("id").is_in(change_set.listed_pks))
    share = 1 - int(unmatched["purchase_count"].sum()) / max(int(sales["purchase_count"].sum()), 1)
    is_full = is_complete or share >= MIN_FULL_CATALOGUE_SHARE or catalogue_imports.filter(is_complete=True).exists()
    warnings = []
    if share < MIN_FULL_CATALOGUE_SHARE:
        warnings.append(
            f"Orders and catalogue barely match: only {share:.0%} of the purchases are of products in the catalogue. "
            "Check that both name products by the same id, SKU or title."
        )
    if is_full and unmatched.height:
        subject = (
            "1 product that was bought is"
            if unmatched.height == 1
            else f"{unmatched.height:,} products that were bought are"
        )
        warnings.append(f"{subject} not in the catalogue, and will not be recommended.")
    return CatalogueCoverage(is_full, unmatched.height, warnings)
