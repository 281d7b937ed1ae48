"""Hyperparameter search for one algorithm, with any strategy, metric and task."""

import time
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from copy import copy
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from recommender import algorithms
from recommender.algorithms.model_cache import AlgorithmConfig, FittedModelCache
from recommender.data.interactions import Interactions
from recommender.errors import DataError, ParameterError
from recommender.evaluation import Holdout, metrics
from recommender.evaluation.backtest import EvaluationSet, generate_folds
from recommender.evaluation.metrics import ACCURACY_METRICS, ERROR_METRICS, METRICS
from recommender.parameters import Choices
from recommender.resources import ProgressCallback, current_remote_executor
from recommender.tasks import Task
from recommender.tuning import strategies
from recommender.tuning.space import Axes, Point, Space
from recommender.tuning.sweeps import ParameterSweep, Params, SweepResult
from recommender.tuning.trials import Trial, TrialCallback

MAX_CASES = 10_000
MAX_TRIALS = 20_000
MAX_REPEATED_BATCHES = 300  # After this many consecutive batches without a new point, the space counts as exhausted.
BATCH_SIZE = 64

TrialResult = tuple[dict[str, float], float]  # metric values and seconds


@dataclass(frozen=True)
class SearchResult:
    """The result of `tune`."""

    trials: list[Trial]
    best: Trial
    config: AlgorithmConfig  # of the best trial, for use in a training plan
    metric: str
    axes: tuple[str, ...]
    case_count: int  # the number of histories on which each trial was evaluated
    seconds: float


def tune(
    data: Interactions,
    algorithm: str,
    strategy: str = "adaptive-hill",
    metric: str = "ndcg",
    task: Task = Task.PERSONAL,
    *,
    trials: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    axes: Axes | None = None,
    fixed: Mapping[str, Any] | None = None,
    holdout: Holdout | None = None,
    on_trial: TrialCallback | None = None,
    progress: ProgressCallback | None = None,
) -> SearchResult:
    """Optimize `metric` over the parameters of `algorithm`, until `strategy` ends or `trials` or `seconds` is reached.

    `axes` defaults to every searchable parameter that is not in `fixed`; for a grid, to the first two of those.
    Trials are evaluated on `holdout`, or else on the latest backtest fold without the users reserved for `assess`.
    """
    started_at, search_strategy, task = time.perf_counter(), strategies.get_strategy(strategy), Task(task)
    if metric not in METRICS:
        raise ParameterError(f"Unknown metric {metric!r}. The metrics are: {', '.join(METRICS)}.")
    if (trials is not None and trials < 1) or (seconds is not None and not seconds > 0) or seed < 0:
        raise ParameterError("The budget must be above 0, and the seed cannot be negative.")
    if (task == Task.BUY_AGAIN) != (algorithm == "buy-again"):
        raise ParameterError("The buy-again task and the buy-again algorithm are only tuned together.")
    base_params = algorithms.get_class(algorithm).Params.parse_values(dict(fixed or {}))
    if axes is None:
        free_names = [name for name in base_params.get_search_space(data) if name not in base_params.model_fields_set]
        axes = sorted(free_names, key=lambda name: name == "half_life")[: 2 if strategy == "grid" else None]
    space = Space.from_axes(base_params, axes)
    if trials is None and seconds is None:
        trials = search_strategy.default_trials or space.grid_size
    if trials is not None and trials > MAX_TRIALS:
        raise ParameterError(f"A search takes up to {MAX_TRIALS:,} trials, not {trials:,}. Use fewer or longer steps.")

    if holdout is None:
        fold = next(generate_folds(data, 1))
        model_cache, evaluation_set = fold.model_cache, fold.build_evaluation_set(task, MAX_CASES, reserved=False)
    else:
        model_cache = FittedModelCache(holdout.train)
        evaluation_set = EvaluationSet(holdout.histories, holdout.ground_truth)
    if not evaluation_set.ground_truth.n_pairs:
        raise DataError(f"There is too little data to tune for {task}: nothing in the latest part of it to foresee.")
    on_orders = task in (Task.TOGETHER, Task.CART) and algorithm != "blend"
    objective = _SearchObjective(
        space=space,
        model_cache=model_cache,
        evaluation_set=evaluation_set,
        config=AlgorithmConfig.from_params(algorithm, on_orders=on_orders),
        task=task,
        metric=metric,
        max_trials=trials or MAX_TRIALS,
        deadline=None if seconds is None else started_at + seconds,
        on_trial=on_trial,
        progress=progress,
    )
    with suppress(_SearchFinished):
        if space.axes:
            search_strategy.search(space, objective, np.random.default_rng(seed))
        else:
            objective([()])
    best_trial = max(objective.trials, key=objective.get_trial_value)
    best_config = AlgorithmConfig.from_params(algorithm, on_orders=on_orders, **best_trial.params)
    elapsed_seconds = time.perf_counter() - started_at
    return SearchResult(
        objective.trials, best_trial, best_config, metric, tuple(axes), len(evaluation_set), elapsed_seconds
    )


class _SearchFinished(Exception):
    """Raised through the strategy when the budget or the search space is exhausted."""


