"""The algorithm registry. Algorithms are discovered by module name: `item_knn.py` defines "item-knn"."""

import importlib
import pkgutil
from functools import cache
from pathlib import Path
from typing import Any

from recommender import storage
from recommender.algorithms.base import Algorithm
from recommender.errors import ParameterError

__all__ = ["Algorithm", "create", "get_class", "list_names", "load"]


def list_names() -> list[str]:
    """Return the names of all algorithms, sorted."""
    return [name for name in _list_module_names() if _find_class(name)]


def get_class(name: str) -> type[Algorithm]:
    """Return the class of the algorithm `name`, whose `Params` declares its parameters."""
    if name in _list_module_names() and (algorithm_class := _find_class(name)):
        return algorithm_class
    raise ParameterError(f"Unknown algorithm {name!r}. The algorithms are: {', '.join(list_names())}.")


def create(name: str, /, **params: Any) -> Algorithm:
    """Return the algorithm `name`, ready to `fit`. `params` may be strings, as from a form or the command line."""
    return get_class(name)(**params)


def load(directory: str | Path) -> Algorithm:
    """Return the model that `save` wrote to `directory`, with its large arrays memory-mapped."""
    return storage.read_model(Path(directory), create)


@cache
def _list_module_names() -> list[str]:
    """Return the names of this package's modules, hyphenated like algorithm names."""
    return sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__))


@cache
def _find_class(name: str) -> type[Algorithm] | None:
    """Import the module of the algorithm `name`, and return its class; None if the module defines no such class."""
    module = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
    classes = (value for value in vars(module).values() if isinstance(value, type) and issubclass(value, Algorithm))
    return next((candidate for candidate in classes if getattr(candidate, "name", None) == name), None)
