"""Fixtures that serve lists, send events and read the rolled-up metrics."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from comordo.jobs.foreground import run_in_foreground
from comordo.results import reports, rollup, tracking
from comordo.serving.context import get_serving_context
from comordo.serving.request import RecommendationRequest
from comordo.shop.ingestion.api_writes import write_events, write_products
from comordo.workflows.imports import create_import_job
from tests.support import shops


class ResultsDriver:
    """Simulates one client's traffic. Events belong to the customer "ann" unless their fields identify another."""

    def __init__(self, client):
        self.client = client
        write_products(client, shops.build_catalogue())

    def serve_list(self, placement="popular", n=20, preview=False, **request_fields):
        """Serve one list, and return its recommendation id."""
        serving_context, request = get_serving_context(self.client.pk), RecommendationRequest(n=n, **request_fields)
        return tracking.serve_recommendations(serving_context, placement, request, preview=preview).id

    def send_event(self, event_type, product_id="tea-0", days_ago=0, **fields):
        identity = {} if fields.keys() & {"visitor_id", "email"} else {"customer_id": "ann"}
        timestamp = (timezone.now() - timedelta(days_ago)).isoformat()
        event = {"type": event_type, "product_id": product_id, "timestamp": timestamp} | identity | fields
        [result] = write_events(self.client, [event])
        assert result.status == "stored" or fields.get("cancelled"), result

    def send_click(self, recommendation_id, product_id="tea-0", days_ago=0.01, **fields):
        self.send_event("click", product_id, days_ago, recommendation_id=recommendation_id, **fields)

    def send_purchase(self, product_id="tea-0", days_ago=0, price=10, **fields):
        self.send_event("purchase", product_id, days_ago, price=price, **fields)

    def import_orders(self, path, *rows):
        """Write `rows` to a CSV file at `path`, import it, and return the `Import`."""
        path.write_text("\n".join(["order_id,customer_id,product_id,quantity,price,date", *rows]))
        return run_in_foreground(create_import_job(self.client, [path])).file_import

    def roll_up(self):
        """Bring the metrics up to date, and return a period that covers all test events."""
        tracking.flush_impressions()
        rollup.roll_up_results(self.client)
        return reports.Period.for_client(self.client, days=200)

    def get_totals(self, placement=""):
        return reports.get_summary(self.client, self.roll_up(), placement).totals

    def get_orders_and_revenue(self):
        totals = self.get_totals()
        return totals.order_count, totals.revenue


@pytest.fixture
def driver(shop):
    return ResultsDriver(shop)


@pytest.fixture
def other_driver(other_shop):
    return ResultsDriver(other_shop)


@pytest.fixture
def set_elapsed_days():
    """Return a function that sets the clock to a number of days after the start of the test."""
    start_time = timezone.now()
    with time_machine.travel(start_time) as clock:
        yield lambda days: clock.move_to(start_time + timedelta(days))
