"""Discovery of the rule types and scorers that the modules of a package define."""

import importlib
import pkgutil
import sys
from typing import Any


def find_subclasses(package_name: str, base: type, marker: str) -> list[Any]:
    """Import every module of the package, and return its subclasses of `base` that set `marker`."""
    classes = []
    for module_info in pkgutil.iter_modules(sys.modules[package_name].__path__):
        module = importlib.import_module(f"{package_name}.{module_info.name}")
        classes += [
            value
            for value in vars(module).values()
            if isinstance(value, type) and value.__module__ == module.__name__ and issubclass(value, base)
            if marker in vars(value)
        ]
    return classes
