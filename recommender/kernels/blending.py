"""Weighted sums of scores: the terms of a blend (see `recommender.algorithms.blend_terms`), and linear mixtures."""

from math import log

import numba
from numba import float32
from numpy import inf, ndarray, uint32

from recommender.kernels import compile_kernel
from recommender.kernels.heap import replace_root, reset_heap, sort_heap
from recommender.kernels.top_n import has_score_above, select_top_from_scores


@numba.njit(nogil=True, cache=True, fastmath={"reassoc", "nsz"})  # Reassociation lets the sum vectorize.
def convert_scores_to_ratios(scores: ndarray, discounts: ndarray, fixed_scale: float, scales: ndarray) -> None:
    """Replace `scores` by 1 + max(0, score) · discount / scale, and write each row's scale to `scales`.

    The scale is `fixed_scale` or, if that is 0, the root mean square of the discounted row.
    """
    for row in range(len(scores)):
        values, square_sum = scores[row], 0.0
        for column in range(len(values)):
            value = values[column] * discounts[column] if values[column] > 0 else float32(0)
            values[column] = value
            square_sum += numba.float64(value) * numba.float64(value)
        scale = 0.0 if square_sum < 1e-56 else fixed_scale or (square_sum / len(values)) ** 0.5
        scales[row], inverse_scale = scale, float32(1 / scale if scale else 0)
        for column in range(len(values)):
            values[column] = float32(1) + values[column] * inverse_scale


@compile_kernel
def add_weighted_columns(values: ndarray, weights: ndarray, out_columns: ndarray, out: ndarray) -> None:
    """Compute `out[:, out_columns] += weights * values`."""
    for row in range(len(values)):
        row_values, out_row = values[row], out[row]
        for column in range(len(row_values)):
            out_row[uint32(out_columns[column])] += weights[column] * row_values[column]


@compile_kernel
def add_neighbour_term(operands: tuple, row: int, sums: ndarray, touched_items: ndarray, item_scores: ndarray) -> float:
    """Add the neighbour term of the history `row` to `item_scores`, and return its scale.

    `operands` is from `NeighbourTerm.get_kernel_operands`. `sums` (zeros) and `touched_items` are scratch arrays of
    length n_items + 1. The time is independent of the catalogue's size.
    """
    indptr, indices, values, neighbour_indptr, neighbours, similarities, discounts, weight, scale_item_count = operands
    touched_count, square_sum = 0, 0.0
    for entry in range(indptr[row], indptr[row + 1]):
        value, start, stop = values[entry], neighbour_indptr[indices[entry]], neighbour_indptr[indices[entry] + 1]
        entry_neighbours, entry_similarities = neighbours[start:stop], similarities[start:stop]
        for index in range(len(entry_neighbours) if value > 0 else 0):
            item = uint32(entry_neighbours[index])
            touched_items[uint32(touched_count)] = item
            touched_count += sums[item] == 0
            sums[item] += max(value * entry_similarities[index], float32(1e-35))
    for index in range(touched_count):
        item = uint32(touched_items[index])
        square_sum += numba.float64(sums[item] * discounts[item]) ** 2
    scale = (square_sum / scale_item_count) ** 0.5 if square_sum > 1e-56 else 0.0
    inverse_scale = float32(1 / scale)
    for index in range(touched_count):
        item = uint32(touched_items[index])
        if weight and scale:
            item_scores[item] += float32(weight) * log(float32(1) + sums[item] * discounts[item] * inverse_scale)
        sums[item] = 0
    return scale


@compile_kernel
def score_neighbour_term(
    operands: tuple,
    items: ndarray,
    sums: ndarray,
    touched_items: ndarray,
    item_scores: ndarray,
    out: ndarray,
    scales: ndarray,
) -> None:
    """Write the neighbour term of `items` (rows × n) to `out`, and each row's scale to `scales`.

    `sums`, `touched_items` and `item_scores` are scratch arrays for `add_neighbour_term`.
    """
    for row in range(len(items)):
        for item in items[row]:
            item_scores[item] = 0
        scales[row] = add_neighbour_term(operands, row, sums, touched_items, item_scores)
        for slot in range(items.shape[1]):
            out[row, slot] = item_scores[items[row, slot]]


