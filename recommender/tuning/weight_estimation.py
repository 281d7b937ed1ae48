"""Estimates the feature weights of a linear scorer from several backtest folds, allowing for drift between them."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from recommender.features.demand import TEMPORAL_FEATURES
from recommender.tuning.candidates import CandidateFeatures, Weights
from recommender.tuning.logit import LogitLikelihood, QuadraticApproximation, fit_logit

# The standard deviation of a weight's change from one fold to the next.
WEIGHT_DRIFT, TEMPORAL_WEIGHT_DRIFT = 0.08, 0.15
FOLD_VARIANCE_FACTOR = 2.0  # How much of a temporal weight's variance between folds is added to its drift variance.
# Thresholds on the relative NDCG gain from the temporal features:
DECISIVE_GAIN = 0.05  # With this gain in every fold, they get their full weight.
SIGNIFICANT_LOSS = 0.01  # With this loss on average, they get no weight.
GAIN_TOLERANCE = 0.05  # Variation between folds that is small compared with this has little effect.

Bounds = Mapping[str, tuple[float, float]]


class BlendWeightEstimator:
    """A conditional logit model fitted to `fold_features`, which are ordered latest first.

    `prior_weights` is the mean of the Gaussian prior, and `bounds` has the lower and upper bound of each weight.
    """

    def __init__(self, fold_features: Sequence[CandidateFeatures], prior_weights: Weights, bounds: Bounds) -> None:
        self.fold_features, self.feature_names = fold_features, list(prior_weights)
        self.temporal_mask = np.isin(self.feature_names, TEMPORAL_FEATURES)
        self.prior_mean = np.array([prior_weights[name] for name in self.feature_names], float)
        self.lower_bounds, self.upper_bounds = np.array([bounds[name] for name in self.feature_names], float).T
        likelihoods = [LogitLikelihood(candidates, self.feature_names) for candidates in fold_features]
        self.approximations = fit_logit(likelihoods, self.prior_mean, self.lower_bounds, self.upper_bounds)[1]

    @property
    def case_count(self) -> float:
        """The approximate number of cases with a relevant item among their candidates."""
        return sum(approximation.case_count for approximation in self.approximations)

    def compute_likelihood_gain(self, excluded_features: Collection[str] = ()) -> float:
        """Return the log-likelihood gain of the best weights over all-zero weights, without `excluded_features`."""
        posterior = sum(self.approximations, QuadraticApproximation.from_prior_mean(np.zeros_like(self.prior_mean)))
        return posterior.compute_value(self._maximize_within_bounds(posterior, excluded_features))

    def estimate_weights(self, held_out_fold: int | None = None) -> dict[str, float]:
        """Return the weights for a future period, estimated from all folds except the index `held_out_fold`."""
        with_temporal = self._estimate_weight_vector(held_out_fold)
        without_temporal = self._estimate_weight_vector(held_out_fold, TEMPORAL_FEATURES)
        weights = self.trend_factor * with_temporal + (1 - self.trend_factor) * without_temporal
        # Adding 0.0 turns -0.0 into 0.0.
        return {name: round(float(weight), 3) + 0.0 for name, weight in zip(self.feature_names, weights, strict=True)}

    def generate_held_out_rankings(self) -> list[np.ndarray]:
        """Return each fold's rankings under the weights from the other folds, or from itself if it is the only one."""
        return [
            candidates.rank_candidates(self.estimate_weights(fold_index))
            for fold_index, candidates in enumerate(self.fold_features)
        ]

    @cached_property
    def trend_factor(self) -> float:
        """The multiplier of the temporal weights, from 0 to 1: how consistently they improve NDCG across folds.

        With short promotions they gain in one fold and lose in the next, so the sign of the mean gain is unreliable.
        """
        if len(self.fold_features) < 2:
            return 1.0
        relative_gains, sampling_variances = [], []
        for fold_index in range(len(self.fold_features)):
            ndcg_with_temporal = self._compute_held_out_ndcg(fold_index)
            ndcg_without_temporal = self._compute_held_out_ndcg(fold_index, TEMPORAL_FEATURES)
            case_gains = ndcg_with_temporal - ndcg_without_temporal
            best_ndcg = max(ndcg_with_temporal.mean(), ndcg_without_temporal.mean(), 1e-9)
            relative_gains.append(case_gains.mean() / best_ndcg)
            sampling_variances.append(case_gains.var() / len(case_gains) / best_ndcg**2)
        # Sampling noise is discounted, so that a small shop's noise is not mistaken for inconsistency.
        optimistic_gain = np.mean(relative_gains) + np.sqrt(np.mean(sampling_variances) / len(relative_gains))
        if optimistic_gain < -SIGNIFICANT_LOSS:
            return 0.0
        excess_variance = max(np.var(relative_gains, ddof=1) - np.mean(sampling_variances), 0)
        inconsistency = excess_variance / (optimistic_gain + GAIN_TOLERANCE) ** 2
        return float(np.clip(max(1 - inconsistency, min(relative_gains) / DECISIVE_GAIN), 0, 1))

    def _compute_held_out_ndcg(self, fold_index: int, excluded_features: Collection[str] = ()) -> np.ndarray:
        """Return the NDCG per case of the fold `fold_index`, under weights from the other folds."""
        candidates = self.fold_features[fold_index]
        weights = self._estimate_weight_vector(fold_index, excluded_features)
        rankings = candidates.rank_candidates(dict(zip(self.feature_names, weights, strict=True)))
        return candidates.evaluation_set.compute_ndcg(rankings)

    def _estimate_weight_vector(self, held_out_fold: int | None, excluded_features: Collection[str] = ()) -> np.ndarray:
        """Return the maximum a posteriori weights. Older folds have drifted more, and so have less influence."""
        approximations = {
            fold_index: approximation
            for fold_index, approximation in enumerate(self.approximations)
            if fold_index != held_out_fold or len(self.fold_features) == 1
        }
        prior = QuadraticApproximation.from_prior_mean(self.prior_mean)
        drifts = np.where(self.temporal_mask, TEMPORAL_WEIGHT_DRIFT, WEIGHT_DRIFT)
        if len(approximations) > 1:  # A temporal weight that varies between folds gets a larger drift.
            fold_weights = [
                self._maximize_within_bounds(approximation.apply_drift(drifts) + prior, excluded_features)
                for approximation in approximations.values()
            ]
            fold_variances = np.var(fold_weights, axis=0, ddof=1)
            drifts = np.sqrt(drifts**2 + FOLD_VARIANCE_FACTOR * fold_variances * self.temporal_mask)
        drifts *= len(self.fold_features) > 1  # A random split has a single fold, and no drift.
        drifted = [
            approximation.apply_drift(drifts * np.sqrt(1 + fold_index / 2))
            for fold_index, approximation in approximations.items()
        ]
        return self._maximize_within_bounds(sum(drifted, prior), excluded_features)

    def _maximize_within_bounds(
        self, approximation: QuadraticApproximation, excluded_features: Collection[str]
    ) -> np.ndarray:
        """Return the weights that maximize `approximation`, with those of `excluded_features` fixed at 0."""
        is_included = np.array([name not in excluded_features for name in self.feature_names])
        return approximation.find_maximizer(self.lower_bounds * is_included, self.upper_bounds * is_included)
