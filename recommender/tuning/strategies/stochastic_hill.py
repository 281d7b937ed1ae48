"""Climb, now and then jump at random, and start anew from each local optimum."""

import numpy as np

from recommender.tuning.space import Space
from recommender.tuning.strategies import Objective
from recommender.tuning.strategies.hill import find_better_neighbour

TRIALS = 60
JUMP_PROBABILITY = 0.1


def search(space: Space, objective: Objective, rng: np.random.Generator) -> None:
    """Maximize `objective` by hill climbing, with a random restart at local optima and with JUMP_PROBABILITY."""
    point = space.start_point
    while True:
        neighbour = find_better_neighbour(space, objective, point)
        point = space.sample(rng) if neighbour is None or rng.random() < JUMP_PROBABILITY else neighbour
