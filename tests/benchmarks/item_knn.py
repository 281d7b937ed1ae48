"""item-knn with RP3β, fit and top 10 for all, against irspack; and with cosine, against implicit."""

import warnings

import numpy as np
from implicit.nearest_neighbours import CosineRecommender
from irspack import RP3betaRecommender
from scipy import sparse

from recommender import Interactions, algorithms
from recommender.resources import count_cores
from tests.benchmarks.datasets import load_movielens, select_top_ten
from tests.benchmarks.timing import report_overlap, report_speedup, time_function


def run_benchmark(data_directory):
    matrix = sparse.csr_matrix(load_movielens(data_directory), dtype=np.float64)
    users = np.arange(matrix.shape[0])

    def run_comordo(**params):
        data = Interactions.from_matrix(matrix)
        return algorithms.create("item-knn", k=100, **params).fit(data).top(data).items

    def run_irspack():
        model = RP3betaRecommender(matrix, alpha=1, beta=0.5, top_k=100, n_threads=count_cores()).learn()
        return np.vstack([select_top_ten(model.get_score_remove_seen(block)) for block in np.array_split(users, 12)])

    def run_implicit():
        model = CosineRecommender(K=101)  # K includes the item itself.
        with warnings.catch_warnings(action="ignore"):
            model.fit(matrix, show_progress=False)
        return model.recommend(users, matrix, N=10)[0]

    our_seconds, _ = time_function(lambda: run_comordo(similarity="rp3beta"))
    report_speedup(our_seconds, "irspack", time_function(run_irspack, 2)[0], target=2)
    our_seconds, our_items = time_function(lambda: run_comordo(shrink=0))
    baseline_seconds, baseline_items = time_function(run_implicit, 2)
    report_speedup(our_seconds, "implicit", baseline_seconds, target=2)
    report_overlap(our_items, baseline_items)
