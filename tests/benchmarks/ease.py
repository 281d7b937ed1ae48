"""EASE, fit and top 10 for all, against irspack."""

import numpy as np
from irspack import DenseSLIMRecommender
from scipy import sparse

from recommender import Interactions, algorithms
from tests.benchmarks.datasets import load_movielens, select_top_ten
from tests.benchmarks.timing import report_overlap, report_speedup, time_function


def run_benchmark(data_directory):
    matrix = load_movielens(data_directory)

    def run_comordo():
        data = Interactions.from_matrix(matrix)
        return algorithms.create("ease", regularization=1000).fit(data).top(data).items

    def run_irspack():
        model = DenseSLIMRecommender(sparse.csr_matrix(matrix), reg=1000).learn()
        blocks = np.array_split(np.arange(matrix.shape[0]), 12)
        return np.vstack([select_top_ten(model.get_score_remove_seen(block)) for block in blocks])

    our_seconds, our_items = time_function(run_comordo)
    baseline_seconds, baseline_items = time_function(run_irspack, 2)
    report_speedup(our_seconds, "irspack", baseline_seconds, target=3)
    report_overlap(our_items, baseline_items)
