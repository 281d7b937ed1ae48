"""The results page, its downloads and the experiment pages."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from comordo.results import reports
from comordo.results.attribution import state
from comordo.results.experiments import lifecycle
from comordo.results.simulation import add_simulated_results
from comordo.serving.context import get_serving_context
from comordo.serving.placements import PlacementSettings, delete_placement, save_placement
from comordo.shop.ingestion.api_writes import write_products
from tests.support import shops

EXPERIMENT_FORM_DATA = {"placement": "for-you", "against": "best-sellers", "share": 50, "goal": "revenue"}


def build_url(name, *arguments):
    return reverse(name, args=["north", *arguments])


@pytest.fixture
def editor_client(client, editor):
    client.force_login(editor)
    return client


@pytest.fixture
def simulated_shop(shop):
    write_products(shop, [product | {"name": "<b>Tea</b>"} for product in shops.build_catalogue()])
    add_simulated_results(shop)
    return shop


def test_empty_states_show_next_steps(editor_client):
    assert "No list has been shown yet" in editor_client.get(build_url("results")).text
    assert "Start an experiment" in editor_client.get(build_url("experiments")).text


def test_page_and_downloads_apply_period_and_placement_filters(editor_client, simulated_shop):
    expected = reports.get_summary(simulated_shop, reports.Period.for_client(simulated_shop, days=7), "cart").totals
    page = editor_client.get(build_url("results"), {"days": 7, "placement": "cart"}).text
    for text in (f"{expected.impression_count:,}", "not the same as added revenue", "Simulated", "&lt;b&gt;Tea"):
        assert text in page
    assert "<b>" not in page
    for breakdown in ("day", "placement", "product"):
        download = editor_client.get(build_url("results-download"), {"days": 7, "placement": "cart", "by": breakdown})
        assert "simulated" in download["Content-Disposition"]
        revenue = sum(float(line.split(b",")[-2]) for line in download.getvalue().splitlines()[1:])
        assert revenue == pytest.approx(expected.revenue)

    with CaptureQueriesContext(connection) as short_period_queries:
        editor_client.get(build_url("results"), {"days": 7, "placement": "cart"})
    with CaptureQueriesContext(connection) as long_period_queries:
        editor_client.get(build_url("results"), {"days": 1000, "show": "click_rate"})
    assert len(short_period_queries) == len(long_period_queries)


def test_invalid_filters_show_errors(editor_client, simulated_shop):
    assert (
        "must not come after"
        in editor_client.get(build_url("results"), {"start": "2024-02-01", "end": "2024-01-01"}).text
    )
    assert "Enter a valid date" in editor_client.get(build_url("results-download"), {"start": "soon"}).text


def test_attribution_window_is_saved_only_within_range(editor_client, shop):
    editor_client.post(build_url("results-window"), {"days": 14})
    assert "must be from 1 to 30" in editor_client.post(build_url("results-window"), {"days": 0}, follow=True).text
    assert state.get_attribution_state(shop).window_days == 14


def test_each_treatment_type_starts_an_experiment(editor_client, shop):
    rules = [{"action": "exclude", "brands": ["Acme"]}]
    save_placement(shop, PlacementSettings(name="for-you", kind="for-you", length=6, rules=rules))
    assert (
        "Waiting for the first customers"
        in editor_client.post(build_url("experiment-new"), EXPERIMENT_FORM_DATA, follow=True).text
    )
    settings = shop.experiments.first().treatment_settings
    assert (settings.kinds, settings.length, len(settings.rules)) == (("popular",), 6, 1)

    form_data = EXPERIMENT_FORM_DATA | {"placement": "cart", "against": "model", "algorithm": "ease"}
    assert "Waiting for the ease model" in editor_client.post(build_url("experiment-new"), form_data, follow=True).text

    editor_client.post(
        build_url("experiment-new"), EXPERIMENT_FORM_DATA | {"placement": "new", "against": "copy", "like": "trending"}
    )
    assert (shop.experiments.first().placement, shop.experiments.first().treatment_settings.kind) == ("new", "trending")

    form_data = EXPERIMENT_FORM_DATA | {
        "placement": "related",
        "against": "settings",
        "share": 25,
        "goal": "conversion",
    }
    editor_url = editor_client.post(build_url("experiment-new"), form_data).url
    assert "A challenger for related" in editor_client.get(editor_url).text
    editor_client.post(editor_url, {"kind": "related", "length": 4, "fallback0": "popular"})
    experiment = shop.experiments.first()
    assert (experiment.title, experiment.treatment_percent, experiment.goal, experiment.treatment_settings.length) == (
        "4 products",
        25,
        "conversion",
        4,
    )


def test_invalid_experiment_form_shows_error_and_starts_nothing(editor_client, shop):
    editor_client.post(build_url("experiment-new"), EXPERIMENT_FORM_DATA)
    overrides_by_error = {
        "already running": {},
        "shows already": {"placement": "popular"},
        "with any model": {"placement": "new", "against": "model", "algorithm": "ease"},
        "Select a valid choice": {"placement": "cart", "share": 100},
    }
    for message, form_data in overrides_by_error.items():
        assert message in editor_client.post(build_url("experiment-new"), EXPERIMENT_FORM_DATA | form_data).text
    assert shop.experiments.count() == 1


def test_verdicts_are_shown_and_experiments_can_be_adopted_or_ended(editor_client, simulated_shop):
    losing_pk, winning_pk, inconclusive_pk = (experiment.pk for experiment in simulated_shop.experiments.all())
    for pk, expected_text in (
        (losing_pk, "Keep the original"),
        (winning_pk, "The challenger wins"),
        (inconclusive_pk, "more days"),
    ):
        assert expected_text in editor_client.get(build_url("experiment", pk)).text
    assert "Adopted" in editor_client.post(build_url("experiment-adopt", winning_pk), follow=True).text
    editor_client.post(build_url("experiment-end", losing_pk))
    assert (
        "ended without a winner" in editor_client.post(build_url("experiment-end", inconclusive_pk), follow=True).text
    )
    placements = get_serving_context(simulated_shop.pk).placements
    assert (placements["related"].rules[0].action, placements["for-you"].kind) == ("diversify", "for-you")
    assert "The original wins" in editor_client.get(build_url("experiments")).text


def test_sample_ratio_mismatch_and_edited_control_show_warnings(editor_client, shop):
    experiment = lifecycle.start_experiment(shop, PlacementSettings(name="new", kind="popular"), "Best-sellers")
    experiment.daily_statistics = {
        str(timezone.now().date() - timedelta(1)): [[1000, 50, 50, 50], [500, 200, 200, 200]]
    }
    experiment.save()
    save_placement(shop, PlacementSettings(name="new", kind="new", length=3))
    page = editor_client.get(build_url("experiment", experiment.pk)).text
    assert "not as planned" in page
    assert "has been changed since the start" in page
    assert "challenger wins" not in page


def test_viewer_cannot_change_experiments_and_foreign_experiment_is_404(client, viewer, simulated_shop, other_shop):
    client.force_login(viewer)
    experiment_pk = simulated_shop.experiments.first().pk
    assert "Adopt" not in client.get(build_url("experiment", experiment_pk)).text
    assert client.post(build_url("experiment-adopt", experiment_pk)).status_code == 403
    assert client.get(build_url("experiment-new")).status_code == 403
    foreign_experiment = lifecycle.start_experiment(other_shop, PlacementSettings(name="new", kind="popular"), "Theirs")
    assert client.get(build_url("experiment", foreign_experiment.pk)).status_code == 404


def test_settings_table_shows_rule_strength(editor_client, shop):
    weak, strong = (
        PlacementSettings(name="new", kind="new", rules=[{"action": "boost", "brands": ["Acme"], "strength": strength}])
        for strength in (2, 20)
    )
    save_placement(shop, weak)
    rules = editor_client.get(build_url("experiment", lifecycle.start_experiment(shop, strong, "Stronger").pk)).context[
        "setting_comparisons"
    ][-1]
    assert rules.control + rules.treatment == ["Boost: brand Acme (strength 2)", "Boost: brand Acme (strength 20)"]


def test_adoption_does_not_recreate_deleted_placement(editor_client, shop):
    placement = save_placement(shop, PlacementSettings(name="sale", kind="new"))
    experiment = lifecycle.start_experiment(shop, PlacementSettings(name="sale", kind="popular"), "Best-sellers")
    assert build_url("placement", placement.pk) in editor_client.get(build_url("experiment", experiment.pk)).text
    lifecycle.end_experiment(experiment)
    delete_placement(placement)
    page = editor_client.post(build_url("experiment-adopt", experiment.pk), follow=True).text
    assert "has been deleted" in page
    assert "Adopt the challenger" not in page
    assert not shop.placements.filter(name="sale").exists()
