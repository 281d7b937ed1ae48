"""Trials: the evaluated parameter combinations of a search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from recommender.algorithms.model_cache import AlgorithmConfig
from recommender.evaluation.metrics import ACCURACY_METRICS, Accuracy
from recommender.tasks import Task


@dataclass(frozen=True)
class Trial:
    """One evaluated parameter combination, with its metrics and its duration."""

    number: int  # from 1, in order of evaluation
    task: Task
    algorithm: str
    params: dict[str, Any]  # complete and JSON-serializable
    metrics: dict[str, float]
    seconds: float


TrialCallback = Callable[[Trial], None]
"""Called after each trial. An exception from it stops the search."""


class TrialRecorder:
    """Numbers and collects the trials of automatic model selection, and passes each to `on_trial`."""

    def __init__(self, on_trial: TrialCallback | None = None) -> None:
        self.trials: list[Trial] = []
        self._on_trial = on_trial

    def record_trial(
        self, task: Task, config: AlgorithmConfig, fold_accuracies: Sequence[Accuracy], seconds: float
    ) -> None:
        """Record a trial of `config` whose metrics are the means of `fold_accuracies`."""
        metrics = {name: fmean(getattr(accuracy, name) for accuracy in fold_accuracies) for name in ACCURACY_METRICS}
        trial = Trial(len(self.trials) + 1, task, config.algorithm, dict(config.params), metrics, seconds)
        self.trials.append(trial)
        if self._on_trial:
            self._on_trial(trial)
