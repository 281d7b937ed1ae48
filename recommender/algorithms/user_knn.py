"""User-based collaborative filtering (Bootkrajang 2017). With weights w for the history's nearest users:

ratings:   the user's mean + Σ w·(neighbour's rating − neighbour's mean) / Σ|w|, over those who rated the item
otherwise: Σ w over the neighbours who have the item
"""

from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError, model_validator

from recommender import ranking
from recommender.algorithms.base import BLOCK_CELLS, Algorithm
from recommender.data.interactions import Interactions
from recommender.linalg.csr import CsrArrays
from recommender.linalg.normalization import compute_reciprocal
from recommender.parameters import Choices, MatrixParameters, Search
from recommender.resources import map_blocks, require_memory
from recommender.storage import Stored

MIN_POSITIVE_RATING = 3  # The threshold of `round_ratings`.


class UserKnn(Algorithm):
    """Recommends what the most similar users have, and predicts ratings."""

    name = "user-knn"

    class Params(MatrixParameters):
        similarity: Annotated[
            Literal["cosine", "pearson", "jaccard", "minkowski"],
            Field(description="How two users are compared."),
            Choices(("cosine", "pearson", "jaccard")),
        ] = "cosine"
        k: Annotated[int, Field(ge=1, description="How many of the nearest users vote."), Search(5, 500, log=True)] = 80
        h: Annotated[float, Field(ge=1, le=10, description="Minkowski: the order. 1 is Manhattan, 2 Euclidean.")] = 2.0
        weighting: Annotated[
            Literal["equal", "distance"], Field(description="Minkowski: a neighbour counts 1, or 1 / (1 + distance).")
        ] = "equal"
        round_ratings: Annotated[bool, Field(description="Ratings of 3 and up become 1, and the rest unrated.")] = False
        center: Annotated[bool, Field(description="Subtract each user's mean rating before comparing users.")] = False

        @model_validator(mode="before")
        @classmethod
        def _infer_ratings_form(cls, values: dict[str, Any]) -> dict[str, Any]:
            with suppress(ValidationError):  # The field's own validation reports a value that is not a boolean.
                if any(
                    TypeAdapter(bool).validate_python(values.get(key, False)) for key in ("round_ratings", "center")
                ):
                    return {"form": "ratings"} | values
            return values

        @model_validator(mode="after")
        def _check_rating_options(self) -> Self:
            if self.round_ratings and self.center:
                raise ValueError("Rounded ratings are all equal, so choose round_ratings or center, not both")
            if (self.round_ratings or self.center) and self.form != "ratings":
                raise ValueError("round_ratings and center need form=ratings")
            return self

    n_users: Annotated[int, Stored("n_users")]
    # The training row of each candidate neighbour. They are sorted by fingerprint, so ties do not depend on row order.
    neighbour_users: Annotated[np.ndarray, Stored("neighbour_users")]
    hash_weights: Annotated[np.ndarray, Stored("hash_weights")]  # a random number per item
    fingerprints: Annotated[np.ndarray, Stored("fingerprints")]  # each neighbour's row · hash_weights, ascending
    user_items: Annotated[CsrArrays, Stored("user_items")]  # neighbours × items
    votes: Annotated[np.ndarray, Stored("votes")]  # per entry of `user_items`: its deviation from the user's mean, or 1
    # The transpose of `_to_comparison_matrix(user_items)`, and that matrix's row sums of values and of squares (under
    # Minkowski, of powers of h).
    comparison_columns: Annotated[CsrArrays, Stored("comparison_columns")]
    comparison_sums: Annotated[np.ndarray, Stored("comparison_sums")]
    comparison_power_sums: Annotated[np.ndarray, Stored("comparison_power_sums")]

    @property
    def predicts_ratings(self) -> bool:
        """Whether the scores are predicted ratings."""
        return self.params.form == "ratings" and not self.params.round_ratings

    def build_history_matrix(self, data: Interactions) -> CsrArrays:
        if self.params.form != "ratings":
            return super().build_history_matrix(data)
        if not self.params.round_ratings:
            return self._build_rating_matrix(data)
        ratings = data.to_csr("ratings", default_rating=MIN_POSITIVE_RATING)
        return ratings.with_values(ratings.values >= MIN_POSITIVE_RATING)

    def compute_similarities(self, data: Interactions) -> np.ndarray:
        """Return the similarity of each history of `data` to each training user. Minkowski gives 1 / (1 + distance)."""
        similarities = np.zeros((data.n_users, self.n_users), np.float32)
        similarities[:, self.neighbour_users] = self._compute_neighbour_similarities(self.build_history_matrix(data))
        return similarities

    def predict_ratings(self, data: Interactions, pairs: Interactions) -> np.ndarray | None:
        """Return the predicted rating of each of `pairs`, given the histories `data`.

        Where no neighbour rated the item, it is the user's mean rating, or the global mean for an empty history.
        """
        if not self.predicts_ratings:
            return None
        self._check_histories(data)

        def predict_block(start: int, stop: int) -> np.ndarray:
            histories = self.build_history_matrix(data.slice_users(start, stop))
            block_pairs = pairs.slice_users(start, stop)
            has_ratings = histories.sum_by_row(histories.values != 0) > 0
            means = np.where(has_ratings, histories.compute_row_means(), self.mean_rating or 0)
            deviations = self._aggregate_votes(self._find_neighbours(histories))
            return means[block_pairs.pair_users] + deviations[block_pairs.pair_users, block_pairs.indices]

        return np.concatenate(map_blocks(predict_block, data.n_users, self._get_score_block_size()))

    def _fit(self, data: Interactions) -> None:
        from scipy import sparse

        require_memory(80 * data.n_pairs, "user-knn", "Use item-knn, or train on fewer users.")
        histories, self.n_users = self.build_history_matrix(data), data.n_users
        self.hash_weights = np.random.default_rng(0).random(self.n_items)
        fingerprints = self._compute_fingerprints(histories)
        active_users = np.flatnonzero(histories.sum_by_row(histories.values != 0))
        self.neighbour_users = active_users[np.argsort(fingerprints[active_users], kind="stable")]
        self.fingerprints = fingerprints[self.neighbour_users]
        self.user_items = CsrArrays.from_scipy(histories.to_scipy(self.n_items)[self.neighbour_users])
        votes = self.user_items.compute_deviations() if self.predicts_ratings else np.ones_like(self.user_items.values)
        self.votes = votes.astype(np.float32)

        comparison = self._to_comparison_matrix(self.user_items)
        # `to_scipy` would drop explicit zeros, and a rating that equals the user's mean must keep its entry.
        transposed = sparse.csc_array(comparison[::-1], shape=(self.n_items, comparison.row_count))
        self.comparison_columns = CsrArrays.from_scipy(transposed)
        self.comparison_sums = comparison.sum_by_row(comparison.values)
        exponent = self.params.h if self.params.similarity == "minkowski" else 2
        self.comparison_power_sums = comparison.compute_power_sums(exponent)

    def _compute_fingerprints(self, histories: CsrArrays) -> np.ndarray:
        """Return a hash of each row of `histories`, which is equal for equal rows."""
        return histories.sum_by_row(histories.values * self.hash_weights[histories.indices])

    def _to_comparison_matrix(self, histories: CsrArrays) -> CsrArrays:
        """Return `histories` as the similarity measure compares them: binarized, mean-centred or unchanged."""
        if self.params.similarity == "jaccard":
            return histories.with_values(histories.values != 0)
        if self.params.center or (self.params.similarity == "pearson" and self.predicts_ratings):
            return histories.with_values(histories.compute_deviations())
        return histories

    def _compute_neighbour_similarities(self, histories: CsrArrays) -> np.ndarray:
        """Return the similarity of each row of `histories` to each of `neighbour_users`."""
        queries, neighbour_count = self._to_comparison_matrix(histories), len(self.neighbour_users)
        neighbour_sums, neighbour_power_sums = self.comparison_sums, self.comparison_power_sums
        if self.params.similarity == "minkowski":
            distances = queries.compute_minkowski_distances(
                self.comparison_columns, neighbour_power_sums, self.params.h
            )
            return 1 / (1 + distances)
        similarities = queries.multiply_sparse(self.comparison_columns, neighbour_count)
        query_sums, query_squares = queries.sum_by_row(queries.values), queries.compute_power_sums(2)
        match self.params.similarity:
            case "jaccard":
                similarities /= (
                    query_sums.astype(np.float32)[:, None] + neighbour_sums.astype(np.float32) - similarities
                )
            case "cosine":
                similarities *= _compute_inverse_sqrt(query_squares)[:, None]
                similarities *= _compute_inverse_sqrt(neighbour_power_sums)
            case "pearson" if self.predicts_ratings:  # over the co-rated items
                squared, binary = queries.with_values(queries.values**2), histories.with_values(histories.values != 0)
                query_variances = squared.multiply_sparse(self._binary_comparison_columns, neighbour_count)
                neighbour_variances = binary.multiply_sparse(self._squared_comparison_columns, neighbour_count)
                similarities *= _compute_inverse_sqrt(query_variances) * _compute_inverse_sqrt(neighbour_variances)
            case "pearson":  # over all items, since binary rows have no variance on their common items
                similarities -= np.outer(query_sums, neighbour_sums / self.n_items)
                similarities *= _compute_inverse_sqrt(query_squares - query_sums**2 / self.n_items)[:, None]
                similarities *= _compute_inverse_sqrt(neighbour_power_sums - neighbour_sums**2 / self.n_items)
        return similarities

    @cached_property
    def _binary_comparison_columns(self) -> CsrArrays:
        return self.comparison_columns.with_values(np.ones_like(self.comparison_columns.values))

    @cached_property
    def _squared_comparison_columns(self) -> CsrArrays:
        return self.comparison_columns.with_values(self.comparison_columns.values**2)

    @cached_property
    def _binary_user_items(self) -> CsrArrays:
        return self.user_items.with_values(np.ones_like(self.votes))

    def _find_neighbours(self, histories: CsrArrays) -> CsrArrays:
        """Return rows × `neighbour_users`, with the weights of each history's `k` nearest neighbours.

        One training row that equals the history is taken to be the same user, and is excluded.
        """
        similarities = self._compute_neighbour_similarities(histories)
        similarities[similarities == 0] = -np.inf
        similarities[histories.sum_by_row(histories.values != 0) == 0] = -np.inf
        fingerprints = self._compute_fingerprints(histories)
        first_matches = self.fingerprints.searchsorted(fingerprints)
        matched_rows = np.flatnonzero(first_matches < self.fingerprints.searchsorted(fingerprints, "right"))
        similarities[matched_rows, first_matches[matched_rows]] = -np.inf

        k = max(min(self.params.k, len(self.neighbour_users)), 1)
        empty_histories = Interactions.from_lists([[]] * histories.row_count, len(self.neighbour_users))
        nearest = ranking.select_top_items(similarities, empty_histories, k)
        is_neighbour = nearest.items >= 0
        indptr = np.concatenate([[0], is_neighbour.sum(axis=1).cumsum()])
        neighbours = CsrArrays(indptr, nearest.items[is_neighbour], nearest.scores[is_neighbour])
        if self.params.similarity == "minkowski" and self.params.weighting == "equal":
            return neighbours.with_values(np.ones_like(neighbours.values))
        return neighbours

    def _aggregate_votes(self, neighbours: CsrArrays) -> np.ndarray:
        """Return rows × items: the weighted sum of the votes of `neighbours`, or for ratings their weighted mean."""
        totals = neighbours.multiply_sparse(self.user_items.with_values(self.votes), self.n_items)
        return totals * self._compute_inverse_weight_sums(neighbours) if self.predicts_ratings else totals

    def _compute_inverse_weight_sums(self, neighbours: CsrArrays) -> np.ndarray:
        """Return rows × items: 1 / Σ|w| over the `neighbours` who rated the item."""
        absolute_weights = neighbours.with_values(np.abs(neighbours.values))
        return compute_reciprocal(absolute_weights.multiply_sparse(self._binary_user_items, self.n_items))

    def _scores(self, data: Interactions) -> np.ndarray:
        histories = self.build_history_matrix(data)
        neighbours = self._find_neighbours(histories)
        scores = self._aggregate_votes(neighbours)
        if self.predicts_ratings:
            scores += (histories.compute_row_means() * (np.diff(neighbours.indptr) > 0)).astype(np.float32)[:, None]
        return scores

    def _contributions(self, data: Interactions, items: np.ndarray) -> np.ndarray:
        """Return each neighbour's vote, divided among the items that it shares with the history.

        For ratings, the contributions exclude the user's mean.
        """
        from recommender.kernels.contributions import add_neighbour_contributions

        histories, contributions = self.build_history_matrix(data), super()._contributions(data, items)
        neighbours, overlap_buffer = self._find_neighbours(histories), np.empty(data.n_pairs)
        add_neighbour_contributions(
            *histories, *neighbours, *self.user_items, self.votes, items, overlap_buffer, contributions
        )
        if self.predicts_ratings:
            inverse_weight_sums = np.take_along_axis(self._compute_inverse_weight_sums(neighbours), items, axis=1)
            contributions *= inverse_weight_sums[histories.row_indices]
        return contributions

    def _get_score_block_size(self) -> int:
        return max(BLOCK_CELLS // (2 * len(self.neighbour_users) + self.n_items + 1), 1)

    def _get_contribution_block_size(self, data: Interactions, n: int) -> int:
        return self._get_score_block_size()


def _compute_inverse_sqrt(values: np.ndarray) -> np.ndarray:
    """Return `1 / sqrt(values)` as float32, with 0 where a value is not positive."""
    return compute_reciprocal(np.sqrt(np.maximum(values, 0))).astype(np.float32, copy=False)
