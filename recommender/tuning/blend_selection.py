"""Model selection for a blend: select its members on the latest fold, and fit their weights on all folds."""

from functools import partial
from typing import Any, NamedTuple

from recommender.algorithms.blend import MEMBERS, Blend
from recommender.algorithms.blend_terms import BlendTerm
from recommender.algorithms.model_cache import AlgorithmConfig, FittedModelCache
from recommender.evaluation.backtest import EvaluationSet
from recommender.features.demand import TEMPORAL_FEATURES
from recommender.tasks import Task
from recommender.tuning.candidates import CandidateFeatures, build_blend_features
from recommender.tuning.profile import DatasetProfile
from recommender.tuning.selection import CandidateModel, ModelSelector
from recommender.tuning.trials import TrialRecorder
from recommender.tuning.weight_estimation import BlendWeightEstimator

# Each member's non-default parameters to try. They are selected on the personal task, and apply to every task.
MEMBER_VARIANTS: dict[str, list[dict[str, Any]]] = {
    "ease": [{"smoothing": 4.0}, {"smoothing": 50.0}],
    "katz_eig": [{"k": 8}, {"k": 50}],
    "link_analysis": [{"eta": -3.0}],
}
# The fraction of the blend's log-likelihood gain that a member must add, to justify its training and serving cost.
MIN_RELATIVE_GAINS = {"link_analysis": 0.03, "katz_eig": 0.005}
DEFAULT_MIN_RELATIVE_GAIN = 0.002
NOISE_LOG_LIKELIHOOD = 2.0  # A log-likelihood gain that noise alone can produce.
MIN_CASES_TO_PRUNE = 150  # With fewer cases, a member whose default weight is not 0 is retained.
MIN_MEMBER_WEIGHTS = {"item_knn": 0.1, "order_knn": 0.05}  # Only these members score the long tail.
RETRIEVER_POPULARITY_WEIGHT = 0.5  # Above the default, so that popular items are among the candidates.
POPULARITY_HALF_LIVES = (None, 30, 7)  # days, for the popularity challengers
SIGNED_FEATURES = (*TEMPORAL_FEATURES, "staples", "loyalty")  # Their weights may be negative.


class MemberVariant(NamedTuple):
    """A blend member, with overrides of the blend's parameters."""

    member: str
    overrides: dict[str, Any]


