"""A fixed-size min-heap of (item, score) for top-N selection. The root is the worst item; ties favour lower indices."""

from numba import int64
from numpy import inf, ndarray

from recommender.kernels import compile_kernel


@compile_kernel
def reset_heap(items: ndarray, scores: ndarray) -> None:
    """Fill the heap with padding: the item -1 at a score of -inf."""
    for index in range(len(items)):
        items[index], scores[index] = -1, -inf


@compile_kernel
def is_ranked_higher(score: float, item: int, other_score: float, other_item: int) -> bool:
    """Return whether `item` has a higher score than `other_item`, or the same score and a lower index."""
    return score > other_score or (score == other_score and item < other_item)


@compile_kernel
def replace_root(items: ndarray, scores: ndarray, size: int, item: int, score: float) -> None:
    """Replace the root of the heap in the first `size` entries by `item` with `score`, and sift it down."""
    parent, child = 0, 1
    while child < size:
        if child + 1 < size and is_ranked_higher(scores[child], items[child], scores[child + 1], items[child + 1]):
            child += 1
        if not is_ranked_higher(score, item, scores[child], items[child]):
            break
        items[parent], scores[parent] = items[child], scores[child]
        parent, child = child, 2 * child + 1
    items[parent], scores[parent] = item, score


@compile_kernel
def sort_heap(items: ndarray, scores: ndarray) -> None:
    """Sort the heap in place by descending score, and set the score of the padding to 0."""
    for last in range(len(items) - 1, -1, -1):
        item, score = items[0], scores[0]
        replace_root(items, scores, last, int64(items[last]), scores[last])
        items[last], scores[last] = item, score if item >= 0 else 0
