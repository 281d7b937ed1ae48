"""The stored JSON of algorithm configurations, training plans and assessments.

The keys are literals, independent of the Python field names. Changing one takes a data migration: without it, the
tuned and pinned parameters of existing installations would be ignored as invalid.
"""

from collections.abc import Mapping
from typing import Any

from recommender.algorithms.model_cache import AlgorithmConfig
from recommender.tasks import Task, TrainingPlan
from recommender.tuning import Assessment, Quality


def serialize_config(config: AlgorithmConfig) -> dict[str, Any]:
    """Return `config` in the format of `ParameterSet.values` for one task."""
    return {"algorithm": config.algorithm, "params": dict(config.params), "on_orders": config.on_orders}


def deserialize_config(stored: Mapping[str, Any]) -> AlgorithmConfig:
    """Return the configuration that `serialize_config` stored. Missing parameters take their defaults."""
    return AlgorithmConfig(
        algorithm=stored["algorithm"], params=stored.get("params", {}), on_orders=stored.get("on_orders", False)
    )


def deserialize_config_if_valid(stored: Mapping[str, Any]) -> AlgorithmConfig | None:
    """Return the `stored` configuration, or None if an upgrade has removed its algorithm or one of its parameters."""
    try:
        return deserialize_config(stored)
    except (KeyError, ValueError):
        return None


def serialize_plan(plan: TrainingPlan) -> dict[str, Any]:
    """Return `plan` in the format of `ModelVersion.plan`, and of `ParameterSet.values` for automatic tuning."""
    return {"choices": {task.value: serialize_config(plan[task]) for task in Task}}


def deserialize_plan(stored: Mapping[str, Any]) -> TrainingPlan:
    """Return the plan that `serialize_plan` stored. Missing tasks take their defaults."""
    configs = stored.get("choices", {})
    return TrainingPlan(choices={Task(task): deserialize_config(config) for task, config in configs.items()})


def deserialize_plan_if_valid(stored: Mapping[str, Any]) -> TrainingPlan | None:
    """Return the `stored` plan, or None if an upgrade has made one of its configurations invalid."""
    try:
        return deserialize_plan(stored)
    except (KeyError, ValueError):
        return None


def serialize_assessment(assessment: Assessment) -> dict[str, Any]:
    """Return `assessment` in the format of `ModelVersion.assessment`."""
    tasks = {task.value: _serialize_quality(quality) for task, quality in assessment.tasks.items()}
    return {"days": assessment.days, "tasks": tasks}


def deserialize_assessment(stored: Mapping[str, Any]) -> Assessment:
    """Return the assessment that `serialize_assessment` stored."""
    tasks = {Task(task): _deserialize_quality(quality) for task, quality in stored["tasks"].items()}
    return Assessment(days=stored["days"], tasks=tasks)


def _serialize_quality(quality: Quality) -> dict[str, Any]:
    return {
        "cases": quality.cases,
        "ndcg": quality.ndcg,
        "error": quality.error,
        "best_sellers": quality.best_sellers,
        "lift_error": quality.lift_error,
        "live": quality.live,
        "live_error": quality.live_error,
    }


def _deserialize_quality(stored: Mapping[str, Any]) -> Quality:
    return Quality(
        cases=stored["cases"],
        ndcg=stored["ndcg"],
        error=stored["error"],
        best_sellers=stored["best_sellers"],
        lift_error=stored["lift_error"],
        live=stored.get("live"),
        live_error=stored.get("live_error"),
    )
