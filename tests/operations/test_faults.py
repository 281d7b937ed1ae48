"""After a fault, no acknowledged event is lost, no partial write is visible, and serving and jobs recover."""

import os
import signal
from contextlib import contextmanager, suppress

import psutil

from comordo.jobs.queue import KILLED_MESSAGE
from tests.operations.api_clients import NO_RESPONSE, TrafficGenerator
from tests.operations.services import require_or_skip
from tests.support.installation import wait_until


def kill_job_after(site, function_path, start_job):
    """Call `start_job`, kill the job once `function_path` has returned, and return the job's error."""
    with site.pause_job(function_path) as pause:
        job = start_job()
        os.kill(pause.wait_for_pid(), signal.SIGKILL)
    return site.create_api_client().wait_for_job(job)["error"]


@contextmanager
def stop_temporarily(service):
    service.stop()
    try:
        yield
    finally:
        service.start()


def test_import_killed_during_commit_stores_nothing_and_can_be_repeated(site):
    api = site.create_api_client()
    orders, customer = site.generate_orders()
    with TrafficGenerator(api) as traffic:
        function_path = "comordo.shop.identity.commit.apply_identity_changes"
        assert kill_job_after(site, function_path, lambda: api.start_import(orders)) == KILLED_MESSAGE
        assert not api.is_known_customer(customer)
        assert api.wait_for_result(api.start_import(orders))["stored"] == 3
    assert api.is_known_customer(customer)
    assert (traffic.get_statuses(), traffic.count_lost_events()) == ({200}, 0)


def test_training_killed_while_saving_or_publishing_keeps_the_live_version(site):
    api = site.create_api_client()
    expected = api.get_recommendations(), api.get_version_statuses()
    for function_path in ("comordo.training.bundle.ModelBundle.save", "comordo.training.versions.publish_version"):
        assert kill_job_after(site, function_path, api.start_training) == KILLED_MESSAGE
        assert (api.get_recommendations(), api.get_version_statuses()) == expected
    version = api.wait_for_result(api.start_training())["version"]
    assert api.get_recommendations()[0] == f"v{version}"
    if s3 := site.services.get("s3"):
        directories = {name.split("/")[2] for name in s3.list_object_names() if name.startswith("models/1/")}
    else:
        directories = list(site.web_machines[0].home.glob("models/1/*"))
    assert len(directories) == len(api.get_version_statuses())


def test_killed_idle_worker_is_restarted(embedded):
    api = embedded.create_api_client()
    api.wait_for_all_jobs()
    # The process that waits for a task holds the queue's lock, so killing it deadlocks its replacements.
    for process in embedded.worker_machines[0].get_child_processes("qcluster")[2:-2]:
        process.kill()
    orders, customer = embedded.generate_orders()
    api.wait_for_result(api.start_import(orders))
    assert api.is_known_customer(customer)
    assert "stalled" in embedded.worker_machines[0].log_path.read_text()
    assert embedded.send_get("/readyz").json() == {"status": "ok", "database": True, "worker": True}


def test_web_process_killed_under_load_is_restarted(embedded):
    with TrafficGenerator(embedded.create_api_client(), interval_seconds=0.005) as traffic:
        traffic.wait_for_successes()
        [granian, *_] = embedded.web_machines[0].get_child_processes("granian")
        for process in granian.children():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        traffic.wait_for_successes()
    assert traffic.get_statuses() <= {200, NO_RESPONSE}
    assert traffic.count_lost_events() == 0


def test_full_disk_fails_writes_but_not_reads_until_space_is_freed(embedded):
    api, home = embedded.create_api_client(), embedded.web_machines[0].home
    require_or_skip(home.is_mount(), "permission to mount a tmpfs")
    expected = api.get_recommendations()
    with TrafficGenerator(api, interval_seconds=0.01) as traffic:
        with embedded.pause_job("comordo.training.planning.decide_plan") as pause:
            job = api.start_training()
            pid = pause.wait_for_pid()
            with suppress(OSError), (home / "filler").open("wb", buffering=0) as filler:
                while True:
                    filler.write(bytes(1 << 20))
        try:
            wait_until(lambda: not psutil.pid_exists(pid))
            # SQLite accepts writes for as long as its write-ahead log has allocated space.
            event = {"type": "view", "visitor_id": "v" * 32, "product_id": "tea-1", "timestamp": 1e9}
            batches = ([event | {"event_id": f"{batch}-{index}"} for index in range(2_000)] for batch in range(200))
            failed_response = next(
                response for batch in batches if (response := api.send_request("POST", "events", batch)).status != 200
            )
            assert (failed_response.status, failed_response.json()["code"]) == (503, "unavailable")
            assert api.get_recommendations() == expected
        finally:
            (home / "filler").unlink()
        traffic.wait_for_successes()
    assert {status for status, _ in traffic.reads} == {200}
    assert traffic.count_lost_events() == 0
    assert api.wait_for_job(job)["status"] == "failed"
    version = api.wait_for_result(api.start_training())["version"]
    assert api.get_recommendations()[0] == f"v{version}"


def test_import_and_events_survive_a_database_crash(distributed):
    api = distributed.create_api_client()
    orders, customer = distributed.generate_orders()
    with TrafficGenerator(api, interval_seconds=0.02) as traffic:
        with distributed.pause_job("comordo.shop.imports.file_importer.FileImporter.store_events") as pause:
            job = api.start_import(orders)
            pause.wait_for_pid()
            with stop_temporarily(distributed.services["postgres"]):
                assert api.send_request("GET", "recommendations/for-you").status == 503
                assert distributed.send_get("/readyz").json()["database"] is False
                assert distributed.send_get("/healthz").status == 200
        traffic.wait_for_successes()
    api.wait_for_result(job)
    assert api.is_known_customer(customer)
    assert (traffic.get_statuses() - {503}, traffic.count_lost_events()) == ({200}, 0)
    wait_until(lambda: distributed.send_get("/readyz").status == 200)


def test_requests_succeed_while_redis_is_down(distributed):
    with TrafficGenerator(distributed.create_api_client()) as traffic:
        traffic.wait_for_successes()
        with stop_temporarily(distributed.services["redis"]):
            traffic.wait_for_successes()
    assert (traffic.get_statuses(), traffic.count_lost_events()) == ({200}, 0)


def test_model_is_served_from_the_local_cache_while_s3_is_down(distributed):
    api = distributed.create_api_client()
    expected = api.get_recommendations()
    with stop_temporarily(distributed.services["s3"]):
        api.request_json("PUT", "placements/spare", {"kind": "popular"})  # forces a reload of the model
        assert api.get_recommendations() == expected
        orders, _ = distributed.generate_orders()
        assert api.send_request("POST", "imports", fields={"file": ("a.csv", orders)}).status == 503
