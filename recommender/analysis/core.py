"""Prepares an interaction matrix for analysis: pruning of empty rows and columns, and degree normalization."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from recommender.analysis.counts import compute_degrees
from recommender.errors import DataError


@dataclass(frozen=True)
class Core:
    """The input of every analysis: a binary matrix without empty rows or columns."""

    matrix: sparse.csr_array
    users: np.ndarray  # the indices of its rows in the original matrix
    items: np.ndarray  # the indices of its columns in the original matrix

    @classmethod
    def of(cls, matrix: sparse.sparray) -> "Core":
        """Return `matrix` binarized and without its empty rows and columns. Raise DataError if it is empty."""
        binary_matrix = sparse.csr_array(sparse.csr_array(matrix) > 0, dtype=np.float32)
        if not binary_matrix.nnz:
            raise DataError("There are no interactions to analyse.")
        users, items = map(np.flatnonzero, compute_degrees(binary_matrix))
        return cls(binary_matrix[users][:, items], users, items)


def compute_degree_scales(matrix: sparse.csr_array, regularised: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Return the diagonals of `D_u^-½` and `D_i^-½`.

    With `regularised`, the mean degree is added to each degree, so that low-degree nodes do not dominate.
    """
    user_degrees, item_degrees = (
        degrees + regularised * degrees.mean() for degrees in (matrix.sum(axis=1), matrix.sum(axis=0))
    )
    return user_degrees.astype(np.float32) ** -0.5, item_degrees.astype(np.float32) ** -0.5


def normalize_by_degree(matrix: sparse.csr_array, regularised: bool = False) -> sparse.csr_array:
    """Return `D_u^-½ A D_i^-½`, where A is `matrix`."""
    user_scales, item_scales = compute_degree_scales(matrix, regularised)
    values = matrix.data * user_scales.repeat(np.diff(matrix.indptr)) * item_scales[matrix.indices]
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
