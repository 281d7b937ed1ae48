"""Item × item products of the interaction matrix A: the Gram matrix of EASE, and the neighbours of item-knn.

A is passed twice: transposed, as the CSR arrays `item_indptr`, `users`, `item_values`; and by user, as `user_indptr`,
`items`, `user_values`.
"""

from numba import float32, int64, uint32
from numpy import ndarray

from recommender.kernels import compile_kernel
from recommender.kernels.heap import is_ranked_higher, replace_root, reset_heap

BIN_SHIFT = 20  # A float32 shifted right by this leaves its exponent and three bits of its mantissa.
BIN_COUNT = 2**11


@compile_kernel
def compute_lower_gram(
    item_indptr: ndarray,
    users: ndarray,
    item_values: ndarray,
    user_indptr: ndarray,
    items: ndarray,
    user_values: ndarray,
    start: int,
    stop: int,
    out: ndarray,
) -> None:
    """Add the rows from `start` to `stop` of AᵀA to `out`, up to and including the diagonal."""
    for item in range(start, stop):
        gram_row = out[item]
        for entry in range(item_indptr[item], item_indptr[item + 1]):
            value, user = item_values[entry], users[entry]
            other_items, other_values = items[user_indptr[user] :], user_values[user_indptr[user] :]
            for index in range(user_indptr[user + 1] - user_indptr[user]):
                other_item = other_items[index]
                if other_item > item:
                    break
                gram_row[uint32(other_item)] += value * other_values[index]


@compile_kernel
def convert_inverse_to_ease_weights(matrix: ndarray, column_scales: ndarray) -> None:
    """In place, mirror the lower triangle of `matrix`, multiply it by `column_scales` and zero its diagonal.

    It works in tiles that fit the cache.
    """
    size = len(matrix)
    for tile_row in range(0, size, 32):
        for tile_column in range(0, tile_row + 1, 32):
            for row in range(tile_row, min(tile_row + 32, size)):
                for column in range(tile_column, min(tile_column + 32, row)):
                    value = matrix[row, column]
                    matrix[row, column], matrix[column, row] = value * column_scales[column], value * column_scales[row]
    for row in range(size):
        matrix[row, row] = 0


@compile_kernel
def find_nearest_items(
    item_indptr: ndarray,
    users: ndarray,
    item_values: ndarray,
    user_indptr: ndarray,
    items: ndarray,
    user_values: ndarray,
    row_norms: ndarray,
    column_norms: ndarray,
    shrink: float,
    start: int,
    sums: ndarray,
    touched_items: ndarray,
    similarities: ndarray,
    similarity_bits: ndarray,
    histogram: ndarray,
    neighbours: ndarray,
    weights: ndarray,
) -> None:
    """For each item from `start` on, fill a row of `neighbours` and `weights` with its most similar other items.

    The similarity is the dot product over (row norm · column norm + `shrink`), and must be positive. Rows are unsorted
    and padded with -1. `sums` (zeros), `touched_items` and `similarities` are scratch arrays of length n_items + 1.
    `similarity_bits` is a uint32 view of `similarities`, and `histogram` has the length `BIN_COUNT`.
    """
    for row in range(len(neighbours)):
        item, touched_count = start + row, 0
        for entry in range(item_indptr[item], item_indptr[item + 1]):
            value, user = item_values[entry], users[entry]
            other_items = items[user_indptr[user] : user_indptr[user + 1]]
            other_values = user_values[user_indptr[user] : user_indptr[user + 1]]
            for index in range(len(other_items)):
                other_item = uint32(other_items[index])
                touched_items[uint32(touched_count)] = other_item
                touched_count += sums[other_item] == 0
                sums[other_item] += max(value * other_values[index], float32(1e-35))
        for index in range(touched_count):
            other_item = uint32(touched_items[index])
            similarities[index] = (
                sums[other_item] / (row_norms[item] * column_norms[other_item] + shrink) if other_item != item else 0
            )
            sums[other_item] = 0
        select_largest_values(
            touched_items[:touched_count], similarities, similarity_bits, histogram, neighbours[row], weights[row]
        )


@compile_kernel
def select_largest_values(
    items: ndarray, values: ndarray, value_bits: ndarray, histogram: ndarray, top_items: ndarray, top_values: ndarray
) -> None:
    """Fill `top_items` and `top_values`, unsorted, with the `items` that have the largest positive `values`.

    The leading bits of a positive float increase with its value. A histogram of them selects most items directly, and
    only those in the threshold bin go through a heap.
    """
    for index in range(BIN_COUNT):
        histogram[index] = 0
    for index in range(len(items)):
        histogram[value_bits[index] >> BIN_SHIFT] += 1
    threshold_bin, count_above = BIN_COUNT - 1, 0
    while threshold_bin > 0 and count_above + histogram[threshold_bin] < len(top_items):
        count_above += histogram[threshold_bin]
        threshold_bin -= 1
    heap_items, heap_values, selected_count = top_items[count_above:], top_values[count_above:], 0
    reset_heap(heap_items, heap_values)
    for index in range(len(items)):
        if value_bits[index] >> BIN_SHIFT >= threshold_bin:
            item, value = int64(items[index]), values[index]
            if value_bits[index] >> BIN_SHIFT > threshold_bin:
                top_items[selected_count], top_values[selected_count] = item, value
                selected_count += 1
            elif value > 0 and is_ranked_higher(value, item, heap_values[0], heap_items[0]):
                replace_root(heap_items, heap_values, len(heap_values), item, value)
