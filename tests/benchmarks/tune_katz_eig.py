"""Tuning katz-eig over k = 1..50, against a separate fit and evaluation for each k."""

from tests.benchmarks import grid_search


def run_benchmark(data_directory):
    grid_search.compare_grid(data_directory, "katz-eig", ["k"], sample_step=1, target=8)
