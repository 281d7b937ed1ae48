"""The recommendation pipeline: retrieve, score, apply rules and explain, over a batch of users.

A live request or a preview is a batch of one, and an export a batch of many. The candidate cache holds the output of
the scoring and explanation stages, and the rules apply when it is read.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from comordo.serving import candidate_cache
from comordo.serving.candidates import Candidate
from comordo.serving.compiled_placement import CompiledPlacement
from comordo.serving.context import ServingContext
from comordo.serving.explanations import PINNED_SOURCE, RankedItem, explain_pin, explain_selections
from comordo.serving.models import Kind
from comordo.serving.reasons import PLACEHOLDER
from comordo.serving.request import RecommendationRequest, UserContext, resolve_user
from comordo.serving.reranking import RuleReranker, apply_pins, apply_rules, estimate_candidate_count
from comordo.serving.retrieval import retrieve_candidates
from comordo.serving.scoring import select_scorers
from comordo.serving.scoring.candidate_list import score_candidates
from comordo.serving.scoring.model import ModelScorer
from comordo.shop.queries.dataset import Dataset
from comordo.training.bundle import ModelBundle
from recommender import Interactions
from recommender.resources import ProgressCallback

# Deep cache entries avoid live scoring under narrow rules. A large shop gets shallower ones, to bound disk usage.
MIN_CACHE_DEPTH, MAX_CACHE_DEPTH = 20, 60
TARGET_CACHED_CANDIDATES = 4_000_000


@dataclass(frozen=True)
class RecommendationResult:
    """The list for one request."""

    context: ServingContext
    placement: str
    ranked_items: list[RankedItem]
    unknown_ids: list[str]  # the request's customer and products that the shop's data does not have

    @property
    def model_label(self) -> str | None:
        return self.context.model_bundle.version.label if self.context.model_bundle else None

    @property
    def source(self) -> str:
        """The source of the first item that is not pinned, or "none"."""
        for ranked_item in self.ranked_items:
            if ranked_item.source != PINNED_SOURCE:
                return ranked_item.source
        return "none"

    def serialize_items(self) -> list[dict[str, Any]]:
        """Return each product's summary, with `score`, `source`, `reason`, and the reason's product id in `because`."""
        get_summary, templates = self.context.catalogue.get_summary, self.context.reason_templates
        rows = []
        for item, score, source, reason, reason_item in self.ranked_items:
            text, reason_product_id = templates[reason], None
            if reason_item is not None:
                reason_product = get_summary(reason_item)
                text = text.replace(PLACEHOLDER, reason_product["name"])
                reason_product_id = reason_product["product_id"]
            row = get_summary(item).copy()
            row["score"], row["source"], row["reason"], row["because"] = score, source, text, reason_product_id
            rows.append(row)
        return rows


def recommend_products(
    context: ServingContext, placement: CompiledPlacement, request: RecommendationRequest
) -> RecommendationResult:
    """Return the list of `placement` for the user that `request` identifies."""
    user, unknown_ids = resolve_user(context.catalogue, context.model_version, request)
    [ranked_items] = recommend_batch(placement, request, [user])
    return RecommendationResult(context, placement.settings.name, ranked_items, unknown_ids)


def recommend_batch(
    placement: CompiledPlacement, request: RecommendationRequest, users: Sequence[UserContext]
) -> list[list[RankedItem]]:
    """Return the list of `placement` for each of `users`. `request` supplies the length and the category filter."""
    return _run_stages(placement, request, users, with_explanations=True)


def rank_batch(
    placement: CompiledPlacement, request: RecommendationRequest, users: Sequence[UserContext]
) -> list[list[Candidate]]:
    """Return the items and scores of `recommend_batch`, without the cost of the explanation stage."""
    return _run_stages(placement, request, users, with_explanations=False)


def _run_stages(
    placement: CompiledPlacement, request: RecommendationRequest, users: Sequence[UserContext], with_explanations: bool
) -> list[list[Any]]:
    """Run the stages once for each of the placement's scorers, for the `users` whose lists are not yet full."""
    lists: dict[RuleReranker, list[Any]] = {RuleReranker(placement, request, user): [] for user in users}
    if placement.pins and lists:
        apply_pins(placement, list(lists))
    min_count = estimate_candidate_count(placement, request)
    pending = [reranker for reranker in lists if reranker.open_count]
    for scorer in placement.scorers:
        rerankers = [reranker for reranker in pending if scorer.accepts_user(reranker.user)]
        if not rerankers:
            continue
        candidate_lists = retrieve_candidates(scorer, [reranker.user for reranker in rerankers])
        score_candidates(scorer, candidate_lists, placement.effects.eligible, min_count)
        selections = apply_rules(scorer, rerankers, candidate_lists)
        outputs = explain_selections(scorer, candidate_lists, selections) if with_explanations else selections
        for row, reranker in enumerate(rerankers):
            lists[reranker] += outputs[row]
        if not (pending := [reranker for reranker in pending if reranker.open_count]):
            break
    for reranker, entries in lists.items():
        for index, item in reranker.pinned_items.items():
            entries.insert(index, explain_pin(item) if with_explanations else (item, 0.0, -1, 0))
    return list(lists.values())


def precompute_candidates(
    model_bundle: ModelBundle, dataset: Dataset, interactions: Interactions, progress: ProgressCallback
) -> None:
    """Replace the candidate cache of the bundle's version, from its training data in `dataset` and `interactions`.

    The entries belong to the version, so they become visible when it is published.
    """
    version, item_count = model_bundle.version, len(model_bundle.product_pks)
    candidate_cache.delete_entries(version)
    done_count, total_count = 0, interactions.n_users + item_count
    depth = int(np.clip(TARGET_CACHED_CANDIDATES // total_count, MIN_CACHE_DEPTH, MAX_CACHE_DEPTH))
    all_items = np.ones(item_count, bool)
    scorer_by_scope = {
        scorer.cache_scope: scorer
        for scorer in select_scorers(Kind, model_bundle)
        if isinstance(scorer, ModelScorer) and scorer.cache_scope is not None
    }
    for scope, scorer in scorer_by_scope.items():
        for batch in scorer.iter_cache_batches(dataset, interactions):
            histories = scorer.group_by_task(batch.histories)
            candidates = scorer.score_items(histories, all_items, depth)
            scorer.fill_reasons(histories, candidates)
            candidate_cache.write_entries(version, scope, batch, candidates)
            done_count += len(candidates)
            progress(min(done_count, total_count), total_count)
