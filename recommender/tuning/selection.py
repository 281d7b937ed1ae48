"""Model selection for one task: all candidate models are evaluated on the same backtest folds."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from recommender.algorithms.buy_again import FEATURE_NAMES, BuyAgain
from recommender.algorithms.model_cache import AlgorithmConfig, FittedModelCache
from recommender.evaluation.backtest import BacktestFold, EvaluationSet
from recommender.evaluation.metrics import compute_accuracy
from recommender.tasks import Task, get_default_config
from recommender.tuning.assessment import MIN_RELIABLE_CASES, compute_standard_error
from recommender.tuning.candidates import CandidateFeatures, build_buy_again_features
from recommender.tuning.trials import TrialRecorder
from recommender.tuning.weight_estimation import BlendWeightEstimator

MAX_CASES_PER_FOLD = 2000
MIN_CASES_TO_REPLACE_DEFAULT = 100


@dataclass
class CandidateModel:
    """An algorithm configuration, with its rankings in each fold and the time that they took."""

    config: AlgorithmConfig
    # Returns the equivalent configuration for an earlier fold, which has less training data.
    config_factory: Callable[[FittedModelCache], AlgorithmConfig] | None = None
    fold_rankings: list[np.ndarray] = field(default_factory=list)
    seconds: float = 0.0

    def add_rankings(self, model_cache: FittedModelCache, evaluation_set: EvaluationSet) -> None:
        """Fit the model through `model_cache`, and append its rankings for `evaluation_set`."""
        started_at = time.perf_counter()
        config = self.config_factory(model_cache) if self.config_factory else self.config
        self.fold_rankings.append(evaluation_set.generate_rankings(model_cache.get_or_fit(config)))
        self.seconds += time.perf_counter() - started_at


class ModelSelector:
    """Selects between a task's default model and its challengers. Call `add_fold` for each fold, latest first."""

    def __init__(self, task: Task, recorder: TrialRecorder, challengers: Sequence[AlgorithmConfig] = ()) -> None:
        self.task, self.recorder = task, recorder
        self.evaluation_sets: list[EvaluationSet] = []
        self.default_model = CandidateModel(get_default_config(task))
        self.challengers = [CandidateModel(config) for config in challengers]

    @property
    def case_count(self) -> int:
        return sum(map(len, self.evaluation_sets))

    def add_fold(self, fold: BacktestFold, is_latest: bool) -> None:
        """Run every candidate model on `fold`. If `is_latest`, its reserved users are left for the assessment."""
        evaluation_set = fold.build_evaluation_set(self.task, MAX_CASES_PER_FOLD, reserved=False if is_latest else None)
        if len(evaluation_set) < MIN_RELIABLE_CASES // 2:
            return
        self.evaluation_sets.append(evaluation_set)
        started_at, previous_seconds = time.perf_counter(), self.default_model.seconds
        self._process_fold(fold.model_cache, evaluation_set)
        self.default_model.seconds = previous_seconds + time.perf_counter() - started_at
        for challenger in self.challengers:
            if len(challenger.fold_rankings) < len(self.evaluation_sets):
                challenger.add_rankings(fold.model_cache, evaluation_set)

    def select_config(self) -> AlgorithmConfig:
        """Return the configuration of the best model.

        A challenger replaces the default only if its NDCG is higher in most folds, and overall by a standard error.
        """
        if self.case_count < MIN_RELIABLE_CASES:
            return self.default_model.config
        self._finalize_default_model()
        default_ndcg = self._evaluate_candidate(self.default_model)
        best_model, best_gain = self.default_model, 0.0
        for challenger in self.challengers:
            challenger_ndcg = self._evaluate_candidate(challenger)
            fold_gains = [ndcg - baseline for ndcg, baseline in zip(challenger_ndcg, default_ndcg, strict=True)]
            case_gains = np.concatenate(fold_gains)
            wins_most_folds = 2 * sum(gains.mean() > 0 for gains in fold_gains) > len(fold_gains)
            if (
                wins_most_folds
                and self.case_count >= MIN_CASES_TO_REPLACE_DEFAULT
                and case_gains.mean() > max(compute_standard_error(case_gains), best_gain)
            ):
                best_model, best_gain = challenger, case_gains.mean()
        return best_model.config

    def _process_fold(self, model_cache: FittedModelCache, evaluation_set: EvaluationSet) -> None:
        """Collect what the default model needs from one fold."""
        self.default_model.add_rankings(model_cache, evaluation_set)

    def _finalize_default_model(self) -> None:
        """Set the parameters and rankings of the default model, in subclasses that fit its weights on the folds."""

    def _apply_estimated_weights(self, estimator: BlendWeightEstimator) -> None:
        """Give the default model the weights and the cross-validated rankings of `estimator`."""
        self.default_model.config = self.default_model.config.with_params(**estimator.estimate_weights())
        self.default_model.fold_rankings = estimator.generate_held_out_rankings()

    def _evaluate_candidate(self, model: CandidateModel) -> list[np.ndarray]:
        """Record a trial for `model`, and return its NDCG per case for each fold."""
        folds = list(zip(self.evaluation_sets, model.fold_rankings, strict=True))
        accuracies = [
            compute_accuracy(rankings, evaluation_set.ground_truth_rows) for evaluation_set, rankings in folds
        ]
        self.recorder.record_trial(self.task, model.config, accuracies, model.seconds)
        return [evaluation_set.compute_ndcg(rankings) for evaluation_set, rankings in folds]


class BuyAgainSelector(ModelSelector):
    """Fits the feature weights of the buy-again model, which has no challengers."""

    def __init__(self, recorder: TrialRecorder) -> None:
        super().__init__(Task.BUY_AGAIN, recorder)
        self.fold_features: list[CandidateFeatures] = []

    def _process_fold(self, model_cache: FittedModelCache, evaluation_set: EvaluationSet) -> None:
        self.fold_features.append(build_buy_again_features(BuyAgain().fit_from_cache(model_cache), evaluation_set))

    def _finalize_default_model(self) -> None:
        prior_weights = {name: self.default_model.config.params[name] for name in FEATURE_NAMES}
        bounds = dict.fromkeys(FEATURE_NAMES, (0, 5))
        self._apply_estimated_weights(BlendWeightEstimator(self.fold_features, prior_weights, bounds))
