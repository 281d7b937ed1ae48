"""The search strategies, discovered by module name: `adaptive_hill.py` holds the one named "adaptive-hill".

A strategy module has a function `search(space, objective, rng)` and a default trial budget `TRIALS`. The first line of
its docstring is its description on the research pages. Repeated points are cached, and a strategy need not terminate:
the objective ends the search when the budget is exhausted or no new points are requested.
"""

import importlib
import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from recommender.errors import ParameterError
from recommender.tuning.space import Point, Space

Objective = Callable[[Iterable[Point]], list[float]]
"""Returns the value of each point; higher is better. Points that are passed in one call can share work."""


@dataclass(frozen=True)
class Strategy:
    """A loaded strategy module."""

    name: str
    description: str
    search: Callable[[Space, Objective, np.random.Generator], None]
    default_trials: int | None  # None means the whole grid


def list_strategy_names() -> list[str]:
    """Return the names of all strategies, sorted."""
    return sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__))


def get_strategy(name: str) -> Strategy:
    """Return the strategy `name`, or raise ParameterError if there is none."""
    if name not in list_strategy_names():
        raise ParameterError(f"Unknown strategy {name!r}. The strategies are: {', '.join(list_strategy_names())}.")
    module = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
    return Strategy(name, str(module.__doc__).splitlines()[0], module.search, module.TRIALS)
