"""A grid search whose trials share work, against the same trials as separate runs."""

import time

from recommender import Interactions, algorithms, evaluation, tuning
from recommender.evaluation.metrics import compute_accuracy
from tests.benchmarks.datasets import load_movielens
from tests.benchmarks.timing import report_limit, report_speedup, time_function


def compare_grid(data_directory, algorithm, axes, sample_step, target):
    data = Interactions.from_matrix(load_movielens(data_directory))
    holdout = evaluation.split_data(data).holdout("validation")
    histories, ground_truth = holdout.histories, holdout.ground_truth_rows

    def run_search(**budget):
        return tuning.tune(data, algorithm, "grid", "f1", axes=axes, holdout=holdout, **budget)

    def evaluate_trial(trial):
        return compute_accuracy(
            algorithms.create(algorithm, **trial.params).fit(holdout.train).top(histories).items, ground_truth
        ).f1

    evaluate_trial(run_search(trials=1).best)  # Warm up, so that neither timing includes compilation.
    start_cpu_time = time.process_time()
    our_seconds, result = time_function(run_search, 1)
    search_end_cpu_time, sample = time.process_time(), result.trials[::sample_step]
    baseline_seconds, f1_scores = time_function(lambda: [evaluate_trial(trial) for trial in sample], 1)
    scale = len(result.trials) / len(sample)
    report_speedup(our_seconds, "separate runs", baseline_seconds * scale, target)
    baseline_cpu_seconds = (time.process_time() - search_end_cpu_time) * scale
    print(f"  by CPU time: {baseline_cpu_seconds / (search_end_cpu_time - start_cpu_time):.1f}×")
    max_difference = max(abs(trial.metrics["f1"] - value) for trial, value in zip(sample, f1_scores, strict=True))
    report_limit("largest difference in F1", max_difference * 1e4, 1, "ten-thousandths")
    print(f"  best: {', '.join(f'{name} = {result.best.params[name]}' for name in axes)}")
