"""The dashboard's pages on a large generated shop: time on the server, queries and size.

BENCHMARK_INTERACTIONS sets the size (1,000,000), with a customer for every 10 and a product for every 100. With
BENCHMARK_HOME, the shop is created once and kept in that directory.
"""

import os
import tempfile
import time
from pathlib import Path

from tests.benchmarks.timing import report_limit, time_function
from tests.support.installation import Installation

INTERACTION_COUNT = int(os.environ.get("BENCHMARK_INTERACTIONS", "1000000"))
CLIENT_URL = "/clients/large/"


def create_shop(home):
    from recommender.synthetic import generate

    shop = generate(INTERACTION_COUNT // 10, INTERACTION_COUNT // 100, INTERACTION_COUNT)
    home.mkdir(parents=True)
    shop.products.write_parquet(home / "products.parquet")
    shop.events.write_parquet(home / "orders.parquet")
    installation = Installation(home)
    installation.run_command("addclient", "large")
    installation.run_command("load", "large", home / "products.parquet", home / "orders.parquet")
    installation.run_command("train", "large", "--algorithm", "blend")


def list_page_paths(client):
    top_customer_pk = client.customers.latest("interaction_count").pk
    top_product_pk = client.products.latest("purchase_count").pk
    return [
        *("", "customers/", f"customers/?page={client.customers.count() // 26}", "customers/?q=C1"),
        *(f"customers/{top_customer_pk}/", f"customers/{top_customer_pk}/compare/"),
        *("products/", f"products/?page={client.products.count() // 26}", "products/?q=a", "products/?q=nothing"),
        *("products/?show=held", f"products/{top_product_pk}/"),
        *("insights/", "insights/summary/", "insights/compactness/", "insights/connectivity/"),
        *("results/", "placements/", "imports/", "exports/", "models/", "research/", "jobs/", "settings/"),
    ]


def measure_pages():
    from django.contrib.auth.models import User
    from django.db import connection
    from django.test import Client as HttpClient
    from django.test.utils import CaptureQueriesContext

    from comordo.clients.models import Client
    from comordo.jobs.foreground import run_in_foreground
    from comordo.workflows import analysis

    client, http_client = Client.objects.get(), HttpClient(SERVER_NAME="localhost")
    if job := analysis.get_unfinished_analysis_job(client):
        print(f"  the analysis job: {run_in_foreground(job).duration.total_seconds():.1f} s")
    http_client.force_login(User.objects.get_or_create(username="benchmark", is_staff=True)[0])
    measurements = []
    for path in ["/clients/", *(CLIENT_URL + path for path in list_page_paths(client))]:
        first_seconds, _ = time_function(lambda path=path: http_client.get(path), 1)
        seconds, response = time_function(lambda path=path: http_client.get(path))
        assert response.status_code == 200, path
        start_time = time.process_time()
        with CaptureQueriesContext(connection) as queries:
            http_client.get(path)
        cpu_seconds = time.process_time() - start_time
        measurements.append((seconds, len(response.content)))
        print(
            f"  {path:48} {seconds * 1e3:4.0f} ms"
            f" ({cpu_seconds * 1e3:3.0f} of CPU, {first_seconds * 1e3:4.0f} at first)"
            f" {len(queries):3} queries {len(response.content) / 1e3:4.0f} kB"
        )
    report_limit("the slowest page", max(seconds for seconds, _ in measurements) * 1e3, 300, "ms")
    report_limit("the largest page", max(size for _, size in measurements) / 1e6, 1, "MB")


def run_benchmark(data_directory):
    import django

    with tempfile.TemporaryDirectory() as temporary_directory:
        home = Path(os.environ.get("BENCHMARK_HOME", temporary_directory)) / f"pages-{INTERACTION_COUNT}"
        if not home.exists():
            create_shop(home)
        os.environ.update(COMORDO_HOME=str(home), DJANGO_SETTINGS_MODULE="comordo.settings")
        django.setup()
        measure_pages()
