"""Training on a real Dask cluster."""

import signal

from tests.operations.services import DaskScheduler, DaskWorker
from tests.support import shops
from tests.support.installation import find_free_port, wait_until

KILL_ON_FIRST_TASK_SCRIPT = """
import os, signal
from distributed import WorkerPlugin

class KillOnFirstTask(WorkerPlugin):
    def transition(self, key, start, finish, **kwargs):
        if finish == "executing":
            os.kill(os.getpid(), signal.SIGKILL)

def dask_setup(worker):
    worker.plugins["kill"] = KillOnFirstTask()
"""


def get_cached_candidates(version):
    entries = version.candidate_cache_entries.order_by("scope", "entity_key")
    return [bytes(candidates) for candidates in entries.values_list("candidates", flat=True)]


def test_dask_cluster_that_loses_a_worker_gives_the_same_candidates_as_threads(trained_shop, settings):
    from distributed import Client

    expected = get_cached_candidates(trained_shop.versions.get())
    with (
        DaskScheduler() as scheduler,
        DaskWorker(scheduler),
        DaskWorker(scheduler, "--preload", KILL_ON_FIRST_TASK_SCRIPT) as failing_worker,
    ):
        with Client(scheduler.url) as cluster:
            wait_until(lambda: len(cluster.nthreads()) == 2)
        settings.DASK_SCHEDULER, settings.DASK_ROWS = scheduler.url, 5
        version = shops.train_model(trained_shop)
        assert failing_worker.process.poll() == -signal.SIGKILL
    assert get_cached_candidates(version) == expected != []


def test_job_runs_locally_if_the_scheduler_is_unreachable(shop, settings, monkeypatch):
    monkeypatch.setattr("comordo.jobs.dask.CONNECT_TIMEOUT_SECONDS", 0.2)
    settings.DASK_SCHEDULER = f"tcp://127.0.0.1:{find_free_port()}"
    assert "does not answer" in shops.train_model(shops.seed_shop(shop), "popular").job.log
