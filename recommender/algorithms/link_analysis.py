"""link-analysis (Hietala 2015, 2.1.4): HITS for recommendation, without the thesis's users × users matrix.

With B = diag(degree)^-γ · A, G = BᵀA and c the column sums of B:

    x₁ = η·a        xₜ₊₁ = xₜ·G / (xₜ·c) + η·a        scores(a) = x_T
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from recommender.algorithms.base import Algorithm
from recommender.data.interactions import Interactions
from recommender.linalg.csr import CsrArrays
from recommender.parameters import MatrixParameters, Search
from recommender.resources import count_cores, require_memory
from recommender.storage import Stored

BLOCK_SIZE = 64  # The histories of a block are propagated together, one in each SIMD lane.


class LinkAnalysis(Algorithm):
    """Walks from the history's items to their other buyers, and on to what those bought. Good on sparse data."""

    name = "link-analysis"

    class Params(MatrixParameters):
        gamma: Annotated[
            float,
            Field(ge=-10, le=10, description="γ. How much less a user with many items counts."),
            Search(-10, 10, step=1),
        ] = 1.0
        eta: Annotated[
            float,
            Field(ge=-1000, le=1000, description="η. The weight of the history itself at each step."),
            Search(-10, 10, step=1),
        ] = 1.0
        iterations: Annotated[int, Field(ge=1, le=20, description="Steps of the walk.")] = 3

    user_items: Annotated[CsrArrays, Stored("user_items")]  # A
    item_users: Annotated[CsrArrays, Stored("item_users")]  # Aᵀ
    user_weights: Annotated[np.ndarray, Stored("user_weights")]  # degree^-γ, scaled to at most 1
    # Row t is Gᵗ·c, from which every normalizer follows without propagating the history.
    normalizer_vectors: Annotated[np.ndarray, Stored("normalizer_vectors")]

    def compute_walks(self, data: Interactions) -> np.ndarray:
        """Return T × rows × items: a, aG, aG², …, each but the first normalized. They do not depend on η.

        `np.einsum("ert,tri->eri", model.compute_walk_coefficients(data, etas), walks)` gives the scores for any `etas`.
        """
        from recommender.kernels.linalg import transpose_matrix

        histories = self.build_history_matrix(data)
        walks = np.empty((self.params.iterations, *data.shape), np.float32)
        transposed_walks = self._compute_transposed_walks(histories, self._compute_walk_masses(histories))
        for transposed_walk, walk in zip(transposed_walks, walks, strict=True):
            transpose_matrix(transposed_walk, walk)
        return walks

    def compute_walk_coefficients(self, data: Interactions, etas: Sequence[float]) -> np.ndarray:
        """Return etas × rows × T: the coefficient of each of `compute_walks(data)` in the scores for each of `etas`."""
        masses = np.tile(self._compute_walk_masses(self.build_history_matrix(data)), (len(etas), 1))
        coefficients = self._iterate_coefficients(masses, np.repeat(etas, data.n_users))[0]
        coefficients[:, 1:] *= masses
        return coefficients.astype(np.float32).reshape(len(etas), data.n_users, self.params.iterations)

    def _fit(self, data: Interactions) -> None:
        required_bytes = 40 * data.n_pairs + count_cores() * 4 * BLOCK_SIZE * (data.n_users + 3 * data.n_items)
        require_memory(required_bytes, "link-analysis", "Use item-knn, or train on fewer users.")
        matrix = self.build_history_matrix(data).to_scipy(self.n_items).astype(np.float64)
        matrix = matrix[np.diff(matrix.indptr) > 0]
        self.user_items, self.item_users = CsrArrays.from_scipy(matrix), CsrArrays.from_scipy(matrix.T)
        log_weights = -self.params.gamma * np.log(abs(matrix).sum(axis=1))
        self.user_weights = np.exp(log_weights - log_weights.max(initial=-np.inf))
        self.normalizer_vectors = np.empty((self.params.iterations - 1, self.n_items))
        user_vector = np.ones(matrix.shape[0])
        for item_vector in self.normalizer_vectors:
            item_vector[:] = matrix.T @ (self.user_weights * user_vector)
            user_vector = matrix @ item_vector

    def _compute_walk_masses(self, histories: CsrArrays) -> np.ndarray:
        """Return rows × (T − 1): a·Gᵗ·c for each row a of `histories`."""
        masses = np.empty((histories.row_count, len(self.normalizer_vectors)))
        for step, item_vector in enumerate(self.normalizer_vectors):
            masses[:, step] = histories.sum_by_row(histories.values * item_vector[histories.indices])
        return masses

    def _iterate_coefficients(self, masses: np.ndarray, eta: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Run the iteration on the coefficients of xₜ = Σ coefficientₛ · aGˢ, given `masses` (a·Gᵗ·c).

        Return the final coefficients (rows × T) and each step's 1 / normalizer. Both are 0 for a row without scores.
        """
        coefficients = np.zeros((len(masses), masses.shape[1] + 1))
        inverse_normalizers = np.zeros_like(masses)
        coefficients[:, 0] = eta
        for step in range(masses.shape[1]):
            terms = coefficients[:, :-1] * masses
            normalizers = terms.sum(axis=1)
            is_nonzero = np.abs(normalizers) > np.maximum(1e-9 * np.abs(terms).sum(axis=1), 1e-250)
            inverse_normalizers[is_nonzero, step] = 1 / normalizers[is_nonzero]
            coefficients[:, 1:] = coefficients[:, :-1] * inverse_normalizers[:, step, None]
            coefficients[~is_nonzero] = inverse_normalizers[~is_nonzero] = 0
        return coefficients, inverse_normalizers

    def _propagate_scores(self, item_scores: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """Return x·G × scale for each column x of `item_scores` (items × histories) and its entry of `scales`."""
        from recommender.kernels.linalg import scale_rows_and_columns

        user_scores = self.user_items.multiply_dense(item_scores)
        scale_rows_and_columns(user_scores, self.user_weights, np.ascontiguousarray(scales))
        return self.item_users.multiply_dense(user_scores)

    def _to_dense_transpose(self, histories: CsrArrays) -> np.ndarray:
        transposed = np.zeros((self.n_items, histories.row_count), np.float32)
        transposed[histories.indices, histories.row_indices] = histories.values
        return transposed

    def _compute_transposed_walks(self, histories: CsrArrays, masses: np.ndarray) -> list[np.ndarray]:
        """Return an items × rows array for each step t: a, and then aGᵗ / (aGᵗ⁻¹·c)."""
        walks, previous_mass = [self._to_dense_transpose(histories)], np.ones(histories.row_count)
        for mass in masses.T:
            scales = np.divide(previous_mass, mass, out=np.zeros_like(mass), where=mass != 0)
            walks.append(self._propagate_scores(walks[-1], scales))
            previous_mass = mass
        return walks

    def _scores(self, data: Interactions) -> np.ndarray:
        from recommender.kernels.linalg import transpose_matrix

        histories = self.build_history_matrix(data)
        masses, row_indices = self._compute_walk_masses(histories), histories.row_indices
        coefficients, inverse_normalizers = self._iterate_coefficients(masses, self.params.eta)
        initial_values = (histories.values * coefficients[row_indices, 0]).astype(np.float32)
        item_scores = self._to_dense_transpose(histories.with_values(initial_values))
        for scales in inverse_normalizers.T:
            item_scores = self._propagate_scores(item_scores, scales)
            item_scores[histories.indices, row_indices] += initial_values
        scores = np.empty(data.shape, np.float32)
        transpose_matrix(item_scores, scores)
        return scores

    def _get_score_block_size(self) -> int:
        return BLOCK_SIZE

    def _contributions(self, data: Interactions, items: np.ndarray) -> np.ndarray:
        """Return the contributions with the normalizers held fixed.

        G is symmetric, so one walk from a recommended item gives its contributions for every history.
        """
        from recommender.kernels.contributions import add_walk_contributions

        histories, contributions = self.build_history_matrix(data), super()._contributions(data, items)
        coefficients = self._iterate_coefficients(self._compute_walk_masses(histories), self.params.eta)[0]
        distinct_items = np.unique(items[items >= 0])
        for start in range(0, len(distinct_items), BLOCK_SIZE):
            targets = distinct_items[start : start + BLOCK_SIZE]
            lane_count = max(len(targets), 16)  # With SIMD, 16 walks cost little more than one.
            indptr, values = np.arange(lane_count + 1), np.ones(lane_count, np.float32)
            one_hot_targets = CsrArrays(indptr, np.resize(targets, lane_count), values)
            masses = self._compute_walk_masses(one_hot_targets)
            walk_scales = np.column_stack([np.ones(lane_count), masses])
            rows, slots = np.divmod(np.flatnonzero((items >= targets[0]) & (items <= targets[-1])), items.shape[1])
            lanes = targets.searchsorted(items[rows, slots])
            for step, walk in enumerate(self._compute_transposed_walks(one_hot_targets, masses)):
                scales = coefficients[rows, step] * walk_scales[lanes, step]
                add_walk_contributions(*histories, walk, rows, slots, lanes, scales, contributions)
        return contributions
