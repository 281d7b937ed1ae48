"""Content-based filtering (Bootkrajang 2017): ranks items by the similarity of their features to the user's profile.

The profile is the mean of the history's item features. With ratings, each feature holds the mean of (rating − the
user's mean rating) over the items that have it.
"""

from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from recommender.algorithms.base import BLOCK_CELLS, Algorithm
from recommender.data.interactions import Interactions
from recommender.errors import DataError
from recommender.features.content import build_content_features
from recommender.linalg.csr import CsrArrays
from recommender.linalg.normalization import compute_reciprocal
from recommender.parameters import MatrixParameters, Search
from recommender.storage import Stored


class Content(Algorithm):
    """Recommends what the catalogue describes alike, also items that nobody has bought."""

    name = "content"

    class Params(MatrixParameters):
        similarity: Annotated[
            Literal["cosine", "minkowski"], Field(description="The cosine, or 1 / (1 + Minkowski distance).")
        ] = "cosine"
        h: Annotated[float, Field(ge=1, le=10, description="Minkowski: the order. 1 is Manhattan, 2 Euclidean.")] = 2.0
        text_weight: Annotated[
            float,
            Field(ge=0, le=100, description="What the name and description count for, where a label counts 1."),
            Search(0.25, 8, log=True),
        ] = 2.0

    item_features: Annotated[CsrArrays, Stored("item_features")]  # items × features
    feature_items: Annotated[CsrArrays, Stored("feature_items")]  # its transpose
    inverse_norms: Annotated[np.ndarray, Stored("inverse_norms")]  # per item
    power_sums: Annotated[np.ndarray, Stored("power_sums")]  # each item's Σ|feature|ʰ

    def build_history_matrix(self, data: Interactions) -> CsrArrays:
        return self._build_rating_matrix(data) if self.params.form == "ratings" else super().build_history_matrix(data)

    def build_user_profiles(self, data: Interactions) -> np.ndarray:
        """Return rows × features: the profile of each history of `data`."""
        weights, normalizers = self._compute_profile_weights(data)
        return weights.multiply_sparse(self.item_features, self.feature_items.row_count) * normalizers

    def _fit(self, data: Interactions) -> None:
        if data.catalogue is None or not data.catalogue.has_content:
            raise DataError("content needs a catalogue with names, descriptions, categories, brands or tags.")
        features = build_content_features(data.catalogue, self.n_items, self.params.text_weight)
        self.item_features, self.feature_items = CsrArrays.from_scipy(features), CsrArrays.from_scipy(features.T)
        self.inverse_norms = compute_reciprocal(np.sqrt(self.item_features.compute_power_sums(2))).astype(np.float32)
        self.power_sums = self.item_features.compute_power_sums(self.params.h)

    def _compute_profile_weights(self, data: Interactions) -> tuple[CsrArrays, np.ndarray]:
        """Return the weight of each history item in the profile, and the factors that turn the sum into a mean.

        The factors are rows × 1, or with ratings rows × features.
        """
        histories = self.build_history_matrix(data)
        if self.params.form != "ratings":
            return histories, compute_reciprocal(histories.sum_by_row(histories.values)).astype(np.float32)[:, None]
        feature_count, binary = self.feature_items.row_count, histories.with_values(histories.values != 0)
        centred = histories.with_values(histories.compute_deviations())
        # Equal ratings, or ratings that cancel on every feature, give no signal. Those users get the unweighted mean.
        has_signal = np.abs(centred.multiply_sparse(self.item_features, feature_count)).max(axis=1, initial=0) > 1e-5
        normalizers = compute_reciprocal(binary.multiply_sparse(self._binary_item_features, feature_count))
        normalizers[~has_signal] = compute_reciprocal(binary.sum_by_row(binary.values))[~has_signal, None]
        weights = np.where(has_signal[histories.row_indices], centred.values, binary.values)
        return histories.with_values(weights), normalizers

    @cached_property
    def _binary_item_features(self) -> CsrArrays:
        return self.item_features.with_values(np.ones_like(self.item_features.values))

    def prepare_item_subset(self, items: np.ndarray) -> list[Any]:
        feature_items = CsrArrays.from_scipy(self.feature_items.to_scipy(self.n_items)[:, items])
        return [feature_items, self.inverse_norms[items], self.power_sums[items]]

    def score_item_subset(self, data: Interactions, item_subset: list[Any]) -> np.ndarray:
        feature_items, inverse_norms, power_sums = item_subset
        profiles = CsrArrays.from_dense(self.build_user_profiles(data))
        profile_norms = np.sqrt(profiles.compute_power_sums(2))
        if self.params.similarity == "minkowski":
            distances = profiles.compute_minkowski_distances(feature_items, power_sums, self.params.h)
            return (profile_norms > 0)[:, None] / (1 + distances)
        unit_profiles = profiles.with_values(profiles.values / profile_norms[profiles.row_indices])
        scores = unit_profiles.multiply_sparse(feature_items, len(power_sums))
        scores *= inverse_norms
        return scores

    def _scores(self, data: Interactions) -> np.ndarray:
        return self.score_item_subset(data, [self.feature_items, self.inverse_norms, self.power_sums])

    def _contributions(self, data: Interactions, items: np.ndarray) -> np.ndarray:
        """Return each pair's share of the cosine, also when the items were ranked by distance."""
        from recommender.kernels.contributions import compute_content_contributions

        contributions, profiles = super()._contributions(data, items), self.build_user_profiles(data)
        weights, normalizers = self._compute_profile_weights(data)
        inverse_profile_norms = compute_reciprocal(np.linalg.norm(profiles, axis=1, keepdims=True))
        scales = np.broadcast_to(normalizers, profiles.shape) * inverse_profile_norms
        feature_buffer = np.zeros(profiles.shape[1], np.float32)
        compute_content_contributions(*weights, *self.item_features, scales, items, feature_buffer, contributions)
        return contributions * self.inverse_norms[items][weights.row_indices]

    def _get_score_block_size(self) -> int:
        return max(BLOCK_CELLS // (self.n_items + self.feature_items.row_count), 1)

    def _get_contribution_block_size(self, data: Interactions, n: int) -> int:
        return self._get_score_block_size()
