"""Algorithm configurations, a cache that fits each configuration once, and the algorithms that are built from it."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, model_validator

from recommender import algorithms
from recommender.algorithms.base import Algorithm
from recommender.data.interactions import Interactions
from recommender.features.demand import DemandFeatures


class AlgorithmConfig(BaseModel):
    """An algorithm with all its parameters. Omitted parameters take their defaults."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    # The fields' names are keys of stored plans.
    algorithm: str
    params: dict[str, Any] = {}
    on_orders: bool = False  # fit on orders × items rather than users × items, if the data has orders

    @classmethod
    def from_params(cls, algorithm: str, /, *, on_orders: bool = False, **params: Any) -> Self:
        """Construct a configuration. Invalid `params` raise a `ParameterError` rather than pydantic's error."""
        return cls(algorithm=algorithm, params=_complete_params(algorithm, params), on_orders=on_orders)

    def with_params(self, **params: Any) -> Self:
        """Return a copy with `params` overriding the current values."""
        return self.from_params(self.algorithm, on_orders=self.on_orders, **self.params | params)

    @model_validator(mode="after")
    def _fill_in_defaults(self) -> Self:
        self.params.update(_complete_params(self.algorithm, self.params))
        return self


def _complete_params(algorithm: str, params: dict[str, Any]) -> dict[str, Any]:
    """Validate `params` for `algorithm`, and return them as JSON values with the defaults added."""
    return algorithms.get_class(algorithm).Params.parse_values(params).model_dump(mode="json")


class FittedModelCache:
    """The models fitted on `data`, by configuration. Blends that use the same cache share their members."""

    def __init__(self, data: Interactions) -> None:
        self.data = data
        self._models: dict[tuple[Any, ...], Algorithm] = {}

    @cached_property
    def order_data(self) -> Interactions:
        """Orders × items, or `data` itself if it has no orders."""
        return self.data.baskets() if self.data.has_orders else self.data

    @cached_property
    def demand(self) -> DemandFeatures:
        """The demand features of `data`."""
        return DemandFeatures(self.data)

    def get_or_fit(self, config: AlgorithmConfig) -> Algorithm:
        """Return the model of `config`, fitting it on the first call."""
        data = self.order_data if config.on_orders else self.data
        key = (data is self.data, config.algorithm, *sorted(config.params.items()))
        if key not in self._models:
            model = algorithms.create(config.algorithm, **config.params)
            if isinstance(model, CompositeAlgorithm) and data is self.data:
                self._models[key] = model.fit_from_cache(self)
            else:
                self._models[key] = model.fit(data)
        return self._models[key]


class CompositeAlgorithm(Algorithm):
    """An algorithm that is built from the models and the demand features of a `FittedModelCache`."""

    def fit_from_cache(self, model_cache: FittedModelCache) -> Self:
        """Fit the model on `model_cache.data`, reusing what `model_cache` holds, and return it."""
        self._record_data_properties(model_cache.data)
        self._fit_from_cache(model_cache)
        return self

    def _fit(self, data: Interactions) -> None:
        self._fit_from_cache(FittedModelCache(data))

    @abstractmethod
    def _fit_from_cache(self, model_cache: FittedModelCache) -> None:
        """Set the model's fitted attributes from `model_cache`."""
