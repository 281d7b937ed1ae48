"""Automatic training and all users' lists for 10 million purchases, a million customers and 100,000 products."""

import multiprocessing
import tempfile
import time
from pathlib import Path

import numpy as np

from recommender import Events, Interactions, tuning
from recommender.synthetic import generate
from recommender.tasks import ModelSet, Task
from tests.benchmarks.timing import get_peak_memory, report_limit

SHOP_SIZE = 1_000_000, 100_000, 10_000_000
LIST_LENGTH, BLOCK_SIZE = 20, 10_000


def write_events(path):
    lines = generate(*SHOP_SIZE, group_count=100).lines
    np.savez(path, user=lines.customer, item=lines.product, time=lines.time, order=lines.order)


def run_benchmark(data_directory):
    with tempfile.TemporaryDirectory() as temporary_directory:
        # In a separate process, so that the generator's memory is not measured.
        writer = multiprocessing.get_context("spawn").Process(
            target=write_events, args=[path := Path(temporary_directory, "shop.npz")]
        )
        writer.start()
        writer.join()
        data = Interactions.from_events(Events(**np.load(path)), *SHOP_SIZE[:2])
    start_time = time.perf_counter()

    def report_step(step):
        print(f"  {step} after {time.perf_counter() - start_time:.0f} s, {get_peak_memory() / 1e9:.2f} GB", flush=True)

    selection = tuning.choose(data)
    report_step(f"selected, at {selection.assessment.tasks[Task.PERSONAL].lift:.1f}× best-sellers,")
    model = ModelSet.fit(selection.plan, data)[Task.PERSONAL]
    report_step("fitted")
    for start in range(0, data.n_users, BLOCK_SIZE):
        block = data.slice_users(start, start + BLOCK_SIZE)
        model.reasons(block, model.top(block, LIST_LENGTH).items)
    report_step(f"lists and reasons computed, with {time.process_time():.0f} s of CPU,")
    report_limit("time", time.perf_counter() - start_time, 600, "s")
    report_limit("memory", get_peak_memory() / 1e9, 4, "GB")
