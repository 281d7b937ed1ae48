"""The multi-threaded inverse of a large positive definite matrix."""

import numpy as np

from recommender.resources import limit_blas_threads, map_blocks

PANEL_SIZE = 256


def invert_in_place(matrix: np.ndarray) -> None:
    """Replace the lower triangle of the positive definite `matrix` by that of its inverse.

    This is blocked Gauss-Jordan elimination (the sweep operator). It has the operation count of a Cholesky inverse,
    but consists of matrix products that are independent of each other.
    """
    size = len(matrix)
    with limit_blas_threads():
        for start in range(0, size, PANEL_SIZE):
            _sweep_panel(matrix, start, min(start + PANEL_SIZE, size))
    np.negative(matrix, out=matrix)


def _sweep_panel(matrix: np.ndarray, start: int, stop: int) -> None:
    """Apply the sweep operator to the lower triangle of `matrix`, pivoting on the columns from `start` to `stop`."""
    size, pivot = len(matrix), np.tril(matrix[start:stop, start:stop]).astype(np.float64)
    pivot_inverse = np.linalg.inv(pivot + np.tril(pivot, -1).T)
    panel = np.concatenate(
        [matrix[start:stop, :start].T, np.zeros_like(pivot, matrix.dtype), matrix[stop:, start:stop]]
    )
    scaled_panel, multiplier = np.empty_like(panel), pivot_inverse.astype(matrix.dtype)

    def eliminate_rows(block_start: int, block_stop: int) -> None:
        # Blocks count from the last row: the longest rows run first, so that the threads finish together.
        rows = slice(size - block_stop, size - block_start)
        scaled_panel[rows] = panel[rows] @ multiplier
        matrix[rows, : rows.stop] -= scaled_panel[rows] @ panel[: rows.stop].T

    map_blocks(eliminate_rows, size, PANEL_SIZE)
    matrix[start:stop, :start], matrix[stop:, start:stop] = scaled_panel[:start].T, scaled_panel[stop:]
    matrix[start:stop, start:stop] = -pivot_inverse
