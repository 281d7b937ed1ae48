"""Dataset statistics, which determine the models that are applicable and fast enough to serve."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recommender.data.events import SECONDS_PER_DAY
from recommender.data.interactions import Interactions
from recommender.features.demand import TEMPORAL_FEATURES
from recommender.tasks import Task

# link-analysis visits every pair for each history. These limits bound the time for one user, and for all users.
MAX_LINK_ANALYSIS_PAIRS = 1_000_000
MAX_LINK_ANALYSIS_PAIR_VISITS = 1e10
TOTAL_NEIGHBOUR_BUDGET = 6_000_000  # over all items
MIN_NEIGHBOURS, MAX_NEIGHBOURS = 30, 200  # per item


@dataclass(frozen=True)
class DatasetProfile:
    """The size of a dataset, and the kinds of data that it has."""

    user_count: int  # users with a history
    item_count: int
    pair_count: int
    span_days: float  # from the first event to the last; 0 without timestamps
    has_multi_item_orders: bool
    has_guests: bool
    has_item_descriptions: bool

    @classmethod
    def from_interactions(cls, data: Interactions) -> "DatasetProfile":
        """Return the profile of `data`, including its guests' events."""
        times, orders = np.r_[data.events.time, data.guests.time], np.r_[data.events.order, data.guests.order]
        start_time = np.nanquantile(times, 0.001, method="lower") if data.has_times else 0
        return cls(
            user_count=int(np.count_nonzero(np.diff(data.indptr))),
            item_count=data.n_items,
            pair_count=data.n_pairs,
            span_days=float((data.now or 0) - start_time) / SECONDS_PER_DAY if data.has_times else 0,
            has_multi_item_orders=bool(np.bincount(orders[orders >= 0]).max(initial=0) > 1),
            has_guests=len(data.guests) > 0,
            has_item_descriptions=data.catalogue is not None and data.catalogue.has_content,
        )

    @property
    def has_times(self) -> bool:
        return self.span_days > 0

    @property
    def supports_link_analysis(self) -> bool:
        """Whether link-analysis is fast enough to serve at this size."""
        pair_visits = self.pair_count * self.user_count
        return self.pair_count <= MAX_LINK_ANALYSIS_PAIRS and pair_visits <= MAX_LINK_ANALYSIS_PAIR_VISITS

    def get_member_params(self) -> dict[str, Any]:
        """Return the blend parameters that depend only on the dataset's size."""
        neighbour_count = TOTAL_NEIGHBOUR_BUDGET // max(self.item_count, 1)
        return {"neighbours": min(max(neighbour_count, MIN_NEIGHBOURS), MAX_NEIGHBOURS)}

    def get_blend_members(self, task: Task) -> list[str]:
        """Return the names of the blend members that are applicable to `task`."""
        uses_histories = task in (Task.PERSONAL, Task.SHORT) or not self.has_multi_item_orders
        applicability = {
            "ease": uses_histories,
            "recent_ease": uses_histories and self.has_times,
            "item_knn": True,
            "order_ease": self.has_multi_item_orders and task != Task.PERSONAL,
            "order_knn": self.has_multi_item_orders and (task != Task.PERSONAL or self.has_guests),
            "katz_eig": uses_histories,
            "link_analysis": task == Task.PERSONAL and self.supports_link_analysis,
            "content": self.has_item_descriptions,
            "cold": self.has_item_descriptions,
        }
        return [name for name, is_applicable in applicability.items() if is_applicable]

    def get_blend_features(self, task: Task) -> list[str]:
        """Return the names of the demand features that are applicable to `task`."""
        names = ["popularity", "loyalty"]
        if task == Task.PERSONAL:
            names.append("staples")
        if self.has_times:
            names.extend(TEMPORAL_FEATURES)
        return names
