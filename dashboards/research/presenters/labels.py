"""Display text for study kinds, metrics and parameters."""

from dataclasses import dataclass
from typing import Any

from comordo.training.studies.config import StudyKind


@dataclass(frozen=True)
class StudyType:
    """How the pages present one `StudyKind`."""

    kind: StudyKind
    name: str
    icon: str
    description: str
    fields: tuple[str, ...]  # the `StudyConfig` fields in its form, besides the algorithm and data fields


STUDY_TYPES = {
    study_type.kind: study_type
    for study_type in (
        StudyType(
            StudyKind.AUTOMATIC,
            "Automatic tuning",
            "sparkles",
            "Try the candidates and their blends, and choose a model for every task.",
            (),
        ),
        StudyType(
            StudyKind.SEARCH,
            "Tune an algorithm",
            "magnifying-glass",
            "Search with any strategy, and keep the best parameters as the client's.",
            ("strategy", "metric", "task", "trials", "seconds", "pin"),
        ),
        StudyType(
            StudyKind.SURFACE,
            "Parameter surface",
            "cube-transparent",
            "Two parameters in 3D and as a heat map, with a search's path across them.",
            ("metric", "task", "strategy", "trials"),
        ),
        StudyType(
            StudyKind.SLICES,
            "Slices",
            "adjustments-horizontal",
            "Vary one parameter at a time, and see how much each matters.",
            ("metric", "task"),
        ),
        StudyType(
            StudyKind.TRAINING,
            "Training curve",
            "arrow-path",
            "Quality against iterations: how soon does it converge?",
            ("metric", "iterations"),
        ),
        StudyType(
            StudyKind.LEARNING,
            "Learning curves",
            "arrow-trending-up",
            "Quality and time against the amount of data: would more help?",
            ("compared_methods", "metric", "repeats"),
        ),
        StudyType(
            StudyKind.STRATEGIES,
            "Compare strategies",
            "map",
            "Which search finds good parameters, and in how little time?",
            ("compared_methods", "metric", "trials", "repeats"),
        ),
        StudyType(
            StudyKind.ALGORITHMS,
            "Compare algorithms",
            "scale",
            "Side by side on every metric, with the time to tune and to recommend.",
            ("compared_methods", "metric", "strategy", "trials", "repeats", "list_length"),
        ),
    )
}

METRIC_LABELS = {
    "ndcg": "NDCG",
    "f1": "F1",
    "precision": "Precision",
    "recall": "Recall",
    "hit_rate": "Hit rate",
    "rank_score": "Rank score",
    "accuracy": "Accuracy",
    "coverage": "Coverage",
    "diversity": "Diversity",
    "novelty": "Novelty",
    "mse": "MSE",
    "rmse": "RMSE",
}
PARAMETER_SYMBOLS = {"alpha": "α", "beta": "β", "gamma": "γ", "eta": "η", "regularization": "λ"}


def get_metric_label(metric: str) -> str:
    """Return the display name of `metric`."""
    return METRIC_LABELS.get(metric, metric)


def get_parameter_label(name: str) -> str:
    """Return the parameter `name`, followed by its Greek symbol if it has one."""
    return f"{name} ({PARAMETER_SYMBOLS[name]})" if name in PARAMETER_SYMBOLS else name


def format_measurement(name: str, value: float) -> str:
    """Format `value` as a duration, a count or a metric, depending on its `name`."""
    if name.endswith("seconds"):
        return f"{value:,.3f} s" if value < 1 else f"{value:,.2f} s"
    if name == "last_term":
        return f"{value:.3g}"
    return f"{value:,.0f}" if name in ("trials", "pairs", "iterations") else f"{value:.4f}"


def format_parameter(value: Any) -> str:
    """Format a hyperparameter `value`. None is shown as "off"."""
    return f"{value:g}" if isinstance(value, float) else "off" if value is None else str(value)
