"""Two real installations that these tests share: an embedded one, and its restored copy on four machines."""

import json
import secrets
import shutil
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import urllib3

from tests.operations import pauses
from tests.operations.api_clients import ApiClient, TrafficGenerator
from tests.operations.services import S3, Postgres, Redis
from tests.support.installation import Installation, find_free_port

METRICS_TOKEN = "for-the-tests"


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.xdist_group("operations"))


def create_machine(home, **variables):
    """Return an installation in `home` with pausable jobs and the environment `variables`."""
    return Installation(
        home,
        DJANGO_SETTINGS_MODULE="tests.operations.settings",
        PYTHONPATH=str(Path(__file__).parents[2]),
        COMORDO_JOB_WORKERS="1",
        COMORDO_SILENCE_SECONDS="6",
        COMORDO_METRICS_TOKEN=METRICS_TOKEN,
        **{pauses.DIRECTORY_VARIABLE: str(home.parent)},
        **variables,
    )


@dataclass
class Site:
    """A running deployment: its machines, its clients' secret keys and its backing services."""

    directory: Path
    keys: dict
    web_machines: list
    worker_machines: list
    services: dict = field(default_factory=dict)

    def create_api_client(self, client="north", web_index=0):
        return ApiClient(self.web_machines[web_index].url, self.keys[client])

    def pause_job(self, function_path, client="north"):
        return pauses.JobPause(self.directory, client, function_path)

    def send_get(self, path, **headers):
        return urllib3.request("GET", self.web_machines[0].url + path, headers=headers, retries=False)

    def generate_orders(self, row_count=3):
        """Return a CSV file with `row_count` orders of a new customer, and that customer's id."""
        customer = f"new-{secrets.token_hex(4)}"
        lines = (f"{customer},tea-{row % 10},{customer}-{row},2024-03-01\n" for row in range(row_count))
        return "customer_id,product_id,order_id,timestamp\n" + "".join(lines), customer


@pytest.fixture(scope="package")
def embedded(tmp_path_factory):
    """`comordo serve` on SQLite. If mounting is permitted, its home directory is a 64 MB tmpfs."""
    directory = tmp_path_factory.mktemp("embedded")
    (home := directory / "home").mkdir()
    with ExitStack() as stack:
        mount = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", home]
        if shutil.which("mount") and subprocess.run(mount, capture_output=True).returncode == 0:
            stack.callback(subprocess.run, ["umount", "--lazy", home], check=True)
        server = create_machine(home)
        keys = json.loads(
            subprocess.check_output([sys.executable, "-m", "tests.operations.seed"], env=server.environment)
        )
        stack.callback(server.start_server("--processes", 1, log=directory / "serve.log").stop_server)
        yield Site(directory, keys, [server], [server])


@pytest.fixture(scope="package")
def backup(embedded):
    """The path of a backup made during event traffic and an uncommitted import, and the state just before it."""
    api, path = embedded.create_api_client(), embedded.directory / "backup.zip"
    orders, uncommitted_customer = embedded.generate_orders()
    with (
        TrafficGenerator(api) as traffic,
        embedded.pause_job("comordo.shop.imports.file_importer.FileImporter.store_events") as pause,
    ):
        traffic.wait_for_successes()
        job = api.start_import(orders)
        pause.wait_for_pid()
        state_before_backup = {
            "events": traffic.acknowledged[:],
            "recommendations": api.get_recommendations(),
            "job": job,
            "uncommitted_customer": uncommitted_customer,
        }
        embedded.web_machines[0].run_command("backup", path)
    api.wait_for_result(job)
    assert traffic.get_statuses() == {200}
    return path, state_before_backup


@pytest.fixture(scope="package")
def distributed(embedded, backup, tmp_path_factory):
    """Two web machines and two workers, which share only PostgreSQL, Redis and S3."""
    directory = tmp_path_factory.mktemp("distributed")
    with ExitStack() as stack:
        postgres, redis, s3 = (stack.enter_context(service) for service in (Postgres("fsync=off"), Redis(), S3()))
        secret = (embedded.web_machines[0].home / "secret-key").read_text()
        shared_variables = {
            "DATABASE_URL": postgres.url,
            "REDIS_URL": redis.url,
            "COMORDO_SECRET_KEY": secret,
            **s3.variables,
        }
        create_machine(directory / "restorer", **shared_variables).run_command("restore", backup[0])
        webs, workers = (
            [create_machine(directory / f"{role}-{number}", **shared_variables) for number in (1, 2)]
            for role in ("web", "worker")
        )
        for machine in webs + workers:
            command = ("web", "--port", find_free_port(), "--processes", 1) if machine in webs else ("worker",)
            stack.callback(machine.launch_server(*command, log=machine.home.with_suffix(".log")).stop_server)
        for machine in webs + workers:
            machine.wait_until_ready()
        site = Site(directory, embedded.keys, webs, workers, {"postgres": postgres, "redis": redis, "s3": s3})
        site.initial_recommendations = site.create_api_client().get_recommendations()
        yield site


@pytest.fixture(params=["embedded", "distributed"])
def site(request):
    return request.getfixturevalue(request.param)