@compile_kernel
def select_top_from_blend(
    prior_scores: ndarray,
    dense_items: ndarray,
    dense_scores: ndarray,
    first_operands: tuple,
    second_operands: tuple,
    sums: ndarray,
    touched_items: ndarray,
    score_buffer: ndarray,
    scales: ndarray,
    filters: tuple,
    top_items: ndarray,
    top_scores: ndarray,
) -> None:
    """Select the top items of `prior_scores` + `dense_scores` (rows × `dense_items`) + two neighbour terms.

    `score_buffer` has a row for each history, or a single row that is reused and so stays in cache. `scales`
    (2 × rows) receives the scales of the neighbour terms.
    """
    all_items, indptr, indices, hidden, eligible = filters
    for row in range(len(dense_scores)):
        buffer_row = row % len(score_buffer)
        item_scores, dense_row = score_buffer[buffer_row], dense_scores[row]
        for item in range(len(prior_scores)):
            item_scores[item] = prior_scores[item]
        for column in range(len(dense_items)):
            item_scores[uint32(dense_items[column])] += dense_row[column]
        scales[0, row] = add_neighbour_term(first_operands, row, sums, touched_items, item_scores)
        scales[1, row] = add_neighbour_term(second_operands, row, sums, touched_items, item_scores)
        scores = score_buffer[buffer_row : buffer_row + 1]
        select_top_from_scores(
            scores, all_items, indptr[row:], indices, hidden, eligible, top_items[row:], top_scores[row:]
        )


@compile_kernel
def distribute_term(
    indptr: ndarray,
    contributions: ndarray,
    discounts: ndarray,
    weights: ndarray,
    scales: ndarray,
    multipliers: ndarray,
    out: ndarray,
) -> None:
    """Add to `out` each recommended item's term, divided among the history's entries in proportion to `contributions`.

    `discounts` and `weights` (rows × n) are those of the recommended items. `multipliers` is a scratch array of n.
    """
    for row in range(len(scales)):
        for slot in range(len(multipliers)):
            multipliers[slot] = 0
        for entry in range(indptr[row], indptr[row + 1]):
            for slot in range(len(multipliers)):
                multipliers[slot] += contributions[entry, slot]
        for slot in range(len(multipliers)):
            score, multipliers[slot] = multipliers[slot], 0
            if score > 0 and scales[row] > 0:
                multipliers[slot] = weights[row, slot] * log(1 + score * discounts[row, slot] / scales[row]) / score
        for entry in range(indptr[row], indptr[row + 1]):
            for slot in range(len(multipliers)):
                out[entry, slot] += multipliers[slot] * contributions[entry, slot]


@compile_kernel
def select_top_from_mixtures(
    components: ndarray,
    coefficients: ndarray,
    indptr: ndarray,
    indices: ndarray,
    hidden: ndarray,
    base_scores: ndarray,
    item_scores: ndarray,
    heap_scores: ndarray,
    top_items: ndarray,
) -> None:
    """Set `top_items[mixture, row]` to the top items of Σₜ `coefficients[mixture, row, t]` · `components[t, row]`.

    Rows are the outer loop, so that one stays in cache for all mixtures. `base_scores` and `item_scores` (one per item)
    and `heap_scores` (n) are scratch arrays.
    """
    last, n_items = len(components) - 1, components.shape[2]
    for row in range(components.shape[1]):
        for item in range(n_items):
            base_scores[item] = 0
        for pair in range(indptr[row], indptr[row + 1]):
            if hidden[pair]:
                base_scores[indices[pair]] = -inf
        for mixture in range(len(coefficients)):
            for t in range(0, len(components), 3):  # Three components per pass, for fewer writes to `item_scores`.
                u, v, weights = min(t + 1, last), min(t + 2, last), coefficients[mixture, row]
                a, b, c = weights[t], weights[u] if u > t else float32(0), weights[v] if v > u else float32(0)
                x, y, z = components[t, row], components[u, row], components[v, row]
                partial_scores = item_scores if t else base_scores
                for item in range(n_items):
                    item_scores[item] = partial_scores[item] + a * x[item] + b * y[item] + c * z[item]
            # The lowest score among the previous mixture's top items is a lower bound for entering this list.
            threshold = float32(inf if mixture else -inf)
            for slot in range(len(heap_scores) if mixture else 0):
                previous_item = top_items[mixture - 1, row, slot]
                threshold = min(threshold, item_scores[previous_item] if previous_item >= 0 else float32(-inf))
            threshold -= abs(threshold) * float32(1e-6) + float32(1e-37)
            heap_items = top_items[mixture, row]
            reset_heap(heap_items, heap_scores)
            for start in range(0, n_items, 64):
                if has_score_above(item_scores[start : start + 64], threshold):
                    for item in range(start, min(start + 64, n_items)):
                        if item_scores[item] > threshold:
                            replace_root(heap_items, heap_scores, len(heap_scores), item, item_scores[item])
                            threshold = max(threshold, heap_scores[0])
            sort_heap(heap_items, heap_scores)
