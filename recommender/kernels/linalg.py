"""Matrix products, distances, scaling and transposition. A sparse matrix is passed as the arrays of `CsrArrays`."""

from numba import float64, uint32
from numpy import ndarray

from recommender.kernels import compile_kernel
from recommender.kernels.simd import sum_rows_1, sum_rows_16, sum_rows_64


@compile_kernel
def multiply_sparse_dense(indptr: ndarray, indices: ndarray, values: ndarray, dense: ndarray, out: ndarray) -> None:
    """Set `out` to the CSR matrix times `dense`, one block of columns at a time, so that the block stays in cache."""
    column_count = dense.shape[1]
    lanes = 64 if column_count >= 64 else 16 if column_count >= 16 else 1
    for block_start in range(0, column_count, lanes):
        column = min(block_start, column_count - lanes)  # The last block overlaps the previous one.
        for row in range(len(out)):
            if lanes == 64:
                sum_rows_64(indices, values, indptr[row], indptr[row + 1], dense, column, out[row, column:])
            elif lanes == 16:
                sum_rows_16(indices, values, indptr[row], indptr[row + 1], dense, column, out[row, column:])
            else:
                sum_rows_1(indices, values, indptr[row], indptr[row + 1], dense, column, out[row, column:])


@compile_kernel
def multiply_sparse_sparse(
    indptr: ndarray,
    indices: ndarray,
    values: ndarray,
    right_indptr: ndarray,
    right_indices: ndarray,
    right_values: ndarray,
    out: ndarray,
) -> None:
    """Add the product of the two CSR matrices to the dense `out`."""
    for row in range(len(out)):
        out_row = out[row]
        for entry in range(indptr[row], indptr[row + 1]):
            value, right_row = values[entry], indices[entry]
            if value != 0:
                columns = right_indices[right_indptr[right_row] : right_indptr[right_row + 1]]
                row_values = right_values[right_indptr[right_row] : right_indptr[right_row + 1]]
                for index in range(len(columns)):
                    out_row[uint32(columns[index])] += value * row_values[index]


@compile_kernel
def correct_minkowski_sums(
    indptr: ndarray,
    indices: ndarray,
    values: ndarray,
    right_indptr: ndarray,
    right_indices: ndarray,
    right_values: ndarray,
    exponent: float,
    out: ndarray,
) -> None:
    """Convert Σ|a|ʰ + Σ|b|ʰ in `out` to Σ|a − b|ʰ, with h = `exponent`.

    a is a row of the left CSR matrix, and b a column of the right one. The sums differ only where both have an entry.
    """
    for row in range(len(out)):
        for entry in range(indptr[row], indptr[row + 1]):
            a, right_row = float64(values[entry]), indices[entry]
            if a != 0:
                a_power, previous_b, correction = abs(a) ** exponent, 0.0, 0.0
                for right_entry in range(right_indptr[right_row], right_indptr[right_row + 1]):
                    b = float64(right_values[right_entry])
                    if b != previous_b:  # Powers are slow, and values often repeat.
                        if exponent == 2:
                            previous_b, correction = b, -2 * a * b
                        else:
                            previous_b, correction = b, abs(a - b) ** exponent - a_power - abs(b) ** exponent
                    out[row, right_indices[right_entry]] += correction


@compile_kernel
def scale_rows_and_columns(matrix: ndarray, row_scales: ndarray, column_scales: ndarray) -> None:
    """Multiply the dense `matrix` in place by `row_scales` and `column_scales`.

    It computes in float64, since the scales span hundreds of orders of magnitude. Subnormals, which are slow, become 0.
    """
    for row in range(len(matrix)):
        row_values, row_scale = matrix[row], row_scales[row]
        for column in range(len(row_values)):
            value = row_values[column] * (row_scale * column_scales[column])
            row_values[column] = value if abs(value) > 1e-30 else 0.0


@compile_kernel
def transpose_matrix(matrix: ndarray, out: ndarray) -> None:
    """Set `out` to the transpose of the dense `matrix`, in tiles that fit the cache, which NumPy's copy does not do."""
    for start in range(0, len(matrix), 64):
        tile = matrix[start : start + 64]
        for column in range(matrix.shape[1]):
            out_row = out[column, start:]
            for row in range(len(tile)):
                out_row[row] = tile[row, column]
