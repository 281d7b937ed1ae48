"""Claiming, running and finishing jobs in the test process."""

from datetime import timedelta

import pytest
from django.utils import timezone

from comordo.core.db import scope_to_client, write_transaction
from comordo.core.errors import ApplicationError
from comordo.jobs import heartbeat, queue, runner, worker
from comordo.jobs.context import JobCancelled, JobContext
from comordo.jobs.foreground import run_in_foreground
from comordo.jobs.models import Worker
from tests.comordo.jobs.sample_jobs import CRASH, FAIL, RENAME, RenameArguments


def create_rename_job(client, new_name):
    return RENAME.create_job(client, RenameArguments(new_name))


def test_finished_job_stores_its_result_and_log(shop):
    job = run_in_foreground(create_rename_job(shop, "New"))
    assert (job.status, job.progress, job.result) == ("done", 1, {"name": "New"})
    assert "Renaming" in job.log


def test_application_error_message_is_shown_unchanged(shop):
    with pytest.raises(ApplicationError, match=r"^There is nothing to do\.$"):
        run_in_foreground(FAIL.create_job(shop))


def test_unexpected_error_is_logged_and_its_message_is_hidden(shop, caplog):
    with pytest.raises(ApplicationError, match="KeyError") as error_info:
        run_in_foreground(CRASH.create_job(shop))
    assert "customer" not in str(error_info.value)
    assert "Traceback" in caplog.text


def test_job_can_be_claimed_only_once(shop):
    job = create_rename_job(shop, "New")
    assert [queue.claim_job(job), queue.claim_job(job)] == [True, False]


def test_job_waits_only_for_earlier_jobs_of_the_same_client(shop, other_shop):
    create_rename_job(shop, "First")
    assert not queue.claim_job(create_rename_job(shop, "Second"))
    assert queue.claim_job(create_rename_job(other_shop, "Other"))


def test_foreground_run_executes_earlier_unclaimed_jobs(shop):
    first_job = create_rename_job(shop, "First")
    run_in_foreground(create_rename_job(shop, "Second"))
    first_job.refresh_from_db()
    shop.refresh_from_db()
    assert (first_job.status, shop.name) == ("done", "Second")


@pytest.mark.parametrize("abort_job", [queue.cancel_job, lambda job: queue.finish_job(job, "failed")])
def test_cancelled_or_failed_job_cannot_commit(shop, abort_job):
    job = create_rename_job(shop, "New")
    queue.claim_job(job)
    abort_job(job)
    runner.execute_job(job)
    shop.refresh_from_db()
    assert shop.name == "North"


def test_only_a_job_with_an_expired_heartbeat_is_marked_failed(shop, other_shop):
    dead_job, live_job = create_rename_job(shop, "A"), create_rename_job(other_shop, "B")
    queue.claim_job(dead_job)
    queue.claim_job(live_job)
    dead_job.as_queryset().update(heartbeat_at=timezone.now() - timedelta(minutes=5))
    queue.fail_dead_jobs()
    assert [job.as_queryset().get().status for job in (dead_job, live_job)] == ["failed", "running"]


def test_successful_job_cannot_be_retried(shop):
    job = run_in_foreground(create_rename_job(shop, "New"))
    with pytest.raises(ApplicationError):
        queue.retry_job(job)


def test_job_marked_failed_cannot_open_a_write_transaction(shop):
    job = create_rename_job(shop, "New")
    queue.claim_job(job)
    queue.finish_job(job, "failed")
    with (
        scope_to_client(shop.pk, JobContext(job).check_still_running),
        pytest.raises(JobCancelled),
        write_transaction(),
    ):
        pytest.fail("The write transaction was opened.")


def test_worker_reserves_a_slot_for_urgent_jobs(shop, other_shop, settings):
    settings.JOB_WORKERS = 1
    running_job, queued_job = (queue.create_job(client, "train", "Train", {}) for client in (shop, other_shop))
    assert [worker.claim_next_job(), worker.claim_next_job()] == [running_job, None]
    queue.cancel_job(queued_job)
    urgent_job = queue.create_job(other_shop, "import", "Import", {})
    assert worker.claim_next_job() == urgent_job


def test_worker_skips_a_reserved_job_until_the_reservation_expires(shop):
    job = create_rename_job(shop, "New")
    queue.reserve_job(job)
    assert worker.claim_next_job() is None
    job.as_queryset().update(heartbeat_at=timezone.now() - timedelta(minutes=5))
    assert worker.claim_next_job() == job


def test_readiness_requires_a_recent_worker_heartbeat(home, client):
    assert client.get("/readyz").json() == {"status": "unavailable", "database": True, "worker": False}
    worker.run_next_job()
    assert client.get("/readyz").status_code == 200
    Worker.objects.update(seen_at=timezone.now() - timedelta(minutes=5))
    assert not heartbeat.has_live_worker()
