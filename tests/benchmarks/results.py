"""Attribution and experiments: tracking overhead, roll-up and page times at scale, and false positive rates.

BENCHMARK_SHOPPERS sets the size (100,000). Each sees a list in an experiment, a third click, and a tenth buy.
"""

import os
import random
import tempfile
import time

from tests.benchmarks.timing import report_limit, time_function

SHOPPER_COUNT = int(os.environ.get("BENCHMARK_SHOPPERS", "100000"))
PRODUCT_COUNT = 4_000
PLACEMENTS = ("for-you", "related", "cart")


def measure_cpu_seconds(function):
    start_time = time.process_time()
    function()
    return time.process_time() - start_time


def report_false_positive_rates():
    from comordo.results.experiments.analysis import ExperimentAnalysis, Verdict
    from comordo.results.models import Experiment
    from tests.support.experiment_simulation import ExperimentSimulation

    winning_verdicts = {Verdict.CONTROL_WINS, Verdict.TREATMENT_WINS}
    for simulation in (
        ExperimentSimulation(),
        ExperimentSimulation(treatment_share=0.1, order_value_log_sd=1.8),
        ExperimentSimulation(days=180, daily_arrivals=500),
    ):
        runs = [simulation.simulate_daily_statistics(seed) for seed in range(500)]
        for goal in Experiment.Goal:
            experiment = Experiment(goal=goal, treatment_percent=round(simulation.treatment_share * 100))
            winner_count = sum(
                any(
                    ExperimentAnalysis(experiment, *statistics).verdict in winning_verdicts
                    for statistics in daily_statistics
                )
                for daily_statistics in runs
            )
            label = f"{simulation.days} days, {experiment.treatment_percent}% share, "
            label += f"skew {simulation.order_value_log_sd}, by {goal}"
            report_limit(f"winners in 500 tests of equal variants ({label})", winner_count / 5, 5, "%")


def report_tracking_overhead(client):
    from comordo.results import tracking
    from comordo.results.tracking import serve_recommendations
    from comordo.serving.context import get_serving_context
    from comordo.serving.pipeline import recommend_products
    from comordo.serving.request import RecommendationRequest

    serving_context = get_serving_context(client.pk)
    requests = [RecommendationRequest(visitor=f"visitor-{index}") for index in range(500)]

    def measure_placement(placement):
        untracked_time = measure_cpu_seconds(
            lambda: [
                recommend_products(serving_context, serving_context.get_placement(placement), request)
                for request in requests
            ]
        )
        tracked_time = measure_cpu_seconds(
            lambda: [serve_recommendations(serving_context, placement, request) for request in requests]
        )
        return untracked_time, tracked_time, measure_cpu_seconds(tracking.flush_impressions)

    for label, placement in (("a list", "new"), ("a list in an experiment", "popular")):
        untracked_time, tracked_time, flush_time = (
            min(times) / len(requests) * 1e6 for times in zip(*map(measure_placement, [placement] * 30), strict=True)
        )
        print(
            f"  {label}: {tracked_time - untracked_time:.1f} µs over its {untracked_time:.0f}, "
            f"and {flush_time:.1f} µs in the background"
        )


def simulate_shoppers(client, customer_ids):
    from comordo.results import tracking
    from comordo.results.experiments import bucketing
    from comordo.results.recommendation_ids import RecommendationIdSigner
    from comordo.shop import sql
    from comordo.shop.ingestion.api_writes import write_events

    rng, signer, experiment, events = random.Random(0), RecommendationIdSigner(client), client.experiments.get(), []
    products, now = list(client.products.values_list("pk", "product_id")), time.time()
    for customer_id in customer_ids:
        recommended, placement = dict(rng.sample(products, 10)), rng.choice(PLACEMENTS)
        timestamp = now - rng.uniform(60, 80 * 86_400)
        exposure = (
            experiment.pk,
            0,
            customer_id,
            bucketing.assign_variant(experiment, customer_id),
            int(timestamp * 1e6),
        )
        tracking.record_impression(
            client.pk, time.strftime("%F", time.gmtime(timestamp)), placement, list(recommended), exposure
        )
        event_fields = {
            "customer_id": customer_id,
            "product_id": next(iter(recommended.values())),
            "timestamp": timestamp + 10,
        }
        if (draw := rng.random()) < 1 / 3:
            events.append(
                event_fields
                | {"type": "click", "recommendation_id": signer.create_id(placement, timestamp, list(recommended))}
            )
        if draw < 0.1:
            events.append(
                event_fields | {"type": "purchase", "order_id": customer_id, "price": 10, "timestamp": timestamp + 20}
            )
    tracking.flush_impressions()
    for batch in sql.iter_batches(events):
        write_events(client, batch)


def measure_results():
    from django.contrib.auth.models import User
    from django.test import Client as HttpClient

    from comordo.clients.models import Client
    from comordo.results import rollup
    from comordo.results.experiments import lifecycle
    from comordo.serving.placements import PlacementSettings
    from comordo.shop.ingestion.api_writes import write_products
    from comordo.workflows.onboarding import onboard_client

    onboard_client(client := Client(slug="shop", name="Shop"))
    write_products(client, [{"product_id": f"p{index}", "price": 10} for index in range(PRODUCT_COUNT)])
    experiment = lifecycle.start_experiment(client, PlacementSettings(name="popular", kind="popular"), "The same")
    report_tracking_overhead(client)
    simulate_shoppers(client, [f"c{index}" for index in range(SHOPPER_COUNT)])
    rollup_seconds = measure_cpu_seconds(lambda: rollup.roll_up_results(client))
    print(f"  first roll-up of {SHOPPER_COUNT:,} shoppers: {rollup_seconds:.1f} s")
    simulate_shoppers(client, [f"late{index}" for index in range(100)])
    print(f"  maintenance after 100 more: {measure_cpu_seconds(rollup.maintain_results):.2f} s")
    print(f"  maintenance with nothing new: {measure_cpu_seconds(rollup.maintain_results) * 1e3:.0f} ms")

    http_client = HttpClient(SERVER_NAME="localhost")
    http_client.force_login(User.objects.create(username="benchmark", is_staff=True))
    print(f"  with {client.product_metrics.count():,} rows of product metrics:")
    for path in ("", "?days=365", f"experiments/{experiment.pk}/"):
        seconds, response = time_function(lambda path=path: http_client.get(f"/clients/shop/results/{path}"))
        assert response.status_code == 200
        report_limit(f"results/{path}", seconds * 1e3, 300, "ms")


def run_benchmark(data_directory):
    import django
    from django.core.management import call_command

    with tempfile.TemporaryDirectory() as home:
        os.environ.update(COMORDO_HOME=home, DJANGO_SETTINGS_MODULE="comordo.settings")
        django.setup()
        call_command("migrate", verbosity=0)
        measure_results()
        report_false_positive_rates()