class BlendSelector(ModelSelector):
    """Selects between a tuned blend, its best single member and, for the personal task, popularity models."""

    def __init__(
        self, task: Task, recorder: TrialRecorder, profile: DatasetProfile, member_params: dict[str, Any]
    ) -> None:
        """`member_params` is shared between all tasks and updated in place, so that they share the fitted members."""
        half_lives = POPULARITY_HALF_LIVES[: 3 if profile.has_times else 1] if task == Task.PERSONAL else ()
        super().__init__(
            task, recorder, [AlgorithmConfig.from_params("popular", half_life=days) for days in half_lives]
        )
        self.member_params, self.members = member_params, profile.get_blend_members(task)
        weight_names = (*self.members, *profile.get_blend_features(task))
        self.prior_weights = {name: self.default_model.config.params[name] for name in weight_names}
        self.fold_features: list[CandidateFeatures] = []
        self.trend_factor = 1.0

    def select_config(self) -> AlgorithmConfig:
        """Return the configuration of the best model. With too few cases, it is the blend with its prior weights."""
        self.default_model.config = self._build_config(self.prior_weights)
        return super().select_config()

    def _build_config(self, weights: dict[str, float]) -> AlgorithmConfig:
        """Return a blend configuration in which the optional members and features missing from `weights` are 0."""
        zero_weights = dict.fromkeys((*MEMBERS, "content", "cold", "staples", *TEMPORAL_FEATURES), 0)
        return AlgorithmConfig(algorithm="blend", params=zero_weights | self.member_params | weights)

    def _process_fold(self, model_cache: FittedModelCache, evaluation_set: EvaluationSet) -> None:
        """Compute the fold's candidate features. On the first fold, also select the members and their variants."""
        is_first_fold = not self.fold_features
        variants = self._list_variants() if is_first_fold and self.task == Task.PERSONAL else {}
        all_variants = {name: MemberVariant(name, {}) for name in self.members} | variants
        if is_first_fold:
            standalone_variants = [variant for variant in all_variants.values() if variant.member != "cold"]
            self._add_best_single_model(model_cache, evaluation_set, standalone_variants)
        retriever_config = self._build_config(self.prior_weights | {"popularity": RETRIEVER_POPULARITY_WEIGHT})
        retriever = Blend(**retriever_config.params).fit_from_cache(model_cache)
        features = build_blend_features(model_cache, evaluation_set, retriever)
        self.fold_features.append(features.with_terms(self._build_terms(model_cache, all_variants)))
        if variants:
            self._select_variants(model_cache, variants)
        if is_first_fold:
            self._prune_members()

    def _list_variants(self) -> dict[str, MemberVariant]:
        """Return the non-default variants of the members, by a unique feature name."""
        return {
            f"{name} {overrides}": MemberVariant(name, overrides)
            for name in self.members
            for overrides in MEMBER_VARIANTS.get(name, [])
        }

    def _build_terms(self, model_cache: FittedModelCache, variants: dict[str, MemberVariant]) -> dict[str, BlendTerm]:
        return {
            key: Blend(**self.member_params | overrides).build_term(member, model_cache)
            for key, (member, overrides) in variants.items()
        }

    def _add_best_single_model(
        self, model_cache: FittedModelCache, evaluation_set: EvaluationSet, variants: list[MemberVariant]
    ) -> None:
        """Evaluate each of `variants` as a standalone model, and add the one with the best NDCG as a challenger."""
        models = []
        for member, overrides in variants:
            config_factory = partial(Blend(**self.member_params | overrides).get_member_config, member)
            model = CandidateModel(config_factory(model_cache), config_factory)
            model.add_rankings(model_cache, evaluation_set)
            models.append(model)
        self.challengers.append(max(models, key=lambda model: self._evaluate_candidate(model)[0].mean()))

    def _select_variants(self, model_cache: FittedModelCache, variants: dict[str, MemberVariant]) -> None:
        """Update `member_params` with each member's variant that adds the most log-likelihood to the other members."""
        estimator = self._create_estimator(self.prior_weights | dict.fromkeys(variants, 0))
        changed_members: set[str] = set()
        for name in self.members:
            variant_keys = [key for key, variant in variants.items() if variant.member == name]
            gains = {
                key: estimator.compute_likelihood_gain({name, *variants} - {key}) - NOISE_LOG_LIKELIHOOD * (key != name)
                for key in (name, *variant_keys)
            }
            if (best_key := max(gains, key=gains.__getitem__)) != name:
                self.member_params |= variants[best_key].overrides
                changed_members |= {name, "recent_ease"} if name == "ease" else {name}
        if outdated := {name: MemberVariant(name, {}) for name in self.members if name in changed_members}:
            self.fold_features[0] = self.fold_features[0].with_terms(self._build_terms(model_cache, outdated))

    def _prune_members(self) -> None:
        """Remove, by backward elimination, the members whose log-likelihood gain is below their threshold."""
        estimator = self._create_estimator(self.prior_weights)
        pruned: set[str] = set()
        prunable = [
            name
            for name in self.members
            if name not in (*MIN_MEMBER_WEIGHTS, "cold")
            and (estimator.case_count >= MIN_CASES_TO_PRUNE or not self.prior_weights[name])
        ]
        while prunable:
            total_gain, net_gains = estimator.compute_likelihood_gain(pruned), {}
            for name in prunable:
                threshold = max(
                    MIN_RELATIVE_GAINS.get(name, DEFAULT_MIN_RELATIVE_GAIN) * total_gain,
                    NOISE_LOG_LIKELIHOOD * (not self.prior_weights[name]),
                )
                net_gains[name] = total_gain - estimator.compute_likelihood_gain({*pruned, name}) - threshold
            weakest_member = min(prunable, key=net_gains.__getitem__)
            if net_gains[weakest_member] > 0:
                break
            pruned.add(weakest_member)
            prunable.remove(weakest_member)
        self.members = [name for name in self.members if name not in pruned]
        self.prior_weights = {name: weight for name, weight in self.prior_weights.items() if name not in pruned}

    def _create_estimator(self, prior_weights: dict[str, float]) -> BlendWeightEstimator:
        bounds = {
            name: (-5 if name in SIGNED_FEATURES else MIN_MEMBER_WEIGHTS.get(name, 0), 10.0) for name in prior_weights
        }
        return BlendWeightEstimator(self.fold_features, prior_weights, bounds)

    def _finalize_default_model(self) -> None:
        estimator = self._create_estimator(self.prior_weights)
        self.trend_factor = estimator.trend_factor
        self._apply_estimated_weights(estimator)
