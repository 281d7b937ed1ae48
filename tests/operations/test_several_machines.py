"""A deployment on several machines, restored from a backup of the embedded installation."""

import os
import signal
import subprocess

import psutil

from comordo.jobs.queue import KILLED_MESSAGE
from tests.operations.conftest import METRICS_TOKEN
from tests.support.installation import find_free_port, wait_until


def find_worker_machine(distributed, pid):
    return next(worker for worker in distributed.worker_machines if psutil.Process(pid) in worker.get_child_processes())


def test_backup_made_while_serving_restores_from_sqlite_to_postgresql(distributed, backup):
    api, (_, state_before_backup) = distributed.create_api_client(), backup
    events = state_before_backup["events"]
    assert api.request_json("POST", "events", events)["duplicates"] == len(events) > 0
    assert not api.is_known_customer(state_before_backup["uncommitted_customer"])
    assert api.get_job(state_before_backup["job"])["status"] == "failed"
    assert distributed.initial_recommendations == state_before_backup["recommendations"]


def test_clients_train_in_parallel_and_block_only_their_own_jobs(distributed):
    north = distributed.create_api_client("north")
    south = distributed.create_api_client("south", web_index=1)
    east = distributed.create_api_client("east", web_index=1)
    orders, customer = distributed.generate_orders()
    function_path = "comordo.training.planning.decide_plan"
    with (
        distributed.pause_job(function_path, "north") as north_pause,
        distributed.pause_job(function_path, "south") as south_pause,
    ):
        jobs = north.start_training("item-knn"), south.start_training()
        north_worker = find_worker_machine(distributed, north_pause.wait_for_pid())
        assert find_worker_machine(distributed, south_pause.wait_for_pid()) is not north_worker
        next_job = distributed.create_api_client("south", web_index=0).start_training()
        east.wait_for_result(east.start_import(orders))
        assert distributed.create_api_client("east", web_index=0).is_known_customer(customer)
        assert south.get_job(next_job)["status"] == "queued"
    version = north.wait_for_result(jobs[0])["version"]
    assert north.get_recommendations() == distributed.create_api_client("north", web_index=1).get_recommendations()
    assert north.get_recommendations()[0] == f"v{version}"
    assert [south.wait_for_result(job)["version"] for job in (jobs[1], next_job)] == [1, 2]
    assert south.get_version_statuses() == {"v2": "live", "v1": "retired"}


def test_metrics_require_the_token_and_report_requests_and_workers(distributed):
    assert distributed.send_get("/metrics").status == 401
    assert distributed.send_get("/metrics", Authorization="Bearer wrong").status == 401
    distributed.create_api_client().get_recommendations("c7")

    def fetch_metrics():
        return distributed.send_get("/metrics", Authorization=f"Bearer {METRICS_TOKEN}").data.decode()

    wait_until(lambda: "comordo_workers 2.0" in fetch_metrics())
    [count_line] = [
        line
        for line in fetch_metrics().splitlines()
        if "seconds_count" in line and "recommendations/" in line and '"200"' in line
    ]
    assert float(count_line.split()[-1]) >= 1
    assert 'comordo_model_age_seconds{client="north"}' in fetch_metrics()
    assert "customer=" not in fetch_metrics()


def test_machine_without_the_shared_secret_key_fails_to_start(distributed):
    web = distributed.web_machines[0]
    misconfigured_machine = type(web)(web.home, **web.environment | {"COMORDO_SECRET_KEY": ""})
    process = misconfigured_machine.start_command("web", "--port", find_free_port(), stderr=subprocess.PIPE)
    assert "Set COMORDO_SECRET_KEY" in process.communicate(timeout=60)[1]


def test_job_of_a_killed_machine_fails_and_another_worker_takes_over(distributed):
    api = distributed.create_api_client("east")
    orders, customer = distributed.generate_orders()
    with distributed.pause_job("comordo.shop.imports.file_importer.FileImporter.store_events", "east") as pause:
        job = api.start_import(orders)
        os.killpg(find_worker_machine(distributed, pause.wait_for_pid()).server_process.pid, signal.SIGKILL)
    next_job = api.start_import(orders)
    assert not api.is_known_customer(customer)
    assert api.wait_for_job(job)["error"] == KILLED_MESSAGE
    assert api.wait_for_result(next_job)["stored"] == 3
