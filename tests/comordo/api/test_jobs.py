"""The import, training and job endpoints."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from comordo.jobs import queue
from comordo.jobs.foreground import run_in_foreground
from comordo.jobs.runner import execute_job
from tests.support import shops
from tests.support.ingestion import build_catalogue_csv

ORDERS = b"customer_id,product_id,timestamp\nann,tea,2024-01-02\nbo,cup,2024-01-03\nbo,,2024-01-03\n"


@pytest.fixture
def upload_file(api):
    def post_import(query="", **form):
        return api.http_client.post(
            f"/api/v1/imports?{query}", {"file": SimpleUploadedFile("orders.csv", ORDERS)} | form
        )

    return post_import


def test_import_job_reports_its_result_and_starts_a_training(shop, api, upload_file):
    response = upload_file("exported_at=2024-02-01T10:00")
    number = response.json()["number"]
    assert (response.status_code, response["Location"]) == (202, f"/api/v1/jobs/{number}")
    assert api.get(f"jobs/{number}")["status"] == "queued"
    run_in_foreground(shop.jobs.get())
    job = api.get(f"jobs/{number}")
    assert (job["finished"], job["result"]["stored"], job["result"]["rejected"]) == (True, 2, 1)
    assert [(row["file"], row["line"]) for row in api.get(f"jobs/{number}/rejected-rows")["items"]] == [
        ("orders.csv", 4)
    ]
    assert [entry["kind"] for entry in api.get("jobs")["items"]] == ["train", "import"]
    assert api.post(f"jobs/{job['result']['training']}/cancel", status=202)["status"] == "cancelled"
    assert api.post(f"jobs/{number}/cancel", status=202)["status"] == "done"
    api.get(f"jobs/{10**30}", status=404)


def test_invalid_upload_creates_no_job(shop, api, upload_file):
    api.post("imports", {"file": "orders.csv"}, status=400)
    for rejected_response in (
        upload_file("options={"),
        upload_file("train=perhaps"),
        upload_file("exported_at=2999-01-01"),
        upload_file(complete="true"),
    ):
        assert rejected_response.status_code in (400, 409)
    assert api.get("jobs")["items"] == []


def test_a_training_publishes_a_version(shop, api):
    shops.seed_shop(shop)
    for invalid_body in (
        {"algorithm": "magic"},
        {"algorithm": "katz-eig", "parameters": {"k": -1}},
        {"parameters": {"k": 1}},
    ):
        api.post("training", invalid_body, status=409)
    body = {"algorithm": "item-knn"}
    assert api.post("training", body, status=202) == api.post("training", body, status=202)
    run_in_foreground(shop.jobs.get())
    [version] = api.get("models")["items"]
    assert (version["model"], version["status"], version["customers"]) == ("v1", "live", 40)
    assert api.get("recommendations/popular")["model"] == "v1"


def test_a_held_import_fails_and_is_confirmed_without_a_new_upload(shop, api, upload_file):
    def run_job(number):
        queue.claim_job(job := shop.jobs.get(pk=number))
        execute_job(job)
        return api.get(f"jobs/{number}")

    def load_catalogue(product_count, query=""):
        file = SimpleUploadedFile("products.csv", build_catalogue_csv(product_count).encode())
        return run_job(upload_file(f"complete=true&train=false&{query}", file=file).json()["number"])

    first_job, held_job = load_catalogue(100), load_catalogue(50)
    assert (held_job["status"], held_job["result"]["held"]["reasons"]) == ("failed", ["many_removed"])
    assert "50 of the 100 products" in held_job["error"]
    api.post(f"jobs/{first_job['number']}/confirm", status=409)
    assert run_job(api.post(f"jobs/{held_job['number']}/confirm", status=202)["number"])["status"] == "done"
    assert shop.products.filter(available=True).count() == 50
    assert load_catalogue(1, "confirm=true")["status"] == "done"
