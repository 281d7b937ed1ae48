"""katz-eig and link-analysis, fit and top 10 for all, at the size of the thesis's `alpha2`, which it could not run."""

from tests.benchmarks import alpha


def run_benchmark(data_directory):
    alpha.run_benchmark(data_directory, "alpha2")
