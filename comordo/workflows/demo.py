"""The demo client, whose data is synthetic and labelled as such."""

import tempfile
from datetime import timedelta
from pathlib import Path

from django.utils import timezone

from comordo.clients.models import Client
from comordo.core.errors import ApplicationError
from comordo.jobs.foreground import run_in_foreground
from comordo.results.simulation import add_simulated_results
from comordo.training.versions import get_live_version
from comordo.workflows import analysis, imports, training
from comordo.workflows.onboarding import onboard_client

DEMO_SLUG = "demo"


def create_demo_client() -> Client:
    """Create, load and train the demo client, and return it. It is idempotent, and resumes after an interruption."""
    client = Client.objects.filter(slug=DEMO_SLUG).first()
    if client is None:
        client = Client(slug=DEMO_SLUG, name="Demo shop", currency="EUR", is_demo=True)
        onboard_client(client)
    elif not client.is_demo:
        raise ApplicationError(f"A real client is called {DEMO_SLUG!r}, so there is no room for the demo shop.")
    if get_live_version(client) is None:
        if not client.imports.filter(status="done").exists():
            _import_synthetic_data(client)
        run_in_foreground(training.create_training_job(client))
        run_in_foreground(analysis.create_analysis_job(client, routine=True))
    add_simulated_results(client)
    return client


def _import_synthetic_data(client: Client) -> None:
    from recommender.synthetic import generate

    synthetic_shop = generate(end=timezone.localdate() - timedelta(days=1))
    with tempfile.TemporaryDirectory() as directory:
        orders_path = Path(directory, "generated-orders.parquet")
        products_path = Path(directory, "generated-products.parquet")
        synthetic_shop.events.write_parquet(orders_path)
        synthetic_shop.products.write_parquet(products_path)
        run_in_foreground(imports.create_import_job(client, [products_path, orders_path]))
