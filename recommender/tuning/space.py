"""The search space. A position along an axis is measured in grid steps from its lower bound, and may be fractional."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from recommender.errors import ParameterError
from recommender.parameters import Choices, Parameters, Search

DEFAULT_STEP_COUNT = 8

Point = tuple[float, ...]
Axes = Sequence[str] | Mapping[str, Search | Choices | None]


@dataclass(frozen=True)
class Axis:
    """One searched parameter, with the mapping between its values and positions."""

    name: str
    domain: Search | Choices
    is_integer: bool

    @property
    def step_count(self) -> int:
        """The number of grid steps, which is also the highest position."""
        if isinstance(self.domain, Choices):
            return len(self.domain.values) - 1
        if self.domain.step and not self.domain.log:
            return int((self.domain.high - self.domain.low) / self.domain.step + 1e-9)
        return DEFAULT_STEP_COUNT

    def get_value(self, position: float) -> Any:
        """Return the parameter's value at `position`."""
        domain = self.domain
        if isinstance(domain, Choices):
            return domain.values[round(position)]
        if domain.log:
            value = float(f"{domain.low * (domain.high / domain.low) ** (position / self.step_count):.4g}")
        else:
            value = round(domain.low + position * self._get_linear_step(domain), 6)
        return round(value) if self.is_integer else float(value)

    def get_position(self, value: Any) -> float:
        """Return the position nearest to `value`. None, which means unlimited, maps to the upper bound."""
        domain = self.domain
        if isinstance(domain, Choices):
            return domain.values.index(value) if value in domain.values else 0
        if value is None or value >= domain.high:
            return self.step_count
        if value <= domain.low:
            return 0
        if domain.log:
            return self.step_count * math.log(value / domain.low) / math.log(domain.high / domain.low)
        return min((value - domain.low) / self._get_linear_step(domain), self.step_count)

    def _get_linear_step(self, domain: Search) -> float:
        return domain.step or (domain.high - domain.low) / self.step_count


@dataclass(frozen=True)
class Space:
    """The searched parameters of an algorithm. A point has one position for each of `axes`."""

    axes: tuple[Axis, ...]
    base_params: Parameters  # the values of the other parameters, and the starting values of the searched ones

    @classmethod
    def from_axes(cls, base_params: Parameters, axes: Axes) -> "Space":
        """Return the space of the parameters named in `axes`, each with its declared domain unless one is given."""
        params_class, validated_axes = type(base_params), []
        declared_domains = params_class.get_search_space()
        for name in axes:
            domain = (axes[name] if isinstance(axes, Mapping) else None) or declared_domains.get(name)
            if domain is None or name not in params_class.model_fields:
                raise ParameterError(
                    f"{name!r} cannot be searched. These can: {', '.join(declared_domains) or 'none'}."
                )
            if isinstance(domain, Search):
                if not domain.low <= domain.high or (domain.step or 1) <= 0 or (domain.log and domain.low <= 0):
                    raise ParameterError(f"The range of {name} must rise, in positive steps, and from above 0 if log.")
            elif not domain.values:
                raise ParameterError(f"Give at least one value of {name} to try.")
            schema = params_class.model_json_schema(by_alias=False)["properties"][name]
            is_integer = any(option.get("type") == "integer" for option in schema.get("anyOf", [schema]))
            axis = Axis(name, domain, is_integer)
            for position in range(axis.step_count + 1) if isinstance(domain, Choices) else (0, axis.step_count):
                params_class.parse_values(base_params.model_dump() | {name: axis.get_value(position)})
            validated_axes.append(axis)
        return cls(tuple(validated_axes), base_params)

    @property
    def max_positions(self) -> np.ndarray:
        return np.array([axis.step_count for axis in self.axes], float)

    @property
    def grid_size(self) -> int:
        """The number of points in the grid."""
        return math.prod(axis.step_count + 1 for axis in self.axes)

    @property
    def start_point(self) -> Point:
        """The point nearest to `base_params`."""
        return tuple(axis.get_position(getattr(self.base_params, axis.name)) for axis in self.axes)

    def get_values(self, point: Point) -> dict[str, Any]:
        """Return the values of the searched parameters at `point`, by name."""
        return {axis.name: axis.get_value(position) for axis, position in zip(self.axes, point, strict=True)}

    def iter_grid(self) -> Iterator[Point]:
        """Return an iterator over all grid points. The last axis varies fastest."""
        return product(*(range(axis.step_count + 1) for axis in self.axes))

    def sample(self, rng: np.random.Generator) -> Point:
        """Return a point drawn uniformly with `rng`."""
        return self.clip_point(rng.uniform(-0.5, self.max_positions + 0.5))

    def clip_point(self, positions: np.ndarray) -> Point:
        """Return `positions` as a point, clipped to the bounds of the axes."""
        return tuple(positions.clip(0, self.max_positions).tolist())

    def get_neighbours(self, point: Point, step: float = 1.0) -> list[Point]:
        """Return the points at a distance of `step` from `point` along each axis, clipped to the bounds."""
        offsets = step * np.vstack([np.eye(len(point)), -np.eye(len(point))])
        return [neighbour for offset in offsets if (neighbour := self.clip_point(point + offset)) != point]
