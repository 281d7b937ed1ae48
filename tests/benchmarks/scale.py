"""Load, train and serve 10 million interactions, 1 million customers and 100,000 products, and a tenth of that."""

import re
import time
from html import unescape

import urllib3

from tests.benchmarks import deployment
from tests.benchmarks.timing import report_limit
from tests.operations.api_clients import TrafficGenerator

DOWNLOAD_PATTERN = re.compile(r"download|\.(csv|xlsx|json|zip)|/exports/.+")


def run_benchmark(data_directory):
    small_seconds, large_seconds = (
        measure_scale(deployment.SIZE_FACTOR * fraction, check_limits=fraction == 1) for fraction in (0.1, 1)
    )
    report_limit("time for ten times the data", large_seconds / small_seconds, 13, "×")


def measure_scale(size_factor, check_limits):
    with deployment.run_instance() as instance:
        counts = [int(count * size_factor) for count in (1_000_000, 100_000, 10_000_000)]
        print("  {:,} customers, {:,} products, {:,} purchases".format(*counts), flush=True)
        orders, products = instance.write_shop_files(*counts)
        api = instance.create_client("shop")
        ids = deployment.read_distinct_ids(orders, "customer_id"), deployment.read_distinct_ids(orders, "product_id")
        with TrafficGenerator(api, *ids) as warmup_traffic:
            warmup_traffic.wait_for_successes()
        with TrafficGenerator(api, *ids, interval_seconds=0.2) as import_traffic:
            load_usage = instance.measure_command("load", "shop", orders, products)
        train_usage = instance.measure_command("train", "shop")
        start_time = time.perf_counter()
        api.get_recommendations(ids[0][0])
        print(f"    the first list of the new model: {time.perf_counter() - start_time:.1f} s")
        api.wait_for_all_jobs(3600)
        with TrafficGenerator(api, *ids, interval_seconds=0.002) as serving_traffic:
            time.sleep(10)
        assert import_traffic.get_statuses() == serving_traffic.get_statuses() == {200}
        p99_ms = deployment.compute_p99_ms(serving_traffic.reads)
        print(f"    serving: p99 {p99_ms:.1f} ms a list, {instance.get_memory_mb():,.0f} MB; ", end="")
        print("stored: {:,} rows, {:,.0f} MB".format(*instance.get_storage_usage()))
        if check_limits:
            report_limit("load and train", (load_usage[0] + train_usage[0]) / 60, 20, "minutes")
            report_limit("their peak memory", max(load_usage[1], train_usage[1]), 4, "GB")
            report_limit(
                "p99 of posting an event during the import", deployment.compute_p99_ms(import_traffic.writes), 100, "ms"
            )
            pages = crawl_pages(instance)
            for label, index, limit, unit in (("slowest", 0, 300, "ms"), ("largest", 1, 1, "MB")):
                path = max(pages, key=lambda path, index=index: pages[path][index])
                report_limit(f"the {label} of {len(pages)} pages, {path}", pages[path][index], limit, unit)
        return load_usage[0] + train_usage[0]


def crawl_pages(instance):
    """Follow links to one page of each URL pattern. Return the milliseconds and MB of each, by path."""
    login_page = urllib3.request("GET", f"{instance.url}/accounts/login/")
    token = re.search(r"csrftoken=(\w+)", login_page.headers["Set-Cookie"])[1]
    fields = {"username": instance.username, "password": instance.password, "csrfmiddlewaretoken": token}
    login = urllib3.request(
        "POST",
        f"{instance.url}/accounts/login/",
        fields=fields,
        headers={"Cookie": f"csrftoken={token}"},
        redirect=False,
    )
    headers = {"Cookie": re.search(r"sessionid=\w+", login.headers["Set-Cookie"])[0]}
    queue, seen_patterns, pages = ["/"], set(), {}
    for path in queue:
        durations = []
        for _ in range(3):
            start_time = time.perf_counter()
            response = urllib3.request("GET", instance.url + path, headers=headers, timeout=600)
            durations.append(time.perf_counter() - start_time)
        assert response.status < 500, path
        pages[path] = min(durations) * 1e3, len(response.data) / 1e6
        for link in map(unescape, re.findall(r'<a [^>]*href="(/clients/shop/[^"#]*)', response.data.decode())):
            pattern = re.sub(r"\d+|=[^&]*", "", link)
            if pattern not in seen_patterns and not DOWNLOAD_PATTERN.search(link):
                seen_patterns.add(pattern)
                queue.append(link)
    return pages
