"""katz-eig and link-analysis, fit and top 10 for all, at the size of the thesis's `alpha`, which it could not run."""

from recommender import Interactions, algorithms
from recommender.synthetic import generate_thesis_shop
from tests.benchmarks.datasets import report_dataset
from tests.benchmarks.timing import get_peak_memory, report_limit, time_function


def run_benchmark(data_directory, name="alpha"):
    matrix = generate_thesis_shop(name).matrix()
    report_dataset("generated", matrix)
    data = Interactions.from_matrix(matrix)
    for model, limit in ((algorithms.create("katz-eig", k=32), 30), (algorithms.create("link-analysis"), 300)):
        report_limit(model.name, time_function(lambda model=model: model.fit(data).top(data), 1)[0], limit, "s")
    report_limit("memory", get_peak_memory() / 1e9, 2, "GB")
