"""The contribution of each history entry to the score of each recommended item, for explanations.

`out` is entries × n and starts as zeros. A padding item (-1) gets no contributions.
"""

from numba import int64, uint32
from numpy import ndarray

from recommender.kernels import compile_kernel
from recommender.kernels.top_n import find_sorted_index


@compile_kernel
def compute_dense_contributions(
    indptr: ndarray, indices: ndarray, values: ndarray, weights: ndarray, items: ndarray, out: ndarray
) -> None:
    """Set `out[entry, slot]` to the entry's value × `weights[the entry's item, the recommended item]`."""
    for row in range(len(items)):
        for entry in range(indptr[row], indptr[row + 1]):
            if values[entry] != 0:
                for slot in range(items.shape[1]):
                    if items[row, slot] >= 0:
                        out[entry, slot] = values[entry] * weights[indices[entry], items[row, slot]]


@compile_kernel
def compute_sparse_contributions(
    indptr: ndarray,
    indices: ndarray,
    values: ndarray,
    weight_indptr: ndarray,
    weight_indices: ndarray,
    weights: ndarray,
    items: ndarray,
    item_positions: ndarray,
    out: ndarray,
) -> None:
    """Set `out[entry, slot]` to the entry's value × its item's weight for the recommended item, from CSR `weights`.

    `item_positions` is a scratch array of zeros, one per item, for the 1-based position of each recommended item.
    """
    for row in range(len(items)):
        for slot in range(items.shape[1]):
            if items[row, slot] >= 0:
                item_positions[items[row, slot]] = slot + 1
        for entry in range(indptr[row], indptr[row + 1]):
            value, history_item = values[entry], indices[entry]
            for weight_entry in range(weight_indptr[history_item], weight_indptr[history_item + 1]):
                position = item_positions[uint32(weight_indices[weight_entry])]
                if position > 0:
                    out[entry, position - 1] = value * weights[weight_entry]
        for slot in range(items.shape[1]):
            last_slot = item_positions[items[row, slot]] - 1
            if items[row, slot] >= 0 and last_slot != slot:  # A duplicate item was filled in only at its last slot.
                for entry in range(indptr[row], indptr[row + 1]):
                    out[entry, slot] = out[entry, last_slot]
        for slot in range(items.shape[1]):
            item_positions[items[row, slot]] = 0


@compile_kernel
def compute_factor_contributions(
    indptr: ndarray,
    indices: ndarray,
    values: ndarray,
    factors: ndarray,
    factor_weights: ndarray,
    items: ndarray,
    out: ndarray,
) -> None:
    """Set `out` as `compute_dense_contributions` does, for the weights `factors · diag(factor_weights) · factorsᵀ`."""
    for row in range(len(items)):
        for entry in range(indptr[row], indptr[row + 1]):
            for slot in range(items.shape[1]):
                if values[entry] != 0 and items[row, slot] >= 0:
                    history_factors, item_factors, weight = factors[indices[entry]], factors[items[row, slot]], 0.0
                    for axis in range(len(factor_weights)):
                        weight += history_factors[axis] * factor_weights[axis] * item_factors[axis]
                    out[entry, slot] = values[entry] * weight


@compile_kernel
def compute_content_contributions(
    indptr: ndarray,
    indices: ndarray,
    values: ndarray,
    item_indptr: ndarray,
    features: ndarray,
    feature_values: ndarray,
    scales: ndarray,
    items: ndarray,
    item_vector: ndarray,
    out: ndarray,
) -> None:
    """Set `out[entry, slot]` to the entry's value × the dot product of its item's features with the recommended item's.

    `item_indptr`, `features` and `feature_values` are the items × features CSR matrix, and `scales` (rows × features)
    weights the dot product. `item_vector` is a scratch array of zeros, one per feature.
    """
    for row in range(len(items)):
        for slot in range(items.shape[1]):
            item = items[row, slot]
            if item < 0:
                continue
            for index in range(item_indptr[item], item_indptr[item + 1]):
                item_vector[features[index]] = feature_values[index] * scales[row, features[index]]
            for entry in range(indptr[row], indptr[row + 1]):
                dot_product = 0.0
                for index in range(item_indptr[indices[entry]], item_indptr[indices[entry] + 1]):
                    dot_product += feature_values[index] * item_vector[features[index]]
                out[entry, slot] = values[entry] * dot_product
            for index in range(item_indptr[item], item_indptr[item + 1]):
                item_vector[features[index]] = 0


