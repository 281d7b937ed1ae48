"""Evaluates an algorithm on files, without a client or a database."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from django.conf import settings

from comordo.core.errors import ApplicationError
from comordo.shop.catalogue.item_content import build_item_content
from readers import Batch, ReadError, open_file
from recommender import Catalogue, Interactions, algorithms, evaluation, tuning
from recommender.evaluation import Evaluation, Filters
from recommender.evaluation.splits import DEFAULT_RATIOS, SplitPart
from recommender.tasks import Task

AUTOMATIC = "automatic"
IS_ACCEPTED_ROW = pl.col("skipped").is_null() & pl.col("rejected").is_null()


def evaluate_files(
    paths: Sequence[Path],
    algorithm: str,
    params: Mapping[str, Any],
    *,
    reader: str | None = None,
    filters: Filters | None = None,
    split: str | None = None,
    ratios: Sequence[float] = DEFAULT_RATIOS,
    seed: int = 0,
    part: SplitPart = "test",
    **options: Any,
) -> Evaluation:
    """Return the evaluation of `algorithm` with `params` on the interactions in `paths`.

    The algorithm "automatic" is selected and tuned on the train part only. `options` go to `evaluation.evaluate`.
    """
    if algorithm != AUTOMATIC:
        algorithms.create(algorithm, **params)  # This validates `params` before the files are read.
    elif params:
        raise ApplicationError("Automatic training chooses its own parameters.")
    if seed < 0:
        raise ApplicationError("The seed cannot be negative.")
    data = read_interactions(paths, reader)
    if filters:
        data = filters.select_subset(data, seed)
    if algorithm == AUTOMATIC:
        train_data = evaluation.split_data(data, split, ratios, seed).holdout(part).train
        config = tuning.choose(train_data).plan[Task.PERSONAL]
        algorithm, params = config.algorithm, config.params
    return evaluation.evaluate(data, algorithm, params, split=split, ratios=ratios, seed=seed, part=part, **options)


def read_interactions(paths: Sequence[Path], reader: str | None = None) -> Interactions:
    """Return the interactions and catalogue in `paths`.

    Each row's strongest identifier names its customer and product. Identity resolution needs a client's database.
    """
    try:
        opened_files = [open_file(path, reader=reader, plugin_folders=[settings.PLUGINS_DIR]) for path in paths]
        sources = [source for contents in opened_files for source in contents.sources]
        batches = [Batch(), *(batch for source in sources for batch in source.batches())]
    except ReadError as error:
        raise ApplicationError(str(error)) from error
    events = pl.concat(batch.events for batch in batches).filter(IS_ACCEPTED_ROW)
    if events.is_empty():
        raise ApplicationError("The files hold no purchases, ratings or other interactions.")
    data = Interactions.from_columns(
        events.select(pl.coalesce("customer_id", "email", "visitor_id")).to_series().to_list(),
        events.select(pl.coalesce("product_id", "sku", "title")).to_series().to_list(),
        types=events["type"].to_list(),
        times=(events["timestamp"].dt.epoch() / 1e6).to_numpy(),
        orders=events["order_id"].to_list(),
        quantities=events["quantity"].to_numpy(),
        values=events["value"].to_numpy(),
    )
    return replace(data, catalogue=_build_catalogue(data, events, pl.concat(batch.products for batch in batches)))


def _build_catalogue(data: Interactions, events: pl.DataFrame, products: pl.DataFrame) -> Catalogue:
    """Return the features of the items of `data`. An item that is not in `products` takes its name from `events`."""
    event_names = events.select(pl.coalesce("product_id", "sku", "title"), "name").drop_nulls()
    product_rows = pl.concat([products.filter(IS_ACCEPTED_ROW), event_names], how="diagonal")
    ids = pl.DataFrame({"product_id": list(data.item_ids)}, {"product_id": pl.String})  # type: ignore[arg-type]
    rows = ids.join(product_rows.unique("product_id", keep="first"), on="product_id", how="left", maintain_order="left")
    return build_item_content(rows)
