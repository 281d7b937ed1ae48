"""The term of one member model in a blend's score: weight · log(1 + max(0, score) · discount / scale).

The scale is the root mean square of the history's discounted scores, which makes all algorithms and history lengths
comparable. It is 0 where the history gives the model no signal. The discount, a negative power of each item's buyer
count, removes the model's popularity bias, so that the blend counts popularity once.
"""

from typing import Any, NamedTuple

import numpy as np

from recommender import storage
from recommender.algorithms.base import Algorithm
from recommender.algorithms.item_knn import ItemKnn
from recommender.data.interactions import Interactions

COSINE_SCALE = 0.2  # Cosines get a fixed scale rather than one per history, so that a low similarity stays low.


class DenseTerm(NamedTuple):
    """The term of a model that scores the same items for every history."""

    model: Algorithm
    column_items: np.ndarray  # those items, ascending
    item_subset: Any  # `model.prepare_item_subset(column_items)`
    item_to_column: np.ndarray  # each item's index in `column_items`, or -1
    discounts: np.ndarray  # per column
    weights: np.ndarray  # per column

    @classmethod
    def from_model(
        cls, model: Algorithm, column_items: np.ndarray, discounts: np.ndarray | float, weights: np.ndarray | float
    ) -> "DenseTerm":
        """Return the term of `model` over `column_items`. `discounts` and `weights` are scalars or per item."""
        column_items = column_items.astype(np.int32, copy=False)
        item_to_column = np.full(model.n_items, -1, np.int32)
        item_to_column[column_items] = np.arange(len(column_items))
        column_discounts, column_weights = (
            np.broadcast_to(values, model.n_items)[column_items].astype(np.float32) for values in (discounts, weights)
        )
        item_subset = model.prepare_item_subset(column_items)
        return cls(model, column_items, item_subset, item_to_column, column_discounts, column_weights)

    def add_scores(self, data: Interactions, scores: np.ndarray, score_columns: np.ndarray) -> np.ndarray:
        """Add the term to `scores`, in which `score_columns` gives each item's column. Return each history's scale."""
        from recommender.kernels.blending import add_weighted_columns

        ratios, scales = self._compute_ratios(data)
        add_weighted_columns(np.log(ratios, out=ratios), self.weights, score_columns[self.column_items], scores)
        return scales

    def compute_scales(self, data: Interactions) -> np.ndarray:
        """Return the scale of each history of `data`."""
        return self._compute_ratios(data)[1]

    def score_items(self, data: Interactions, items: np.ndarray) -> np.ndarray:
        """Return the term's value for `items` (rows × n), given the histories `data`."""
        if not len(self.column_items):
            return np.zeros(items.shape, np.float32)
        ratios = np.take_along_axis(self._compute_ratios(data)[0], self.item_to_column[items], axis=1)
        return self._gather_by_item(self.weights, items) * np.log(ratios)

    def add_contributions(self, data: Interactions, scales: np.ndarray, items: np.ndarray, out: np.ndarray) -> None:
        """Add to `out` (pairs × n) each pair's share of the term for its row's `items`."""
        discounts, weights = self._gather_by_item(self.discounts, items), self._gather_by_item(self.weights, items)
        _add_term_contributions(self.model, data, items, discounts, weights, scales, out)

    def _gather_by_item(self, column_values: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Return the entry of `column_values` for each of `items`, and 0 for an item without a column."""
        return np.append(column_values, np.float32(0))[self.item_to_column[items]]

    def _compute_ratios(self, data: Interactions) -> tuple[np.ndarray, np.ndarray]:
        """Return rows × columns of 1 + max(0, score) · discount / scale, and each row's scale."""
        from recommender.kernels.blending import convert_scores_to_ratios

        scores = np.ascontiguousarray(self.model.score_item_subset(data, self.item_subset))
        scales = np.empty(data.n_users)
        convert_scores_to_ratios(scores, self.discounts, COSINE_SCALE if self.model.name == "content" else 0.0, scales)
        return scores, scales


class NeighbourTerm(NamedTuple):
    """The term of an item-knn model, which gives each history sparse scores over the whole catalogue."""

    model: ItemKnn
    discounts: np.ndarray  # per item
    weight: float
    scale_item_count: float  # the denominator of the mean square in the scale

    def get_kernel_operands(self, data: Interactions) -> tuple[Any, ...]:
        """Return the term and the histories `data` as the tuple that `add_neighbour_term` unpacks."""
        histories = self.model.build_history_matrix(data)
        return *histories, *self.model.neighbours, self.discounts, float(self.weight), self.scale_item_count

    @staticmethod
    def create_empty_operands(data: Interactions) -> tuple[Any, ...]:
        """Return the kernel operands of a term that is 0 for every history of `data`."""
        empty_matrix = np.zeros(data.n_users + 1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32)
        return *empty_matrix, *empty_matrix, empty_matrix[2], 0.0, 1.0

    def compute_scales(self, data: Interactions) -> np.ndarray:
        """Return the scale of each history of `data`."""
        return self._replace(weight=0)._compute_values_and_scales(data, np.empty((data.n_users, 0), np.int32))[1]

    def score_items(self, data: Interactions, items: np.ndarray) -> np.ndarray:
        """Return the term's value for `items` (rows × n), given the histories `data`."""
        return self._compute_values_and_scales(data, np.ascontiguousarray(items))[0]

    def add_contributions(self, data: Interactions, scales: np.ndarray, items: np.ndarray, out: np.ndarray) -> None:
        """Add to `out` (pairs × n) each pair's share of the term for its row's `items`."""
        weights = np.full(items.shape, self.weight, np.float32)
        _add_term_contributions(self.model, data, items, self.discounts[items], weights, scales, out)

    def _compute_values_and_scales(self, data: Interactions, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from recommender.kernels.blending import score_neighbour_term

        values, scales = np.empty(items.shape, np.float32), np.empty(len(items))
        buffers = *allocate_neighbour_buffers(data.n_items), np.zeros(data.n_items, np.float32)
        score_neighbour_term(self.get_kernel_operands(data), items, *buffers, values, scales)
        return values, scales


BlendTerm = DenseTerm | NeighbourTerm

storage.register_record("DenseTerm", DenseTerm)
storage.register_record("NeighbourTerm", NeighbourTerm)


def allocate_neighbour_buffers(n_items: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the scratch arrays `sums` and `touched_items` of `add_neighbour_term`."""
    return np.zeros(n_items + 1, np.float32), np.empty(n_items + 1, np.int32)


def _add_term_contributions(
    model: Algorithm,
    data: Interactions,
    items: np.ndarray,
    discounts: np.ndarray,
    weights: np.ndarray,
    scales: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to `out` the term of each of `items`, divided among the pairs by their contributions under `model`."""
    from recommender.kernels.blending import distribute_term

    contributions = np.ascontiguousarray(model._contributions(data, items), np.float32)
    distribute_term(data.indptr, contributions, discounts, weights, scales, np.empty(items.shape[1]), out)
