"""Erasure, history retention and client deletion."""

from datetime import timedelta

import numpy as np
import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.utils import timezone

from comordo.clients.models import Client, ClientOwned
from comordo.core.errors import ApplicationError
from comordo.insights.persona_members import get_member_chunks
from comordo.jobs import queue
from comordo.jobs.context import JobContext
from comordo.jobs.models import Job
from comordo.results import rollup, tracking
from comordo.results.experiments import lifecycle
from comordo.serving.placements import PlacementSettings
from comordo.shop.imports import uploads
from comordo.shop.ingestion.api_writes import write_events
from comordo.shop.queries import export_frames
from comordo.workflows import fitting, privacy
from tests.support import shops
from tests.support.api import ApiClient
from tests.support.ingestion import IngestionDriver, run_job_inline

CUSTOMER_ID, EMAIL, VISITOR_ID, ORDER_ID = "anna-7731", "anna.berg@example.com", "browser-5d2f", "order-9904"
PERSONAL_VALUES = [CUSTOMER_ID, EMAIL, VISITOR_ID, ORDER_ID, "order-9905", "left-handed"]
HEADER = "order_id,customer_id,email,visitor_id,product_id,date,status\n"
ORDERS_CSV = f"""{HEADER}{ORDER_ID},{CUSTOMER_ID},Anna.Berg@example.com,{VISITOR_ID},tea-1,2024-02-01,
{ORDER_ID},{CUSTOMER_ID},,,tool-7,2024-02-01,
order-2,,{EMAIL},,tea-2,2024-02-02,
order-3,bo,,{VISITOR_ID},tea-3,2024-02-03,
"""


@pytest.fixture
def driver(shop, tmp_path):
    return IngestionDriver(shop, tmp_path)


def run_queued_jobs(client):
    while job := queue.get_next_job(client):
        run_job_inline(job)


def iter_all_rows():
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            yield from ((table, row) for row in cursor.fetchall())


def find_occurrences(home, texts):
    """Return (table or file name, text) for each of `texts` in any table, or any file in `home`, including SQLite's."""
    contents_by_location = [(table, repr(row).lower().encode()) for table, row in iter_all_rows()]
    contents_by_location += [
        (path.name, (bytes(path) + path.read_bytes()).lower()) for path in home.rglob("*") if path.is_file()
    ]
    return {
        (location, text) for location, content in contents_by_location for text in texts if text.encode() in content
    }


def test_erasure_removes_personal_data_from_every_table_and_file(shop, driver, home, tmp_path, caplog):
    api = ApiClient(shop.keys.secret_key)
    shops.seed_shop(shop)
    (path_with_email := tmp_path / f"orders of {EMAIL}.csv").write_text(
        ORDERS_CSV + f"order-4,{CUSTOMER_ID},,,,2024-02-04,\n"
    )
    driver.import_files(path_with_email)
    driver.import_files(
        f"customer_id,product_id,hand\n{CUSTOMER_ID},tea-4,left-handed\n", options={"columns": {"hand": "attribute"}}
    )
    driver.post_events(shops.build_purchase(CUSTOMER_ID, "tea-5", order_id="order-9905"))
    driver.post_events({"order_id": "order-9905", "cancelled": True})
    uploads.save_upload(shop, [SimpleUploadedFile("never-confirmed.csv", ORDERS_CSV.encode())])
    old_versions = [shops.train_model(shop, "user-knn"), shops.train_model(shop, "user-knn")]
    lifecycle.start_experiment(shop, PlacementSettings(name="for-you", kind="popular"), "Best-sellers")
    recommendation = api.get("recommendations/for-you", customer=CUSTOMER_ID)
    attributed_event = {
        "customer_id": CUSTOMER_ID,
        "product_id": recommendation["items"][0]["product_id"],
        "recommendation_id": recommendation["id"],
    }
    driver.post_events(attributed_event | {"type": "click"}, attributed_event)
    tracking.flush_impressions()
    rollup.roll_up_results(shop)
    run_queued_jobs(shop)
    pk = driver.find_customer(CUSTOMER_ID).pk

    def get_customer_references():
        persona_matches = [pk in chunk for persona in shop.personas.all() for chunk in get_member_chunks(persona)]
        has_cached_candidates = shop.candidate_cache_entries.filter(scope=0, entity_key=pk).exists()
        return any(persona_matches), has_cached_candidates, shop.customer_attributions.filter(customer=pk).exists()

    assert get_customer_references() == (True, True, True)
    assert {text for _, text in find_occurrences(home, PERSONAL_VALUES)} == set(PERSONAL_VALUES)
    assert {"results_experimentassignment", "jobs_job", "shop_rejectedrow"} < {
        location for location, _ in find_occurrences(home, PERSONAL_VALUES)
    }
    other_purchases = {key: units for key, units in driver.purchased_units.items() if key[0] != CUSTOMER_ID}

    erasure = api.delete("customers", customer=EMAIL.upper())

    assert (erasure["found"], erasure["interactions"]) == (True, 6)
    assert get_customer_references() == (False, False, False)
    assert [driver.find_customer(name) for name in (CUSTOMER_ID, EMAIL, VISITOR_ID)] == [None] * 3
    assert api.get_recommended_ids("related", customer=CUSTOMER_ID) == api.get_recommended_ids("related")
    assert api.get("recommendations/buy-again", customer=CUSTOMER_ID)["unknown"] == [CUSTOMER_ID]
    run_queued_jobs(shop)
    assert find_occurrences(home, PERSONAL_VALUES) == set()
    assert not any(text in caplog.text for text in [*PERSONAL_VALUES, shop.keys.secret_key])
    [version] = shop.versions.all()
    assert (version.status, version.algorithm, version.customers) == ("live", "user-knn", old_versions[1].customers - 1)
    assert not any(old_version.directory.exists() for old_version in old_versions)
    assert pk not in np.load(version.directory / "audience-customers.npy")
    assert not shop.customers.filter(pk=pk).exists()
    assert driver.purchased_units == other_purchases
    driver.assert_aggregates_match_recount()


