"""Move to the best neighbour until none is better."""

import numpy as np

from recommender.tuning.space import Point, Space
from recommender.tuning.strategies import Objective

TRIALS = 100


def search(space: Space, objective: Objective, rng: np.random.Generator) -> None:
    """Maximize `objective` by steepest-ascent hill climbing from the start point of `space`."""
    find_local_optimum(space, objective, space.start_point)


def find_local_optimum(space: Space, objective: Objective, point: Point, step: float = 1.0) -> Point:
    """Return the local maximum of `objective` that is reached from `point` in moves of length `step`."""
    while (neighbour := find_better_neighbour(space, objective, point, step)) is not None:
        point = neighbour
    return point


def find_better_neighbour(space: Space, objective: Objective, point: Point, step: float = 1.0) -> Point | None:
    """Return the best neighbour of `point` at the distance `step`, or None if `point` is a local optimum."""
    points = [point, *space.get_neighbours(point, step)]
    best_index = int(np.argmax(objective(points)))
    return points[best_index] if best_index else None
