"""Diversity re-ranking of candidate lists."""

from numpy import inf, ndarray

from recommender.kernels import compile_kernel


@compile_kernel
def rerank_by_marginal_relevance(
    candidates: ndarray,
    scores: ndarray,
    vectors: ndarray,
    diversity_weight: float,
    max_similarities: ndarray,
    top_items: ndarray,
    top_scores: ndarray,
) -> None:
    """Fill `top_items` and `top_scores` greedily from each row of `candidates`, by maximal marginal relevance.

    Each step maximizes (1 − `diversity_weight`) · relevance − `diversity_weight` · the largest cosine of `vectors` with
    a selected item. Relevance is `scores`, scaled to 0..1 within the row. `max_similarities` is a scratch array with
    one entry per candidate, in which inf marks those already selected.
    """
    for row in range(len(candidates)):
        count, min_score, max_score = 0, inf, -inf
        while count < candidates.shape[1] and candidates[row, count] >= 0:
            min_score, max_score = min(min_score, scores[row, count]), max(max_score, scores[row, count])
            max_similarities[count] = 0
            count += 1
        scale = (1 - diversity_weight) / (max_score - min_score) if max_score > min_score else 0.0
        for slot in range(top_items.shape[1]):
            best_index, best_objective = -1, -inf
            for index in range(count):
                objective = scale * (scores[row, index] - min_score) - diversity_weight * max_similarities[index]
                if max_similarities[index] < inf and objective > best_objective:
                    best_index, best_objective = index, objective
            if best_index < 0:
                top_items[row, slot], top_scores[row, slot] = -1, 0
                continue
            item = candidates[row, best_index]
            top_items[row, slot], top_scores[row, slot] = item, scores[row, best_index]
            max_similarities[best_index] = inf
            for index in range(count):
                if max(item, candidates[row, index]) < len(vectors):
                    cosine = 0.0
                    for axis in range(vectors.shape[1]):
                        cosine += vectors[item, axis] * vectors[candidates[row, index], axis]
                    max_similarities[index] = max(max_similarities[index], cosine)
