"""Try points drawn at random."""

import numpy as np

from recommender.tuning.space import Space
from recommender.tuning.strategies import Objective

TRIALS = 12


def search(space: Space, objective: Objective, rng: np.random.Generator) -> None:
    """Evaluate `objective` at uniformly sampled points of `space`, until the budget is exhausted."""
    while True:
        objective([space.sample(rng)])
