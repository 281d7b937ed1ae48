"""A CSR matrix as three plain arrays, which the kernels accept and which is much cheaper to construct than SciPy's."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from scipy import sparse


class CsrArrays(NamedTuple):
    """Compressed sparse rows, with ascending column indices. An entry whose value is 0 counts as absent."""

    indptr: np.ndarray  # int64
    indices: np.ndarray  # int32
    values: np.ndarray  # float32

    @classmethod
    def from_scipy(cls, matrix: "sparse.sparray") -> "CsrArrays":
        """Copy the SciPy `matrix`. If it is in CSR format, its indices are sorted in place."""
        matrix = matrix.tocsr()
        matrix.sort_indices()
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype(np.float32))

    @classmethod
    def from_dense(cls, matrix: np.ndarray) -> "CsrArrays":
        """Copy the non-zero entries of the dense `matrix`."""
        flat_indices = np.flatnonzero(matrix != 0)
        indptr = flat_indices.searchsorted(np.arange(len(matrix) + 1) * matrix.shape[1])
        indices = (flat_indices % matrix.shape[1]).astype(np.int32)
        return cls(indptr, indices, matrix.ravel()[flat_indices].astype(np.float32))

    def with_values(self, values: np.ndarray) -> "CsrArrays":
        """Return a matrix with the same sparsity pattern and the entries `values`."""
        return CsrArrays(self.indptr, self.indices, values.astype(np.float32, copy=False))

    def to_scipy(self, column_count: int) -> "sparse.csr_array":
        """Return a SciPy copy with `column_count` columns and no explicit zeros."""
        from scipy import sparse

        indptr = self.indptr.astype(sparse.get_index_dtype(maxval=len(self.indices)))
        matrix = sparse.csr_array((self.values, self.indices, indptr), shape=(self.row_count, column_count), copy=True)
        matrix.eliminate_zeros()
        return matrix

    @property
    def row_count(self) -> int:
        """The number of rows."""
        return len(self.indptr) - 1

    @property
    def row_indices(self) -> np.ndarray:
        """The row index of each entry."""
        return np.arange(self.row_count).repeat(self.indptr[1:] - self.indptr[:-1])

    def sum_by_row(self, values: np.ndarray) -> np.ndarray:
        """Return each row's sum of `values`, which has one number per entry."""
        return np.bincount(self.row_indices, values, self.row_count).astype(np.float64, copy=False)

    def compute_row_means(self) -> np.ndarray:
        """Return the mean of each row's non-zero entries."""
        return self.sum_by_row(self.values) / np.maximum(self.sum_by_row(self.values != 0), 1)

    def compute_deviations(self) -> np.ndarray:
        """Return each entry minus its row's mean; 0 for absent entries and for differences within rounding error."""
        deviations = self.values - self.compute_row_means()[self.row_indices]
        return np.where((self.values != 0) & (np.abs(deviations) > 1e-7 * np.abs(self.values)), deviations, 0)

    def compute_power_sums(self, exponent: float) -> np.ndarray:
        """Return each row's sum of `abs(value) ** exponent`."""
        return self.sum_by_row(np.abs(self.values, dtype=np.float64) ** exponent)

    def multiply_dense(self, dense: np.ndarray) -> np.ndarray:
        """Return `self @ dense`. The result for a row does not depend on the other rows of the batch."""
        from recommender.kernels.linalg import multiply_sparse_dense

        product = np.empty((self.row_count, dense.shape[1]), np.float32)
        multiply_sparse_dense(*self, np.ascontiguousarray(dense, np.float32), product)
        return product

    def multiply_sparse(self, other: "CsrArrays", column_count: int) -> np.ndarray:
        """Return `self @ other` as a dense array, where `other` has `column_count` columns."""
        from recommender.kernels.linalg import multiply_sparse_sparse

        product = np.zeros((self.row_count, column_count), np.float32)
        multiply_sparse_sparse(*self, *other, product)
        return product

    def compute_minkowski_distances(
        self, other_transposed: "CsrArrays", other_power_sums: np.ndarray, exponent: float
    ) -> np.ndarray:
        """Return the Minkowski distances of order `exponent` from each row to each row of another matrix.

        `other_transposed` is that matrix's transpose, and `other_power_sums` its `compute_power_sums(exponent)`.
        """
        from recommender.kernels.linalg import correct_minkowski_sums

        power_sums = self.compute_power_sums(exponent)[:, None] + other_power_sums
        correct_minkowski_sums(*self, *other_transposed, exponent, power_sums)
        return (np.maximum(power_sums, 0, out=power_sums) ** (1 / exponent)).astype(np.float32)
