"""link-analysis's 21 × 21 surface of γ and η, against 441 separate runs, of which every 22nd is timed."""

from tests.benchmarks import grid_search


def run_benchmark(data_directory):
    grid_search.compare_grid(data_directory, "link-analysis", ["gamma", "eta"], sample_step=22, target=15)
