"""katz-eig (Hietala 2015, 2.1.3): the Katz measure on a rank-k SVD, A ≈ U S Vᵀ.

scores(a) = a · V · diag(f(σ) / σ) · Vᵀ,   f(σ) = Σ (βσ)ᵗ for t = 1..T,   β = beta / σ₁
"""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from recommender.algorithms.base import Algorithm
from recommender.data.interactions import Interactions
from recommender.errors import ParameterError
from recommender.linalg.csr import CsrArrays
from recommender.linalg.svd import compute_truncated_svd
from recommender.parameters import MatrixParameters, Search
from recommender.ranking import Lists
from recommender.storage import Stored


class KatzEig(Algorithm):
    """Finds the main patterns of taste, and recommends along those that the history follows."""

    name = "katz-eig"

    class Params(MatrixParameters):
        k: Annotated[
            int, Field(ge=1, description="How many patterns of taste: the SVD's rank."), Search(1, 50, step=1)
        ] = 20
        beta: Annotated[
            float,
            Field(gt=0, le=1, description="The weight of longer paths, in units of 1/σ₁."),
            Search(0.05, 1, step=0.05),
        ] = 0.3
        iterations: Annotated[
            Annotated[int, Field(ge=1, le=100)] | None,
            Field(description="Terms of the series. Leave empty to stop at a term under 0.01, or after 10."),
        ] = None

    singular_values: Annotated[np.ndarray, Stored("singular_values")]  # σ, descending
    factors: Annotated[np.ndarray, Stored("factors")]  # V: items × k
    factor_weights: Annotated[np.ndarray, Stored("factor_weights")]  # f(σ) / σ
    items_by_norm: Annotated[np.ndarray, Stored("items_by_norm")]  # by descending norm of their factors
    sorted_norms: Annotated[np.ndarray, Stored("sorted_norms")]  # in that order
    sorted_factors: Annotated[np.ndarray, Stored("sorted_factors")]  # Vᵀ in that order, padded to a multiple of 64

    def derive_variant(self, **params: Any) -> Self:
        """Return a fitted model with a smaller `k`, or another `beta` or `iterations`, from this model's SVD."""
        model = type(self)(**self.params.model_dump() | params)
        if model.params.k > self.params.k or params.keys() - {"k", "beta", "iterations"}:
            raise ParameterError(f"A variant can change only beta, iterations, and k up to {self.params.k}.")
        vars(model).update(vars(self) | {"params": model.params})
        model._fit_from_svd(self.singular_values[: model.params.k], self.factors[:, : model.params.k])
        return model

    @property
    def term_count(self) -> int:
        """T, the length of the series. Term t is largest for the first singular value, where it equals betaᵗ."""
        return self.params.iterations or next((t for t in range(1, 10) if self.params.beta**t < 0.01), 10)

    def project_histories(self, data: Interactions) -> np.ndarray:
        """Return rows × k: a · V for each history of `data`. It is valid for every `derive_variant` too."""
        return self.build_history_matrix(data).multiply_dense(self.factors)

    def compute_user_factors(self, data: Interactions) -> np.ndarray:
        """Return rows × k, such that the scores of `data` are `user_factors @ factors.T`."""
        return self.project_histories(data) * self.factor_weights

    def select_top_from_projections(
        self, projections: np.ndarray, data: Interactions, n: int, eligible: np.ndarray, hidden: np.ndarray
    ) -> Lists:
        """Return the top `n` items for the block `data`.

        `projections` is `project_histories(data)` of this model, or of the model that it was derived from.
        """
        from recommender.kernels.top_n import select_top_from_factors

        lists, rank = Lists.allocate_empty(data.n_users, n), len(self.factor_weights)
        user_factors = projections[:, :rank] * self.factor_weights
        item_arrays = np.arange(rank, dtype=np.int32), self.sorted_factors, self.items_by_norm, self.sorted_norms
        filters = data.indptr, data.indices, hidden, eligible
        buffers = eligible.copy(), np.empty(64, np.float32)
        select_top_from_factors(user_factors, *item_arrays, *filters, *buffers, lists.items, lists.scores)
        return lists.with_personal_from_scores()

    def _fit(self, data: Interactions) -> None:
        matrix = self.build_history_matrix(data).to_scipy(self.n_items)
        self._fit_from_svd(*compute_truncated_svd(matrix, self.params.k))

    def _fit_from_svd(self, singular_values: np.ndarray, factors: np.ndarray) -> None:
        self.singular_values = singular_values
        self.factors = np.ascontiguousarray(factors, np.float32)
        ratios = self.params.beta * singular_values / singular_values.max(initial=0)
        series = sum(ratios**t for t in range(1, self.term_count + 1))
        self.factor_weights = (series / singular_values).astype(np.float32)

        norms = np.sqrt(np.einsum("ik,ik->i", self.factors, self.factors))
        self.items_by_norm = np.argsort(-norms, kind="stable").astype(np.int32)
        self.sorted_norms = norms[self.items_by_norm]
        self.sorted_factors = np.zeros((len(singular_values), (self.n_items + 63) // 64 * 64), np.float32)
        self.sorted_factors[:, : self.n_items] = self.factors[self.items_by_norm].T

    def prepare_item_subset(self, items: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.factors[items].T)

    def score_item_subset(self, data: Interactions, item_subset: np.ndarray) -> np.ndarray:
        user_factors = self.compute_user_factors(data)
        row_count, rank = user_factors.shape
        indptr, indices = np.arange(row_count + 1) * rank, np.tile(np.arange(rank, dtype=np.int32), row_count)
        return CsrArrays(indptr, indices, user_factors.ravel()).multiply_dense(item_subset)

    def _scores(self, data: Interactions) -> np.ndarray:
        item_to_column = np.empty(self.n_items, np.intp)
        item_to_column[self.items_by_norm] = np.arange(self.n_items)
        return self.score_item_subset(data, self.sorted_factors).take(item_to_column, axis=1)

    def _select_top_items(self, data: Interactions, n: int, eligible: np.ndarray, hidden: np.ndarray) -> Lists:
        return self.select_top_from_projections(self.project_histories(data), data, n, eligible, hidden)

    def _get_top_block_size(self) -> int:
        return 1024

    def _contributions(self, data: Interactions, items: np.ndarray) -> np.ndarray:
        from recommender.kernels.contributions import compute_factor_contributions

        contributions, histories = super()._contributions(data, items), self.build_history_matrix(data)
        compute_factor_contributions(*histories, self.factors, self.factor_weights, items, contributions)
        return contributions
