"""An import is atomic, and the latest one can be undone."""

import gzip

import pytest
from django.apps import apps

from comordo.core.errors import ApplicationError
from comordo.jobs.context import JobCancelled, JobContext
from comordo.shop import spool
from comordo.shop.imports import purge
from comordo.shop.ingestion import batch
from comordo.workflows import imports
from readers import limits
from tests.support.ingestion import ORDER_HEADER, get_report_counts

FIRST_FILES = ORDER_HEADER + "1,a,x,1,5,2026-03-01,\n2,b,y,1,5,2026-03-02,\n", "product_id,name,price\nx,X,5\ny,Y,5\n"
# It changes a quantity, cancels an order, adds a customer, reprices one product and makes another a variant.
SECOND_FILES = (
    ORDER_HEADER + "1,a,x,9,5,2026-03-01,\n2,b,y,1,5,2026-03-02,voided\n3,c,z,1,5,2026-03-03,\n4,c,,1,5,2026-03-03,\n",
    "product_id,parent_id,name,price\nx,,X2,7\ny,z,Y,5\n",
)


def count_stored_rows():
    """Return the row count of each versioned table, including invisible rows."""
    models = {model._meta.db_table: model for model in apps.get_app_config("shop").get_models()}
    return {table: models[table]._base_manager.count() for table in purge.VERSIONED_TABLES}


def build_context_class(before_commit):
    """Return a JobContext subclass that calls `before_commit` just before the import commits."""

    class InterruptedContext(JobContext):
        def commit_result(self):
            before_commit()
            return super().commit_result()

    return InterruptedContext


def test_undo_and_dry_run_leave_the_data_unchanged(driver):
    driver.import_files(*FIRST_FILES)
    initial_snapshot = driver.snapshot
    dry_run_report = driver.import_files(*SECOND_FILES, dry_run=True)
    assert driver.snapshot == initial_snapshot
    report = driver.import_files(*SECOND_FILES)
    assert (get_report_counts(dry_run_report), dry_run_report["shop"]) == (get_report_counts(report), report["shop"])
    assert driver.purchased_units == {("a", "x"): 9, ("c", "z"): 1}
    with pytest.raises(ApplicationError, match="latest"):
        imports.create_undo_job(driver.client.imports.last())
    driver.undo_last_import()
    assert driver.snapshot == initial_snapshot
    assert driver.find_customer("c") is None
    assert driver.import_files(*SECOND_FILES)["shop"] == report["shop"]


def test_undo_keeps_later_api_writes(driver):
    driver.import_files(*FIRST_FILES)
    driver.import_files(*SECOND_FILES)
    driver.post_events({"order_id": "5", "customer_id": "c", "product_id": "z"}, {"order_id": "1", "cancelled": True})
    driver.patch_products({"product_id": "x", "available": False})
    driver.undo_last_import()
    assert driver.purchased_units == {("b", "y"): 1, ("c", "z"): 1}
    assert (driver.products["x"]["name"], driver.products["x"]["available"]) == ("X", False)
    driver.assert_aggregates_match_recount()


def test_killed_import_stays_invisible_and_is_purged(driver):
    driver.import_files(*FIRST_FILES)
    initial_snapshot, row_counts = driver.snapshot, count_stored_rows()

    def cancel_import():
        assert driver.snapshot == initial_snapshot
        raise JobCancelled

    with pytest.raises(JobCancelled):
        driver.import_files(*SECOND_FILES, context_class=build_context_class(cancel_import))
    assert (driver.snapshot, driver.find_customer("c")) == (initial_snapshot, None)
    assert count_stored_rows() != row_counts
    purge.purge_invisible_rows(driver.client)
    assert (driver.snapshot, count_stored_rows()) == (initial_snapshot, row_counts)
    assert driver.client.imports.get().can_undo


def test_api_writes_during_an_import_are_kept(driver):
    driver.import_files(*FIRST_FILES)

    def write_by_api():
        driver.post_events(
            *({"order_id": order, "customer_id": "c", "product_id": "z", "quantity": 2} for order in "36")
        )
        driver.patch_products({"product_id": "x", "available": False})

    driver.import_files(*SECOND_FILES, context_class=build_context_class(write_by_api))
    assert driver.purchased_units == {("a", "x"): 9, ("c", "z"): 4}
    assert (driver.products["x"]["name"], driver.products["x"]["available"]) == ("X2", False)
    imports.enqueue_due_recounts()
    driver.run_recount_jobs()
    assert (driver.stats.purchases, driver.stats.units) == (3, 13)
    driver.assert_aggregates_match_recount()


def test_one_unreadable_file_fails_the_whole_import(driver, tmp_path):
    truncated_path = tmp_path / "cut.csv.gz"
    truncated_path.write_bytes(
        gzip.compress((ORDER_HEADER + "".join(f"{index},a,x,1,5,,\n" for index in range(30_000))).encode())[:-200]
    )
    row_counts = count_stored_rows()
    with pytest.raises(ApplicationError, match=r"cut\.csv\.gz: The archive is cut short"):
        driver.import_files(FIRST_FILES[1], truncated_path)
    assert (count_stored_rows(), driver.client.imports.count()) == (row_counts, 0)


def test_spooling_to_disk_gives_the_same_result(driver, other_driver, monkeypatch):
    lines = [
        f"{index % 9 or ''},{'abc'[index % 3] if index % 9 < 7 else ''},p{index % 4},1,5,2026-03-0{index % 9 + 1},\n"
        for index in range(40)
    ]
    orders = ORDER_HEADER + "".join(lines)
    report = other_driver.import_files(orders)
    monkeypatch.setattr(limits, "HEAD_BYTES", 400)
    monkeypatch.setattr(spool, "MAX_IN_MEMORY_ROWS", 15)
    monkeypatch.setattr(batch, "TRANSACTION_ROWS", 7)
    assert get_report_counts(driver.import_files(orders)) == get_report_counts(report) == (40, 40, 0, 0, 0)
    assert get_report_counts(driver.import_files(orders)) == (40, 0, 40, 0, 0)
    assert driver.snapshot == other_driver.snapshot
    assert not list(spool.get_spool_directory(driver.client.pk).glob("*"))
