"""Experiments, from bucketing and exposure to outcomes, adoption and expiry."""

import random

import pytest

from comordo.clients import updates
from comordo.core.errors import ApplicationError
from comordo.jobs.foreground import run_in_foreground
from comordo.results import privacy, rollup, simulation, tracking
from comordo.results.experiments import bucketing, lifecycle
from comordo.results.experiments.analysis import Verdict, analyse_experiment
from comordo.results.experiments.sequential import VariantStatistics
from comordo.results.models import Experiment
from comordo.results.tracking import serve_recommendations
from comordo.serving.context import get_serving_context
from comordo.serving.placements import PlacementSettings, save_placement
from comordo.serving.request import RecommendationRequest
from comordo.shop.ingestion.api_writes import write_events
from comordo.shop.queries.history import find_customer
from comordo.workflows import experimentation
from tests.support import shops

SHORT_LIST_SETTINGS = PlacementSettings(name="popular", kind="popular", length=3)


@pytest.fixture
def experiment(driver):
    experiment = lifecycle.start_experiment(driver.client, SHORT_LIST_SETTINGS, "Short")
    experiment.salt = "fixed"
    experiment.save()
    return experiment


@pytest.fixture
def refresh_analysis(driver, experiment):
    def roll_up_and_analyse():
        driver.roll_up()
        experiment.refresh_from_db()
        return analyse_experiment(experiment)

    return roll_up_and_analyse


def get_served_length(client, **request_fields):
    return len(
        serve_recommendations(
            get_serving_context(client.pk), "popular", RecommendationRequest(**request_fields)
        ).result.ranked_items
    )


def find_identifier(experiment, variant, prefix="c"):
    """Return an identifier that `experiment` assigns to `variant`."""
    return next(
        name for number in range(99) if bucketing.assign_variant(experiment, name := f"{prefix}{number}") == variant
    )


def test_bucketing_is_stable_and_matches_treatment_percent():
    identifiers = [f"c{number}" for number in range(4000)]
    half_split, resalted_half_split, tenth_split = (
        [bucketing.assign_variant(Experiment(salt=salt, treatment_percent=percent), name) for name in identifiers]
        for salt, percent in (("a", 50), ("b", 50), ("a", 10))
    )
    assert half_split[:12] == [1, 1, 1, 0, 1, 0, 0, 0, 0, 0, 0, 1]
    assert sum(half_split) == pytest.approx(2000, abs=100)
    assert sum(tenth_split) == pytest.approx(400, abs=60)
    assert sum(
        variant == resalted_variant for variant, resalted_variant in zip(half_split, resalted_half_split, strict=True)
    ) == pytest.approx(2000, abs=100)


def test_customer_keeps_variant_across_visitors_and_context_reloads(driver, experiment, refresh_analysis):
    control_customer, treatment_customer = find_identifier(experiment, 0), find_identifier(experiment, 1)
    for number in range(4):
        assert [
            get_served_length(driver.client, customer=name, visitor=f"v{number}")
            for name in (control_customer, treatment_customer)
        ] == [10, 3]
        updates.update_client(driver.client, name=f"Shop {number}")
    assert (
        len({get_served_length(driver.client, customer=text) for text in ("a@b.se", "A@b.se", " a@B.SE", "A@B.se")})
        == 1
    )
    assert refresh_analysis().customer_count == 3


def test_previews_and_anonymous_requests_are_not_assigned(driver, refresh_analysis):
    driver.serve_list(customer="ann", preview=True)
    assert {
        get_served_length(driver.client),
        get_served_length(driver.client, visitor=" "),
        get_served_length(driver.client, visitor="\N{BEL}"),
    } == {10}
    assert refresh_analysis().verdict == Verdict.NO_DATA


