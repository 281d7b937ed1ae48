"""EASE (Steck 2019): with P = (AᵀA + λI)⁻¹, the weight of item i for item j is −P[i, j] / P[j, j], and 0 for itself."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AliasChoices, Field

from recommender import ranking
from recommender.algorithms.base import BLOCK_CELLS, Algorithm
from recommender.data.interactions import Interactions
from recommender.linalg.csr import CsrArrays
from recommender.linalg.inverse import invert_in_place
from recommender.parameters import MatrixParameters, Search
from recommender.ranking import Lists
from recommender.resources import map_blocks, require_memory
from recommender.storage import Stored


class Ease(Algorithm):
    """Learns how much each item speaks for each other one. Usually the strongest single model."""

    name = "ease"

    class Params(MatrixParameters):
        regularization: Annotated[
            float,
            Field(
                ge=0.001,
                le=1e9,
                validation_alias=AliasChoices("regularization", "lambda"),
                description="λ. Higher values give smoother lists, closer to the best-sellers.",
            ),
            Search(1, 10_000, log=True),
        ] = 300.0
        max_items: Annotated[int, Field(ge=1, description="Only this many best-selling items are learned.")] = 5000

    head_items: Annotated[np.ndarray, Stored("head_items")]  # the `max_items` most popular items, ascending
    item_to_column: Annotated[np.ndarray, Stored("item_to_column")]  # each item's index in `head_items`, or -1
    weights: Annotated[np.ndarray, Stored("weights")]  # head items × head items

    @classmethod
    def fit_regularization_path(
        cls, data: Interactions, regularizations: Iterable[float], **params: Any
    ) -> Iterator[Self]:
        """Yield a model fitted on `data` for each of `regularizations`, all from one Gram matrix."""
        template = cls(**params)
        template._record_data_properties(data)
        gram = template._fit_gram_matrix(data)
        for regularization in regularizations:
            model = cls(**params | {"regularization": regularization})
            model._record_data_properties(data)
            model.head_items, model.item_to_column = template.head_items, template.item_to_column
            model._solve_weights(gram.copy())
            yield model

    def score_head_items(self, data: Interactions) -> np.ndarray:
        """Return rows × `head_items` of scores for the histories `data`. Every other item scores 0."""
        return self._build_head_matrix(data).multiply_dense(self.weights)

    def score_item_subset(self, data: Interactions, item_subset: np.ndarray) -> np.ndarray:
        if np.array_equal(item_subset, self.head_items):
            return self.score_head_items(data)
        return super().score_item_subset(data, item_subset)

    def _fit(self, data: Interactions) -> None:
        self._solve_weights(self._fit_gram_matrix(data))

    def _fit_gram_matrix(self, data: Interactions) -> np.ndarray:
        """Set `head_items` and `item_to_column`, and return the lower triangle of AᵀA over the head items."""
        from recommender.kernels.gram import compute_lower_gram

        histories = self.build_history_matrix(data)
        popularity = np.bincount(histories.indices, np.abs(histories.values), self.n_items)
        head_size = min(self.params.max_items, int(np.count_nonzero(popularity)))
        require_memory(16 * head_size**2, f"EASE on {head_size:,} items", "Lower max_items, or use item-knn.")
        self.head_items = np.sort(np.argsort(-popularity, kind="stable")[:head_size]).astype(np.int32)
        self.item_to_column = np.full(self.n_items, -1, np.int32)
        self.item_to_column[self.head_items] = np.arange(head_size)

        matrix = histories.to_scipy(self.n_items)[:, self.head_items]
        user_items, item_users = CsrArrays.from_scipy(matrix), CsrArrays.from_scipy(matrix.T)
        gram = np.zeros((head_size, head_size), np.float32)
        map_blocks(lambda start, stop: compute_lower_gram(*item_users, *user_items, start, stop, gram), head_size, 128)
        return gram

    def _solve_weights(self, gram: np.ndarray) -> None:
        """Set `weights` from the lower triangle of the Gram matrix `gram`, which may be overwritten."""
        from recommender.kernels.gram import convert_inverse_to_ease_weights

        # Single precision is twice as fast. The trace bounds the largest eigenvalue, and so the rounding error.
        trace = gram.trace(dtype=np.float64)
        if trace > 2e4 * self.params.regularization:
            gram = gram.astype(np.float64)
        # A λ below the rounding error of the Gram matrix would not keep it invertible.
        gram[np.diag_indices_from(gram)] += np.maximum(self.params.regularization, 1e-5 * gram.diagonal())
        invert_in_place(gram)
        self.weights = gram.astype(np.float32, copy=False)
        convert_inverse_to_ease_weights(self.weights, -1 / self.weights.diagonal())

    def _build_head_matrix(self, data: Interactions) -> CsrArrays:
        """Return the history matrix with the columns of `weights`. Entries outside `head_items` get the value 0."""
        indptr, indices, values = self.build_history_matrix(data)
        columns = self.item_to_column[indices]
        return CsrArrays(indptr, columns, values * (columns >= 0))

    def _scores(self, data: Interactions) -> np.ndarray:
        head_scores = self.score_head_items(data)
        if len(self.head_items) == self.n_items:
            return head_scores
        scores = np.zeros(data.shape, np.float32)
        scores[:, self.head_items] = head_scores
        return scores

    def _select_top_items(self, data: Interactions, n: int, eligible: np.ndarray, hidden: np.ndarray) -> Lists:
        return ranking.select_top_items(self.score_head_items(data), data, n, eligible, hidden, self.head_items)

    def _get_top_block_size(self) -> int:
        return BLOCK_CELLS // (len(self.head_items) + 1) + 1

    def _contributions(self, data: Interactions, items: np.ndarray) -> np.ndarray:
        from recommender.kernels.contributions import compute_dense_contributions

        contributions = super()._contributions(data, items)
        columns = np.where(items < 0, items, self.item_to_column[items])
        compute_dense_contributions(*self._build_head_matrix(data), self.weights, columns, contributions)
        return contributions
