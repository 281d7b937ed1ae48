"""Linear algebra: CSR arrays, normalization, the truncated SVD and the matrix inverse."""