def test_outcome_is_net_revenue_between_exposure_and_end(driver, experiment, refresh_analysis):
    control_customer, treatment_customer = find_identifier(experiment, 0), find_identifier(experiment, 1)
    driver.send_purchase(customer_id=control_customer, price=1000, days_ago=0.01)
    driver.serve_list(customer=control_customer)
    driver.serve_list(customer=treatment_customer)
    driver.send_purchase(customer_id="stranger")
    assert (refresh_analysis().control, refresh_analysis().treatment) == (VariantStatistics(1), VariantStatistics(1))
    driver.send_purchase("tool-1", customer_id=control_customer, price=3)
    driver.send_purchase("tool-2", customer_id=control_customer, price=4)
    driver.send_purchase(customer_id=treatment_customer, order_id="1")
    driver.serve_list(customer=control_customer)
    assert (refresh_analysis().control, refresh_analysis().treatment) == (
        VariantStatistics(1, 1, 7, 49),
        VariantStatistics(1, 1, 10, 100),
    )
    lifecycle.end_experiment(experiment)
    driver.send_purchase(customer_id=control_customer)
    driver.send_event("return", customer_id=None, order_id="1")
    assert (refresh_analysis().control, refresh_analysis().treatment) == (
        VariantStatistics(1, 1, 7, 49),
        VariantStatistics(1),
    )
    assert get_served_length(driver.client, customer=treatment_customer) == 10


def test_linked_visitor_and_customer_count_once_in_first_variant(driver, experiment, refresh_analysis):
    visitor, customer = find_identifier(experiment, 1, "v"), find_identifier(experiment, 0)
    driver.serve_list(visitor=visitor)
    driver.serve_list(customer=customer)
    assert refresh_analysis().customer_count == 2
    driver.send_purchase(customer_id=customer, visitor_id=visitor)
    assert (refresh_analysis().control, refresh_analysis().treatment) == (
        VariantStatistics(),
        VariantStatistics(1, 1, 10, 100),
    )


def test_simulated_lift_is_detected_and_treatment_can_be_adopted(driver, experiment, refresh_analysis):
    rng, serving_context, events = random.Random(0), get_serving_context(driver.client.pk), []
    for number in range(1200):
        ranked_items = serve_recommendations(
            serving_context, "popular", RecommendationRequest(visitor=f"v{number}")
        ).result.ranked_items
        if rng.random() < (0.4 if len(ranked_items) == 3 else 0.2):
            events.append({"type": "purchase", "visitor_id": f"v{number}", "product_id": "tea-0"})
    write_events(driver.client, [event | {"price": round(rng.lognormvariate(3, 0.4), 2)} for event in events])
    analysis = refresh_analysis()
    assert (analysis.verdict, analysis.customer_count) == (Verdict.TREATMENT_WINS, 1200)
    assert analysis.lift.low < 1 < analysis.lift.high
    experimentation.adopt_treatment(experiment)
    assert get_served_length(driver.client, customer=find_identifier(experiment, 0)) == 3


def test_treatment_model_is_served_only_once_fitted_by_training(trained_shop):
    treatment = PlacementSettings(name="for-you", kind="for-you", algorithm="katz-eig")
    experiment = lifecycle.start_experiment(trained_shop, treatment, "Katz")
    request = RecommendationRequest(customer=find_identifier(experiment, 1))
    serve_recommendations(get_serving_context(trained_shop.pk), "for-you", request)
    tracking.flush_impressions()
    assert not trained_shop.experiment_assignments.exists()
    shops.train_model(trained_shop)
    serving_context = get_serving_context(trained_shop.pk)
    assert "katz-eig" in serving_context.model_bundle.override_models
    treatment_items = serve_recommendations(serving_context, "for-you", request).result.ranked_items
    tracking.flush_impressions()
    assert trained_shop.experiment_assignments.get().variant == 1
    lifecycle.end_experiment(experiment)
    assert (
        treatment_items
        != serve_recommendations(get_serving_context(trained_shop.pk), "for-you", request).result.ranked_items
    )
    assert lifecycle.get_treatment_algorithms(trained_shop) == set()


def test_starting_model_experiment_queues_override_fitting(trained_shop):
    treatment = PlacementSettings(name="for-you", kind="for-you", algorithm="ease")
    experimentation.start_experiment(trained_shop, treatment, "EASE", 50, "revenue")
    run_in_foreground(trained_shop.jobs.get(kind="alternatives"))
    assert "ease" in get_serving_context(trained_shop.pk).model_bundle.override_models