@compile_kernel
def add_neighbour_contributions(
    indptr: ndarray,
    indices: ndarray,
    values: ndarray,
    neighbour_indptr: ndarray,
    neighbours: ndarray,
    weights: ndarray,
    user_indptr: ndarray,
    user_items: ndarray,
    user_values: ndarray,
    votes: ndarray,
    items: ndarray,
    overlaps: ndarray,
    out: ndarray,
) -> None:
    """Add to `out` each neighbour's weighted vote for a recommended item, divided among the items that they share.

    `neighbour_indptr`, `neighbours` and `weights` are the rows × users CSR matrix of neighbours. `user_indptr`,
    `user_items` and `user_values` are the users × items matrix, with one of `votes` per entry. `overlaps` is a scratch
    array with one element per history entry.
    """
    for row in range(len(items)):
        for neighbour_entry in range(neighbour_indptr[row], neighbour_indptr[row + 1]):
            start, stop = user_indptr[neighbours[neighbour_entry]], user_indptr[neighbours[neighbour_entry] + 1]
            total_overlap, user_entry = 0.0, start
            for entry in range(indptr[row], indptr[row + 1]):
                while user_entry < stop and user_items[user_entry] < indices[entry]:
                    user_entry += 1
                is_shared = user_entry < stop and user_items[user_entry] == indices[entry]
                overlaps[entry] = abs(values[entry] * user_values[user_entry]) if is_shared else 0.0
                total_overlap += overlaps[entry]
            for slot in range(items.shape[1] if total_overlap > 0 else 0):
                vote_entry = find_sorted_index(user_items, start, stop, int64(items[row, slot]))
                if vote_entry >= 0:
                    scale = weights[neighbour_entry] * votes[vote_entry] / total_overlap
                    for entry in range(indptr[row], indptr[row + 1]):
                        out[entry, slot] += scale * overlaps[entry]


@compile_kernel
def add_walk_contributions(
    indptr: ndarray,
    indices: ndarray,
    values: ndarray,
    walk: ndarray,
    rows: ndarray,
    slots: ndarray,
    lanes: ndarray,
    scales: ndarray,
    out: ndarray,
) -> None:
    """Add to `out` one step of link-analysis, from the walks that start at the recommended items.

    `rows`, `slots`, `lanes` and `scales` have one element per recommendation. Its walk is the column `lanes[index]` of
    `walk` (items × lanes).
    """
    for index in range(len(rows)):
        for entry in range(indptr[rows[index]], indptr[rows[index] + 1]):
            out[entry, slots[index]] += scales[index] * values[entry] * walk[indices[entry], lanes[index]]


@compile_kernel
def find_top_contributors(
    indptr: ndarray, indices: ndarray, contributions: ndarray, excluded: ndarray, items: ndarray, reasons: ndarray
) -> None:
    """Set `reasons` (rows × n) to the history item with the largest positive contribution to each of `items`, or -1.

    The recommended item itself and the entries in the mask `excluded` are skipped.
    """
    for row in range(len(reasons)):
        for slot in range(reasons.shape[1]):
            largest, reason = 0.0, -1
            for entry in range(indptr[row], indptr[row + 1]):
                if contributions[entry, slot] > largest and not excluded[entry] and indices[entry] != items[row, slot]:
                    largest, reason = contributions[entry, slot], indices[entry]
            reasons[row, slot] = reason
