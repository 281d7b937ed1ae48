"""Training curves and learning curves (Hietala 2015, 6.1 and 6.2)."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from recommender import algorithms
from recommender.algorithms.katz_eig import KatzEig
from recommender.errors import ParameterError
from recommender.evaluation.metrics import ACCURACY_METRICS, LIST_METRICS, compute_accuracy, compute_metrics
from recommender.evaluation.splits import Holdout
from recommender.resources import ProgressCallback


@dataclass(frozen=True)
class TrainingPoint:
    """The metric's `value` after a number of `iterations`."""

    iterations: int
    value: float
    last_term: float | None  # for katz-eig, the magnitude of the last term of the series


@dataclass(frozen=True)
class LearningPoint:
    """The mean and standard deviation of the metric and of the run time, for one `share` of the training data."""

    share: float
    pairs: int
    mean: float
    deviation: float
    seconds: float  # to fit and to rank
    seconds_deviation: float


def training_curve(
    holdout: Holdout,
    algorithm: str,
    params: Mapping[str, Any] | None = None,
    *,
    iterations: Sequence[int] = range(1, 11),
    metric: str = "f1",
    n: int = 10,
    progress: ProgressCallback | None = None,
) -> list[TrainingPoint]:
    """Return `metric` at list length `n` on `holdout`, for each iteration count in `iterations`."""
    _validate_metric(metric)
    if "iterations" not in algorithms.get_class(algorithm).Params.model_fields:
        raise ParameterError(f"{algorithm} does not iterate, so it has no training curve.")
    points: list[TrainingPoint] = []
    model: algorithms.Algorithm | None = None
    for iteration_count in iterations:
        if isinstance(model, KatzEig):
            model = model.derive_variant(iterations=iteration_count)
        else:
            model = algorithms.create(algorithm, **{**(params or {}), "iterations": iteration_count}).fit(holdout.train)
        value = _compute_metric(model.top(holdout.histories, n).items, holdout, metric)
        last_term = model.params.beta**iteration_count if isinstance(model, KatzEig) else None
        points.append(TrainingPoint(iteration_count, value, last_term))
        if progress:
            progress(len(points), len(iterations))
    return points


def learning_curve(
    holdout: Holdout,
    algorithm: str,
    params: Mapping[str, Any] | None = None,
    *,
    shares: Sequence[float] = (0.1, 0.2, 0.4, 0.6, 0.8, 1.0),
    repeats: int = 5,
    seed: int = 0,
    metric: str = "f1",
    n: int = 10,
    progress: ProgressCallback | None = None,
) -> list[LearningPoint]:
    """Return `metric` and the run time for each of `shares` of `holdout.train`, over `repeats` random subsets each."""
    _validate_metric(metric)
    if repeats < 1 or not all(0 < share <= 1 for share in shares):
        raise ParameterError("A learning curve needs at least one repeat, and shares above 0 and up to 1.")
    rng, train, points = np.random.default_rng(seed), holdout.train, []
    for share_index, share in enumerate(shares):
        pair_count, results = round(share * train.n_pairs), []
        for repeat_index in range(repeats):
            event_mask = (rng.permutation(train.n_pairs) < pair_count).repeat(np.diff(train.event_offsets))
            subset = replace(holdout, train=train.filter_events(event_mask, rng.random(len(train.guests)) < share))
            histories = subset.histories
            started_at = time.perf_counter()
            top_n = algorithms.create(algorithm, **params or {}).fit(subset.train).top(histories, n)
            seconds = time.perf_counter() - started_at
            results.append((_compute_metric(top_n.items, subset, metric), seconds))
            if progress:
                progress(share_index * repeats + repeat_index + 1, len(shares) * repeats)
        means, deviations = np.mean(results, axis=0).tolist(), np.std(results, axis=0).tolist()
        points.append(LearningPoint(share, pair_count, means[0], deviations[0], means[1], deviations[1]))
    return points


def _validate_metric(metric: str) -> None:
    if metric not in LIST_METRICS:
        raise ParameterError(f"Unknown metric {metric!r}. The metrics are: {', '.join(LIST_METRICS)}.")


def _compute_metric(rankings: np.ndarray, holdout: Holdout, metric: str) -> float:
    if metric in ACCURACY_METRICS:
        return getattr(compute_accuracy(rankings, holdout.ground_truth_rows), metric)
    return getattr(compute_metrics(rankings, holdout.ground_truth_rows, holdout.train, holdout.histories), metric)