@dataclass
class _SearchObjective:
    """The function that a strategy maximizes. It records the trials, enforces the budget and caches each point."""

    space: Space
    model_cache: FittedModelCache
    evaluation_set: EvaluationSet
    config: AlgorithmConfig
    task: Task
    metric: str
    max_trials: int
    deadline: float | None
    on_trial: TrialCallback | None
    progress: ProgressCallback | None

    def __post_init__(self) -> None:
        self.trials: list[Trial] = []
        self.cached_values: dict[tuple[Any, ...], float] = {}
        self.repeated_batch_count = 0
        self.base_params = self.space.base_params.model_dump(mode="json")
        max_params = self.base_params | {
            axis.name: max(axis.domain.values) if isinstance(axis.domain, Choices) else axis.get_value(axis.step_count)
            for axis in self.space.axes
            if axis.name == "k"
        }
        self.sweep = ParameterSweep(self.model_cache, self.evaluation_set.histories, self.config, max_params)

    def get_trial_value(self, trial: Trial) -> float:
        """Return the target metric of `trial`, negated if lower is better."""
        return -trial.metrics[self.metric] if self.metric in ERROR_METRICS else trial.metrics[self.metric]

    def __call__(self, points: Iterable[Point]) -> list[float]:
        """Return the objective value of each of `points`, running a trial for those that are not cached."""
        values = []
        for batch in self._iter_batches(points):
            uncached = {key: params for params in batch if (key := tuple(params.values())) not in self.cached_values}
            self.repeated_batch_count = 0 if uncached else self.repeated_batch_count + 1
            if self.repeated_batch_count > MAX_REPEATED_BATCHES:
                raise _SearchFinished
            pending = list(uncached.values())[: self.max_trials - len(self.trials)]
            with closing(self._run_batch(pending)) as results:
                for params, result in zip(pending, results, strict=True):
                    self._record_trial(params, *result)
            values += [self.cached_values[tuple(params.values())] for params in batch]
        return values

    def _iter_batches(self, points: Iterable[Point]) -> Iterator[list[Params]]:
        """Yield the parameters of `points`, which may be infinite, in batches.

        A batch grows to at most twice BATCH_SIZE, to avoid separating trials that share work.
        """
        batch: list[Params] = []
        for point in points:
            params = self.base_params | self.space.get_values(point)
            if len(batch) >= 2 * BATCH_SIZE or (
                len(batch) >= BATCH_SIZE and len(self.sweep.group_trials([batch[-1], params])) > 1
            ):
                yield batch
                batch = []
            batch.append(params)
        if batch:
            yield batch

    def _run_batch(self, batch: list[Params]) -> Generator[TrialResult]:
        """Yield the result of each trial in `batch`. With a remote executor, each group of trials is one task."""
        groups = self.sweep.group_trials(batch)
        if (executor := current_remote_executor.get()) and len(groups) > 1:
            tasks = [(copy(self.sweep), group, self.evaluation_set, self.metric) for group in groups]
            for results in executor.map_tasks(_run_trial_group, tasks):
                yield from results
        else:
            yield from _run_trials(self.sweep, batch, self.evaluation_set, self.metric)

    def _record_trial(self, params: Params, metric_values: dict[str, float], seconds: float) -> None:
        """Store and report a finished trial. Raise _SearchFinished if it exhausted the budget."""
        trial = Trial(len(self.trials) + 1, self.task, self.config.algorithm, params, metric_values, seconds)
        self.trials.append(trial)
        self.cached_values[tuple(params.values())] = self.get_trial_value(trial)
        if self.on_trial:
            self.on_trial(trial)
        if self.progress:
            self.progress(len(self.trials), self.max_trials)
        if len(self.trials) == self.max_trials or (self.deadline is not None and time.perf_counter() > self.deadline):
            raise _SearchFinished


def _run_trials(
    sweep: ParameterSweep, batch: list[Params], evaluation_set: EvaluationSet, metric: str
) -> Iterator[TrialResult]:
    for result in sweep(batch):
        yield _compute_trial_metrics(result, evaluation_set, sweep.model_cache.data, metric), result.seconds


def _run_trial_group(
    sweep: ParameterSweep, batch: list[Params], evaluation_set: EvaluationSet, metric: str
) -> list[TrialResult]:
    """Return the results of `_run_trials` as a list, which a remote executor can pickle."""
    return list(_run_trials(sweep, batch, evaluation_set, metric))


def _compute_trial_metrics(
    result: SweepResult, evaluation_set: EvaluationSet, train: Interactions, metric: str
) -> dict[str, float]:
    """Return the accuracy metrics, and the others only if `metric` is one of them: they can cost more than a trial."""
    ground_truth_rows, histories = evaluation_set.ground_truth_rows, evaluation_set.histories
    if metric in ACCURACY_METRICS:
        return asdict(metrics.compute_accuracy(result.rankings, ground_truth_rows))
    metric_values = asdict(metrics.compute_metrics(result.rankings, ground_truth_rows, train, histories))
    if metric in ERROR_METRICS:
        actual, train_ratings = evaluation_set.ground_truth.ratings, train.ratings
        is_rated, scale = np.isfinite(actual), np.unique(train_ratings[np.isfinite(train_ratings)])
        has_ratings = is_rated.any() and len(scale)
        predicted = result.model.predict_ratings(histories, evaluation_set.ground_truth) if has_ratings else None
        if predicted is None:
            raise ParameterError(f"{metric} needs ratings, and a model that predicts them, such as user-knn.")
        mse = metrics.compute_mse(predicted[is_rated], actual[is_rated], scale)
        metric_values |= {"mse": mse, "rmse": mse**0.5}
    return {name: value for name, value in metric_values.items() if value is not None}
