"""New arrivals: ranks items by their creation time in the catalogue, or else by their first event."""

import numpy as np

from recommender.algorithms.popular import Popular
from recommender.data.events import SECONDS_PER_DAY
from recommender.data.interactions import Interactions
from recommender.features.demand import DemandFeatures
from recommender.parameters import Parameters


class New(Popular):
    """The latest items first. The score is minus the days since the newest item came; undated items are not listed."""

    name = "new"

    class Params(Parameters):
        pass

    def _fit(self, data: Interactions) -> None:
        launch_times = DemandFeatures(data).launch_times
        days_from_newest = (launch_times - np.fmax.reduce(launch_times, initial=-np.inf)) / SECONDS_PER_DAY
        self._set_item_scores(np.where(np.isfinite(days_from_newest), days_from_newest, -np.inf))
