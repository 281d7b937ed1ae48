"""Jobs, uploads, erasures, imports, parameters and column mappings that the release stored."""

import pytest

from comordo.training.models import ModelVersion
from tests.released.assertions import assert_matches_recorded
from tests.released.installation import EXPECTED, SOURCE_DIRECTORY

pytestmark = pytest.mark.xdist_group("released")

GARDEN = EXPECTED["garden"]


def get_purchased_products(api, customer):
    history = api.get("customers/history", customer=customer)["items"]
    return {event["product_id"] for event in history if event["type"] == "purchase"}


def cancel_jobs(api, *job_names):
    for job_name in job_names:
        api.post(f"jobs/{GARDEN[job_name]}/cancel", status=202)


def assert_erased_customers_are_unknown(api):
    for customer in GARDEN["erased_customers"]:
        for alias in (customer, f"{customer}@example.com"):
            assert api.get("customers", customer=alias, status=404)["code"] == "not_found"


def test_queued_erasure_import_and_training_complete(upgraded_installation):
    api = upgraded_installation.create_api_client("garden")
    upgraded_installation.run_queued_jobs("garden")
    erasure, upload, training = (api.get(f"jobs/{GARDEN[f'{name}_job']}") for name in ("erasure", "import", "training"))
    assert [(job["status"], job["error"]) for job in (erasure, upload, training)] == [("done", "")] * 3
    assert erasure["result"]["customers"] == 1
    assert_erased_customers_are_unknown(api)
    assert get_purchased_products(api, "c202") == {"pot-1", "pot-2"}
    versions = {version["model"] for version in api.get("models")["items"]}
    assert versions.isdisjoint(version["model"] for version in GARDEN["responses"]["models"]["items"])
    assert api.get("recommendations/for-you", customer="c202")["model"] == f"v{training['result']['version']}"


def test_training_reuses_the_tuned_and_pinned_parameters(upgraded_installation):
    cancel_jobs(upgraded_installation.create_api_client("garden"), "erasure_job", "import_job", "training_job")
    report = upgraded_installation.run_command("train", "garden", "--algorithm=ease")
    assert_matches_recorded(report["parameters"], GARDEN["tuned_parameters"])
    version = ModelVersion.across_clients.get(client__slug="garden", number=report["version"])
    assert_matches_recorded(version.plan["choices"]["bought-together"], GARDEN["pinned_choice"])


@pytest.mark.parametrize("cancelled_jobs", [[], ["erasure_job"]], ids=["erasure finished", "erasure pending"])
def test_reloading_the_orders_adds_nothing_and_skips_the_erased_customers(upgraded_installation, cancelled_jobs):
    api = upgraded_installation.create_api_client("garden")
    cancel_jobs(api, "import_job", "training_job", *cancelled_jobs)
    orders_path = SOURCE_DIRECTORY / "garden/orders.csv"
    report = upgraded_installation.run_command("load", "garden", orders_path)
    erased_row_count = sum(orders_path.read_text().count(f",{name},") for name in GARDEN["erased_customers"])
    assert (report["stored"], report["skipped_because"]) == (0, {"erased customer": erased_row_count})
    assert_erased_customers_are_unknown(api)
    assert_matches_recorded(upgraded_installation.run_command("stats", "garden"), GARDEN["stats"])


def test_saved_column_mapping_is_applied(upgraded_installation):
    cancel_jobs(upgraded_installation.create_api_client("garden"), "erasure_job", "import_job", "training_job")
    report = upgraded_installation.run_command("load", "garden", SOURCE_DIRECTORY / "garden/mapped-orders.csv")
    assert (report["read"], report["duplicates"]) == (1, 1)


def test_undoable_import_can_be_undone(upgraded_installation):
    api = upgraded_installation.create_api_client("garden")
    cancel_jobs(api, "import_job", "training_job")
    assert "tool-9" in get_purchased_products(api, "c005")
    response = upgraded_installation.log_in("owner").post(f"/clients/garden/imports/{GARDEN['undoable_import']}/undo/")
    assert "/jobs/" in response.url
    upgraded_installation.run_queued_jobs("garden")
    assert get_purchased_products(api, "c201") == set()
    assert "tool-9" not in get_purchased_products(api, "c005")
    stats = upgraded_installation.run_command("stats", "garden")
    assert stats["purchases"] == GARDEN["stats"]["purchases"] - 3
    assert stats["revenue"] == {"SEK": GARDEN["stats"]["revenue"]["SEK"] - 210}
    assert_erased_customers_are_unknown(api)


def test_unconfirmed_upload_can_be_imported(upgraded_installation):
    api = upgraded_installation.create_api_client("garden")
    cancel_jobs(api, "erasure_job", "import_job", "training_job")
    url = f"/clients/garden/imports/uploads/{GARDEN['upload']}/"
    assert "/jobs/" in upgraded_installation.log_in("owner").post(url, {"confirm": "1"}).url
    upgraded_installation.run_queued_jobs("garden")
    assert get_purchased_products(api, "c203") == {"tool-1"}
