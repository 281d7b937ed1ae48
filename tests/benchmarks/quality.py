"""From a file to a published model with no options: NDCG@10 on the next 28 days' real purchases, and the time.

It needs `online-retail.csv.gz` and `complete-journey-transactions.parquet` under `--data`, and for the ratio `recotem`
on the PATH. The scoring here shares no code with the product.
"""

import json
import math
import os
import re
import shutil
import subprocess
from datetime import datetime, timedelta

import polars as pl

from tests.benchmarks import shop_files
from tests.benchmarks.timing import report_limit, report_speedup, time_function

PAIR_COLUMNS = ["customer_id", "product_id"]
RECOTEM_ALGORITHMS = ["IALS", "CosineKNN", "TopPop", "RP3beta", "DenseSLIM", "TruncatedSVD"]


def read_retail(path):
    rows = pl.read_csv(path, infer_schema=False).filter(pl.col("Quantity").cast(int) > 0)
    timestamp = pl.col("InvoiceDate").str.to_datetime()
    return rows.select(customer_id="CustomerID", product_id="StockCode", order_id="InvoiceNo", timestamp=timestamp)


def read_journey(path):
    rows = pl.read_parquet(path).filter(pl.col("quantity") > 0)
    rows = rows.rename({"household_id": "customer_id", "basket_id": "order_id"})
    timestamp = pl.col("transaction_timestamp").dt.replace_time_zone(None)
    return rows.select(pl.col(*PAIR_COLUMNS, "order_id").cast(str), timestamp=timestamp)


RETAIL, JOURNEY = ("online-retail.csv.gz", read_retail), ("complete-journey-transactions.parquet", read_journey)
# The file name, its reader, the cutoff, and each placement's NDCG target.
CASES = {
    "retail-august": (*RETAIL, datetime(2011, 8, 4), {"for-you": 0.145}),
    "retail-november": (*RETAIL, datetime(2011, 11, 12), {"for-you": 0.155, "buy-again": 0.38}),
    "journey-december": (*JOURNEY, datetime(2017, 12, 4), {"for-you": 0.056}),
}


def run_benchmark(data_directory):
    seconds = {}
    for name, (file, read_purchases, cutoff, targets) in CASES.items():
        if path := next(data_directory.rglob(file), None) if data_directory else None:
            seconds[name] = measure_case(name, read_purchases(path), cutoff, targets)
        else:
            print(f"  {name}: skipped, as {file} is not under --data")
    if {"journey-december", "retail-november"} <= seconds.keys():
        report_limit(
            "journey-december, to retail-november", seconds["journey-december"] / seconds["retail-november"], 3.5, "×"
        )


def measure_case(name, purchases, cutoff, targets):
    train = purchases.filter(pl.col("timestamp") < cutoff)
    test = purchases.filter(pl.col("timestamp").is_between(cutoff, cutoff + timedelta(days=28), closed="left"))
    test = test.select(PAIR_COLUMNS).unique().join(train, on="customer_id", how="semi")
    with shop_files.create_installation() as installation:
        train.write_csv(history_path := installation.home / "history.csv", datetime_format="%Y-%m-%d %H:%M:%S")
        seconds = time_function(lambda: installation.run_command("load", "shop", history_path, "--train"), 1)[0]
        print(f"  {name}: loaded, tuned and published in {seconds:.1f} s", flush=True)
        for placement, target in targets.items():
            lists_path = installation.home / "lists.csv"
            installation.run_command("export", "shop", "personal", "--placement", placement, "-o", lists_path)
            ground_truth = test if placement == "buy-again" else test.join(train, on=PAIR_COLUMNS, how="anti")
            ndcg = compute_ndcg(pl.read_csv(lists_path, infer_schema=False), ground_truth)
            print(f"    {placement}: NDCG {ndcg:.4f} (target {target}: {'met' if ndcg >= target else 'MISSED'})")
        if name == "retail-november" and (executable := shutil.which("recotem")):
            report_speedup(seconds, "recotem train", time_recotem_training(executable, history_path), target=2)
    return seconds


def compute_ndcg(lists, ground_truth):
    top = lists.with_columns(pl.col("rank").cast(int)).filter(pl.col("rank") <= 10)
    gains = dict(
        top.join(ground_truth, on=PAIR_COLUMNS)
        .group_by("customer_id")
        .agg((1 / (pl.col("rank") + 1).log(2)).sum())
        .rows()
    )
    truth_sizes = ground_truth.group_by("customer_id").len().rows()
    ideal_gains = {
        customer: sum(1 / math.log2(index + 2) for index in range(min(size, 10))) for customer, size in truth_sizes
    }
    return sum(gains.get(customer, 0) / ideal for customer, ideal in ideal_gains.items()) / len(ideal_gains)


def time_recotem_training(executable, history_path):
    """Return the seconds of `recotem train` with six algorithms and its default budget."""
    key = subprocess.check_output([executable, "keygen", "--type", "signing"], text=True)
    recipe = {
        "name": "shop",
        "source": {"type": "csv", "path": str(history_path), "dtype": dict.fromkeys(PAIR_COLUMNS, "str")},
        "schema": {"user_column": "customer_id", "item_column": "product_id"},
        "training": {"algorithms": RECOTEM_ALGORITHMS},
        "output": {"path": str(history_path.with_name("shop.recotem"))},
    }
    (path := history_path.with_name("shop.yaml")).write_text(json.dumps(recipe))
    environment = os.environ | dict(re.findall(r"env_entry=(\w+)=(\S+)", key))
    return time_function(
        lambda: subprocess.run([executable, "train", path], env=environment, capture_output=True, check=True), 1
    )[0]
