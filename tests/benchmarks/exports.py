"""`comordo export` and an erasure on a large generated shop. Its size and directory are set as for `pages`."""

import os
import tempfile
import time
from pathlib import Path

import polars as pl

from tests.benchmarks.pages import create_shop
from tests.support.installation import Installation

EXPORTS = [
    ("personal", "csv"),
    ("personal --placement buy-again", "csv"),
    ("personal --placement trending", "csv"),
    ("related", "csv"),
    ("related --placement bought-together", "csv"),
    ("products", "csv"),
    ("interactions", "csv"),
    ("interactions", "parquet"),
]
ERASURE_SCRIPT = """
import time
from comordo.jobs.foreground import run_in_foreground
from comordo.workflows.privacy import erase_customer
client = Client.objects.get()
customer_pk, start_time = client.customers.latest("interaction_count").pk, time.perf_counter()
erasure = erase_customer(client, customer_pk)
print(f"  erasing {erasure.interaction_count:,} interactions: {time.perf_counter() - start_time:.2f} s", end=", ")
print(f"and its job {run_in_foreground(erasure.job).duration.total_seconds():.1f} s")
"""


def run_benchmark(data_directory):
    with tempfile.TemporaryDirectory() as temporary_directory:
        home = Path(os.environ.get("BENCHMARK_HOME") or f"{temporary_directory}/home")
        if not home.exists():
            create_shop(home)
        installation = Installation(home)
        for arguments, extension in EXPORTS:
            path, start_time = Path(temporary_directory, f"export.{extension}"), time.perf_counter()
            process = installation.start_command("export", "large", *arguments.split(), "-o", path)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start_time
            assert status == 0
            row_count = (pl.scan_csv if extension == "csv" else pl.scan_parquet)(path).select(pl.len()).collect().item()
            resource_usage = f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 1e6:.2f} GB"
            print(f"  {arguments} as {extension}: {row_count:,} rows in {seconds:.1f} s ({resource_usage})", flush=True)
        print(installation.run_command("shell", "-v", "0", "-c", ERASURE_SCRIPT), end="")
