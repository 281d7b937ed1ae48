"""Simulated annealing: wander, and accept a worse point less and less often."""

import numpy as np

from recommender.tuning.space import Space
from recommender.tuning.strategies import Objective

TRIALS = 60
COOLING_RATE = 0.93
INITIAL_LOSS_SCALE = 0.05  # At temperature 1, a point with this relative loss is accepted with probability 1/e.
MIN_TEMPERATURE = 0.01


def search(space: Space, objective: Objective, rng: np.random.Generator) -> None:
    """Maximize `objective` with Gaussian proposals. At MIN_TEMPERATURE, the temperature is reset to 1."""
    point, temperature = space.start_point, 1.0
    (value,) = objective([point])
    while True:
        proposal_deviations = np.maximum(space.max_positions * 0.3 * np.sqrt(temperature), 0.5)
        proposal = space.clip_point(rng.normal(point, proposal_deviations))
        (proposal_value,) = objective([proposal])
        if value - proposal_value <= INITIAL_LOSS_SCALE * abs(value) * temperature * rng.exponential():
            point, value = proposal, proposal_value
        temperature = temperature * COOLING_RATE if temperature > MIN_TEMPERATURE else 1.0
