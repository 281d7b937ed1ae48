"""Top-N selection for each history, excluding its hidden pairs and the ineligible items."""

from numba import float32, float64, int64, uint32, uint64
from numpy import inf, ndarray

from recommender.kernels import compile_kernel
from recommender.kernels.heap import is_ranked_higher, replace_root, reset_heap, sort_heap
from recommender.kernels.simd import sum_rows_64


@compile_kernel
def find_sorted_index(indices: ndarray, start: int, stop: int, item: int) -> int:
    """Return the index of `item` in `indices` by a binary search of the ascending `indices[start:stop]`, or -1."""
    while start < stop:
        middle = (start + stop) >> 1
        if indices[middle] == item:
            return middle
        if indices[middle] < item:
            start = middle + 1
        else:
            stop = middle
    return -1


@compile_kernel
def is_hidden(indptr: ndarray, indices: ndarray, hidden: ndarray, row: int, item: int) -> bool:
    """Return whether the history `row` has a pair with `item`, and that pair is in the mask `hidden`."""
    pair = find_sorted_index(indices, indptr[row], indptr[row + 1], item)
    return pair >= 0 and hidden[pair]


@compile_kernel
def has_score_above(scores: ndarray, threshold: float) -> bool:
    """Return whether any of `scores` exceeds `threshold`. It is branch-free, to vectorize: most blocks have none."""
    has_match = False
    for index in range(len(scores)):
        has_match |= scores[index] > threshold
    return has_match


@compile_kernel
def push_unscored_items(
    scored_items: ndarray,
    indptr: ndarray,
    indices: ndarray,
    hidden: ndarray,
    eligible: ndarray,
    row: int,
    heap_items: ndarray,
    heap_scores: ndarray,
) -> None:
    """Push the items that are not in the ascending `scored_items` onto the heap of `row`, with a score of 0."""
    for item in range(len(eligible)):
        if not is_ranked_higher(float32(0), item, heap_scores[0], heap_items[0]):
            break
        if (
            eligible[item]
            and find_sorted_index(scored_items, int64(0), len(scored_items), item) < 0
            and not is_hidden(indptr, indices, hidden, row, item)
        ):
            replace_root(heap_items, heap_scores, len(heap_items), item, float32(0))


@compile_kernel
def select_top_from_scores(
    scores: ndarray,
    column_items: ndarray,
    indptr: ndarray,
    indices: ndarray,
    hidden: ndarray,
    eligible: ndarray,
    top_items: ndarray,
    top_scores: ndarray,
) -> None:
    """Select the top items of each row of `scores`, whose columns are the ascending `column_items`. Others score 0."""
    n, column_count = top_items.shape[1], scores.shape[1]
    for row in range(len(scores)):
        row_scores, heap_items, heap_scores = scores[row], top_items[row], top_scores[row]
        reset_heap(heap_items, heap_scores)
        pair, stop_pair = indptr[row], indptr[row + 1]
        for start in range(0, column_count, 32):
            if has_score_above(row_scores[start : start + 32], heap_scores[0]):
                for column in range(start, min(start + 32, column_count)):
                    if row_scores[column] > heap_scores[0] and eligible[column_items[column]]:
                        item = int64(column_items[column])
                        while pair < stop_pair and indices[pair] < item:
                            pair += 1
                        if pair == stop_pair or indices[pair] != item or not hidden[pair]:
                            replace_root(heap_items, heap_scores, n, item, row_scores[column])
        if column_count < len(eligible):
            push_unscored_items(column_items, indptr, indices, hidden, eligible, row, heap_items, heap_scores)
        sort_heap(heap_items, heap_scores)


@compile_kernel
def select_top_from_sparse_product(
    indptr: ndarray,
    indices: ndarray,
    values: ndarray,
    weight_indptr: ndarray,
    weight_indices: ndarray,
    weights: ndarray,
    hidden: ndarray,
    eligible: ndarray,
    sums: ndarray,
    top_items: ndarray,
    top_scores: ndarray,
) -> None:
    """Select the top items of the histories times the CSR `weights`, in time independent of the catalogue's size.

    `sums` is a scratch array of zeros, one per item.
    """
    n = top_items.shape[1]
    for row in range(len(top_items)):
        heap_items, heap_scores, entries = top_items[row], top_scores[row], range(indptr[row], indptr[row + 1])
        reset_heap(heap_items, heap_scores)
        for entry in entries:
            value = values[entry]
            for index in range(weight_indptr[indices[entry]], weight_indptr[indices[entry] + 1] if value else 0):
                sums[uint32(weight_indices[uint64(index)])] += value * weights[uint64(index)]
        for item in range(len(eligible)):  # Fill the heap with unscored items, so that the list has full length.
            if heap_items[0] >= 0:
                break
            if sums[item] == 0 and eligible[item] and not is_hidden(indptr, indices, hidden, row, item):
                replace_root(heap_items, heap_scores, n, item, float32(0))
        for entry in entries:
            for index in range(
                weight_indptr[indices[entry]], weight_indptr[indices[entry] + 1] if values[entry] else 0
            ):
                item = int64(uint32(weight_indices[uint64(index)]))
                score, sums[item] = sums[item], 0
                if (
                    is_ranked_higher(score, item, heap_scores[0], heap_items[0])
                    and score != 0
                    and eligible[item]
                    and not is_hidden(indptr, indices, hidden, row, item)
                ):
                    replace_root(heap_items, heap_scores, n, item, score)
        sort_heap(heap_items, heap_scores)


