"""Offline evaluation: data splits, ranking metrics and curves."""

from recommender.evaluation.curves import LearningPoint, TrainingPoint, learning_curve, training_curve
from recommender.evaluation.filters import Filters
from recommender.evaluation.metrics import Accuracy, Metrics
from recommender.evaluation.protocol import Evaluation, evaluate
from recommender.evaluation.splits import Holdout, Split, build_time_holdout, split_by_time, split_data, split_randomly

__all__ = [
    "Accuracy",
    "Evaluation",
    "Filters",
    "Holdout",
    "LearningPoint",
    "Metrics",
    "Split",
    "TrainingPoint",
    "build_time_holdout",
    "evaluate",
    "learning_curve",
    "split_by_time",
    "split_data",
    "split_randomly",
    "training_curve",
]
