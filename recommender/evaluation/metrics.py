"""Ranking metrics. `rankings` is rows × n item indices, padded with -1; `ground_truth` has the relevant items."""

from dataclasses import asdict, dataclass

import numpy as np

from recommender.data.interactions import Interactions
from recommender.features.content import build_content_features
from recommender.linalg.csr import CsrArrays
from recommender.linalg.normalization import normalize_rows
from recommender.resources import map_blocks

HALF_LIFE_RANK = 5  # For `rank_score`: the position that a user is half as likely to view as the first.
MAX_DIVERSITY_LISTS = 1000

# Public names: the values of `metric`, and the keys of stored trials and of `--json` output.
ACCURACY_METRICS = ("precision", "recall", "f1", "ndcg", "hit_rate", "rank_score")
LIST_METRICS = (*ACCURACY_METRICS, "accuracy", "coverage", "diversity", "novelty")
ERROR_METRICS = ("mse", "rmse")  # lower is better
METRICS = (*LIST_METRICS, *ERROR_METRICS)


@dataclass(frozen=True)
class Accuracy:
    """The metrics that need only the rankings and the ground truth."""

    precision: float  # These three are micro-averaged: from the sums of TP, FP and FN over all rows.
    recall: float
    f1: float
    ndcg: float  # These two are means over the rows that have relevant items.
    hit_rate: float
    rank_score: float  # half-life utility (Breese et al. 1998), as a fraction of its maximum


@dataclass(frozen=True)
class Metrics(Accuracy):
    """All metrics of an evaluation."""

    accuracy: float  # (TP + TN) divided by the number of eligible user-item pairs
    coverage: float  # the fraction of the catalogue that appears in any ranking
    diversity: float  # 1 − the mean cosine similarity between two items of a ranking
    novelty: float  # the mean of −log₂ of the fraction of users who have a recommended item, in bits
    mse: float | None = None  # These two are for a model that predicts ratings.
    rmse: float | None = None


def compute_hit_mask(rankings: np.ndarray, ground_truth: CsrArrays) -> np.ndarray:
    """Return a rows × n mask of the items of `rankings` that are in their row of `ground_truth`."""
    from recommender.kernels.top_n import mark_hits

    hit_mask = np.empty(rankings.shape, bool)
    mark_hits(np.ascontiguousarray(rankings, np.int32), ground_truth.indptr, ground_truth.indices, hit_mask)
    return hit_mask


def compute_ndcg(hit_mask: np.ndarray, relevant_counts: np.ndarray, use_blas: bool = False) -> np.ndarray:
    """Return the NDCG of each row of `hit_mask`, given the number of relevant items of each row.

    `use_blas` sums the gains as a matrix product, whose last bit can depend on the number of rows.
    """
    list_length = hit_mask.shape[1]
    discounts = _compute_rank_discounts(list_length)
    dcg = hit_mask @ discounts if use_blas else (hit_mask * discounts).sum(axis=1)
    return dcg / compute_ideal_dcg(relevant_counts, list_length)


def compute_ideal_dcg(relevant_counts: np.ndarray, list_length: int) -> np.ndarray:
    """Return each row's highest possible DCG at `list_length`. It is 1 for a row without relevant items."""
    return _compute_rank_discounts(list_length).cumsum()[relevant_counts.clip(1, list_length) - 1]


def compute_accuracy(rankings: np.ndarray, ground_truth: CsrArrays) -> Accuracy:
    """Return the accuracy metrics of `rankings` against `ground_truth`."""
    hit_mask, relevant_counts = compute_hit_mask(rankings, ground_truth), np.diff(ground_truth.indptr)
    hit_count, recommended_count, relevant_count = hit_mask.sum(), (rankings >= 0).sum(), relevant_counts.sum()
    hit_mask, relevant_counts = hit_mask[relevant_counts > 0], relevant_counts[relevant_counts > 0]
    row_count, list_length = hit_mask.shape
    utilities = 0.5 ** (np.arange(list_length) / (HALF_LIFE_RANK - 1))
    max_utilities = utilities.cumsum()[np.minimum(relevant_counts, list_length) - 1]
    return Accuracy(
        precision=_divide_or_zero(hit_count, recommended_count),
        recall=_divide_or_zero(hit_count, relevant_count),
        f1=_divide_or_zero(2 * hit_count, recommended_count + relevant_count),
        ndcg=_divide_or_zero(compute_ndcg(hit_mask, relevant_counts).sum(), row_count),
        hit_rate=_divide_or_zero(hit_mask.any(axis=1).sum(), row_count),
        rank_score=_divide_or_zero((hit_mask * utilities).sum(), max_utilities.sum()),
    )


