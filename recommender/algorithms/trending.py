"""Trending: log((recent buyers + m) / (the buyers expected from the item's all-time share + m))."""

from typing import Annotated

import numpy as np
from pydantic import Field

from recommender.algorithms.popular import Popular
from recommender.data.events import SECONDS_PER_DAY
from recommender.data.interactions import Interactions
from recommender.features.demand import DemandFeatures
from recommender.parameters import Parameters, Search


class Trending(Popular):
    """The items whose sales are rising fastest. Only those that are rising are listed."""

    name = "trending"

    class Params(Parameters):
        half_life: Annotated[
            float, Field(ge=0.01, description="Days after which a sale counts half as recent."), Search(1, 30, log=True)
        ] = 7.0
        smoothing: Annotated[
            float,
            Field(gt=0, description="m. Higher values ask for more buyers before a rise is believed."),
            Search(1, 100, log=True),
        ] = 10.0
        min_buyers: Annotated[int, Field(ge=1, description="The fewest buyers within the last two half-lives.")] = 3

    def _fit(self, data: Interactions) -> None:
        half_life = self.params.half_life
        trend = DemandFeatures(data).compute_trend(half_life, self.params.smoothing)
        window_seconds = 2 * half_life * SECONDS_PER_DAY
        recent_buyers = data.between(data.now - window_seconds).popularity() if data.now is not None else 0
        self._set_item_scores(np.where((recent_buyers >= self.params.min_buyers) & (trend > 1e-9), trend, -np.inf))
