"""View models for model versions."""

from dataclasses import dataclass
from typing import Any

from comordo.training.labels import TASK_LABELS, QualityLabel, describe_quality
from comordo.training.models import ModelVersion
from comordo.training.serialization import deserialize_assessment
from recommender.tasks import Task
from recommender.tuning import Quality
from recommender.tuning.assessment import REGRESSION_CHECKED_TASKS


@dataclass(frozen=True)
class TaskRow:
    """One task's algorithm, and its holdout quality against the best-seller baseline."""

    task: Task
    name: str
    algorithm_config: dict[str, Any]  # unvalidated, because an upgrade may have renamed its parameters
    quality: Quality | None
    quality_label: QualityLabel
    model_bar: float  # Both bar lengths are fractions of the longer one.
    baseline_bar: float

    @property
    def margin(self) -> float:
        """Two standard errors of the NDCG."""
        return 2 * self.quality.error if self.quality else 0


@dataclass(frozen=True)
class VersionCard:
    """A model version with a row for each task."""

    version: ModelVersion
    holdout_days: float | None
    task_rows: list[TaskRow]

    @property
    def headline(self) -> QualityLabel:
        return self.task_rows[0].quality_label

    @property
    def personalized_rows(self) -> list[TaskRow]:
        """The rows of tasks that should beat best-sellers. The other tasks give every customer the same list."""
        return [row for row in self.task_rows if row.task in REGRESSION_CHECKED_TASKS]


def build_version_card(version: ModelVersion) -> VersionCard:
    """Return the card of `version`, from its stored plan and assessment."""
    configs_by_task, assessment = version.plan["choices"], deserialize_assessment(version.assessment)
    return VersionCard(
        version,
        assessment.days,
        [_build_task_row(task, configs_by_task[task], assessment.tasks.get(task)) for task in Task],
    )


def _build_task_row(task: Task, algorithm_config: dict[str, Any], quality: Quality | None) -> TaskRow:
    model_ndcg, baseline_ndcg = (quality.ndcg, quality.best_sellers) if quality and quality.is_reliable else (0, 0)
    max_ndcg = max(model_ndcg, baseline_ndcg) or 1
    return TaskRow(
        task,
        TASK_LABELS[task],
        algorithm_config,
        quality,
        describe_quality(quality),
        model_ndcg / max_ndcg,
        baseline_ndcg / max_ndcg,
    )
