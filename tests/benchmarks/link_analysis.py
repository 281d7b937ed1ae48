"""link-analysis, fit and top 10 for all, against the thesis's iteration in dense NumPy."""

import numpy as np

from recommender import Interactions, algorithms
from tests.benchmarks.datasets import load_movielens, select_top_ten
from tests.benchmarks.timing import report_overlap, report_speedup, time_function
from tests.recommender import formulas


def run_benchmark(data_directory):
    matrix = load_movielens(data_directory)

    def run_comordo():
        data = Interactions.from_matrix(matrix)
        return algorithms.create("link-analysis", gamma=1, eta=-3).fit(data).top(data).items

    def run_reference():
        dense = matrix.toarray().astype(np.float64)
        return select_top_ten(np.where(dense > 0, -np.inf, formulas.score_link_analysis(dense, gamma=1, eta=-3)))

    our_seconds, our_items = time_function(run_comordo)
    baseline_seconds, baseline_items = time_function(run_reference, 1)
    report_speedup(our_seconds, "the literal iteration", baseline_seconds, target=7)
    report_overlap(our_items, baseline_items)
