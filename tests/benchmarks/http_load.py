"""Servers pinned to one core, and wrk on the others. For the serving benchmarks."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support.installation import Installation, find_free_port, wait_until

DURATION_SECONDS = int(os.environ.get("BENCHMARK_SECONDS", "8"))
CONNECTION_COUNT = 16
CORES = sorted(os.sched_getaffinity(0))
PIN_TO_FIRST_CORE = ["taskset", "-c", str(CORES[0])]
PIN_TO_OTHER_CORES = ["taskset", "-c", ",".join(map(str, CORES[1:] or CORES))]

# Each line of the file is a path, a tab and a body.
WRK_SCRIPT = """
local requests, index = {}, 0
function init(arguments)
  for line in io.lines(arguments[1]) do
    local path, body = line:match("(.*)\\t(.*)")
    requests[#requests + 1] = body == "" and wrk.format("GET", path) or wrk.format("POST", path, nil, body)
  end
end
function request() index = index % #requests + 1 return requests[index] end
function done(summary, latency)
  local errors = summary.errors
  print("result", summary.requests, summary.duration, latency:percentile(50), latency:percentile(99),
    errors.connect + errors.read + errors.write + errors.status + errors.timeout)
end
"""
RULES = [
    {"action": "exclude", "tags": ["clearance"]},
    {"action": "include", "min_price": 2},
    {"action": "boost", "brands": ["Brand 1", "Brand 2"], "strength": 3},
    {"action": "limit", "per": "category", "most": 3},
]


class LoadMeasurement(NamedTuple):
    requests_per_second: float
    cpu_seconds: float  # the server's CPU time per request, which other load on the machine barely affects
    median_ms: float
    p99_ms: float
    failure_count: int


class Server:
    def __init__(self, process, url, headers, directory):
        self.process, self.url, self.directory = psutil.Process(process.pid), url, directory
        self.headers = headers | {"Content-Type": "application/json"}

    def request_json(self, method, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        with urllib.request.urlopen(
            urllib.request.Request(self.url + path, data, self.headers, method=method)
        ) as response:
            return json.load(response)

    def measure_load(self, requests, connections=CONNECTION_COUNT, seconds=DURATION_SECONDS):
        """Send `requests`, pairs of path and body, round-robin with wrk for `seconds`. Return the measurement."""
        (script := self.directory / "wrk.lua").write_text(WRK_SCRIPT)
        (requests_path := self.directory / "requests").write_text(
            "".join(f"{path}\t{body}\n" for path, body in requests)
        )
        headers = [f"-H{name}: {value}" for name, value in self.headers.items()]
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", *headers, "-s", script, self.url]
        start_cpu_seconds = self._get_cpu_seconds()
        output = subprocess.check_output([*PIN_TO_OTHER_CORES, *command, "--", requests_path], text=True)
        request_count, duration_us, median_us, p99_us, failure_count = map(float, output.split("result")[-1].split())
        cpu_seconds = (self._get_cpu_seconds() - start_cpu_seconds) / max(request_count, 1)
        return LoadMeasurement(
            request_count / duration_us * 1e6, cpu_seconds, median_us / 1e3, p99_us / 1e3, int(failure_count)
        )

    def report_load(self, label, requests):
        """Print and return the measurements of `requests` with concurrent connections, and with one."""
        self.measure_load(requests, seconds=2)
        concurrent, sequential = self.measure_load(requests), self.measure_load(requests, connections=1)
        rate, cpu_us = concurrent.requests_per_second, concurrent.cpu_seconds * 1e6
        print(f"  {label}: {rate:,.0f} requests/s, {cpu_us:,.0f} µs of CPU each; ", end="")
        print(f"one connection: median {sequential.median_ms:.1f} ms, p99 {sequential.p99_ms:.1f} ms", flush=True)
        assert not concurrent.failure_count + sequential.failure_count, "some requests failed"
        return concurrent, sequential

    def _get_cpu_seconds(self):
        return sum(sum(process.cpu_times()[:2]) for process in [self.process, *self.process.children(recursive=True)])


def build_recommendation_requests(customers):
    return [(f"/api/v1/recommendations/for-you?customer={customer}&n=10", "") for customer in customers]


def build_product_rows(products):
    """Return random product data for `products`, which the rules need and the datasets lack."""
    rng = random.Random(0)
    return [
        {
            "product_id": product,
            "name": f"Product {product}",
            "categories": [f"Department {rng.randrange(4)} > Shelf {rng.randrange(5)}"],
            "brand": f"Brand {rng.randrange(20)}",
            "tags": ["clearance"] * (rng.random() < 0.05),
            "price": round(rng.uniform(1, 30), 2),
            "image_url": f"https://shop.example/images/{product}.jpg",
            "url": f"https://shop.example/products/{product}",
            "available": rng.random() > 0.05,
        }
        for product in products
    ]


def send_rows(server, method, path, rows):
    for start in range(0, len(rows), 10_000):
        assert not server.request_json(method, path, rows[start : start + 10_000])["rejected"]


def post_product_views(server, customers, products):
    """Post one view for each of `customers`, which invalidates their cached candidates and forces live scoring."""
    rng = random.Random(0)
    views = [{"type": "view", "customer_id": customer, "product_id": rng.choice(products)} for customer in customers]
    send_rows(server, "POST", "/api/v1/events", views)


def write_orders(shop, path):
    purchases = shop.events.filter(type="purchase")
    purchases.select("customer_id", "product_id", "order_id", "timestamp").write_csv(path)


@contextmanager
def serve_comordo(orders, products):
    """Yield the server of a trained shop with rules, and an installation whose commands run on the other cores."""
    with tempfile.TemporaryDirectory() as directory:
        command = [sys.executable, "-m", "comordo"]
        unpinned, pinned, on_other_cores = (
            Installation(Path(directory), [*cores, *command]) for cores in ([], PIN_TO_FIRST_CORE, PIN_TO_OTHER_CORES)
        )
        key = unpinned.run_json_command("addclient", "shop")["secret_key"]
        (catalogue := Path(directory, "products.jsonl")).write_text(
            "\n".join(map(json.dumps, build_product_rows(products)))
        )
        unpinned.run_command("load", "shop", orders, catalogue)
        unpinned.run_command("train", "shop")
        pinned.start_server("--processes", 1)
        try:
            server = Server(pinned.server_process, pinned.url, {"Authorization": f"Bearer {key}"}, Path(directory))
            pin = {"action": "pin", "product": products[0], "position": 4}
            server.request_json("PUT", "/api/v1/placements/for-you", {"kind": "for-you", "rules": [*RULES, pin]})
            wait_until(
                lambda: all(job["finished"] for job in server.request_json("GET", "/api/v1/jobs")["items"]), 1200
            )
            yield server, on_other_cores
        finally:
            pinned.stop_server()


@contextmanager
def serve_recotem(orders):
    """Yield a `recotem serve` server trained on `orders`, with key authentication; None if it is not installed."""
    if not (executable := shutil.which("recotem")):
        yield None
        return
    with tempfile.TemporaryDirectory() as directory_name:
        directory, port = Path(directory_name), find_free_port()
        keygen_output = "".join(
            subprocess.check_output([executable, "keygen", "--type", key_type], text=True)
            for key_type in ("api", "signing")
        )
        environment = os.environ | dict(re.findall(r"env_entry=(\w+)=(\S+)", keygen_output))
        recipe = {
            "name": "shop",
            "source": {
                "type": "csv",
                "path": str(orders.absolute()),
                "dtype": {"customer_id": "str", "product_id": "str"},
            },
            "schema": {"user_column": "customer_id", "item_column": "product_id"},
            # A factor model, which is the fastest of its personalized models to score.
            "training": {"algorithms": ["IALS"], "n_trials": 2},
            "output": {"path": str(directory / "shop.recotem")},
        }
        (directory / "shop.yaml").write_text(json.dumps(recipe))
        process_options = {"env": environment, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.check_call([executable, "train", directory / "shop.yaml"], **process_options)
        process = subprocess.Popen(
            [*PIN_TO_FIRST_CORE, executable, "serve", "--recipes", directory, "--port", str(port)], **process_options
        )
        try:
            key = re.findall(r"plaintext=(\S+)", keygen_output)[0]
            server = Server(process, f"http://127.0.0.1:{port}", {"X-API-Key": key}, directory)
            wait_until(lambda: _is_healthy(server))
            yield server
        finally:
            process.terminate()
            process.wait()


def _is_healthy(server):
    with suppress(OSError):
        return server.request_json("GET", "/v1/health")