@compile_kernel
def select_top_from_factors(
    user_factors: ndarray,
    factor_indices: ndarray,
    sorted_factors: ndarray,
    items_by_norm: ndarray,
    sorted_norms: ndarray,
    indptr: ndarray,
    indices: ndarray,
    hidden: ndarray,
    eligible: ndarray,
    row_eligible: ndarray,
    block_scores: ndarray,
    top_items: ndarray,
    top_scores: ndarray,
) -> None:
    """Select the top items of `user_factors @ sorted_factors`.

    The columns of `sorted_factors` are `items_by_norm`, by descending `sorted_norms`, padded to a multiple of 64. No
    score exceeds ‖user‖·‖item‖, so the scan stops when that bound falls below the worst score in the heap.
    `factor_indices` is `arange(k)`. The scratch arrays are `row_eligible`, a copy of `eligible`, and 64 `block_scores`.
    """
    n = top_items.shape[1]
    for row in range(len(user_factors)):
        user_vector, heap_items, heap_scores = user_factors[row], top_items[row], top_scores[row]
        reset_heap(heap_items, heap_scores)
        user_norm = 0.0
        for axis in range(len(user_vector)):
            user_norm += float64(user_vector[axis]) * user_vector[axis]
        user_norm = 1.0001 * user_norm**0.5  # with a margin for rounding error
        for pair in range(indptr[row], indptr[row + 1]):
            row_eligible[indices[pair]] &= not hidden[pair]
        for start in range(0, len(items_by_norm) if user_norm > 0 else 0, 64):
            if user_norm * sorted_norms[start] < heap_scores[0]:
                break
            sum_rows_64(factor_indices, user_vector, 0, len(user_vector), sorted_factors, start, block_scores)
            if has_score_above(block_scores, heap_scores[0] - abs(heap_scores[0]) * float32(1e-6) - float32(1e-37)):
                for lane in range(min(64, len(items_by_norm) - start)):
                    item = int64(items_by_norm[start + lane])
                    if row_eligible[item] & (block_scores[lane] >= heap_scores[0]) and is_ranked_higher(
                        block_scores[lane], item, heap_scores[0], heap_items[0]
                    ):
                        replace_root(heap_items, heap_scores, n, item, block_scores[lane])
        for pair in range(indptr[row], indptr[row + 1]):
            row_eligible[indices[pair]] = eligible[indices[pair]]
        if user_norm == 0:
            push_unscored_items(items_by_norm[:0], indptr, indices, hidden, eligible, row, heap_items, heap_scores)
        sort_heap(heap_items, heap_scores)


@compile_kernel
def select_top_from_ranking(
    ranked_items: ndarray,
    item_scores: ndarray,
    indptr: ndarray,
    indices: ndarray,
    hidden: ndarray,
    eligible: ndarray,
    top_items: ndarray,
    top_scores: ndarray,
) -> None:
    """Select for each history the first of `ranked_items` that are eligible, not hidden and score above -inf."""
    n = top_items.shape[1]
    for row in range(len(top_items)):
        count = 0
        for item in ranked_items:
            if count == n or item_scores[item] == -inf:
                break
            if eligible[item] and not is_hidden(indptr, indices, hidden, row, int64(item)):
                top_items[row, count], top_scores[row, count] = item, item_scores[item]
                count += 1
        for slot in range(count, n):
            top_items[row, slot], top_scores[row, slot] = -1, 0


@compile_kernel
def select_top_from_pairs(
    indptr: ndarray, indices: ndarray, pair_scores: ndarray, top_items: ndarray, top_scores: ndarray
) -> None:
    """Select the top items among each history's own pairs that have positive `pair_scores`."""
    for row in range(len(top_items)):
        heap_items, heap_scores = top_items[row], top_scores[row]
        reset_heap(heap_items, heap_scores)
        for pair in range(indptr[row], indptr[row + 1]):
            item = int64(indices[pair])
            if pair_scores[pair] > 0 and is_ranked_higher(pair_scores[pair], item, heap_scores[0], heap_items[0]):
                replace_root(heap_items, heap_scores, len(heap_scores), item, pair_scores[pair])
        sort_heap(heap_items, heap_scores)


@compile_kernel
def mark_hits(items: ndarray, indptr: ndarray, indices: ndarray, out: ndarray) -> None:
    """Set `out[row, slot]` to whether `items[row, slot]` is in that row of the ground truth `indptr`, `indices`."""
    for row in range(len(items)):
        for slot in range(items.shape[1]):
            out[row, slot] = find_sorted_index(indices, indptr[row], indptr[row + 1], int64(items[row, slot])) >= 0