def test_erased_history_is_skipped_on_reimport_and_new_purchases_are_stored(shop, other_shop, driver, tmp_path):
    other_driver = IngestionDriver(other_shop, tmp_path)
    for shop_driver in (driver, other_driver):
        shop_driver.import_files(ORDERS_CSV)
    privacy.erase_customer_by_identifier(shop, CUSTOMER_ID)
    run_queued_jobs(shop)

    order_rows_without_customer_id = (
        f"{ORDER_ID},,unknown@example.com,,tea-1,2024-02-01,\n{ORDER_ID},,,,tea-1,2024-02-01,cancelled\n"
    )
    report = driver.import_files(ORDERS_CSV + order_rows_without_customer_id + f",,,{VISITOR_ID},tea-6,,\n")
    assert report["skipped_because"]["erased customer"] >= 4
    assert (
        driver.post_events(shops.build_purchase(CUSTOMER_ID, "tea-1"), {"product_id": "tea-1", "order_id": ORDER_ID})
        == ["erased customer"] * 2
    )
    assert driver.purchased_units == {("bo", "tea-3"): 1}
    assert list(shop.customer_aliases.values_list("text", flat=True)) == ["bo"]
    assert not shop.orders.filter(name=ORDER_ID).exists()

    assert driver.post_events({"customer_id": CUSTOMER_ID, "product_id": "tea-9", "order_id": "new"}) == ["stored"]
    driver.import_files(ORDERS_CSV)
    assert driver.purchased_units == {("bo", "tea-3"): 1, (CUSTOMER_ID, "tea-9"): 1}
    assert other_driver.import_files(ORDERS_CSV)["duplicates"] == len(other_driver.purchased_units) == 4
    assert not {tombstone.digest for tombstone in shop.erasure_tombstones.all()} & set(
        other_shop.erasure_tombstones.values_list("digest", flat=True)
    )


def test_undo_does_not_restore_replaced_rows_of_an_erased_customer(shop, driver):
    driver.import_files(ORDERS_CSV)
    driver.import_files(
        f"{HEADER}{ORDER_ID},{CUSTOMER_ID},,,tea-1,2024-02-01,cancelled\norder-5,{CUSTOMER_ID},bo@example.com,,tea-8,2024-03-01,\n"
    )
    privacy.erase_customer_by_identifier(shop, CUSTOMER_ID)
    driver.undo_last_import()
    assert driver.purchased_units == {("bo", "tea-3"): 1}
    run_queued_jobs(shop)
    assert list(shop.customers.values_list("customer_id", flat=True)) == ["bo"]
    driver.assert_aggregates_match_recount()


@pytest.mark.parametrize("stage", ["Reading", "Finding the customers", "Storing", "Counting"])
@pytest.mark.parametrize("is_known_customer", [True, False])
def test_concurrent_import_does_not_restore_an_erased_customer(shop, driver, stage, is_known_customer):
    class ErasingJobContext(JobContext):
        def start_stage(self, name, *progress_range):
            if name.startswith(stage):
                privacy.erase_customer_by_identifier(shop, CUSTOMER_ID)
            return super().start_stage(name, *progress_range)

    if is_known_customer:
        driver.post_events(shops.build_purchase(CUSTOMER_ID, "tea-0", email=EMAIL))
    driver.import_files(ORDERS_CSV.replace(f",,{EMAIL}", f",{CUSTOMER_ID},{EMAIL}"), context_class=ErasingJobContext)
    run_queued_jobs(shop)
    assert driver.purchased_units == {("bo", "tea-3"): 1}
    assert list(shop.customers.values_list("customer_id", flat=True)) == ["bo"]
    assert shop.interactions.count() == shop.orders.count() == 1
    driver.assert_aggregates_match_recount()


