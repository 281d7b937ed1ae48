"""Climb in long steps, and halve the step at each local optimum.

Finally, each parameter that can be negative is tried with the opposite sign, which no small step would reach.
Hietala (2015) found link-analysis's η in this way.
"""

import numpy as np

from recommender.tuning.space import Point, Space
from recommender.tuning.strategies import Objective
from recommender.tuning.strategies.hill import find_local_optimum

TRIALS = 100
INITIAL_STEP, MIN_STEP = 4.0, 0.25


def search(space: Space, objective: Objective, rng: np.random.Generator) -> None:
    """Maximize `objective` by hill climbing with a decreasing step, and restart whenever a sign flip improves it."""
    point = space.start_point
    while True:
        step = INITIAL_STEP
        while step >= MIN_STEP:
            point, step = find_local_optimum(space, objective, point, step), step / 2
        points = [point, *_get_sign_flipped_points(space, point)]
        best_index = int(np.argmax(objective(points)))
        if best_index == 0:
            return
        point = points[best_index]


def _get_sign_flipped_points(space: Space, point: Point) -> list[Point]:
    """Return a copy of `point` for each axis with a negative lower bound, with that parameter negated."""
    return [
        (*point[:index], axis.get_position(-axis.get_value(point[index])), *point[index + 1 :])
        for index, axis in enumerate(space.axes)
        if isinstance(lower_bound := axis.get_value(0), int | float) and lower_bound < 0
    ]
