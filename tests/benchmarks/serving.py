"""`for-you` over HTTP with rules and reasons, on one core, against `recotem serve`.

It needs wrk and taskset, and for the ratio `recotem` on the PATH. With `--data` it takes `retail-november.csv`, which
has the columns customer_id, product_id, order_id and timestamp.
"""

import json
import random
import subprocess
import tempfile
from pathlib import Path

import polars as pl

from recommender.synthetic import generate
from tests.benchmarks import http_load
from tests.benchmarks.timing import report_limit

TARGET_SPEEDUP = 2


def run_benchmark(data_directory):
    with tempfile.TemporaryDirectory() as temporary_directory:
        orders = next(data_directory.rglob("retail-november.csv"), None) if data_directory else None
        if orders is None:
            http_load.write_orders(
                generate(4_000, 3_900, 450_000), orders := Path(temporary_directory, "generated.csv")
            )
        order_table = pl.read_csv(orders, infer_schema=False)
        customers, products = (sorted(set(order_table[name].drop_nulls())) for name in ("customer_id", "product_id"))
        print(f"  {orders.stem}: {len(customers):,} customers, {len(products):,} products", flush=True)
        random.Random(0).shuffle(customers)

        with http_load.serve_recotem(orders) as recotem_server:
            requests = [
                ("/v1/recipes/shop:recommend", json.dumps({"user_id": customer, "limit": 10})) for customer in customers
            ]
            baseline = recotem_server and recotem_server.report_load("Recotem", requests)[0]
        with http_load.serve_comordo(orders, products) as (server, installation):
            _measure_idle_server(server, customers, products, baseline)
            new_orders = order_table.with_columns(pl.col("customer_id", "order_id") + "b")
            new_orders.write_csv(new_orders_path := Path(temporary_directory, "more.csv"))
            _measure_during_command("an import", server, customers, installation, "load", "shop", new_orders_path)
            _measure_during_command(
                "a training", server, customers, installation, "train", "shop", "--retune", "--force"
            )


def _measure_idle_server(server, customers, products, baseline):
    def report_ratio(measurement, target=""):
        if baseline:
            print(
                f"    {measurement.requests_per_second / baseline.requests_per_second:.1f}× Recotem{target}; ", end=""
            )
            print(f"{baseline.cpu_seconds / measurement.cpu_seconds:.1f}× by CPU time")

    concurrent, sequential = server.report_load("stored lists", http_load.build_recommendation_requests(customers))
    meets_target = baseline and concurrent.requests_per_second >= TARGET_SPEEDUP * baseline.requests_per_second
    report_ratio(concurrent, f" (target {TARGET_SPEEDUP}×: {'met' if meets_target else 'MISSED'})")
    report_limit("  p99 with one connection", sequential.p99_ms, 10, "ms")

    http_load.post_product_views(server, customers, products)
    report_ratio(server.report_load("scored live", http_load.build_recommendation_requests(customers))[0])

    purchased_products = random.Random(1).choices(products, k=2_000)
    purchase = {"type": "purchase", "customer_id": "large"}
    events = [
        purchase | {"product_id": product, "order_id": f"large-{n // 20}"}
        for n, product in enumerate(purchased_products)
    ]
    http_load.send_rows(server, "POST", "/api/v1/events", events)
    server.report_load("a customer with 2,000 purchases, live", http_load.build_recommendation_requests(["large"]))


def _measure_during_command(label, server, customers, installation, *command):
    """Load the server until after `command` ends, so that the switch to the new data or model is measured too."""
    measurements = []
    with installation.start_command(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            measurements.append(
                server.measure_load(http_load.build_recommendation_requests(customers), connections=4, seconds=3)
            )
    assert process.returncode == 0, f"{label} failed"
    rate = sum(measurement.requests_per_second for measurement in measurements) / len(measurements)
    print(f"  during {label} on the other cores, live, four connections: {rate:,.0f} requests/s, ", end="")
    worst_p99_ms = max(measurement.p99_ms for measurement in measurements)
    print(f"worst p99 {worst_p99_ms:.0f} ms, {sum(measurement.failure_count for measurement in measurements)} failed")