def compute_metrics(
    rankings: np.ndarray, ground_truth: CsrArrays, train: Interactions, histories: Interactions | None = None
) -> Metrics:
    """Return all metrics except the rating errors. `rankings` were made for `histories`, by default all of `train`."""
    histories = train if histories is None else histories
    recommended_items, hit_count = rankings[rankings >= 0], compute_hit_mask(rankings, ground_truth).sum()
    error_count = len(recommended_items) + len(ground_truth.indices) - 2 * hit_count
    user_fractions = np.maximum(np.bincount(train.indices, minlength=train.n_items), 1) / max(train.n_users, 1)
    return Metrics(
        **asdict(compute_accuracy(rankings, ground_truth)),
        accuracy=1 - _divide_or_zero(error_count, len(rankings) * train.n_items - histories.hidden.sum()),
        coverage=_divide_or_zero(np.count_nonzero(np.bincount(recommended_items)), train.n_items),
        diversity=compute_diversity(rankings, train),
        novelty=_divide_or_zero(-np.log2(user_fractions[recommended_items]).sum(), len(recommended_items)),
    )


def compute_diversity(rankings: np.ndarray, train: Interactions) -> float:
    """Return the mean intra-list cosine distance, over an evenly spaced sample of `rankings`.

    The item vectors are the content features of the catalogue of `train`, or else its interaction matrix's columns.
    """
    rankings = rankings[(rankings >= 0).sum(axis=1) > 1]
    rankings = rankings[:: len(rankings) // (MAX_DIVERSITY_LISTS + 1) + 1]
    if train.catalogue is not None and train.catalogue.has_content:
        item_matrix = normalize_rows(build_content_features(train.catalogue, train.n_items))
    else:
        item_matrix = normalize_rows(train.matrix().T.tocsr())
    item_vectors, feature_count = CsrArrays.from_scipy(item_matrix), item_matrix.shape[1]
    has_vector = np.diff(item_vectors.indptr) > 0

    def compute_mean_cosines(start: int, stop: int) -> np.ndarray:
        # The sum of the dot products of all ordered pairs is the squared norm of the sum of the vectors.
        block = rankings[start:stop]
        is_item = block >= 0
        block_rows = CsrArrays(np.arange(len(block) + 1) * block.shape[1], block.astype(np.int32).ravel(), np.empty(0))
        vector_sums = block_rows.with_values(is_item.ravel()).multiply_sparse(item_vectors, feature_count)
        self_similarities, lengths = (has_vector[block] & is_item).sum(axis=1), is_item.sum(axis=1)
        return (np.square(vector_sums).sum(axis=1) - self_similarities) / (lengths * (lengths - 1))

    mean_cosines = np.concatenate(map_blocks(compute_mean_cosines, len(rankings), 2**21 // (feature_count + 1) + 1))
    return _divide_or_zero((1 - mean_cosines).sum(), len(mean_cosines))


def compute_mse(predicted: np.ndarray, actual: np.ndarray, scale: np.ndarray, rounded: bool = False) -> float:
    """Return the mean squared error of the ratings `predicted`, clipped to the ascending rating values in `scale`.

    With `rounded`, each prediction is replaced by the nearest value in `scale`.
    """
    if rounded:
        predicted = scale[((scale[1:] + scale[:-1]) / 2).searchsorted(predicted, "right")]
    squared_errors = np.square(predicted.clip(scale[0], scale[-1]) - actual, dtype=np.float64)
    return _divide_or_zero(squared_errors.sum(), len(actual))


def _compute_rank_discounts(list_length: int) -> np.ndarray:
    return 1 / np.log2(np.arange(list_length) + 2)


def _divide_or_zero(numerator: float | np.number, denominator: float | np.number) -> float:
    return float(numerator / denominator) if denominator else 0.0
