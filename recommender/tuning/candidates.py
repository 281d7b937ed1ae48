"""Candidate items with precomputed features, so that any feature weights can be evaluated without rescoring."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from recommender.algorithms.blend import BLOCK_SIZE, Blend
from recommender.algorithms.blend_terms import BlendTerm
from recommender.algorithms.buy_again import FEATURE_NAMES, BuyAgain
from recommender.algorithms.model_cache import FittedModelCache
from recommender.evaluation.backtest import LIST_LENGTH, EvaluationSet
from recommender.evaluation.splits import get_pair_keys
from recommender.resources import map_blocks

CANDIDATE_COUNT = 80

Weights = Mapping[str, float]


@dataclass(frozen=True, eq=False)
class CandidateFeatures:
    """The candidate items of each case of `evaluation_set`, and their feature values by name."""

    evaluation_set: EvaluationSet
    items: np.ndarray  # cases × candidates, padded with -1
    features: dict[str, np.ndarray]  # each with the shape of `items`

    def rank_candidates(self, weights: Weights) -> np.ndarray:
        """Return each case's top 10 candidates by the sum of their features, multiplied by `weights`."""
        negated_scores = np.where(self.items < 0, np.float32(np.inf), np.float32(0))
        for name, weight in weights.items():
            if weight:
                negated_scores -= np.float32(weight) * self.features[name]
        return np.take_along_axis(self.items, negated_scores.argsort(axis=1)[:, :LIST_LENGTH], axis=1)

    def with_terms(self, terms: Mapping[str, BlendTerm]) -> "CandidateFeatures":
        """Return a copy in which the scores of `terms` are added as features, or replace those of the same name."""

        def score_block(start: int, stop: int) -> np.ndarray:
            histories = self.evaluation_set.histories.slice_users(start, stop)
            return np.stack([term.score_items(histories, self.items[start:stop]) for term in terms.values()])

        scores = np.concatenate(map_blocks(score_block, len(self.evaluation_set), BLOCK_SIZE // 2), axis=1)
        return CandidateFeatures(self.evaluation_set, self.items, self.features | dict(zip(terms, scores, strict=True)))


def build_blend_features(
    model_cache: FittedModelCache, evaluation_set: EvaluationSet, retriever: Blend
) -> CandidateFeatures:
    """Return the top items of `retriever` for each case of `evaluation_set`, with their demand features."""
    items = retriever.top(evaluation_set.histories, CANDIDATE_COUNT).items
    features = {name: values[items] for name, values in model_cache.demand.features.items()}
    features["staples"] = retriever.compute_staples_feature(evaluation_set.histories, items)
    return CandidateFeatures(evaluation_set, items, features)


def build_buy_again_features(model: BuyAgain, evaluation_set: EvaluationSet) -> CandidateFeatures:
    """Return the top items of `model` for each case of `evaluation_set`, with their repurchase features."""
    histories = evaluation_set.histories
    items = model.top(histories, CANDIDATE_COUNT).items
    pair_keys = get_pair_keys(histories)
    candidate_keys = np.arange(len(evaluation_set))[:, None] * histories.n_items + items
    pair_indices = pair_keys.searchsorted(candidate_keys).clip(max=len(pair_keys) - 1)
    feature_values = model.compute_features(histories).T[:, pair_indices]
    return CandidateFeatures(evaluation_set, items, dict(zip(FEATURE_NAMES, feature_values, strict=True)))
