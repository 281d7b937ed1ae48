"""Model the results so far with a Gaussian process, and try the point of highest expected improvement."""

import warnings

import numpy as np

from recommender.tuning.space import Space
from recommender.tuning.strategies import Objective

TRIALS = 30
INITIAL_SAMPLE_COUNT = 5
CANDIDATE_COUNT = 400


def search(space: Space, objective: Objective, rng: np.random.Generator) -> None:
    """Maximize `objective` by Bayesian optimization, over candidates drawn uniformly and near the best point."""
    points = [space.start_point, *(space.sample(rng) for _ in range(INITIAL_SAMPLE_COUNT))]
    values, scale = objective(points), np.maximum(space.max_positions, 1)
    while True:
        best_point = points[int(np.argmax(values))]
        candidates = [space.sample(rng) for _ in range(CANDIDATE_COUNT)]
        candidates += [space.clip_point(rng.normal(best_point, scale / 15)) for _ in range(CANDIDATE_COUNT // 4)]
        evaluated_params = {tuple(space.get_values(point).values()) for point in points}
        candidates = [point for point in candidates if tuple(space.get_values(point).values()) not in evaluated_params]
        if not candidates:
            return
        improvements = _compute_expected_improvement(
            np.array(points) / scale, np.array(values), np.array(candidates) / scale
        )
        points.append(candidates[int(np.argmax(improvements))])
        values += objective(points[-1:])


def _compute_expected_improvement(points: np.ndarray, values: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Return the expected improvement of each of `candidates`, under a Gaussian process of `values` at `points`."""
    from scipy.special import ndtr
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import Matern

    kernel = Matern(np.full(points.shape[1], 0.3), length_scale_bounds=(0.05, 5), nu=2.5)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        process = GaussianProcessRegressor(kernel, alpha=1e-3, normalize_y=True).fit(points, values)
    mean, deviation = process.predict(candidates, return_std=True)
    z = (mean - values.max()) / np.maximum(deviation, 1e-12)
    return deviation * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
