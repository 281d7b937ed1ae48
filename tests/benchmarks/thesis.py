"""The thesis's table of F1@10, as the mean over several random splits. It needs MovieLens 1M and ESWC 2015."""

import numpy as np

from recommender.evaluation import evaluate
from tests.benchmarks.datasets import read_dataset

# By file name: the number of splits, and each algorithm with its parameters and its F1 in Hietala (2015), if any.
THESIS_RESULTS = {
    "ratings.dat": (
        5,
        [
            ("katz-eig", {"k": 31}, 0.1248),
            ("link-analysis", {"gamma": 1, "eta": -3}, 0.0900),
            ("popular", {}, None),
            ("ease", {"regularization": 1000}, None),
        ],
    ),
    "training_likes_books.dat": (
        30,
        [("katz-eig", {"k": 1}, 0.0201), ("link-analysis", {"gamma": 0, "eta": 2.5}, 0.0235)],
    ),
    "training_likes_movies.dat": (1, [("katz-eig", {"k": 5}, 0.0485), ("link-analysis", {}, None)]),
    "training_likes_music.dat": (1, [("katz-eig", {"k": 4}, 0.0544), ("link-analysis", {}, None)]),
}


def run_benchmark(data_directory):
    for file, (split_count, cases) in THESIS_RESULTS.items():
        data = read_dataset(data_directory, file)
        if data is None:
            print(f"  {file}: skipped, as it is not under --data")
            continue
        for algorithm, params, published_f1 in cases:
            f1_scores = [
                evaluate(data, algorithm, params, split="random", seed=seed).metrics.f1 for seed in range(split_count)
            ]
            spread = (
                f" ± {np.std(f1_scores):.4f} over {split_count} seeds (seed 0: {f1_scores[0]:.4f})"
                if split_count > 1
                else ""
            )
            comparison = f"; the thesis has {published_f1:.4f}" if published_f1 else ""
            print(f"  {file}, {algorithm} {params}: {np.mean(f1_scores):.4f}{spread}{comparison}", flush=True)
