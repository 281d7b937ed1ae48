"""The leading singular values and right singular vectors of a sparse matrix."""

from typing import TYPE_CHECKING

import numpy as np

from recommender.resources import limit_blas_threads, require_memory

if TYPE_CHECKING:
    from scipy import sparse


def compute_truncated_svd(matrix: "sparse.csr_array", k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the `k` largest singular values of `matrix`, descending, and V (columns × k).

    There are fewer than `k` if the rank of `matrix` is lower.
    """
    from scipy.sparse.linalg import LinearOperator, eigsh

    nonempty_columns = np.flatnonzero(np.bincount(matrix.indices, minlength=matrix.shape[1]))
    pruned = matrix[np.diff(matrix.indptr) > 0][:, nonempty_columns].astype(np.float64)
    # Decompose the Gram matrix of the smaller dimension, which is less work for the eigensolver.
    is_wide = pruned.shape[0] < pruned.shape[1]
    tall = pruned.T.tocsr() if is_wide else pruned
    gram_size = tall.shape[1]
    k = min(k, gram_size)
    if k == 0:
        return np.zeros(0), np.zeros((matrix.shape[1], 0))
    require_memory(8 * k * (6 * gram_size + 4 * matrix.shape[1]), f"An SVD of rank {k:,}", "Lower k.")
    with limit_blas_threads():
        if gram_size <= max(3 * k, 200):
            eigenvalues, eigenvectors = np.linalg.eigh((tall.T @ tall).toarray())
        else:
            transposed = tall.T
            gram = LinearOperator((gram_size, gram_size), lambda vector: transposed @ (tall @ vector), dtype=np.float64)
            eigenvalues, eigenvectors = eigsh(gram, k, v0=np.random.default_rng(0).random(gram_size), tol=1e-7)
    leading = np.argsort(-eigenvalues, kind="stable")[:k]
    leading = leading[eigenvalues[leading] > 1e-10 * eigenvalues.max()]
    singular_values, eigenvectors = np.sqrt(eigenvalues[leading]), eigenvectors[:, leading]
    right_vectors = np.zeros((matrix.shape[1], len(leading)))
    right_vectors[nonempty_columns] = tall @ (eigenvectors / singular_values) if is_wide else eigenvectors
    # Rounding noise would give non-zero scores to items that are outside the span of the factors.
    right_vectors[np.abs(right_vectors) < 1e-10] = 0
    return singular_values, right_vectors
