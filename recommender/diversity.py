"""Diversity re-ranking by maximal marginal relevance (Carbonell and Goldstein 1998)."""

import numpy as np

from recommender.data.interactions import Interactions
from recommender.errors import ParameterError
from recommender.features.content import build_content_features
from recommender.linalg.normalization import normalize_dense_rows, normalize_rows
from recommender.linalg.svd import compute_truncated_svd
from recommender.ranking import Lists

SVD_RANK = 24
MAX_SAMPLED_USERS = 50_000  # A sample is enough to estimate item similarity.
MAX_DIVERSITY_WEIGHT = 0.8  # At 1, relevance would have no weight.


def item_vectors(data: Interactions) -> np.ndarray:
    """Return a unit embedding of each item of `data`, from its users and from its content features.

    The result is a plain array: compute it once, and store it with the model.
    """
    sample = data.select(np.arange(0, data.n_users, data.n_users // MAX_SAMPLED_USERS + 1))
    item_matrices = [sample.matrix().T.tocsr()]
    if data.catalogue is not None and data.catalogue.has_content:
        item_matrices.append(build_content_features(data.catalogue, data.n_items))
    embeddings = []
    for matrix in item_matrices:
        singular_values, vectors = compute_truncated_svd(normalize_rows(matrix).T.tocsr(), SVD_RANK)
        embeddings.append(normalize_dense_rows(vectors * singular_values))
    return normalize_dense_rows(np.hstack(embeddings)).astype(np.float32)


def diversify(candidates: Lists, vectors: np.ndarray, strength: float, n: int = 10) -> Lists:
    """Select `n` items from each longer list of `candidates`, such as `model.top(data, 5 * n)`.

    `strength` runs from 0 (none) to 1 (strong). The best item stays first, and every item keeps its score. An item
    without a row in `vectors` has similarity 0 to every other.
    """
    from recommender.kernels.reranking import rerank_by_marginal_relevance

    if not 0 <= strength <= 1:
        raise ParameterError("The strength of diversity runs from 0 to 1.")
    lists = Lists.allocate_empty(len(candidates.items), n)
    lists.personal[:] = candidates.personal
    items, scores = np.array(candidates.items, np.int32, order="C"), np.array(candidates.scores, np.float32, order="C")
    diversity_weight, similarity_buffer = MAX_DIVERSITY_WEIGHT * strength, np.empty(items.shape[1])
    rerank_by_marginal_relevance(items, scores, vectors, diversity_weight, similarity_buffer, lists.items, lists.scores)
    return lists
