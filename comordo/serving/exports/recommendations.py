"""Recommendations as tables, with one row for each item of each list."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from comordo.clients.models import Client
from comordo.core.errors import ApplicationError
from comordo.serving import queries
from comordo.serving.compiled_placement import CompiledPlacement
from comordo.serving.context import ServingContext, get_serving_context
from comordo.serving.exports import Subject
from comordo.serving.models import Kind
from comordo.serving.pipeline import rank_batch
from comordo.serving.request import RecommendationRequest, UserContext
from comordo.shop.queries.history import CustomerVersion

BATCH_SIZE = 2_000
NO_LIMIT = 2**31 - 1

# The placement kinds that each subject supports. The first is the default.
KINDS_BY_SUBJECT = {
    Subject.PERSONAL: (Kind.FOR_YOU, Kind.BUY_AGAIN, Kind.POPULAR, Kind.TRENDING, Kind.NEW),
    Subject.RELATED: (Kind.RELATED, Kind.BOUGHT_TOGETHER, Kind.CART),
    Subject.GENERAL: (Kind.POPULAR, Kind.TRENDING, Kind.NEW),
}


def list_exportable_placements(context: ServingContext, subject: Subject) -> list[str]:
    """Return the names of the placements whose kind `subject` supports, with the default first."""
    kinds = KINDS_BY_SUBJECT[subject]
    names = [name for name, settings in context.placements.items() if settings.kind in kinds]
    return sorted(names, key=lambda name: name != kinds[0])


def generate_tables(
    client: Client, subject: Subject, placement_name: str | None, n: int | None, max_lists: int = NO_LIMIT
) -> Iterator[pl.DataFrame]:
    """Return tables of the first `max_lists` lists of length `n`, all from the current model, catalogue and rules."""
    context = get_serving_context(client.pk)
    name = placement_name or KINDS_BY_SUBJECT[subject][0].value
    placement, valid_names = context.get_placement(name), list_exportable_placements(context, subject)
    if placement is None or name not in valid_names:
        raise ApplicationError(f"No placement called {name!r} makes {subject} lists. Choose {', '.join(valid_names)}.")
    generate_subject_tables = {
        Subject.PERSONAL: _generate_personal_tables,
        Subject.RELATED: _generate_related_tables,
        Subject.GENERAL: _generate_general_table,
    }[subject]
    return generate_subject_tables(context, placement, RecommendationRequest(n=n), max_lists)


def _generate_personal_tables(
    context: ServingContext, placement: CompiledPlacement, request: RecommendationRequest, max_lists: int
) -> Iterator[pl.DataFrame]:
    catalogue, model_version = context.catalogue, context.model_version
    for customers in _iter_batches(queries.read_customers(context.client.pk, max_lists)):
        users = [
            UserContext(catalogue, model_version, CustomerVersion(pk, revision))
            for pk, revision in customers.select("pk", "revision").rows()
        ]
        table = _build_table(placement, request, users)
        yield table.select(customers["customer_id"].gather(table["user"]), "rank", "product_id", "score")


def _generate_related_tables(
    context: ServingContext, placement: CompiledPlacement, request: RecommendationRequest, max_lists: int
) -> Iterator[pl.DataFrame]:
    """Yield the list that an unknown visitor gets on each product's page. A sold-out product still has a page."""
    catalogue, model_version = context.catalogue, context.model_version
    all_products = catalogue.products.select("product_id").with_row_index().filter(catalogue.nameable)
    for products in _iter_batches(all_products.sort("product_id").head(max_lists)):
        users = [UserContext(catalogue, model_version, viewed_items=[item]) for item in products["index"].to_list()]
        table = _build_table(placement, request, users)
        related_product_id = pl.col("product_id").alias("related_product_id")
        yield table.select(products["product_id"].gather(table["user"]), "rank", related_product_id, "score")


def _generate_general_table(
    context: ServingContext, placement: CompiledPlacement, request: RecommendationRequest, max_lists: int
) -> Iterator[pl.DataFrame]:
    yield _build_table(placement, request, [UserContext(context.catalogue, context.model_version)]).drop("user")


def _iter_batches(table: pl.DataFrame) -> Iterable[pl.DataFrame]:
    """Return `table` in slices of `BATCH_SIZE`. An empty table is one batch, so that the export has its columns."""
    return table.iter_slices(BATCH_SIZE) if table.height else [table]


def _build_table(
    placement: CompiledPlacement, request: RecommendationRequest, users: Sequence[UserContext]
) -> pl.DataFrame:
    """Return the lists of `users`, with columns `user` (an index into `users`), `rank`, `product_id` and `score`."""
    lists = rank_batch(placement, request, users)
    candidates = [candidate for user_list in lists for candidate in user_list]
    user_indices = np.arange(len(lists)).repeat([len(user_list) for user_list in lists])
    items = np.array([item for item, _, _, _ in candidates], np.int64)
    return pl.DataFrame(
        {
            "user": user_indices,
            "rank": np.arange(len(user_indices)) - user_indices.searchsorted(user_indices) + 1,
            "product_id": placement.catalogue.products["product_id"].gather(items),
            "score": np.array([score for _, score, _, _ in candidates], np.float32),
        }
    )
