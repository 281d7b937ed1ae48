"""The model pages: training, quality, publishing and the schedule."""

from comordo.jobs.foreground import run_in_foreground
from comordo.training.models import Schedule
from comordo.training.versions import get_live_version
from tests.support import shops

MODELS_URL = "/clients/north/models/"
QUALITY = {"cases": 400, "ndcg": 0.15, "error": 0.01, "best_sellers": 0.1, "lift_error": 0.01}


def create_held_version(shop, **fields):
    """Save a copy of version 1 under the next number, with `fields` overridden and no model files."""
    version = shop.versions.get(number=1)
    version.pk, version.number, version.status = None, shop.versions.count() + 1, "held"
    vars(version).update(fields)
    version.save()
    return version


def test_page_shows_each_state_from_no_data_to_first_model(client, shop, owner):
    client.force_login(owner)
    assert "No orders to learn from" in client.get(MODELS_URL).text
    shops.seed_shop(shop)
    assert "Train the first model" in client.get(MODELS_URL).text
    client.post(f"{MODELS_URL}train/")
    client.post(f"{MODELS_URL}train/")
    job = shop.jobs.get(kind="train")
    assert "The first one is on its way" in client.get(MODELS_URL).text
    assert "HX-Refresh" not in client.get(f"{MODELS_URL}train/{job.pk}/").headers
    run_in_foreground(job)
    assert client.get(f"{MODELS_URL}train/{job.pk}/").headers["HX-Refresh"] == "true"
    assert "Version 1 was published" in client.get(f"/clients/north/jobs/{job.pk}/").text
    assert "Nothing has changed since the last training" in client.get(MODELS_URL).text
    client.post(f"{MODELS_URL}train/", {"retune": ""})
    assert shop.jobs.filter(kind="train").first().arguments["retune"]


def test_metrics_and_algorithms_are_shown_only_to_staff(client, trained_shop, viewer, staff):
    trained_shop.versions.update(assessment={"days": 28, "tasks": {"personal": QUALITY}}, notes=["<b>Add</b> times."])
    client.force_login(viewer)
    page = client.get(MODELS_URL).text
    assert "1.5× better than best-sellers" in page
    assert "&lt;b&gt;Add&lt;/b&gt; times." in page
    assert not any(text in page for text in ("NDCG", "item-knn", "Tune and train", "Save the schedule"))
    client.force_login(staff)
    assert all(text in client.get(f"{MODELS_URL}1/").text for text in ("0.1500", "± 0.020", "item-knn", "k=100"))


def test_held_version_can_be_published_and_rolled_back(client, trained_shop, editor):
    create_held_version(trained_shop, regression_reason="Its lists are 40% worse.")
    client.force_login(editor)
    page = client.get(MODELS_URL).text
    assert all(text in page for text in ("Version 2 was held back", "Its lists are 40% worse.", "Publish anyway"))
    client.post(f"{MODELS_URL}2/publish/")
    assert get_live_version(trained_shop).number == 2
    assert "Roll back" in client.get(MODELS_URL).text
    client.post(f"{MODELS_URL}1/publish/")
    client.post(f"{MODELS_URL}1/publish/")
    assert get_live_version(trained_shop).number == 1
    assert sorted(trained_shop.audit_log_entries.values_list("text", flat=True)) == [
        "Published version 2, which was held back.",
        "Switched to version 1.",
    ]


def test_invalid_or_building_version_cannot_be_published(client, trained_shop, owner):
    create_held_version(trained_shop, validation_error="It recommends nothing.")
    create_held_version(trained_shop, status="building")
    client.force_login(owner)
    assert "Publish anyway" not in client.get(MODELS_URL).text
    assert "is broken and cannot go live" in client.post(f"{MODELS_URL}2/publish/", follow=True).text
    assert client.post(f"{MODELS_URL}3/publish/").status_code == 404
    assert get_live_version(trained_shop).number == 1


def test_schedule_is_validated_saved_and_logged(client, shop, editor, viewer):
    client.force_login(viewer)
    assert client.post(f"{MODELS_URL}schedule/", {"retrain_hours": 0, "retune_days": 0}).status_code == 403
    client.force_login(editor)
    assert (
        "Select a valid choice" in client.post(f"{MODELS_URL}schedule/", {"retrain_hours": -1, "retune_days": 7}).text
    )
    client.post(f"{MODELS_URL}schedule/", {"retrain_hours": 6, "retune_days": 7})
    assert shop.audit_log_entries.get().text == "Set the schedule: train every 6 hours, and tune every week."
    page = client.post(f"{MODELS_URL}schedule/", {"retrain_hours": 0, "retune_days": 7}, follow=True).text
    assert "Nothing is trained unless someone asks" in page
    assert list(Schedule.across_clients.values_list("retrain_hours", "retune_days")) == [(0, 7)]
