"""Completes a partly specified hyperparameter search with the client's current configuration."""

from collections.abc import Mapping
from typing import Any

from comordo.clients.models import Client
from comordo.core.errors import ApplicationError
from comordo.training.parameters import get_routine_plan, get_supported_tasks
from comordo.training.studies.config import DEFAULT_STRATEGY, StudyConfig, StudyKind
from recommender import algorithms
from recommender.parameters import Search
from recommender.tasks import Task

DEFAULT_GRID_AXIS_COUNT = 2


def build_tuning_config(
    client: Client,
    algorithm: str | None,
    fixed_parameters: Mapping[str, Any],
    axes: dict[str, Search | None] | None,
    search_options: Mapping[str, Any],
    *,
    pin: bool,
) -> StudyConfig:
    """Return the configuration of a search over `axes`, or of automatic model selection if nothing is specified.

    `search_options` holds further fields of `StudyConfig`. Without `algorithm`, the search starts from the algorithm
    and parameters that `client` currently trains for the task.
    """
    if not (algorithm or search_options or fixed_parameters or axes):
        return StudyConfig(kind=StudyKind.AUTOMATIC, pin=pin)
    if conflicting_names := fixed_parameters.keys() & (axes or {}).keys():
        raise ApplicationError(f"{', '.join(sorted(conflicting_names))} cannot be both held and varied.")
    base_parameters = dict(fixed_parameters)
    if not algorithm:
        current_config = get_routine_plan(client)[Task(search_options.get("task", Task.PERSONAL))]
        algorithm, base_parameters = current_config.algorithm, current_config.params | base_parameters
        search_space = algorithms.get_class(algorithm).Params.get_search_space()
        free_names = [name for name in search_space if name not in fixed_parameters]
        max_axis_count = DEFAULT_GRID_AXIS_COUNT if search_options.get("strategy") == "grid" else None
        axes = axes or dict.fromkeys(free_names[:max_axis_count])
    defaults = {"strategy": DEFAULT_STRATEGY, "task": get_supported_tasks(algorithm)[0], "pin": pin}
    search = {"kind": StudyKind.SEARCH, "algorithm": algorithm, "base_parameters": base_parameters, "axes": axes}
    return StudyConfig.parse_values({**defaults, **search_options, **search})
