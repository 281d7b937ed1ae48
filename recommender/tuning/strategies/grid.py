"""Try every point, in fixed steps."""

import numpy as np

from recommender.tuning.space import Space
from recommender.tuning.strategies import Objective

TRIALS = None


def search(space: Space, objective: Objective, rng: np.random.Generator) -> None:
    """Evaluate `objective` at every grid point of `space`."""
    objective(space.iter_grid())
