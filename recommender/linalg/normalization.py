"""L2 normalization that leaves zero vectors at zero."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy import sparse


def compute_reciprocal(values: np.ndarray) -> np.ndarray:
    """Return `1 / values`, with 0 where a value is 0."""
    return np.divide(1, values, out=np.zeros_like(values), where=values != 0)


def normalize_rows(matrix: "sparse.csr_array") -> "sparse.csr_array":
    """Return the sparse `matrix` with each row scaled to unit L2 norm, so that dot products of rows are cosines."""
    from scipy import sparse

    return sparse.diags_array(compute_reciprocal(np.sqrt(matrix.power(2).sum(axis=1)))) @ matrix


def normalize_dense_rows(matrix: np.ndarray) -> np.ndarray:
    """Return the dense `matrix` with each row scaled to unit L2 norm."""
    return matrix * compute_reciprocal(np.linalg.norm(matrix, axis=1, keepdims=True))
