"""Item-based nearest neighbours: scores = a · W, where row i of W holds the k items most similar to item i.

cosine:  W[i, j] = Σᵤ A[u, i]·A[u, j] / (‖i‖·‖j‖ + shrink)
rp3beta: W[i, j] = Σᵤ (A[u, i] / degree(i))^α · (A[u, j] / degree(u))^α / degree(j)^β   (Paudel et al. 2016)
"""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from recommender.algorithms.base import Algorithm
from recommender.data.interactions import Interactions
from recommender.linalg.csr import CsrArrays
from recommender.parameters import Choices, MatrixParameters, Search
from recommender.ranking import Lists
from recommender.resources import map_blocks, require_memory
from recommender.storage import Stored


class ItemKnn(Algorithm):
    """Recommends what is often bought with the history's items. Suits a catalogue of any size."""

    name = "item-knn"

    class Params(MatrixParameters):
        similarity: Annotated[
            Literal["cosine", "rp3beta"],
            Field(description="Shrunk cosine, or a three-step random walk."),
            Choices(("cosine", "rp3beta")),
        ] = "cosine"
        k: Annotated[int, Field(ge=1, description="Neighbours kept per item."), Search(10, 500, log=True)] = 100
        shrink: Annotated[
            float, Field(ge=0, description="Cosine: distrust of pairs with few buyers."), Search(0, 200, step=20)
        ] = 10.0
        alpha: Annotated[
            float,
            Field(gt=0, le=3, description="RP3β: the power of each step's probability."),
            Search(0.2, 1.4, step=0.2),
        ] = 1.0
        beta: Annotated[
            float, Field(ge=0, le=2, description="RP3β: the penalty on popular items."), Search(0, 1, step=0.1)
        ] = 0.5

    neighbours: Annotated[CsrArrays, Stored("neighbours")]  # W

    def _fit(self, data: Interactions) -> None:
        from recommender.kernels.gram import BIN_COUNT, find_nearest_items

        params, n_items = self.params, self.n_items
        k = max(min(params.k, n_items - 1), 1)
        required_bytes = 32 * n_items * k + 40 * data.n_pairs
        require_memory(required_bytes, f"Keeping {k:,} neighbours for {n_items:,} items", "Lower k.")
        histories = self.build_history_matrix(data)
        matrix = histories.with_values(np.maximum(histories.values, 0)).to_scipy(n_items)
        user_items, item_users = CsrArrays.from_scipy(matrix), CsrArrays.from_scipy(matrix.T)
        if params.similarity == "cosine":
            row_norms = column_norms = np.sqrt(item_users.compute_power_sums(2))
            shrink = params.shrink
        else:
            row_norms, column_norms = np.ones(n_items), item_users.sum_by_row(item_users.values) ** params.beta
            shrink = 0.0
            user_items = _compute_transition_weights(user_items, params.alpha)
            item_users = _compute_transition_weights(item_users, params.alpha)

        def find_neighbours(start: int, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            """Return the neighbour count of each item from `start` to `stop`, and their indices and weights."""
            items, weights = np.empty((stop - start, k), np.int32), np.empty((stop - start, k), np.float32)
            sums, touched_items = np.zeros(n_items + 1, np.float32), np.empty(n_items + 1, np.int32)
            similarities = np.empty(n_items + 1, np.float32)
            buffers = sums, touched_items, similarities, similarities.view(np.uint32), np.empty(BIN_COUNT, np.int32)
            find_nearest_items(
                *item_users, *user_items, row_norms, column_norms, shrink, start, *buffers, items, weights
            )
            sort_order = items.argsort(axis=1)
            items, weights = np.take_along_axis(items, sort_order, 1), np.take_along_axis(weights, sort_order, 1)
            return (items >= 0).sum(axis=1), items[items >= 0], weights[items >= 0]

        counts, items, weights = map(np.concatenate, zip(*map_blocks(find_neighbours, n_items, 256), strict=True))
        self.neighbours = CsrArrays(np.concatenate([[0], counts.cumsum()]), items, weights)

    def _scores(self, data: Interactions) -> np.ndarray:
        return self.build_history_matrix(data).multiply_sparse(self.neighbours, self.n_items)

    def _select_top_items(self, data: Interactions, n: int, eligible: np.ndarray, hidden: np.ndarray) -> Lists:
        from recommender.kernels.top_n import select_top_from_sparse_product

        lists, sums = Lists.allocate_empty(data.n_users, n), np.zeros(self.n_items, np.float32)
        histories = self.build_history_matrix(data)
        select_top_from_sparse_product(*histories, *self.neighbours, hidden, eligible, sums, lists.items, lists.scores)
        return lists.with_personal_from_scores()

    def _get_top_block_size(self) -> int:
        return 1024

    def _contributions(self, data: Interactions, items: np.ndarray) -> np.ndarray:
        from recommender.kernels.contributions import compute_sparse_contributions

        contributions, histories = super()._contributions(data, items), self.build_history_matrix(data)
        position_buffer = np.zeros(self.n_items, np.int32)
        compute_sparse_contributions(*histories, *self.neighbours, items, position_buffer, contributions)
        return contributions


def _compute_transition_weights(matrix: CsrArrays, alpha: float) -> CsrArrays:
    """Normalize each row of `matrix` to transition probabilities, and raise them to the power `alpha`."""
    return matrix.with_values((matrix.values / matrix.sum_by_row(matrix.values)[matrix.row_indices]) ** alpha)
