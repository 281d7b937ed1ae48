"""Results and experiments across changes of the time zone and the currency."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from comordo.clients import updates
from comordo.clients.credentials import create_api_key
from comordo.clients.models import ApiKey, Client
from comordo.results import reports
from comordo.results.attribution import state
from comordo.results.experiments import lifecycle
from comordo.results.experiments.analysis import analyse_experiment
from comordo.serving.placements import PlacementSettings

EASTERNMOST_ZONE, WESTERNMOST_ZONE = "Pacific/Kiritimati", "Pacific/Pago_Pago"  # Their dates always differ.
ZONE_CHANGES = [
    ("Europe/Stockholm", "Europe/Helsinki"),
    (EASTERNMOST_ZONE, WESTERNMOST_ZONE),
    (WESTERNMOST_ZONE, EASTERNMOST_ZONE),
]


def set_initial_settings(client, **values):
    Client.objects.filter(pk=client.pk).update(**values)
    updates.bump_revision(client)
    client.refresh_from_db()


def start_experiment(client):
    return lifecycle.start_experiment(client, PlacementSettings(name="popular", kind="new"), "New products")


def get_experiment_totals(driver, experiment):
    driver.roll_up()
    experiment.refresh_from_db()
    analysis = analyse_experiment(experiment)
    totals = analysis.control + analysis.treatment
    return totals.customer_count, totals.buyer_count, totals.value_sum


def get_default_summary(driver):
    driver.roll_up()
    return reports.get_summary(driver.client)


@pytest.mark.parametrize(("old_zone", "new_zone"), ZONE_CHANGES)
def test_time_zone_change_keeps_every_day_of_the_default_period(driver, tmp_path, old_zone, new_zone):
    set_initial_settings(driver.client, time_zone=old_zone)
    recommendation_id, today = driver.serve_list(), timezone.localdate(timezone=ZoneInfo(old_zone))
    for age_days in (0, 29, 30):
        driver.send_click(recommendation_id, days_ago=age_days, customer_id=f"c{age_days}")
    rows = [f"o{age_days},c{age_days},tea-0,1,10,{today - timedelta(age_days)}" for age_days in (0, 29, 30)]
    driver.import_orders(tmp_path / "orders.csv", *rows)
    expected = get_default_summary(driver)
    first_mutable_date = state.get_attribution_state(driver.client).first_mutable_date
    assert expected.totals == reports.EngagementMetrics(impression_count=1, click_count=2, order_count=2, revenue=20)

    updates.update_client(driver.client, time_zone=new_zone)
    state.update_attribution_state(
        driver.client, settings_fingerprint=""
    )  # Forces every customer's credit to be recomputed.

    assert get_default_summary(driver) == expected
    assert state.get_attribution_state(driver.client).first_mutable_date == first_mutable_date


@pytest.mark.parametrize(("old_zone", "new_zone"), ZONE_CHANGES)
def test_results_and_experiment_continue_after_time_zone_change(driver, tmp_path, old_zone, new_zone):
    set_initial_settings(driver.client, time_zone=old_zone)
    experiment = start_experiment(driver.client)
    driver.serve_list(customer="ann")
    assert get_experiment_totals(driver, experiment) == (1, 0, 0)

    updates.update_client(driver.client, time_zone=new_zone)
    driver.send_click(driver.serve_list(customer="bo"), days_ago=0, customer_id="bo")
    today = timezone.localdate(timezone=ZoneInfo(new_zone))
    driver.import_orders(tmp_path / "orders.csv", f"1,bo,tea-0,1,10,{today}")

    assert get_default_summary(driver).totals == reports.EngagementMetrics(
        impression_count=2, click_count=1, order_count=1, revenue=10
    )
    assert get_experiment_totals(driver, experiment) == (2, 1, 10)


def test_earlier_purchase_at_midnight_of_the_new_zone_is_not_treated_as_date_only(driver):
    midnight = datetime.combine(timezone.now().date() - timedelta(3), datetime.min.time(), ZoneInfo("Asia/Tokyo"))
    driver.send_purchase(timestamp=midnight.isoformat())
    driver.send_click(driver.serve_list(), timestamp=(midnight.astimezone(UTC) + timedelta(hours=2)).isoformat())
    updates.update_client(driver.client, time_zone="Asia/Tokyo")
    assert driver.get_orders_and_revenue() == (0, 0)


def test_date_only_credit_note_is_subtracted_from_a_purchase_on_the_same_day(driver, tmp_path):
    experiment = start_experiment(driver.client)
    driver.send_click(driver.serve_list(customer="ann"), days_ago=0)
    driver.send_purchase(order_id="1", quantity=3)
    today = timezone.now().date()
    driver.import_orders(
        tmp_path / "returns.csv",
        f"C1,ann,tea-0,-1,10,{today}",
        f"C0,ann,tea-0,-1,10,{today - timedelta(1)}",
    )
    assert driver.get_orders_and_revenue() == (1, 20)
    assert get_experiment_totals(driver, experiment) == (1, 1, 20)


def test_currency_change_keeps_past_amounts_in_their_currency(driver, client):
    set_initial_settings(driver.client, currency="SEK")
    experiment = start_experiment(driver.client)
    driver.send_click(driver.serve_list(customer="ann"))
    driver.send_purchase(price=100)
    driver.send_purchase(price=50, currency="SEK")
    headers = {"Authorization": f"Bearer {create_api_key(driver.client, ApiKey.Kind.SECRET)}"}
    driver.roll_up()
    expected = client.get("/api/v1/results", headers=headers).json()
    assert (expected["currency"], expected["totals"]["revenue"]) == ("SEK", 150)

    updates.update_client(driver.client, currency="EUR")
    driver.roll_up()
    assert client.get("/api/v1/results", headers=headers).json() == expected

    driver.send_purchase(price=7, currency="EUR")
    assert get_experiment_totals(driver, experiment) == (1, 1, 150)
    results = client.get("/api/v1/results", headers=headers).json()
    assert (results["currency"], results["experiments"][0]["currency"]) == ("EUR", "SEK")
    for metrics in (results["totals"], results["days"][-1], *results["placements"], *results["products"]):
        assert (metrics["orders"], metrics["revenue"], metrics["other_revenue"]) == (3, 7, {"SEK": 150})
    header, row = client.get("/api/v1/results?format=csv&by=placement", headers=headers).getvalue().decode().split()
    assert header.endswith("credited_revenue,currency,credited_revenue_SEK")
    assert row.endswith(",7.0,EUR,150.0")


@pytest.mark.parametrize(
    ("old_currency", "purchase_currency", "expected_currency"),
    [("SEK", None, "SEK"), ("", "NOK", "NOK"), ("", None, "EUR"), ("ERU", None, "EUR")],
)
def test_final_days_keep_expected_currency_after_change(
    driver, set_elapsed_days, old_currency, purchase_currency, expected_currency
):
    set_initial_settings(driver.client, currency=old_currency)
    driver.send_click(driver.serve_list())
    driver.send_purchase(currency=purchase_currency)
    driver.roll_up()
    set_elapsed_days(100)
    driver.roll_up()

    updates.update_client(driver.client, currency="EUR")

    summary = reports.get_summary(driver.client, driver.roll_up())
    assert (summary.totals.revenue, summary.currency) == (10, expected_currency)


def test_experiment_without_revenue_adopts_the_new_currency(driver):
    set_initial_settings(driver.client, currency="SEK")
    experiment = start_experiment(driver.client)
    driver.serve_list(customer="ann")
    driver.send_purchase(currency="EUR")
    assert get_experiment_totals(driver, experiment) == (1, 1, 0)
    updates.update_client(driver.client, currency="EUR")
    assert get_experiment_totals(driver, experiment) == (1, 1, 10)
    assert experiment.currency == "EUR"


def test_return_in_another_currency_is_subtracted_at_the_purchase_price(driver):
    set_initial_settings(driver.client, currency="SEK")
    driver.send_click(driver.serve_list())
    driver.send_purchase(order_id="1", quantity=2, price=100)
    driver.send_event("return", order_id="1", price=9, currency="EUR")
    assert driver.get_orders_and_revenue() == (1, 100)
