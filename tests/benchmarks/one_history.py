"""One live history of 100 events, from the event table to a list with reasons."""

import numpy as np

from recommender import Events, Interactions, algorithms
from tests.benchmarks.datasets import generate_matrix
from tests.benchmarks.timing import time_function


def run_benchmark(data_directory):
    data = Interactions.from_matrix(generate_matrix(4000, 4000, 270_000))
    rng = np.random.default_rng(0)
    columns = 0, rng.integers(0, 4000, 100), rng.integers(0, 4, 100), rng.uniform(0, 1e7, 100)

    def build_history():
        return Interactions.from_events(Events(*columns), 1, data.n_items)

    print(f"  building the history: {time_function(build_history, 200)[0] * 1e6:,.0f} µs")
    history = build_history()
    for name in ("popular", "item-knn", "ease", "katz-eig", "user-knn", "link-analysis"):
        model = algorithms.create(name).fit(data)
        top_seconds, lists = time_function(lambda model=model: model.top(history), 200)
        reason_seconds, _ = time_function(lambda model=model, lists=lists: model.reasons(history, lists.items), 200)
        print(f"  {name}: top 10 in {top_seconds * 1e6:,.0f} µs, reasons in {reason_seconds * 1e6:,.0f} µs", flush=True)
