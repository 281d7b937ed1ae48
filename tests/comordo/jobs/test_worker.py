"""Jobs on a real django-q2 cluster."""

import os
import signal
from pathlib import Path

import pytest
from django.db import connection

from comordo.jobs import queue
from tests.comordo.jobs.sample_jobs import HANG, RENAME, RenameArguments
from tests.support.installation import Installation, wait_until


@pytest.fixture
def cluster(home):
    process = Installation(
        home,
        DJANGO_SETTINGS_MODULE="tests.comordo.jobs.worker_settings",
        DATABASE_URL=os.environ.get("DATABASE_URL", ""),
        TEST_DATABASE=connection.settings_dict["NAME"],
        PYTHONPATH=str(Path(__file__).parents[3]),
    ).start_command("qcluster", "--skip-checks", start_new_session=True)
    yield process
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def reload_job(job):
    return job.as_queryset().get()


def wait_until_finished(job):
    return wait_until(job.as_queryset().exclude(status__in=job.UNFINISHED).first)


def start_paused_job(client, directory):
    """Return a running job, the file whose deletion resumes it, and its process id."""
    pause_path = directory / "pause"
    pause_path.touch()
    job = RENAME.enqueue(client, RenameArguments("Paused", str(pause_path)))
    return job, pause_path, int(wait_until(pause_path.read_text))


def test_jobs_run_in_order_within_a_client_and_concurrently_across_clients(cluster, shop, other_shop, tmp_path):
    first_job, pause_path, _ = start_paused_job(shop, tmp_path)
    second_job = RENAME.enqueue(shop, RenameArguments("Second"))
    assert wait_until_finished(RENAME.enqueue(other_shop, RenameArguments("Other"))).status == "done"
    assert wait_until(lambda: reload_job(first_job).progress) == 0.4
    assert reload_job(second_job).status == "queued"
    pause_path.unlink()
    assert wait_until_finished(second_job).started_at >= wait_until_finished(first_job).finished_at


def test_killed_job_fails_without_changes_and_can_be_retried(cluster, shop, tmp_path):
    job, pause_path, pid = start_paused_job(shop, tmp_path)
    os.kill(pid, signal.SIGKILL)
    job = wait_until_finished(job)
    shop.refresh_from_db()
    assert (job.status, job.error, shop.name) == ("failed", queue.KILLED_MESSAGE, "North")
    pause_path.unlink()
    assert wait_until_finished(queue.retry_job(job)).result == {"name": "Paused"}


def test_job_killed_with_its_worker_fails_before_the_heartbeat_timeout(cluster, shop, tmp_path):
    job, _, _ = start_paused_job(shop, tmp_path)
    queue.fail_dead_jobs()
    assert reload_job(job).status == "running"
    os.killpg(cluster.pid, signal.SIGKILL)
    wait_until(lambda: queue.fail_dead_jobs() or reload_job(job).status == "failed", timeout_seconds=30)


def test_cancellation_stops_both_cooperative_and_unresponsive_jobs(cluster, shop, other_shop, tmp_path):
    unresponsive_job = HANG.enqueue(other_shop)
    cooperative_job, _, _ = start_paused_job(shop, tmp_path)
    wait_until(lambda: "Sleeping" in reload_job(unresponsive_job).log)
    queue.cancel_job(unresponsive_job)
    queue.cancel_job(cooperative_job)
    assert [wait_until_finished(job).status for job in (cooperative_job, unresponsive_job)] == ["cancelled"] * 2
