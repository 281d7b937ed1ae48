"""`for-you` over HTTP with rules and reasons, on one core, for a generated shop of 100,000 products."""

import random
import statistics
import tempfile
import time
from pathlib import Path

from recommender.synthetic import generate
from tests.benchmarks import http_load


def run_benchmark(data_directory):
    shop = generate(30_000, 100_000, 600_000, group_count=100, all_sold=True)
    products = shop.products["product_id"].to_list()
    customers = random.Random(0).sample(shop.events["customer_id"].drop_nulls().unique().sort().to_list(), 5_000)
    with tempfile.TemporaryDirectory() as temporary_directory:
        http_load.write_orders(shop, orders := Path(temporary_directory, "orders.csv"))
        with http_load.serve_comordo(orders, products) as (server, _):
            server.report_load("stored lists", http_load.build_recommendation_requests(customers))
            for label, build_update in {
                "a change of stock": lambda index: {"product_id": products[index], "available": False, "price": 7},
                "a new product": lambda index: {"product_id": f"new-{index}", "name": "New", "price": 7},
            }.items():
                latencies = [
                    _time_request_after_update(server, build_update(index), customers[index]) for index in range(20)
                ]
                print(f"  the first list after {label}: median {statistics.median(latencies) * 1e3:.0f} ms", flush=True)
            http_load.post_product_views(server, customers, products)
            server.report_load("scored live", http_load.build_recommendation_requests(customers))


def _time_request_after_update(server, update, customer):
    http_load.send_rows(server, "PATCH", "/api/v1/products", [update])
    start_time = time.perf_counter()
    server.request_json("GET", http_load.build_recommendation_requests([customer])[0][0])
    return time.perf_counter() - start_time
