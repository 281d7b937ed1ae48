"""Permissions to cancel and retry jobs, through pages and the API."""

import pytest

from comordo.jobs import queue
from comordo.jobs.models import Job
from tests.support.api import ApiClient


@pytest.mark.parametrize(
    ("kind", "user_fixture", "is_allowed"),
    [
        ("study", "editor", False),
        ("tune", "owner", False),
        ("tune", "staff", True),
        ("erase", "editor", False),
        ("expire", "editor", False),
        ("expire", "owner", True),
        ("train", "editor", True),
        ("train", "viewer", False),
    ],
)
@pytest.mark.parametrize(("action", "status"), [("cancel", Job.Status.QUEUED), ("retry", Job.Status.CANCELLED)])
def test_cancel_and_retry_require_permission_to_start_the_kind(
    request, client, shop, kind, user_fixture, is_allowed, action, status
):
    job = shop.jobs.create(kind=kind, title="Job", status=status)
    user = request.getfixturevalue(user_fixture)
    client.force_login(user)
    job_url = f"/clients/north/jobs/{job.pk}/"

    assert (f"{job_url}{action}/" in client.get(job_url).text) == is_allowed
    assert client.post(f"{job_url}{action}/").status_code == (302 if is_allowed else 403)

    assert (shop.jobs.first().status != status) == is_allowed
    assert [entry.actor for entry in shop.audit_log_entries.all()] == [user.username] * is_allowed


def test_api_key_cannot_cancel_a_study(shop):
    job = queue.create_job(shop, "study", "Study", {})
    assert ApiClient(shop.keys.secret_key).post(f"jobs/{job.pk}/cancel", status=403)["code"] == "staff_required"
    assert shop.jobs.get().status == Job.Status.QUEUED
