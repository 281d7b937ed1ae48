"""Holdout evaluation of a training plan against the popularity baseline, on users who are excluded from tuning."""

from contextlib import suppress

import numpy as np
from pydantic import BaseModel, ConfigDict

from recommender.algorithms.model_cache import AlgorithmConfig
from recommender.data.interactions import Interactions
from recommender.errors import RecommenderError
from recommender.evaluation.backtest import BacktestFold, generate_folds
from recommender.resources import ProgressCallback
from recommender.tasks import Task, TrainingPlan

MAX_CASES = 2000
MIN_RELIABLE_CASES = 30
REGRESSION_CHECKED_TASKS = (Task.PERSONAL, Task.SHORT, Task.TOGETHER, Task.CART, Task.BUY_AGAIN)
MIN_RELATIVE_REGRESSION = 0.1
MIN_REGRESSION_STANDARD_ERRORS = 2.5


class Quality(BaseModel):
    """The mean NDCG@10 of one task, with standard errors: the true value is most likely within two of them."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    cases: int
    ndcg: float
    error: float  # standard error of ndcg
    best_sellers: float  # NDCG of the popularity baseline
    lift_error: float  # standard error of ndcg − best_sellers
    live: float | None = None  # NDCG of the live plan, fitted on the same data and evaluated on the same cases
    live_error: float | None = None  # standard error of ndcg − live

    @property
    def lift(self) -> float | None:
        """The ratio of `ndcg` to that of the popularity baseline, or None if the baseline's is 0."""
        return self.ndcg / self.best_sellers if self.best_sellers else None

    @property
    def is_reliable(self) -> bool:
        """Whether there are enough cases to draw a conclusion."""
        return self.cases >= MIN_RELIABLE_CASES

    @property
    def is_regression(self) -> bool:
        """Whether `ndcg` is below that of the live plan by a large and statistically significant margin."""
        if self.live is None or self.live_error is None or not self.is_reliable:
            return False
        margin = max(MIN_RELATIVE_REGRESSION * self.live, MIN_REGRESSION_STANDARD_ERRORS * self.live_error)
        return self.live - self.ndcg > margin


class Assessment(BaseModel):
    """The holdout metrics of a training plan, by task."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    days: float | None  # the length of the test period; None for a random split
    tasks: dict[Task, Quality]  # omits the tasks that have no test cases

    @property
    def regression_reason(self) -> str | None:
        """The user-facing reason why the plan should not replace the live one, or None."""
        for task in REGRESSION_CHECKED_TASKS:
            if (quality := self.tasks.get(task)) and quality.is_regression and quality.live:
                return (
                    f"Its {task} lists are {1 - quality.ndcg / quality.live:.0%} worse than the live version's "
                    f"(NDCG {quality.ndcg:.3f} against {quality.live:.3f}, over {quality.cases:,} cases)."
                )
        return None


def assess(
    plan: TrainingPlan, data: Interactions, live: TrainingPlan | None = None, progress: ProgressCallback | None = None
) -> Assessment:
    """Evaluate `plan` on the latest backtest fold of `data`, and compare it with the `live` plan if one is given."""
    return assess_on_fold(next(generate_folds(data, 1)), plan, live, progress)


def assess_on_fold(
    fold: BacktestFold,
    plan: TrainingPlan,
    live_plan: TrainingPlan | None = None,
    progress: ProgressCallback | None = None,
) -> Assessment:
    """Evaluate `plan`, the popularity baseline and `live_plan` on the reserved users of `fold`."""
    quality_by_task = {}
    for done_count, task in enumerate(Task, 1):
        if quality := _assess_task(fold, task, plan[task], None if live_plan is None else live_plan[task]):
            quality_by_task[task] = quality
        if progress:
            progress(done_count, len(Task))
    return Assessment(days=fold.test_days, tasks=quality_by_task)


def compute_standard_error(values: np.ndarray) -> float:
    """Return the standard error of the mean of `values`."""
    return float(values.std() / np.sqrt(max(len(values) - 1, 1)))


def _assess_task(
    fold: BacktestFold, task: Task, config: AlgorithmConfig, live_config: AlgorithmConfig | None
) -> Quality | None:
    """Return the metrics of `config` on `task`, or None if `fold` has no test case for it."""
    evaluation_set = fold.build_evaluation_set(task, MAX_CASES, reserved=True)
    if not len(evaluation_set):
        return None

    def compute_ndcg(model_config: AlgorithmConfig, repeats: bool = False) -> np.ndarray:
        model = fold.model_cache.get_or_fit(model_config)
        return evaluation_set.compute_ndcg(evaluation_set.generate_rankings(model, repeats))

    ndcg = compute_ndcg(config)
    baseline_ndcg = compute_ndcg(AlgorithmConfig.from_params("popular"), repeats=task == Task.BUY_AGAIN)
    live_ndcg = None
    if live_config is not None:
        with suppress(RecommenderError):  # A live model that can no longer be fitted is not compared.
            live_ndcg = ndcg if live_config == config else compute_ndcg(live_config)
    return Quality(
        cases=len(evaluation_set),
        ndcg=ndcg.mean(),
        error=compute_standard_error(ndcg),
        best_sellers=baseline_ndcg.mean(),
        lift_error=compute_standard_error(ndcg - baseline_ndcg),
        live=None if live_ndcg is None else live_ndcg.mean(),
        live_error=None if live_ndcg is None else compute_standard_error(ndcg - live_ndcg),
    )
