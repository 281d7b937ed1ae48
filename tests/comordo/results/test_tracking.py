"""Buffering and flushing of impressions."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext

from comordo.results import tracking
from comordo.results.experiments import lifecycle
from comordo.results.tracking import serve_recommendations
from comordo.serving.context import get_serving_context
from comordo.serving.pipeline import recommend_products
from comordo.serving.placements import PlacementSettings
from comordo.serving.request import RecommendationRequest

EXIT_SCRIPT = """
import django, multiprocessing
django.setup()
from comordo.results import tracking
tracking.FLUSH_INTERVAL_SECONDS = 600
tracking._write_pending = lambda client_id, pending: print(client_id, flush=True)
fork_context = multiprocessing.get_context("fork")
worker = fork_context.Process(target=tracking.record_impression, args=(1, "day", "new", [1], None))
worker.start()
worker.join()
tracking.record_impression(2, "day", "new", [1], None)
"""


def test_tracking_adds_no_queries_to_pipeline(driver):
    lifecycle.start_experiment(driver.client, PlacementSettings(name="popular", kind="new"), "New")
    serving_context, request = get_serving_context(driver.client.pk), RecommendationRequest(customer="ann")
    assert serve_recommendations(serving_context, "nowhere", request) is None
    first_list = serve_recommendations(serving_context, "popular", request)
    with CaptureQueriesContext(connection) as tracked_queries:
        second_list = serve_recommendations(serving_context, "popular", request)
    with CaptureQueriesContext(connection) as pipeline_queries:
        recommend_products(serving_context, serving_context.get_placement("popular"), request)
    assert [query["sql"] for query in tracked_queries] == [query["sql"] for query in pipeline_queries]
    assert first_list.id != second_list.id


def test_empty_list_is_not_an_impression(driver):
    driver.serve_list("buy-again")
    assert driver.get_totals().impression_count == 0


def test_no_impression_is_lost_to_concurrency_or_failed_write(driver, monkeypatch):
    def raise_database_error(*arguments):
        raise OperationalError

    day = str(get_serving_context(driver.client.pk).today)
    with ThreadPoolExecutor(4) as pool:
        pool.map(lambda _: tracking.record_impression(driver.client.pk, day, "new", [1, 2], None), range(500))
    with monkeypatch.context() as patch, pytest.raises(OperationalError):  # noqa: PT012
        patch.setattr(tracking, "apply_deltas", raise_database_error)
        tracking.flush_impressions()
    assert driver.get_totals().impression_count == 500


def test_impressions_of_deleted_client_are_dropped(driver, other_driver):
    lifecycle.start_experiment(other_driver.client, PlacementSettings(name="popular", kind="new"), "New")
    other_driver.serve_list(customer="ann")
    driver.serve_list()
    other_driver.client.delete()
    assert driver.get_totals().impression_count == 1


def test_impressions_are_flushed_when_process_or_forked_worker_exits():
    process = subprocess.run(
        [sys.executable, "-c", EXIT_SCRIPT], capture_output=True, text=True, timeout=120, check=True
    )
    assert process.stdout.split() == ["1", "2"]