def test_failed_erasure_is_retried_and_a_model_that_cannot_be_refitted_is_deleted(shop, driver, monkeypatch):
    driver.post_events(
        *(shops.build_purchase(CUSTOMER_ID, product) for product in "xy"), shops.build_purchase("bo", "x")
    )
    first_version = shops.train_model(shop, "popular")
    run_queued_jobs(shop)
    assert (
        privacy.erase_customer_by_identifier(shop, "nobody").job
        == privacy.erase_customer_by_identifier(shop, CUSTOMER_ID).job
    )
    with monkeypatch.context() as patch:
        patch.setattr(fitting, "refit_live_plan", lambda job_context: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run_queued_jobs(shop)
    privacy.enqueue_due_erasures()
    assert queue.get_next_job(shop) is None
    shop.jobs.update(created_at=timezone.now() - timedelta(hours=2))
    privacy.enqueue_due_erasures()
    run_queued_jobs(shop)
    assert shop.versions.get().number == first_version.number + 1
    assert not shop.erasure_tombstones.filter(is_pending=True).exists()

    driver.post_events(shops.build_purchase("cy", "x"))
    shop.versions.update(plan={"choices": {"personal": {"algorithm": "withdrawn"}}})
    run_job_inline(privacy.erase_customer_by_identifier(shop, "cy").job)
    assert not shop.versions.exists()
    queue.cancel_job(shop.jobs.get(kind="train", status="queued"))

    shops.train_model(shop, "popular")
    privacy.erase_customer_by_identifier(shop, "bo")
    run_queued_jobs(shop)
    assert not shop.versions.exists()
    assert ApiClient(shop.keys.secret_key).get("recommendations/for-you")["model"] is None


def test_expired_history_is_deleted_and_skipped_on_reimport(shop, other_shop, driver, home, tmp_path):
    recent_time = (timezone.now() - timedelta(days=5)).isoformat()
    IngestionDriver(other_shop, tmp_path).post_events(shops.build_purchase("cy", "tea-1"))
    driver.import_files(
        ORDERS_CSV.replace(f"bo,,{VISITOR_ID}", "bo,,")
        + f"order-6,bo,,,tea-6,{recent_time},\norder-7,,,,tea-7,{recent_time},\n"
    )
    shops.train_model(shop, "popular")
    run_queued_jobs(shop)
    shop.versions.update(created_at=timezone.now() - timedelta(days=31))
    previous_revision = driver.find_customer("bo").revision

    assert run_job_inline(privacy.set_retention_period(shop, 30)) == {"interactions": 4, "customers": 1, "version": 2}

    assert driver.purchased_units == {("bo", "tea-6"): 1, (None, "tea-7"): 1}
    assert driver.find_customer("bo").revision != previous_revision
    assert find_occurrences(home, [*PERSONAL_VALUES, "order-3"]) == set()
    assert next(export_frames.iter_interaction_frames(shop))["order_id"].sort().to_list() == ["order-6", "order-7"]
    assert other_shop.interactions.count() == 1
    driver.assert_aggregates_match_recount()
    assert driver.import_files(ORDERS_CSV)["skipped_because"] == {"older than the retention period": 4}
    assert driver.post_events(shops.build_purchase("bo", "tea-1"), {"product_id": "tea-1"})[1] == "stored"
    assert driver.stats.purchases == 3

    privacy.enqueue_due_history_expiries()
    assert queue.get_next_job(shop) is None
    shop.jobs.update(created_at=timezone.now() - timedelta(hours=25))
    privacy.enqueue_due_history_expiries()
    privacy.enqueue_due_history_expiries()
    assert list(Job.across_clients.filter(status="queued").values_list("client", "kind")) == [(shop.pk, "expire")]


def test_client_deletion_removes_only_its_own_rows_and_files(trained_shop, other_shop, owner, home, monkeypatch):
    write_events(other_shop, [shops.build_purchase("cy", "cup")])
    run_queued_jobs(trained_shop)
    for client in (trained_shop, other_shop):
        uploads.save_upload(client, [SimpleUploadedFile(f"{client.slug}.csv", b"a,b")])
    privacy.erase_customer_by_identifier(trained_shop, "c1")
    queued_jobs = trained_shop.jobs.filter(status="queued")
    queued_jobs.update(status="running", heartbeat_at=timezone.now())
    with monkeypatch.context() as patch:
        patch.setattr(privacy, "JOB_STOP_TIMEOUT_SECONDS", 0.1)
        with pytest.raises(ApplicationError, match="has not stopped yet"):
            privacy.delete_client(trained_shop)
    assert trained_shop.jobs.get(kind="erase").cancel_requested
    trained_shop.jobs.update(status="queued")

    privacy.delete_client(trained_shop)

    assert list(Client.objects.all()) == [other_shop]
    for model in apps.get_models():
        assert not issubclass(model, ClientOwned) or not model._base_manager.exclude(client=other_shop).exists()
    assert other_shop.interactions.count() == 1
    assert list((home / "models").iterdir()) == []
    assert [path.name for path in (home / "uploads").rglob("*.csv")] == ["south.csv"]
