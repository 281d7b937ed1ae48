"""Discovery of readers and other plugins, in a built-in package and in the caller's directories."""

import importlib
import importlib.util
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from readers import plugins
from readers.reader import Options, Reader

Plugin = TypeVar("Plugin")


@dataclass(frozen=True)
class Registry:
    """The available reader classes by name, and the plugins that failed."""

    readers: dict[str, type[Reader]] = field(default_factory=dict)
    plugin_errors: dict[str, str] = field(default_factory=dict)  # error messages by the plugin's file name


def find_readers(directories: Iterable[Path] = ()) -> Registry:
    """Return the built-in readers and those in `directories`."""
    return Registry(*find_plugins(Reader, plugins, directories))


def find_plugins(
    base_class: type[Plugin], package: ModuleType, directories: Iterable[Path] = ()
) -> tuple[dict[str, type[Plugin]], dict[str, str]]:
    """Import the modules in `package` and `directories`.

    Return their subclasses of `base_class` by name, and an error message for each file that failed to load.
    """
    classes_by_name: dict[str, type[Plugin]] = {}
    errors_by_file = {}
    for directory in (*map(Path, package.__path__), *directories):
        for path in sorted(directory.glob("[!_.]*.py")):
            try:
                for name, plugin in _list_plugin_classes(_import_plugin_module(path, package), base_class):
                    if classes_by_name.setdefault(name, plugin) is not plugin:
                        raise ValueError(f"there is already one named {name}")
            except (Exception, SystemExit) as error:
                errors_by_file[path.name] = f"{type(error).__name__}: {error}"
    return classes_by_name, errors_by_file


def _import_plugin_module(path: Path, package: ModuleType) -> ModuleType:
    if str(path.parent) in package.__path__:
        return importlib.import_module(f"{package.__name__}.{path.stem}")
    spec = importlib.util.spec_from_file_location(f"comordo_{path.parent.name}_{path.stem}", path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _list_plugin_classes(module: ModuleType, base_class: type) -> list[tuple[str, Any]]:
    """Return the name and class of each subclass of `base_class` that `module` defines with a `name`."""
    classes: list[Any] = [
        value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, base_class) and value.__module__ == module.__name__
        if "name" in vars(value)
    ]
    if not classes:
        raise ValueError(f"it holds no subclass of {base_class.__name__} with a name")
    for plugin in classes:
        if not issubclass(plugin.options_model, Options):
            raise TypeError("options_model must be a subclass of Options")
    return [(plugin.name, plugin) for plugin in classes]
