"""katz-eig with k = 32, top 10 for all, against implicit's `recommend` on the same factors."""

import warnings

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

from recommender import Interactions, algorithms
from recommender.resources import limit_blas_threads
from tests.benchmarks.datasets import generate_matrix
from tests.benchmarks.timing import report_overlap, report_speedup, time_function


def run_benchmark(data_directory):
    matrix = sparse.csr_matrix(generate_matrix(30_000, 41_000, 600_000))
    data = Interactions.from_matrix(matrix)
    seconds, model = time_function(lambda: algorithms.create("katz-eig", k=32).fit(data), 1)
    print(f"  fitting: {seconds:.2f} s")

    with warnings.catch_warnings(action="ignore"):
        baseline = AlternatingLeastSquares(factors=32)
    baseline.user_factors, baseline.item_factors = model.compute_user_factors(data), model.factors

    def run_implicit():
        return baseline.recommend(np.arange(data.n_users), matrix, N=10)[0]

    our_seconds, our_items = time_function(lambda: model.top(data).items)
    baseline_seconds, baseline_items = time_function(run_implicit, 1)
    with limit_blas_threads():  # as implicit advises; its faster time is reported
        baseline_seconds = min(baseline_seconds, time_function(run_implicit, 1)[0])
    report_speedup(our_seconds, "implicit", baseline_seconds, target=8)
    report_overlap(our_items, baseline_items)
