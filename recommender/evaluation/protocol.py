"""The evaluation protocol: filter, split, fit, rank and compute every metric."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from recommender import algorithms
from recommender.algorithms import Algorithm
from recommender.data.interactions import Interactions
from recommender.errors import ParameterError
from recommender.evaluation import metrics
from recommender.evaluation.filters import Filters
from recommender.evaluation.metrics import Metrics
from recommender.evaluation.splits import DEFAULT_RATIOS, Holdout, SplitKind, SplitPart, split_data
from recommender.resources import ProgressCallback


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`. The field names are public: they are the keys of `comordo evaluate --json`."""

    algorithm: str
    params: dict[str, Any]
    split: SplitKind
    seed: int
    n: int
    users: int  # the number of evaluated users
    items: int
    train_pairs: int
    test_pairs: int
    fit_seconds: float
    list_seconds: float
    metrics: Metrics

    def to_dict(self) -> dict[str, Any]:
        """Return a flat, JSON-serializable dict, with the metrics at the top level."""
        fields = asdict(self)
        metric_values = fields.pop("metrics")
        return fields | metric_values


def evaluate(
    data: Interactions,
    algorithm: str,
    params: Mapping[str, Any] | None = None,
    *,
    split: str | None = None,
    seed: int = 0,
    ratios: Sequence[float] = DEFAULT_RATIOS,
    filters: Filters | None = None,
    n: int = 10,
    min_score: float | None = None,
    round_predictions: bool = False,
    part: SplitPart = "test",
    progress: ProgressCallback | None = None,
) -> Evaluation:
    """Fit `algorithm` with `params` on a split of `data`, and return the metrics of its top `n` items on `part`.

    `split` is "random" or "time"; the default is "time" if the data has timestamps. Items that score below
    `min_score` are dropped from the rankings. Select parameters with `part="validation"`, and use the test part once.
    """
    model = algorithms.create(algorithm, **params or {})
    if seed < 0:
        raise ParameterError("The seed cannot be negative.")
    if filters is not None:
        data = filters.select_subset(data, seed)
    data_split = split_data(data, split, ratios, seed)
    holdout = data_split.holdout(part)
    histories = holdout.histories

    started_at = time.perf_counter()
    model.fit(holdout.train)
    fitted_at = time.perf_counter()
    top_n = model.top(histories, n, progress=progress)
    finished_at = time.perf_counter()

    if min_score is not None:
        top_n = top_n.filter_by_min_score(min_score)
    metric_values = metrics.compute_metrics(top_n.items, holdout.ground_truth_rows, holdout.train, histories)
    if (mse := _compute_rating_mse(model, holdout, round_predictions)) is not None:
        metric_values = replace(metric_values, mse=mse, rmse=mse**0.5)
    return Evaluation(
        algorithm=algorithm,
        params=model.params.model_dump(mode="json"),
        split=data_split.kind,
        seed=seed,
        n=n,
        users=histories.n_users,
        items=data.n_items,
        train_pairs=holdout.train.n_pairs,
        test_pairs=holdout.ground_truth.n_pairs,
        fit_seconds=fitted_at - started_at,
        list_seconds=finished_at - fitted_at,
        metrics=metric_values,
    )


def _compute_rating_mse(model: Algorithm, holdout: Holdout, rounded: bool) -> float | None:
    """Return the MSE on the held-out ratings, or None if there are none or `model` does not predict ratings."""
    if holdout.ground_truth.mean_rating is None:
        return None
    if (predicted := model.predict_ratings(holdout.histories, holdout.ground_truth)) is None:
        return None
    actual, train_ratings = holdout.ground_truth.ratings, holdout.train.ratings
    is_rated, scale = np.isfinite(actual), np.unique(train_ratings[np.isfinite(train_ratings)])
    return metrics.compute_mse(predicted[is_rated], actual[is_rated], scale, rounded)
