"""The data analysis and the user clustering of personas, at the size of the thesis's `alpha2`."""

import json
from dataclasses import asdict

from sklearn.metrics.cluster import contingency_matrix

from recommender.analysis.compactness import analyse_compactness
from recommender.analysis.connectivity import connectivity
from recommender.analysis.core import Core
from recommender.analysis.counts import count
from recommender.analysis.tastes import taste_groups
from recommender.synthetic import generate_thesis_shop
from tests.benchmarks.datasets import report_dataset
from tests.benchmarks.timing import time_function


def run_benchmark(data_directory):
    shop = generate_thesis_shop("alpha2")
    pruned = Core.of(shop.matrix())
    report_dataset("generated", pruned.matrix)
    seconds, labels = time_function(lambda: taste_groups(pruned.matrix), 1)
    k, true_groups = labels.max() + 1, shop.customer_groups[pruned.users]
    purity = contingency_matrix(true_groups, labels).max(axis=1).sum() / len(labels)
    print(
        f"  personas: {seconds:.1f} s, {k} groups for {true_groups.max() + 1} true groups,"
        f" {purity:.0%} of users in the most common cluster of their true group"
    )
    analyses = {
        "counts": lambda: count(pruned.matrix),
        "compactness": lambda: analyse_compactness(pruned.matrix, k),
        "connectivity": lambda: connectivity(pruned.matrix, k),
    }
    for name, analyse in analyses.items():
        seconds, result = time_function(analyse, 1)
        print(f"  {name}: {seconds:.1f} s, {len(json.dumps(asdict(result))) / 1e3:.0f} kB stored", flush=True)
