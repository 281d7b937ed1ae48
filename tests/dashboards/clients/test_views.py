"""A client's overview, and the list of clients."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from comordo.clients.models import Client
from comordo.clients.updates import update_client
from comordo.jobs import heartbeat, queue
from comordo.jobs.foreground import run_in_foreground
from comordo.jobs.models import Job
from comordo.shop.ingestion.api_writes import write_events, write_products
from comordo.workflows import analysis
from tests.support.ingestion import IngestionDriver
from tests.support.shops import build_purchase, train_model

OVERVIEW_URL = "/clients/north/"


def create_finished_import_job(shop, status):
    queue.finish_job(queue.create_job(shop, "import", "Import orders.csv", {}), status, error="No such column.")


def get_alert_titles(client):
    return [alert.title for alert in client.get(OVERVIEW_URL).context["alerts"]]


def test_first_setup_step_of_an_empty_shop_is_uploading(shop, client, owner):
    client.force_login(owner)
    response = client.get("/", follow=True)
    assert response.context["next_step"].action_label == "Upload orders"
    assert response.context["alerts"] == []


def test_setup_steps_disappear_after_the_first_impression(trained_shop, client, owner):
    client.force_login(owner)
    assert "One step left" in client.get(OVERVIEW_URL).text
    trained_shop.placement_metrics.create(day=timezone.localdate(), impression_count=1)
    assert client.get(OVERVIEW_URL).context["steps"] == []


def test_alerts_disappear_when_their_causes_are_resolved(shop, client, owner):
    client.force_login(owner)
    write_events(shop, [build_purchase("a", "P1")])
    shop.products.update(suspected_fee_reason="Its name is that of a fee.")
    create_finished_import_job(shop, Job.Status.FAILED)
    assert get_alert_titles(client) == [
        "Failed: Import orders.csv",
        "Not trained",
        "Stale data",
        "A best-seller may not be a real product",
        "No currency",
        "Products without names",
    ]
    create_finished_import_job(shop, Job.Status.DONE)
    update_client(shop, currency="SEK")
    write_events(shop, [build_purchase("a", "P1", timestamp=timezone.now().isoformat())])
    client.post(f"{OVERVIEW_URL}products/{shop.products.get().pk}/switch/", {"never": "yes"})
    assert get_alert_titles(client) == ["Not trained"]


def test_client_list_is_sorted_by_priority_in_a_constant_number_of_queries(shop, other_shop, client, staff):
    def get_slugs_and_query_count():
        with CaptureQueriesContext(connection) as queries:
            response = client.get("/clients/")
        return [row.status.client.slug for row in response.context["page"].rows], len(queries)

    client.force_login(staff)
    create_finished_import_job(other_shop, Job.Status.FAILED)
    slugs, query_count = get_slugs_and_query_count()
    assert slugs == ["south", "north"]

    stale_client, busy_client, suspended_client = (
        Client.objects.create(slug=slug, name=slug, suspended=slug == "suspended")
        for slug in ("stale", "busy", "suspended")
    )
    write_events(stale_client, [build_purchase("a", "x")])
    busy_client.placement_metrics.create(day=timezone.localdate(), impression_count=5)
    queue.create_job(busy_client, "train", "Train", {})
    create_finished_import_job(suspended_client, Job.Status.FAILED)
    assert get_slugs_and_query_count() == (["south", "stale", "busy", "north", "suspended"], query_count)


def test_client_list_warns_when_no_worker_is_running(client, staff):
    client.force_login(staff)
    assert "No worker is running" in client.get("/clients/").text
    heartbeat.record_heartbeat()
    assert "No worker is running" not in client.get("/clients/").text


def test_member_sees_only_their_own_clients(client, outsider, shop):
    client.force_login(outsider)
    html = client.get("/clients/").text
    assert "South" in html
    assert "North" not in html


@pytest.mark.parametrize(
    ("ndcg", "expected_label"),
    [(0.3, "3.0× better than best-sellers"), (0.11, "About as good as"), (0.05, "50% behind best-sellers")],
)
def test_quality_label_requires_a_significant_difference_from_the_baseline(shop, client, viewer, ndcg, expected_label):
    quality = {"cases": 100, "ndcg": ndcg, "error": 0.01, "best_sellers": 0.1, "lift_error": 0.01}
    assessment = {"days": None, "tasks": {"personal": quality, "buy-again": quality}}
    counts = {"customers": 1, "products": 1, "interactions": 1}
    shop.versions.create(number=1, status="live", plan={}, assessment=assessment, **counts)
    client.force_login(viewer)
    response = client.get(OVERVIEW_URL)
    assert expected_label in response.text
    assert response.context["lifts"] == {"For you": pytest.approx(ndcg / 0.1)}
    assert ("Worse than best-sellers" in get_alert_titles(client)) == ("behind" in expected_label)


def test_catalogue_prices_without_a_currency_raise_an_alert(shop, client, owner):
    client.force_login(owner)
    write_products(shop, [{"product_id": "cap", "name": "Cap", "price": 10}])
    write_events(shop, [build_purchase("a", "cap", currency="SEK")])
    assert "No currency" in get_alert_titles(client)
    update_client(shop, currency="SEK")
    assert "No currency" not in get_alert_titles(client)


def test_undoing_the_only_orders_resets_charts_model_and_analysis(shop, client, staff, tmp_path):
    client.force_login(staff)
    driver = IngestionDriver(shop, tmp_path)
    driver.import_files("shopify-products.csv")
    driver.import_files("shopify-orders.csv")
    train_model(shop)
    run_in_foreground(analysis.create_analysis_job(shop))
    shop.placement_metrics.create(day=timezone.localdate(), impression_count=1)
    urls = [OVERVIEW_URL, f"{OVERVIEW_URL}products/{shop.products.get(product_id='wool-socks').pk}/"]
    assert all(client.get(url).context["chart"] for url in urls)
    driver.undo_last_import()
    assert not any(client.get(url).context["chart"] for url in urls)
    assert "Set up the shop" in client.get(OVERVIEW_URL).text
    assert not shop.versions.filter(status="live").exists()
    assert not shop.analyses.filter(is_current=True).exists()
    assert "No data yet" in client.get("/clients/").text
