"""Memory and time of `comordo load` as a file grows, and the latency of posting events meanwhile.

COMORDO_BENCHMARK_ROWS sets the largest size; 25 million rows make a file of 2 GB.
"""

import http.client
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import polars as pl

from recommender.synthetic import generate
from tests.benchmarks import shop_files
from tests.benchmarks.timing import report_limit

MAX_ROW_COUNT = int(os.environ.get("COMORDO_BENCHMARK_ROWS", "10000000"))
CHUNK_ROWS = 500_000


def write_large_file(lines, row_count, path):
    """Write `row_count` rows to `path` by repeating `lines` with new customer and order ids."""
    with path.open("wb") as file:
        for chunk_index in range(row_count // CHUNK_ROWS):
            chunk_path = path.with_suffix(".chunk")
            shop_files.write_csv(lines.with_columns(pl.col("customer_id", "order_id") + f"-{chunk_index}"), chunk_path)
            content = chunk_path.read_bytes()
            file.write(content.partition(b"\n")[2] if chunk_index else content)


def post_events_until(should_stop, installation):
    """Post 20 purchases a second until `should_stop(post_count)`. Return each latency in milliseconds."""
    headers = {"Authorization": f"Bearer {installation.api_keys['secret_key']}", "Content-Type": "application/json"}
    latencies_ms = []
    with closing(http.client.HTTPConnection(installation.url.removeprefix("http://"))) as connection:
        while not should_stop(len(latencies_ms)):
            event = {"type": "purchase", "customer_id": "live", "product_id": "P1001", "order_id": f"L{time.time()}"}
            start_time = time.perf_counter()
            connection.request("POST", "/api/v1/events", json.dumps([event]), headers)
            response = connection.getresponse()
            assert response.status == 200, response.read()
            response.read()
            latencies_ms.append(1000 * (time.perf_counter() - start_time))
            time.sleep(0.05)
    return latencies_ms


def run_benchmark(data_directory):
    lines = shop_files.get_order_lines(generate(CHUNK_ROWS // 10, 100_000, CHUNK_ROWS, all_sold=True))
    for row_count in (max(MAX_ROW_COUNT // 10, CHUNK_ROWS), MAX_ROW_COUNT // 2, MAX_ROW_COUNT):
        with shop_files.create_installation() as installation, ThreadPoolExecutor() as executor:
            write_large_file(lines, row_count, path := installation.home / "orders.csv")
            installation.start_server("--processes", 1)
            try:
                post_events_until(lambda post_count: post_count == 10, installation)
                load_future = executor.submit(shop_files.measure_load, installation, path)
                latencies_ms = post_events_until(lambda _, load_future=load_future: load_future.done(), installation)
            finally:
                installation.stop_server()
            measurement = load_future.result()
            print(
                f"  {measurement.report['read']:,} rows, {path.stat().st_size / 1e6:.0f} MB: "
                f"{measurement.seconds:.0f} s ({measurement.cpu_seconds:.0f} s of CPU), "
                f"{measurement.memory_gb:.2f} GB at most"
            )
            median_ms, max_ms = np.median(latencies_ms), max(latencies_ms)
            print(f"  {len(latencies_ms):,} posts meanwhile: median {median_ms:.0f} ms, longest {max_ms:.0f} ms")
            report_limit("their p99", np.percentile(latencies_ms, 99), 100, "ms")
