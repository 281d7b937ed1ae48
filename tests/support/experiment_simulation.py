"""Simulates an A/B test on returning customers with heterogeneous order rates and order values."""

from dataclasses import dataclass

import numpy as np

from comordo.results.experiments.sequential import VariantStatistics


@dataclass(frozen=True)
class ExperimentSimulation:
    days: int = 30
    daily_arrivals: int = 300
    treatment_share: float = 0.5
    lift: float = 0  # relative increase of the treatment's order rate, and so of its revenue
    order_value_log_sd: float = 1.2  # at 1.2, a tenth of the orders make half the revenue
    first_day_order_rate: float = 0.08  # orders per customer on the day of arrival
    later_order_rate: float = 0.002  # orders per customer on each later day

    def simulate_daily_statistics(self, seed):
        """Return the cumulative (control, treatment) statistics at the end of each day."""
        rng = np.random.default_rng(seed)
        customer_count = self.days * self.daily_arrivals
        arrival_days = np.arange(customer_count) // self.daily_arrivals
        is_treated = rng.random(customer_count) < self.treatment_share
        remaining_days = self.days - 1 - arrival_days
        base_rates = self.first_day_order_rate + self.later_order_rate * remaining_days
        order_rates = rng.gamma(0.5, 2, customer_count) * (1 + self.lift * is_treated) * base_rates

        order_customers = np.repeat(np.arange(customer_count), rng.poisson(order_rates))
        order_count = len(order_customers)
        is_first_day = rng.random(order_count) < self.first_day_order_rate / base_rates[order_customers]
        delay_days = 1 + (rng.random(order_count) * remaining_days[order_customers]).astype(int)
        order_days = arrival_days[order_customers] + np.where(is_first_day, 0, delay_days)
        buyers, buyer_indices = np.unique(order_customers, return_inverse=True)
        sigma = self.order_value_log_sd / np.sqrt(2)  # half the variance between buyers, half between their orders
        order_values = 30 * rng.lognormal(0, sigma, len(buyers))[buyer_indices] * rng.lognormal(0, sigma, order_count)

        daily_spend = np.zeros((self.days, len(buyers)))
        np.add.at(daily_spend, (order_days, buyer_indices), order_values)
        cumulative_spend = daily_spend.cumsum(axis=0)
        statistics = []
        for is_treatment in (False, True):
            spend = cumulative_spend[:, is_treated[buyers] == is_treatment]
            customer_counts = np.bincount(arrival_days[is_treated == is_treatment], minlength=self.days).cumsum()
            columns = customer_counts, (spend > 0).sum(axis=1), spend.sum(axis=1), (spend**2).sum(axis=1)
            statistics.append(map(VariantStatistics, *(column.tolist() for column in columns)))
        return list(zip(*statistics, strict=True))
