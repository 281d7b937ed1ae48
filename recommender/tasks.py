"""The recommendation tasks, the plan that configures an algorithm for each, and the set of fitted models."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, field_validator

from recommender import algorithms, storage
from recommender.algorithms.base import Algorithm
from recommender.algorithms.blend import Blend
from recommender.algorithms.model_cache import AlgorithmConfig, FittedModelCache
from recommender.data.events import SECONDS_PER_DAY
from recommender.data.interactions import Interactions
from recommender.resources import ProgressCallback

__all__ = ["MAX_SHORT_HISTORY_LENGTH", "AlgorithmConfig", "FallbackReason", "ModelSet", "Task", "TrainingPlan"]

MAX_SHORT_HISTORY_LENGTH = 5
SHORT_HISTORY_WEIGHTS: dict[str, Any] = {"content": 0.3, "staples": 0, "trend": 0.1}


class Task(StrEnum):
    """A recommendation task. Each has a model of its own."""

    PERSONAL = "personal"
    SHORT = "short"  # one to five items: an item's related items, and a new visitor's list
    TOGETHER = "bought-together"
    CART = "cart"
    BUY_AGAIN = "buy-again"
    POPULAR = "popular"
    TRENDING = "trending"
    NEW = "new"


class FallbackReason(IntEnum):
    """The reason code of a recommended item that no item of the history explains."""

    POPULAR = -1
    TRENDING = -2
    NEW = -3


_REASON_BY_ALGORITHM = {"trending": FallbackReason.TRENDING, "new": FallbackReason.NEW}


def get_default_config(task: Task) -> AlgorithmConfig:
    """Return the configuration of `task` before tuning. The blend omits the terms for which there is no data."""
    match task:
        case Task.PERSONAL:
            return AlgorithmConfig.from_params("blend")
        case Task.SHORT:
            return AlgorithmConfig.from_params(
                "blend", ease=0.2, recent_ease=0.3, item_knn=0.6, order_ease=0.2, order_knn=0.2, **SHORT_HISTORY_WEIGHTS
            )
        case Task.TOGETHER | Task.CART:
            return AlgorithmConfig.from_params(
                "blend", ease=0, recent_ease=0, item_knn=0.5, order_ease=0.7, order_knn=0.3, **SHORT_HISTORY_WEIGHTS
            )
        case Task.POPULAR:
            return AlgorithmConfig.from_params("popular", half_life=30)
    return AlgorithmConfig.from_params(task.value)


class TrainingPlan(BaseModel):
    """An algorithm and its parameters for each task. Omitted tasks get their defaults."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True, defer_build=True)

    choices: dict[Task, AlgorithmConfig] = {}  # The field's name is a key of stored plans.

    @field_validator("choices")
    @classmethod
    def _fill_in_defaults(cls, configs: dict[Task, AlgorithmConfig]) -> dict[Task, AlgorithmConfig]:
        return {task: configs.get(task) or get_default_config(task) for task in Task}

    @classmethod
    def from_algorithm(cls, algorithm: str, params: Mapping[str, Any] | None = None) -> Self:
        """Return the plan that uses `algorithm` with `params` for both `Task.PERSONAL` and `Task.SHORT`."""
        config = AlgorithmConfig.from_params(algorithm, **params or {})
        return cls(choices={Task.PERSONAL: config, Task.SHORT: config})

    def __getitem__(self, task: Task) -> AlgorithmConfig:
        return self.choices[task]

    def with_config(self, task: Task, config: AlgorithmConfig) -> Self:
        """Return a copy of the plan that uses `config` for `task`."""
        return type(self)(choices=self.choices | {task: config})


@dataclass(frozen=True, eq=False)
class ModelSet:
    """A fitted model for each task."""

    models: dict[Task, Algorithm]

    @classmethod
    def fit(cls, plan: TrainingPlan, data: Interactions, progress: ProgressCallback | None = None) -> Self:
        """Fit `plan` on `data`. Equal configurations, also as members of blends, are fitted and stored once."""
        model_cache, models = FittedModelCache(data), {}
        for task in Task:
            models[task] = model_cache.get_or_fit(plan[task])
            if progress:
                progress(len(models), len(Task))
        return cls(models)

    @classmethod
    def load(cls, directory: str | Path) -> Self:
        """Return the models that `save` wrote to `directory`."""
        return cls({Task(task): model for task, model in storage.read_model(Path(directory), algorithms.create)})

    def save(self, directory: str | Path) -> None:
        """Write all models to `directory`."""
        storage.write_model([[task.value, model] for task, model in self.models.items()], Path(directory))

    def __getitem__(self, task: Task) -> Algorithm:
        return self.models[task]

    def is_short_history(self, histories: Interactions) -> np.ndarray:
        """Return the mask of `histories` that `Task.SHORT` scores: those with few items, and an event in the last day.

        A user with two purchases months ago is not a new visitor, and the personal model is tuned on such users too.
        """
        is_short = np.diff(histories.indptr) <= MAX_SHORT_HISTORY_LENGTH
        if (now := self[Task.PERSONAL].now) is None or not is_short.any():
            return is_short
        is_recent = ~(histories.events.time < now - SECONDS_PER_DAY)
        return is_short & (np.bincount(histories.events.user, is_recent, histories.n_users) > 0)

    def explain_items(self, task: Task, histories: Interactions, items: np.ndarray) -> np.ndarray:
        """Return rows × n: the history item that explains each of `items`, or a (negative) `FallbackReason`.

        Under buy-again, each item explains itself.
        """
        model = self[task]
        if model.name == "buy-again":
            return np.array(items, np.int32)
        reasons = model.reasons(histories, items)
        if isinstance(model, Blend):
            reasons[(reasons < 0) & model.is_trending[items]] = FallbackReason.TRENDING
        elif model.name in _REASON_BY_ALGORITHM:
            reasons[:] = _REASON_BY_ALGORITHM[model.name]
        return reasons

    def find_validation_error(self, data: Interactions) -> str | None:
        """Recommend for about 50 users of `data`. Return a message if a model gives non-finite scores or no items."""
        sample = data.select(np.flatnonzero(np.diff(data.indptr))[:: data.n_users // 50 + 1])
        for task in (Task.PERSONAL, Task.SHORT, Task.TOGETHER, Task.CART, Task.POPULAR):
            lists = self[task].top(sample, 1, repeats=True)
            if not np.isfinite(lists.scores).all():
                return f"The {task} model gives scores that are not numbers."
            if sample.n_users and (lists.items < 0).all():
                return f"The {task} model recommends nothing."
        return None
