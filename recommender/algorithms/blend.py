"""A weighted sum of member models' log-scaled scores (see `blend_terms`) and of demand features:

    score = Σ weight · log(1 + max(0, s) · discount / scale) + Σ weight · feature

The features are on a log scale (see `recommender.features.demand`). On a large catalogue most members score only the
most popular items, and the item neighbours cover the long tail. Content similarity is the fallback where sales are
missing: for cold-start items, and for a history that gives the other members no signal.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from recommender import ranking
from recommender.algorithms.blend_terms import (
    COSINE_SCALE,
    BlendTerm,
    DenseTerm,
    NeighbourTerm,
    allocate_neighbour_buffers,
)
from recommender.algorithms.ease import Ease
from recommender.algorithms.item_knn import ItemKnn
from recommender.algorithms.model_cache import AlgorithmConfig, CompositeAlgorithm, FittedModelCache
from recommender.data.interactions import Interactions
from recommender.data.pairs import ValueTransform
from recommender.features.demand import TEMPORAL_FEATURES, DemandFeatures
from recommender.parameters import Parameters, Search
from recommender.ranking import Lists
from recommender.storage import Stored

MEMBERS = ("ease", "recent_ease", "item_knn", "order_ease", "order_knn", "katz_eig", "link_analysis")
MAX_COLD_ITEMS = 1000  # This bounds the cost of the content term.
FALLBACK_CONTENT_WEIGHT = 8.0  # Enough for content similarity to outweigh popularity.
BLOCK_SIZE = 256

Weight = Annotated[float, Field(ge=0, le=20)]
SignedWeight = Annotated[float, Field(ge=-20, le=20)]
WEIGHT_RANGE = Search(0, 2, step=0.2)


class Blend(CompositeAlgorithm):
    """Several models at once, with what is popular and what is rising. Automatic training sets the weights."""

    name = "blend"

    class Params(Parameters):
        ease: Annotated[Weight, Field(description="EASE on whole histories."), WEIGHT_RANGE] = 1.0
        recent_ease: Annotated[Weight, Field(description="EASE on histories weighted by age."), WEIGHT_RANGE] = 0.5
        item_knn: Annotated[Weight, Field(description="Item neighbours, which reach the long tail."), WEIGHT_RANGE] = (
            0.4
        )
        order_ease: Annotated[Weight, Field(description="EASE on single orders, guests' included.")] = 0.0
        order_knn: Annotated[Weight, Field(description="Item neighbours within orders, guests' included.")] = 0.1
        katz_eig: Annotated[Weight, Field(description="katz-eig, with `k`.")] = 0.0
        link_analysis: Annotated[Weight, Field(description="link-analysis, with `gamma` and `eta`.")] = 0.0
        content: Annotated[Weight, Field(description="Likeness in the catalogue.")] = 0.0
        cold: Annotated[Weight, Field(description="More of that, for new items with few or no sales.")] = 2.0
        popularity: Annotated[Weight, Field(description="The item's buyers."), Search(0, 1, step=0.1)] = 0.3
        staples: Annotated[SignedWeight, Field(description="Less popularity for long histories, more for short.")] = 0.1
        loyalty: Annotated[SignedWeight, Field(description="How often the item's buyers come back for more.")] = 0.0
        trend: Annotated[SignedWeight, Field(description="The rise in first-time buyers."), WEIGHT_RANGE] = 0.3
        surge: Annotated[SignedWeight, Field(description="The rise in sales over the last few days.")] = 0.25
        burst: Annotated[SignedWeight, Field(description="Sales that fall in a few weeks, as after a launch.")] = 0.2
        season: Annotated[SignedWeight, Field(description="The rise in sales at this time last year.")] = 0.3
        discount: Annotated[
            float, Field(ge=0, le=1, description="The power of an item's buyers by which members' scores are divided.")
        ] = 0.4
        smoothing: Annotated[
            float, Field(gt=0, le=1000, description="EASE's λ, in units of the mean item's buyers.")
        ] = 15.0
        half_life: Annotated[float, Field(ge=0.01, description="Days after which a recent event counts half.")] = 120.0
        max_items: Annotated[int, Field(ge=1, description="Most members score this many best-sellers.")] = 3000
        neighbours: Annotated[int, Field(ge=1, description="Neighbours kept per item.")] = 200
        k: Annotated[int, Field(ge=1, description="katz-eig's rank.")] = 20
        gamma: Annotated[float, Field(ge=-10, le=10, description="link-analysis's γ.")] = 1.0
        eta: Annotated[float, Field(ge=-1000, le=1000, description="link-analysis's η.")] = 1.0

    # The collaborative members.
    dense_terms: Annotated[list[DenseTerm], Stored("dense_terms")]
    neighbour_terms: Annotated[list[NeighbourTerm], Stored("neighbour_terms")]
    # Content similarity for a history with collaborative signal, and for one without.
    content_term: Annotated[DenseTerm | None, Stored("content_term")]
    fallback_term: Annotated[DenseTerm | None, Stored("fallback_term")]
    # The items that some dense term scores, and each item's index among them or -1.
    dense_items: Annotated[np.ndarray, Stored("dense_items")]
    dense_columns: Annotated[np.ndarray, Stored("dense_columns")]
    # For each of `dense_items`, its log popularity above that of the least popular head item.
    excess_popularity: Annotated[np.ndarray, Stored("excess_popularity")]
    mean_history_length: Annotated[float, Stored("mean_history_length")]
    # The weighted sum of the demand features, and its replacement for a history without collaborative signal.
    prior_scores: Annotated[np.ndarray, Stored("prior_scores")]
    fallback_scores: Annotated[np.ndarray, Stored("fallback_scores")]
    # The larger of the item's popularity lift and trend lift over an average item, and whether that is the trend lift.
    prior_lift: Annotated[np.ndarray, Stored("prior_lift")]
    is_trending: Annotated[np.ndarray, Stored("is_trending")]
    _fit_count = 0  # Part of the memoization key, so that a history does not reuse the scales of an earlier fit.

    def get_member_config(self, name: str, model_cache: FittedModelCache) -> AlgorithmConfig:
        """Return the configuration of the model that the parameter `name` weights, for the data of `model_cache`."""
        params = self.params
        half_life = params.half_life if model_cache.data.has_times else None
        match name:
            case "ease":
                return self._get_ease_config(model_cache.data, None)
            case "recent_ease":
                return self._get_ease_config(model_cache.data, half_life, "log" if half_life else "binary")
            case "order_ease":
                return self._get_ease_config(model_cache.order_data, half_life, on_orders=True)
            case "item_knn":
                return AlgorithmConfig.from_params(
                    "item-knn", similarity="rp3beta", alpha=0.8, k=params.neighbours, half_life=half_life
                )
            case "order_knn":
                return AlgorithmConfig.from_params(
                    "item-knn", k=(params.neighbours + 1) // 2, half_life=half_life, on_orders=True
                )
            case "katz_eig":
                return AlgorithmConfig.from_params("katz-eig", k=params.k, half_life=half_life and 1.5 * half_life)
            case "link_analysis":
                return AlgorithmConfig.from_params(
                    "link-analysis", gamma=params.gamma, eta=params.eta, half_life=half_life
                )
        return AlgorithmConfig.from_params("content", half_life=half_life)

    def build_term(self, name: str, model_cache: FittedModelCache, weight: float = 1.0) -> BlendTerm:
        """Return the score term of the member `name`, or of "content" or "cold", scaled by `weight`."""
        if name == "content":
            return self._build_content_term(model_cache, content_weight=weight, cold_weight=0)
        if name == "cold":
            return self._build_content_term(model_cache, content_weight=0, cold_weight=weight)
        model, demand = model_cache.get_or_fit(self.get_member_config(name, model_cache)), model_cache.demand
        discounts = ((demand.buyer_counts + 10) ** -self.params.discount).astype(np.float32)
        if isinstance(model, ItemKnn):
            return NeighbourTerm(model, discounts, weight, float(max(min(model.n_items, self.params.max_items), 1)))
        head_items = model.head_items if isinstance(model, Ease) else self._select_head_items(demand)
        return DenseTerm.from_model(model, head_items, discounts, weight)

    def compute_staples_feature(self, data: Interactions, items: np.ndarray) -> np.ndarray:
        """Return the feature that the parameter `staples` weights, for `items` (rows × n) and the histories `data`."""
        excess_popularity = np.append(self.excess_popularity, np.float32(0))[self.dense_columns[items]]
        return self._compute_length_factors(data) * excess_popularity

    def _fit_from_cache(self, model_cache: FittedModelCache) -> None:
        self._fit_count += 1
        self._fit_terms(model_cache)
        self._fit_dense_columns(model_cache)
        self._fit_prior(model_cache.demand)

    def _fit_terms(self, model_cache: FittedModelCache) -> None:
        """Build the term of each member with a non-zero weight, and the content terms if the catalogue has content."""
        params, catalogue = self.params, model_cache.data.catalogue
        terms = [self.build_term(name, model_cache, weight) for name in MEMBERS if (weight := getattr(params, name))]
        self.dense_terms = [term for term in terms if isinstance(term, DenseTerm)]
        self.neighbour_terms = [term for term in terms if isinstance(term, NeighbourTerm)]
        self.content_term = self.fallback_term = None
        if catalogue and catalogue.has_content:
            content_model = model_cache.get_or_fit(self.get_member_config("content", model_cache))
            all_items = ranking.get_item_range(self.n_items)
            self.fallback_term = DenseTerm.from_model(content_model, all_items, 1, FALLBACK_CONTENT_WEIGHT)
            content_term = self._build_content_term(model_cache, params.content, params.cold)
            self.content_term = content_term if len(content_term.column_items) else None

    def _fit_dense_columns(self, model_cache: FittedModelCache) -> None:
        """Assign a column to each item that a dense term scores, and compute the inputs of the `staples` feature."""
        data, head_items = model_cache.data, self._select_head_items(model_cache.demand)
        term_items = [term.column_items for term in [*self.dense_terms, self.content_term] if term]
        self.dense_items = np.unique(np.concatenate([head_items, *term_items]))
        self.dense_columns = np.full(self.n_items, -1, np.int32)
        self.dense_columns[self.dense_items] = np.arange(len(self.dense_items))
        popularity = model_cache.demand.features["popularity"]
        min_head_popularity = popularity[head_items].min() if len(head_items) else 0
        self.excess_popularity = np.maximum(popularity[self.dense_items] - min_head_popularity, 0)
        self.mean_history_length = max(data.n_pairs, 1) / max(int(np.count_nonzero(np.diff(data.indptr))), 1)

    def _fit_prior(self, demand: DemandFeatures) -> None:
        """Compute the non-personal part of each item's score from the features of `demand`."""
        params, features, popularity = self.params, demand.features, demand.features["popularity"]
        temporal_scores = sum(np.float32(getattr(params, name)) * features[name] for name in TEMPORAL_FEATURES)
        static_scores = np.float32(params.popularity) * popularity + np.float32(params.loyalty) * features["loyalty"]
        self.prior_scores, self.fallback_scores = static_scores + temporal_scores, popularity + temporal_scores
        buyer_shares = (demand.buyer_counts + 1e-9) / (demand.buyer_counts + 1e-9).sum()
        static_lift, temporal_lift = (scores - scores @ buyer_shares for scores in (static_scores, temporal_scores))
        self.prior_lift = np.maximum(static_lift, temporal_lift).astype(np.float32)
        self.is_trending = temporal_lift > np.maximum(static_lift, 0)

    def _select_head_items(self, demand: DemandFeatures) -> np.ndarray:
        """Return the `max_items` items with the most buyers, in ascending index order."""
        return np.sort(np.argsort(-demand.buyer_counts, kind="stable")[: self.params.max_items]).astype(np.int32)

    def _build_content_term(
        self, model_cache: FittedModelCache, content_weight: float, cold_weight: float
    ) -> DenseTerm:
        """Return the content term over the head items and the cold-start items, which get `cold_weight` in addition."""
        cold_start_weights, weights = model_cache.demand.cold_start_weights, np.zeros(model_cache.data.n_items)
        cold_items = np.argsort(-cold_start_weights, kind="stable")[:MAX_COLD_ITEMS]
        cold_items = cold_items[cold_start_weights[cold_items] > 0.05]
        weights[np.union1d(self._select_head_items(model_cache.demand), cold_items)] = content_weight
        weights[cold_items] += cold_weight * cold_start_weights[cold_items]
        content_model = model_cache.get_or_fit(self.get_member_config("content", model_cache))
        return DenseTerm.from_model(content_model, np.flatnonzero(weights), 1, weights)

    def _get_ease_config(
        self, data: Interactions, half_life: float | None, form: ValueTransform = "binary", on_orders: bool = False
    ) -> AlgorithmConfig:
        """Return the configuration of an EASE member, whose λ is `smoothing` × the mean diagonal of its Gram matrix."""
        matrix, max_items = data.to_csr(form, half_life), self.params.max_items
        diagonal = np.sort(np.bincount(matrix.indices, matrix.values**2))[-max_items:]
        regularization = self.params.smoothing * diagonal.sum() / max(np.count_nonzero(diagonal), 1)
        return AlgorithmConfig.from_params(
            "ease",
            regularization=float(f"{float(np.clip(regularization, 0.01, 1e9)):.3g}"),
            form=form,
            half_life=half_life,
            max_items=max_items,
            on_orders=on_orders,
        )

    def _compute_length_factors(self, data: Interactions) -> np.ndarray:
        """Return rows × 1 of log(mean history length / history length), which is positive for short histories."""
        lengths = np.maximum(data.indptr[1:] - data.indptr[:-1], 1)
        return np.log(self.mean_history_length / lengths).clip(-2, 3).astype(np.float32)[:, None]

    def _score_and_rank(
        self, data: Interactions, n: int, eligible: np.ndarray, hidden: np.ndarray, score_buffer: np.ndarray
    ) -> Lists:
        """Return the top `n` items for each history of `data`.

        `score_buffer` receives all scores if it has a row for each history. With one row, it is scratch space.
        """
        from recommender.kernels.blending import select_top_from_blend

        lists, all_items = Lists.allocate_empty(data.n_users, n), ranking.get_item_range(self.n_items)
        dense_scores = np.float32(self.params.staples) * self._compute_length_factors(data) * self.excess_popularity
        scales = np.empty((len(self.dense_terms) + 2, data.n_users))  # The last two rows are the neighbour terms'.
        for index, term in enumerate(self.dense_terms):
            scales[index] = term.add_scores(data, dense_scores, self.dense_columns)
        if self.content_term:
            self.content_term.add_scores(data, dense_scores, self.dense_columns)
        operands = [term.get_kernel_operands(data) for term in self.neighbour_terms]
        operands += [NeighbourTerm.create_empty_operands(data)] * 2
        select_top_from_blend(
            self.prior_scores,
            self.dense_items,
            dense_scores,
            operands[0],
            operands[1],
            *allocate_neighbour_buffers(self.n_items),
            score_buffer,
            scales[-2:],
            (all_items, data.indptr, data.indices, hidden, eligible),
            lists.items,
            lists.scores,
        )
        # `_contributions` reuses the scales of a single history.
        lists.personal[:] = data.memoize_result((self, self._fit_count), lambda: scales).any(axis=0)

        rows_without_signal, block_size = np.flatnonzero(~lists.personal), super()._get_score_block_size()
        for start in range(0, len(rows_without_signal), block_size):
            rows = rows_without_signal[start : start + block_size]
            block, scores = data.select(rows), np.tile(self.fallback_scores, (len(rows), 1))
            if self.fallback_term:
                lists.personal[rows] = self.fallback_term.add_scores(block, scores, all_items) > 0
            fallback = ranking.select_top_items(scores, block, n, eligible, hidden[np.isin(data.pair_users, rows)])
            lists.items[rows], lists.scores[rows] = fallback.items, fallback.scores
            if len(score_buffer) == data.n_users:
                score_buffer[rows] = scores
        return lists

    def _scores(self, data: Interactions) -> np.ndarray:
        scores = np.empty(data.shape, np.float32)
        self._score_and_rank(data, 1, np.ones(self.n_items, bool), np.zeros(data.n_pairs, bool), scores)
        return scores

    def _select_top_items(self, data: Interactions, n: int, eligible: np.ndarray, hidden: np.ndarray) -> Lists:
        return self._score_and_rank(data, n, eligible, hidden, np.empty((1, self.n_items), np.float32))

    def _get_top_block_size(self) -> int:
        return BLOCK_SIZE

    def _contributions(self, data: Interactions, items: np.ndarray) -> np.ndarray:
        """Return contributions that sum to the score minus the demand features."""
        terms: list[BlendTerm] = [*self.dense_terms, *self.neighbour_terms]
        scales = data.memoize_result(
            (self, self._fit_count), lambda: np.array([term.compute_scales(data) for term in terms], float)
        )
        contributions, has_signal = super()._contributions(data, items), np.zeros(data.n_users, bool)
        for term, term_scales in zip(terms, scales, strict=False):
            term.add_contributions(data, term_scales, items, contributions)
            has_signal |= term_scales > 0
        for content_term, row_mask in ((self.content_term, has_signal), (self.fallback_term, ~has_signal)):
            if content_term and row_mask.any() and (content_term.item_to_column[items] >= 0).any():
                content_term.add_contributions(data, row_mask * COSINE_SCALE, items, contributions)
        return contributions

    def _select_reasons(self, data: Interactions, items: np.ndarray, contributions: np.ndarray) -> np.ndarray:
        """Return the reasons, with -1 also where the item's `prior_lift` exceeds the history's total contribution."""
        reasons = super()._select_reasons(data, items, contributions)
        nonempty_rows = np.flatnonzero(np.diff(data.indptr))
        personal_scores = np.zeros(items.shape, np.float32)
        personal_scores[nonempty_rows] = np.add.reduceat(contributions, data.indptr[nonempty_rows])
        return np.where(personal_scores < self.prior_lift[items], np.int32(-1), reasons)

    def _get_contribution_block_size(self, data: Interactions, n: int) -> int:
        return min(super()._get_contribution_block_size(data, n), BLOCK_SIZE)
