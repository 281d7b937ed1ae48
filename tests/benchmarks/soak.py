"""Ten minutes of lists, events, imports and retraining, with no error and flat memory. SOAK_SECONDS sets the time."""

import os
import time
from statistics import median

from tests.benchmarks import deployment
from tests.benchmarks.timing import report_limit
from tests.operations.api_clients import TrafficGenerator

DURATION_SECONDS = float(os.environ.get("SOAK_SECONDS", "600"))


def run_benchmark(data_directory):
    with deployment.run_instance() as instance:
        orders, products = instance.write_shop_files(
            *(int(count * deployment.SIZE_FACTOR) for count in (20_000, 2_000, 200_000))
        )
        api = instance.create_client("shop")
        ids = deployment.read_distinct_ids(orders, "customer_id"), deployment.read_distinct_ids(orders, "product_id")
        instance.run_command("load", "shop", orders, products)
        instance.run_command("train", "shop")
        memory_mb, round_count, deadline = [], 0, time.monotonic() + DURATION_SECONDS
        with TrafficGenerator(api, *ids, interval_seconds=0.005) as traffic:
            while time.monotonic() < deadline:
                round_count += 1
                api.wait_for_result(api.start_import(build_daily_orders_csv(round_count, *ids)), 3600)
                api.wait_for_result(api.request_json("POST", "training", {})["number"], 3600)
                memory_mb.append(instance.get_memory_mb())
        print(f"    {len(traffic.reads):,} lists (p99 {deployment.compute_p99_ms(traffic.reads):.0f} ms), ", end="")
        write_p99_ms = deployment.compute_p99_ms(traffic.writes)
        print(f"{len(traffic.writes):,} events (p99 {write_p99_ms:.0f} ms), {round_count} imports and trainings")
        print(f"    MB of memory after each: {', '.join(f'{size:.0f}' for size in memory_mb)}")
        failure_count = sum(status != 200 for status, _ in traffic.reads + traffic.writes)
        failure_count += sum(job["status"] == "failed" for job in api.request_json("GET", "jobs?limit=1000")["items"])
        report_limit("failed requests and jobs", failure_count, 0, "")
        report_limit("acknowledged events that are lost", traffic.count_lost_events(), 0, "")
        third = max(len(memory_mb) // 3, 1)
        middle_median, last_median = median(memory_mb[-2 * third :][:third]), median(memory_mb[-third:])
        report_limit(
            "growth of memory from the second third to the last", 100 * (last_median / middle_median - 1), 5, "%"
        )


def build_daily_orders_csv(day, customers, products):
    rows = (
        f"{customers[(day * 97 + line // 3) % len(customers)]},{products[(day + line * 7) % len(products)]},"
        f"day{day}-{line // 3},2025-11-30T12:00:00Z\n"
        for line in range(300)
    )
    return "customer_id,product_id,order_id,timestamp\n" + "".join(rows)
