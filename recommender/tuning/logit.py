"""A conditional logit model of which candidate items are relevant, given a weighted sum of their features.

NDCG is noisy and piecewise constant, so weights that maximize it overfit. This log-likelihood is smooth and concave,
and a Gaussian prior keeps the weights near their defaults when there is little data.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recommender.evaluation.metrics import compute_hit_mask
from recommender.tuning.candidates import CandidateFeatures

PRIOR_STANDARD_DEVIATION = 0.4
MAX_NEWTON_STEPS = 8


class LogitLikelihood:
    """The log-likelihood of one fold. As in NDCG, a case has a weight of about 1, however many items are relevant."""

    def __init__(self, candidates: CandidateFeatures, feature_names: Sequence[str]) -> None:
        hit_mask = compute_hit_mask(candidates.items, candidates.evaluation_set.ground_truth_rows)
        has_hit = hit_mask.any(axis=1)
        targets = hit_mask[has_hit] / candidates.evaluation_set.ideal_dcg[has_hit, None]
        self.targets = (targets / np.sqrt(np.maximum(targets.sum(axis=1, keepdims=True), 1))).astype(np.float32)
        self.padding_offsets = np.where(candidates.items[has_hit] < 0, np.float32(-np.inf), np.float32(0))
        features = np.stack([candidates.features[name][has_hit] for name in feature_names])
        self.features = features.astype(np.float32, copy=False)  # features × cases × candidates
        self.features -= self.features[:, :, :1].copy()

    def approximate_at(self, weights: np.ndarray) -> "QuadraticApproximation":
        """Return the second-order Taylor expansion of the log-likelihood at `weights`."""
        flat_features, case_weights = self.features.reshape(len(weights), self.targets.size), self.targets.sum(axis=1)
        logits = (weights.astype(np.float32) @ flat_features).reshape(self.targets.shape) + self.padding_offsets
        probabilities = np.exp(logits - logits.max(axis=1, keepdims=True))
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        expected_targets = (probabilities * case_weights[:, None]).ravel()
        feature_means = np.einsum("frc,rc->fr", self.features, probabilities)
        second_moments = (flat_features * expected_targets) @ flat_features.T
        curvature = (second_moments - (feature_means * case_weights) @ feature_means.T).astype(float)
        gradient = flat_features @ (self.targets.ravel() - expected_targets)
        return QuadraticApproximation(gradient + curvature @ weights, curvature, float(case_weights.sum()))


@dataclass(frozen=True)
class QuadraticApproximation:
    """The function `slope · w − w · curvature · w / 2` of the weights w.

    It approximates a log-likelihood near its maximum (Laplace), so that feature subsets can be compared cheaply.
    """

    slope: np.ndarray
    curvature: np.ndarray
    case_count: float = 0.0

    @classmethod
    def from_prior_mean(cls, mean: np.ndarray) -> "QuadraticApproximation":
        """Return the log-density, up to a constant, of the Gaussian prior around `mean`."""
        return cls(mean / PRIOR_STANDARD_DEVIATION**2, np.eye(len(mean)) / PRIOR_STANDARD_DEVIATION**2)

    def __add__(self, other: "QuadraticApproximation") -> "QuadraticApproximation":
        return QuadraticApproximation(
            self.slope + other.slope, self.curvature + other.curvature, self.case_count + other.case_count
        )

    def apply_drift(self, drifts: np.ndarray) -> "QuadraticApproximation":
        """Return the approximation for the next fold, if the weights change with the standard deviations `drifts`.

        This bounds a fold's precision: however many cases it has, they share the same promotions and the same weather.
        """
        damping = np.linalg.inv(np.eye(len(drifts)) + self.curvature * drifts**2)
        return QuadraticApproximation(damping @ self.slope, damping @ self.curvature, self.case_count)

    def compute_value(self, weights: np.ndarray) -> float:
        """Return the function's value at `weights`."""
        return float(self.slope @ weights - weights @ self.curvature @ weights / 2)

    def find_maximizer(self, lower_bounds: np.ndarray, upper_bounds: np.ndarray) -> np.ndarray:
        """Return the weights within the bounds that maximize the function, by an active-set method."""
        weights, is_free = lower_bounds.copy(), lower_bounds < upper_bounds
        for _ in range(4 * len(weights)):
            reduced_slope = self.slope - self.curvature[:, ~is_free] @ weights[~is_free]
            weights[is_free] = np.linalg.solve(self.curvature[np.ix_(is_free, is_free)], reduced_slope[is_free])
            violations = np.maximum(lower_bounds - weights, weights - upper_bounds)
            if violations.max() > 1e-9:
                index = violations.argmax()
                weights[index] = np.clip(weights[index], lower_bounds[index], upper_bounds[index])
                is_free[index] = False
                continue
            gradient = self.slope - self.curvature @ weights
            is_at_bound = ~is_free & (lower_bounds < upper_bounds)
            inward_gradient = np.where(is_at_bound, np.where(weights <= lower_bounds, gradient, -gradient), 0)
            if inward_gradient.max() <= 1e-6:
                break
            is_free[inward_gradient.argmax()] = True
        return weights.clip(lower_bounds, upper_bounds)


def fit_logit(
    likelihoods: Sequence[LogitLikelihood], prior_mean: np.ndarray, lower_bounds: np.ndarray, upper_bounds: np.ndarray
) -> tuple[np.ndarray, list[QuadraticApproximation]]:
    """Return the maximum a posteriori weights, by Newton's method, and each likelihood's approximation near them."""
    weights, prior = prior_mean.clip(lower_bounds, upper_bounds), QuadraticApproximation.from_prior_mean(prior_mean)
    for _ in range(MAX_NEWTON_STEPS):
        approximations = [likelihood.approximate_at(weights) for likelihood in likelihoods]
        step = sum(approximations, prior).find_maximizer(lower_bounds, upper_bounds) - weights
        step_norm = np.abs(step).max()
        weights = weights + step / max(step_norm, 1)
        if step_norm < 0.1:
            break
    return weights, approximations
