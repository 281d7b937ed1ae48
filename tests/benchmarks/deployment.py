"""A running installation, for the scalability benchmarks.

BENCHMARK_DATABASE=postgres starts a private PostgreSQL server for it. BENCHMARK_SIZE=0.1 scales the data to a tenth.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from tests.operations.api_clients import ApiClient
from tests.operations.services import Postgres
from tests.support.installation import Installation

SIZE_FACTOR = float(os.environ.get("BENCHMARK_SIZE", "1"))
ON_POSTGRES = os.environ.get("BENCHMARK_DATABASE", "sqlite") == "postgres"

WRITE_SHOP_SCRIPT = """
import sys
from recommender.synthetic import generate
customers, products, purchases, seed = map(int, sys.argv[3:])
shop = generate(customers, products, purchases, seed=seed, group_count=max(8, products // 500))
shop.events.write_csv(sys.argv[1])
shop.products.write_parquet(sys.argv[2])
"""


class Instance(Installation):
    def create_client(self, slug):
        return ApiClient(self.url, self.run_json_command("addclient", slug)["secret_key"])

    def write_shop_files(self, customers, products, purchases, seed=0):
        """Write a generated shop's orders and products in a subprocess, to save memory here. Return both paths."""
        paths = self.home.parent / "orders.csv", self.home.parent / "products.parquet"
        subprocess.check_call(
            [sys.executable, "-c", WRITE_SHOP_SCRIPT, *paths, *map(str, (customers, products, purchases, seed))]
        )
        return paths

    def measure_command(self, *arguments):
        """Run the command `arguments`, and return its seconds and its peak memory in GB."""
        start_time, process = time.perf_counter(), self.start_command(*arguments, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, arguments
        seconds = time.perf_counter() - start_time
        memory_gb = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
        cpu_seconds = usage.ru_utime + usage.ru_stime
        print(f"    {arguments[0]}: {seconds:.1f} s ({cpu_seconds:.1f} s of CPU), {memory_gb:.2f} GB", flush=True)
        return seconds, memory_gb

    def get_memory_mb(self):
        """Return the server's memory, excluding job processes and memory-mapped files."""
        total_bytes = 0
        for process in set(self.get_child_processes()) - set(self.get_child_processes("runjob")):
            with suppress(psutil.NoSuchProcess):
                usage = process.memory_info()
                total_bytes += usage.rss - getattr(usage, "shared", 0)
        return total_bytes / 1e6

    def get_storage_usage(self):
        """Return the database's row count, and the MB of the database and the model files."""
        script = f"from {__name__} import print_storage_usage; print_storage_usage()"
        row_count, database_bytes = map(int, self.run_command("shell", "-v0", "-c", script).split())
        return row_count, (database_bytes + sum(path.stat().st_size for path in self.home.glob("models/**/*.*"))) / 1e6


def print_storage_usage():
    from django.db import connection

    from comordo.shop import sql

    row_count = sum(
        sql.fetch_rows(f'SELECT COUNT(*) FROM "{name}"')[0][0] for name in connection.introspection.table_names()
    )
    if ON_POSTGRES:
        sql.execute_sql("VACUUM")  # as autovacuum would have, between trainings a day apart
        print(row_count, sql.fetch_rows("SELECT pg_database_size(current_database())")[0][0])
    else:
        print(row_count, sql.fetch_rows("PRAGMA page_count")[0][0] * sql.fetch_rows("PRAGMA page_size")[0][0])


@contextmanager
def run_instance():
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (directory / "home").mkdir()
        url = stack.enter_context(Postgres("shared_buffers=512MB", "max_wal_size=4GB")).url if ON_POSTGRES else ""
        instance = Instance(directory / "home", DATABASE_URL=url, PYTHONPATH=str(Path(__file__).parents[2]))
        stack.callback(instance.start_server("--processes", 1).stop_server)
        yield instance
        if log_output := instance.log_path.read_text().partition("Ctrl-C to stop.")[2].strip():
            print(f"  The server logged:\n{log_output[:4000]}")


def compute_p99_ms(samples):
    """Return the p99 latency of `samples`: the (status, seconds) reads or writes of a `TrafficGenerator`."""
    return 1e3 * sorted(seconds for _, seconds in samples)[int(len(samples) * 0.99)]


def read_distinct_ids(path, column, count=2_000):
    """Return up to `count` distinct ids from `column` of the CSV file `path`."""
    import polars as pl

    return pl.read_csv(path, n_rows=100_000, infer_schema=False)[column].drop_nulls().unique().head(count).to_list()
