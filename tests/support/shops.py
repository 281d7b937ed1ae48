"""A small deterministic dataset: two categories, tea and tools, with ten products each."""

import random
from datetime import UTC, datetime, timedelta

from comordo.jobs.foreground import run_in_foreground
from comordo.shop.ingestion.api_writes import write_events, write_products
from comordo.workflows import training

START_TIME = datetime(2024, 1, 1, tzinfo=UTC)
CATEGORY_BY_PREFIX = {"tea": "Kitchen > Tea", "tool": "Workshop"}


def build_catalogue():
    """Return tea-0 … tool-9, priced 10 … 100. Even numbers have the brand Acme, 1 and 2 a gift tag, and 3 a sale."""
    return [
        {
            "product_id": f"{prefix}-{number}",
            "name": f"{prefix.title()} {number}",
            "categories": [category],
            "brand": "Bolt" if number % 2 else "Acme",
            "tags": ["gift"] if number in (1, 2) else [],
            "price": 10.0 * (number + 1),
            "sale_price": 35.0 if number == 3 else None,
        }
        for prefix, category in CATEGORY_BY_PREFIX.items()
        for number in range(10)
    ]


def build_purchase(customer, product, day=0, **fields):
    timestamp = (START_TIME + timedelta(days=day)).isoformat()
    return {
        "type": "purchase",
        "customer_id": customer,
        "product_id": product,
        "timestamp": timestamp,
        "price": 10,
        **fields,
    }


def build_orders(customers=40, seed=0):
    """Return three orders per customer: tea for c0, c2 … and tools for c1, c3 …. Low product numbers sell most."""
    rng, events = random.Random(seed), []
    for customer in range(customers):
        prefix = list(CATEGORY_BY_PREFIX)[customer % 2]
        for order, day in enumerate(rng.sample(range(120), 3)):
            for number in sorted(set(rng.choices(range(10), range(13, 3, -1), k=2))):
                events.append(
                    build_purchase(f"c{customer}", f"{prefix}-{number}", day, order_id=f"o{customer}-{order}")
                )
    return events


def seed_shop(client):
    write_products(client, build_catalogue())
    write_events(client, build_orders())
    return client


def train_model(client, algorithm="item-knn", **options):
    """Train `client` in the foreground, and return the new model version."""
    job = run_in_foreground(training.create_training_job(client, algorithm=algorithm, **{"force": True} | options))
    return client.versions.get(number=job.result["version"])