def test_conflicting_or_invalid_start_and_adoption_are_rejected(driver, experiment):
    with pytest.raises(ApplicationError, match="already running"):
        lifecycle.start_experiment(driver.client, SHORT_LIST_SETTINGS, "Again")
    lifecycle.end_experiment(experiment)
    lifecycle.start_experiment(driver.client, SHORT_LIST_SETTINGS, "Again")
    with pytest.raises(ApplicationError, match="Another experiment"):
        lifecycle.end_experiment(experiment, adopt=True)
    with pytest.raises(ApplicationError, match="no placement"):
        lifecycle.start_experiment(driver.client, PlacementSettings(name="nowhere", kind="new"), "New")
    with pytest.raises(ApplicationError, match="share"):
        lifecycle.start_experiment(
            driver.client, PlacementSettings(name="new", kind="new"), "New", treatment_percent=100
        )


def test_expired_experiment_keeps_statistics_and_deletes_assignments(
    driver, experiment, refresh_analysis, set_elapsed_days
):
    driver.serve_list(customer="ann")
    driver.send_purchase()
    initial = refresh_analysis()
    for days, is_ended, assignment_count in ((179, False, 1), (181, True, 1), (196, True, 0)):
        set_elapsed_days(days)
        rollup.maintain_results()
        assert (bool(refresh_analysis().experiment.ended_at), driver.client.experiment_assignments.count()) == (
            is_ended,
            assignment_count,
        )
    assert (
        refresh_analysis().control + refresh_analysis().treatment
        == initial.control + initial.treatment
        == VariantStatistics(1, 1, 10, 100)
    )


def test_experiment_ends_when_placement_is_deleted(driver):
    settings = PlacementSettings(name="own", kind="new")
    placement = save_placement(driver.client, settings)
    lifecycle.start_experiment(driver.client, settings, "The same")
    placement.delete()  # The first release's API allowed this.
    rollup.maintain_results()
    assert driver.client.experiments.get().ended_at


def test_assignments_are_exported_and_erased_including_unknown_identifiers(driver, refresh_analysis):
    for request_fields in ({"visitor": "v1"}, {"customer": "ann"}, {"customer": "Passer@by.se"}, {"customer": "bo"}):
        driver.serve_list(**request_fields)
    driver.send_purchase(customer_id="ann", visitor_id="v1")
    assert refresh_analysis().customer_count == 3
    customer_pk = find_customer(driver.client.pk, "ann").pk
    assert {row["name"] for row in privacy.export_customer_results(driver.client, customer_pk)["experiments"]} == {
        "ann",
        "v1",
    }
    privacy.erase_customer_results(driver.client, [customer_pk])
    assert privacy.erase_unknown_identifier(driver.client, "passer@BY.se")
    assert list(driver.client.experiment_assignments.values_list("identifier", flat=True)) == ["bo"]
    assert refresh_analysis().customer_count == 1


def test_simulated_results_are_idempotent_survive_rollup_and_assign_no_traffic(driver):
    simulation.add_simulated_results(driver.client)
    initial = driver.get_totals()
    simulation.add_simulated_results(driver.client)
    for number in range(10):
        driver.serve_list("cart", customer=f"c{number}")
    rollup.maintain_results()
    assert (driver.get_totals().impression_count, driver.get_totals().revenue) == (
        initial.impression_count + 10,
        initial.revenue,
    )
    assert not driver.client.experiment_assignments.exists()
    verdicts = [analyse_experiment(experiment).verdict for experiment in driver.client.experiments.all()]
    assert verdicts == [Verdict.CONTROL_WINS, Verdict.TREATMENT_WINS, Verdict.INCONCLUSIVE]


def test_unknown_goal_and_model_change_without_effect_are_rejected(shop):
    with pytest.raises(ApplicationError, match="goal must be"):
        lifecycle.start_experiment(shop, SHORT_LIST_SETTINGS, "Short", goal="clicks")
    with pytest.raises(ApplicationError, match="same products with any model"):
        lifecycle.start_experiment(shop, PlacementSettings(name="new", kind="new", algorithm="ease"), "EASE")
    assert not shop.experiments.exists()


def test_repeated_adoption_keeps_later_placement_edits(shop, experiment):
    lifecycle.end_experiment(experiment, adopt=True)
    save_placement(shop, PlacementSettings(name="popular", kind="popular", length=7))
    lifecycle.end_experiment(experiment, adopt=True)
    assert shop.placements.get(name="popular").length == 7
