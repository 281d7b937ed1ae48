"""`comordo load` end to end, against a raw sqlite3.executemany of the same rows into a table with two indexes."""

import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import polars as pl

from readers import open_file
from recommender.synthetic import generate
from tests.benchmarks import shop_files
from tests.benchmarks.timing import report_limit

MAX_TIME_RATIO = 1.5


def time_raw_insert(path):
    """Return the wall and CPU seconds of inserting the rows of `path`, parsed beforehand, with their ids and order."""
    events = pl.concat(batch.events for source in open_file(path).sources for batch in source.batches())
    id_columns = "customer_id", "product_id", "order_id"
    rows = events.select(*id_columns, "quantity", "price", pl.col("timestamp").dt.epoch()).rows()
    with tempfile.TemporaryDirectory() as directory, closing(sqlite3.connect(Path(directory, "baseline"))) as database:
        database.executescript(
            """PRAGMA journal_mode=WAL; CREATE TABLE line (customer, product, order_id, quantity, price, time);
            CREATE INDEX by_customer ON line (customer, time); CREATE INDEX by_product ON line (product, time);"""
        )
        start_time, start_cpu_time = time.perf_counter(), time.process_time()
        with database:
            database.executemany("INSERT INTO line VALUES (?, ?, ?, ?, ?, ?)", rows)
        return time.perf_counter() - start_time, time.process_time() - start_cpu_time


def report_load(name, *files, check_target=True):
    baseline_seconds, baseline_cpu_seconds = min(time_raw_insert(files[0]) for _ in range(2))
    with shop_files.create_installation() as installation:
        first_load = shop_files.measure_load(installation, *files)
        second_load = shop_files.measure_load(installation, *files)
    assert second_load.report["stored"] == 0
    print(
        f"  {name}, {first_load.report['read']:,} rows: {first_load.seconds:.2f} s "
        f"({first_load.cpu_seconds:.2f} s of CPU), {first_load.memory_gb:.2f} GB"
    )
    print(f"  loading it again: {second_load.seconds:.2f} s ({second_load.cpu_seconds:.2f} s of CPU)")
    print(f"  raw executemany: {baseline_seconds:.2f} s ({baseline_cpu_seconds:.2f} s of CPU)")
    if check_target:
        report_limit("time relative to the raw insert", first_load.seconds / baseline_seconds, MAX_TIME_RATIO, "×")
        report_limit(
            "second load relative to the raw insert", second_load.seconds / baseline_seconds, MAX_TIME_RATIO, "×"
        )


def run_benchmark(data_directory):
    retail_path = next(data_directory.rglob("online-retail.csv.gz"), None) if data_directory else None
    if retail_path:
        report_load("Online Retail", retail_path)
    else:
        with tempfile.TemporaryDirectory() as temporary_directory:
            path = Path(temporary_directory, "orders.csv")
            shop_files.write_csv(shop_files.get_order_lines(generate(20_000, 4_000, 450_000)), path)
            report_load("generated", path)
    if data_directory and (journey_paths := sorted(data_directory.rglob("complete-journey-*.parquet"), reverse=True)):
        report_load("Complete Journey, with its catalogue", *journey_paths, check_target=False)
