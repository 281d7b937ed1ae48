"""Generates synthetic results for the demo shop. They are flagged as simulated, and real traffic adds to them."""

from datetime import date, timedelta
from typing import Any

import numpy as np
from django.utils import timezone

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.results.attribution.state import get_attribution_state, update_attribution_state
from comordo.results.deltas import ALL_PRODUCTS, MetricDelta, sum_deltas
from comordo.results.experiments.lifecycle import start_experiment
from comordo.results.experiments.sequential import VariantStatistics
from comordo.results.models import ALL_PLACEMENTS, MONEY_UNITS
from comordo.results.queries import apply_deltas
from comordo.results.retention import get_current_day
from comordo.serving.models import Kind
from comordo.serving.placements import PlacementSettings
from comordo.serving.rules import Diversify

SIMULATED_DAYS = 60
PRODUCT_COUNT = 40
LIST_LENGTH = 10
CONTROL_CONVERSION_RATE = 0.13
DAILY_CUSTOMERS_PER_VARIANT = 400
# Impressions per day, clicks per impression and purchases per click.
TRAFFIC = {
    Kind.FOR_YOU: (900, 0.085, 0.05),
    Kind.RELATED: (1500, 0.06, 0.03),
    Kind.BOUGHT_TOGETHER: (700, 0.04, 0.06),
    Kind.CART: (220, 0.07, 0.1),
    Kind.POPULAR: (500, 0.035, 0.03),
}
# Title, treatment, duration in days, and the treatment's true conversion rate relative to the control's.
EXPERIMENTS = [
    ("A shorter list", PlacementSettings(name="cart", kind=Kind.CART, length=4), 9, 1.05),
    (
        "More variety",
        PlacementSettings(name="related", kind=Kind.RELATED, rules=(Diversify(action="diversify"),)),
        28,
        1.22,
    ),
    ("Best-sellers", PlacementSettings(name="for-you", kind=Kind.POPULAR), 35, 0.8),
]
WEEKDAY_FACTORS = (1.1, 1.02, 1.0, 0.97, 0.85, 0.86, 1.2)


def add_simulated_results(client: Client, seed: int = 0) -> None:
    """Add `SIMULATED_DAYS` of metrics and the `EXPERIMENTS`, once only. `client` must have products with prices."""
    if get_attribution_state(client).simulated_until:
        return
    rng = np.random.default_rng(seed)
    best_sellers = client.products.filter(price__gt=0).order_by("-purchase_count")[:PRODUCT_COUNT]
    prices = {pk: price for pk, price in best_sellers.values_list("pk", "price") if price}
    days = [get_current_day(client) - timedelta(age_days) for age_days in reversed(range(SIMULATED_DAYS))]
    deltas = []
    for day_index, day in enumerate(days):
        traffic_factor = WEEKDAY_FACTORS[day.weekday()] * (0.8 + 0.3 * day_index / SIMULATED_DAYS)
        deltas += _simulate_day(rng, day, prices, traffic_factor)
    mean_order_value = 2 * float(np.mean(list(prices.values())))
    with write_transaction(client.pk):
        apply_deltas(client.pk, sum_deltas(deltas))
        update_attribution_state(client, simulated_until=days[-1])
        for title, treatment, day_count, conversion_ratio in EXPERIMENTS:
            _simulate_experiment(seed, client, treatment, title, days[-day_count:], mean_order_value, conversion_ratio)


def _simulate_day(
    rng: np.random.Generator, day: date, prices: dict[int, float], traffic_factor: float
) -> list[MetricDelta]:
    """Return random metrics of `day` for each placement in `TRAFFIC`. `prices` is by product key, best-seller first."""
    popularity = 1 / np.arange(3, len(prices) + 3)
    popularity /= popularity.sum()
    click_factors = 1.3 - 0.6 * (np.arange(len(prices)) * 0.38 % 1)
    price_units = np.array([round(price * MONEY_UNITS) for price in prices.values()])
    deltas = []
    for kind, (mean_impressions, click_rate, purchase_rate) in TRAFFIC.items():
        list_count = int(rng.poisson(mean_impressions * traffic_factor * rng.uniform(0.92, 1.08)))
        impressions = rng.binomial(list_count, np.minimum(popularity * LIST_LENGTH, 0.9))
        clicks = rng.binomial(impressions, click_rate / LIST_LENGTH * click_factors)
        orders = rng.binomial(clicks, purchase_rate)
        metrics = np.column_stack([impressions, clicks, orders, (orders + rng.poisson(orders)) * price_units])
        deltas += [
            MetricDelta(str(day), kind.value, pk, *row) for pk, row in zip(prices, metrics.tolist(), strict=True)
        ]
        totals: list[Any] = [list_count, *metrics[:, 1:].sum(axis=0).tolist()]
        deltas += [
            MetricDelta(str(day), placement, ALL_PRODUCTS, *totals) for placement in (kind.value, ALL_PLACEMENTS)
        ]
    return deltas


def _simulate_experiment(
    seed: int,
    client: Client,
    treatment: PlacementSettings,
    title: str,
    days: list[date],
    mean_order_value: float,
    conversion_ratio: float,
) -> None:
    """Start an experiment that is flagged as simulated, with random cumulative statistics for each of `days`."""
    experiment = start_experiment(client, treatment, title)
    rng, statistics = np.random.default_rng([seed, len(days)]), [VariantStatistics(), VariantStatistics()]
    conversion_rates = CONTROL_CONVERSION_RATE, CONTROL_CONVERSION_RATE * conversion_ratio
    for day in days:
        for variant, conversion_rate in enumerate(conversion_rates):
            customer_count = int(rng.poisson(DAILY_CUSTOMERS_PER_VARIANT))
            revenues = mean_order_value * rng.lognormal(-0.18, 0.6, rng.binomial(customer_count, conversion_rate))
            statistics[variant] += VariantStatistics(
                customer_count, len(revenues), float(revenues.sum()), float(revenues @ revenues)
            )
        experiment.daily_statistics[str(day)] = [variant_statistics.to_json() for variant_statistics in statistics]
    experiment.simulated, experiment.started_at = True, timezone.now() - timedelta(len(days) - 1)
    experiment.save()
