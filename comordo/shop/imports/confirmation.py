"""Decides whether a complete catalogue must be confirmed before it takes effect."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from comordo.clients.models import Client
from comordo.shop import sql
from comordo.shop.catalogue.resolver import ProductChangeSet
from comordo.shop.imports.file_importer import FileImporter
from comordo.shop.imports.reporting import sum_counts
from comordo.shop.write_context import WriteContext, get_dataset_state

# A count is unusual if it exceeds TOLERATED_COUNT plus a share of the total, so that a tiny shop needs no confirmation.
TOLERATED_COUNT = 5
MAX_REMOVED_SHARE = 0.25
MAX_FIRST_REMOVED_SHARE = 0.9  # without an earlier catalogue: order history has many discontinued products
MAX_REJECTED_SHARE = 0.1
EXAMPLE_COUNT = 5
MAX_EXAMPLE_LENGTH = 80


@dataclass(frozen=True)
class ImportHold:
    """Why an import needs confirmation."""

    reasons: list[str]  # any of "truncated", "many_rejected" and "many_removed"
    explanations: list[str]  # a sentence for each reason
    products_for_sale: int
    products_removed: int
    examples: list[str]  # the names of the best-sellers among the removed products

    @property
    def message(self) -> str:
        sentences = ["The import is held for confirmation, and nothing was changed.", *self.explanations]
        if self.examples:
            sentences.append(f"Products that would be removed ({self.products_removed:,}): {', '.join(self.examples)}")
            sentences[-1] += " and others." if self.products_removed > len(self.examples) else "."
        return " ".join(sentences)

    def to_json(self) -> dict[str, Any]:
        """Return the value of `held` in the job's result. Its keys are public."""
        return {
            "reasons": self.reasons,
            "explanations": self.explanations,
            "products_for_sale": self.products_for_sale,
            "products_removed": self.products_removed,
            "examples": self.examples,
        }


def find_hold(
    client: Client, context: WriteContext, change_set: ProductChangeSet, importers: Sequence[FileImporter]
) -> ImportHold | None:
    """Return why the complete catalogue of `importers` must be confirmed before `change_set` is applied, or None."""
    catalogues = [importer for importer in importers if importer.is_catalogue]
    explanations = {}
    if truncated_names := [importer.file.name for importer in catalogues if importer.file.source.is_truncated]:
        explanations["truncated"] = f"The end of {' and of '.join(truncated_names)} seems to be missing."
    counts = sum_counts(importer.counts for importer in catalogues)
    if _is_unusual(counts.rejected, counts.read, MAX_REJECTED_SHARE):
        explanations["many_rejected"] = (
            f"{counts.rejected:,} of the catalogue's {counts.read:,} rows were rejected "
            f"({counts.rejected_because.most_common(1)[0][0]})."
        )
    product_count, removed_pks, max_share = _count_removals(client, context, change_set, catalogues)
    if _is_unusual(len(removed_pks), product_count, max_share):
        explanations["many_removed"] = (
            f"{len(removed_pks):,} of the {product_count:,} products for sale are missing from the catalogue, "
            "and would no longer be recommended."
        )
    if not explanations:
        return None
    rows = sql.fetch_rows(
        f"""SELECT name, product_id FROM shop_product WHERE id {sql.IN_ARRAY} AND {context.client_filter}
        ORDER BY purchase_count DESC, id LIMIT %s""",
        *(sql.encode_array(removed_pks), EXAMPLE_COUNT),
    )
    examples = [(name or product_id)[:MAX_EXAMPLE_LENGTH] for name, product_id in rows]
    return ImportHold(list(explanations), list(explanations.values()), product_count, len(removed_pks), examples)


def _is_unusual(count: int, total: int, max_share: float) -> bool:
    return count > TOLERATED_COUNT + max_share * total


def _count_removals(
    client: Client, context: WriteContext, change_set: ProductChangeSet, catalogues: Sequence[FileImporter]
) -> tuple[int, set[int], float]:
    """Return the number of products for sale, the primary keys of the removed ones, and their tolerated share."""
    for_sale = client.products.filter(available=True, published=True)
    listed_pks = set(for_sale.filter(is_listed=True).values_list("pk", flat=True))
    if not listed_pks and not get_dataset_state(client).has_full_catalogue:
        unlisted_pks = set(for_sale.values_list("pk", flat=True))
        return (
            len(unlisted_pks),
            unlisted_pks - change_set.listed_pks - change_set.get_retired_pks(),
            MAX_FIRST_REMOVED_SHARE,
        )
    # A product that the catalogue lists as sold out is an ordinary change.
    catalogue_keys = set().union(*(importer.catalogue_keys for importer in catalogues))
    query = f"""SELECT product_id, key FROM shop_productsourcerecord
        WHERE product_id {sql.IN_ARRAY} AND insert_import_id = %s AND {context.client_filter}"""
    records = sql.fetch_rows(query, sql.encode_array(listed_pks & change_set.get_unavailable_pks()), context.import_id)
    return len(listed_pks), {pk for pk, key in records if key not in catalogue_keys}, MAX_REMOVED_SHARE
