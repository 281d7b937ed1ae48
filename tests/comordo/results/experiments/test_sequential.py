"""Error rates and coverage of the sequential test, on simulated experiments."""

from datetime import timedelta
from math import sqrt

import numpy as np
import pytest
from django.utils import timezone
from scipy import integrate, stats

from comordo.results.experiments import sequential
from comordo.results.experiments.analysis import ExperimentAnalysis, Verdict
from comordo.results.experiments.sequential import VariantStatistics, compare_variants
from comordo.results.models import Experiment
from tests.support.experiment_simulation import ExperimentSimulation

WINNING_VERDICTS = {Verdict.CONTROL_WINS, Verdict.TREATMENT_WINS}


def analyse_days(daily_statistics, goal="revenue", treatment_percent=50):
    return [
        ExperimentAnalysis(Experiment(goal=goal, treatment_percent=treatment_percent), *variants)
        for variants in daily_statistics
    ]


def is_significant_at_fixed_horizon(control, treatment):
    return abs(control.mean - treatment.mean) > 1.96 * sqrt(
        control.variance / control.customer_count + treatment.variance / treatment.customer_count
    )


@pytest.mark.parametrize(("treatment_percent", "log_sd"), [(50, 1.2), (10, 1.8)])
def test_false_positive_rate_is_at_most_5_percent_with_daily_analysis(treatment_percent, log_sd):
    runs = [
        ExperimentSimulation(
            treatment_share=treatment_percent / 100, order_value_log_sd=log_sd
        ).simulate_daily_statistics(seed)
        for seed in range(500)
    ]
    for goal in Experiment.Goal:
        verdicts = [
            {analysis.verdict for analysis in analyse_days(daily_statistics, goal, treatment_percent)}
            for daily_statistics in runs
        ]
        assert sum(bool(run_verdicts & WINNING_VERDICTS) for run_verdicts in verdicts) <= 25
        assert sum(Verdict.SAMPLE_RATIO_MISMATCH in run_verdicts for run_verdicts in verdicts) <= 2
    # A fixed-horizon test, repeated daily, fails on the same data.
    assert (
        sum(
            any(is_significant_at_fixed_horizon(*variants) for variants in daily_statistics)
            for daily_statistics in runs
        )
        > 100
    )


@pytest.mark.parametrize("lift", [0.3, -0.25])
def test_true_lift_is_detected_and_covered_by_every_daily_interval(lift):
    runs = [
        analyse_days(ExperimentSimulation(daily_arrivals=2000, lift=lift).simulate_daily_statistics(seed))
        for seed in range(40)
    ]
    expected_verdict, opposite_verdict = (Verdict.TREATMENT_WINS, Verdict.CONTROL_WINS)[:: 1 if lift > 0 else -1]
    assert sum(any(analysis.verdict == expected_verdict for analysis in run) for run in runs) >= 36
    assert not any(analysis.verdict == opposite_verdict for run in runs for analysis in run)
    assert (
        sum(all(analysis.lift.low < lift < analysis.lift.high for analysis in run if analysis.lift) for run in runs)
        >= 38
    )
    assert np.mean([run[-1].lift.value for run in runs]) == pytest.approx(lift, abs=0.03)


@pytest.mark.parametrize("buyer_count", [50, 1_000, 100_000])
def test_critical_value_is_where_mixture_likelihood_ratio_reaches_20(buyer_count):
    boundary_sum = sequential.compute_critical_value(buyer_count) * sqrt(buyer_count)
    prior = stats.norm(0, sqrt(sequential.MIXTURE_VARIANCE))
    likelihood_mode = boundary_sum / buyer_count
    ratio, _ = integrate.quad(
        lambda effect: np.exp(effect * boundary_sum - buyer_count * effect**2 / 2) * prior.pdf(effect),
        -9 * likelihood_mode,
        9 * likelihood_mode,
    )
    assert ratio == pytest.approx(1 / 0.05)


def test_lift_excludes_zero_exactly_when_difference_does():
    comparisons = [
        compare_variants(*variants)
        for seed in range(20)
        for variants in ExperimentSimulation(lift=0.4).simulate_daily_statistics(seed)
    ]
    assert {
        (comparison.lift.sign, comparison.difference.sign)
        for comparison in comparisons
        if comparison and comparison.lift
    } == {(0, 0), (1, 1)}


def test_sample_multiplier_approximates_observed_duration():
    estimated_days, observed_days = [], []
    for seed in range(30):
        daily_statistics = ExperimentSimulation(
            days=80, daily_arrivals=600, lift=0.25, order_value_log_sd=0.8
        ).simulate_daily_statistics(seed)
        estimated_days.append(7 * sequential.estimate_sample_multiplier(*daily_statistics[6], 0.25))
        observed_days.append(
            next(
                (
                    day
                    for day, analysis in enumerate(analyse_days(daily_statistics), 1)
                    if analysis.verdict in WINNING_VERDICTS
                ),
                80,
            )
        )
    assert np.median(estimated_days) == pytest.approx(np.median(observed_days), rel=0.5)


@pytest.mark.parametrize(
    ("control", "treatment", "verdict"),
    [
        (VariantStatistics(), VariantStatistics(), Verdict.NO_DATA),
        (VariantStatistics(3), VariantStatistics(), Verdict.INCONCLUSIVE),
        (VariantStatistics(100), VariantStatistics(100, 20, 200, 2000), Verdict.INCONCLUSIVE),
        (VariantStatistics(1000), VariantStatistics(1000, 200, 2000, 20000), Verdict.TREATMENT_WINS),
        (VariantStatistics(1000, 100), VariantStatistics(1000, 300), Verdict.INCONCLUSIVE),
        (
            VariantStatistics(10000, 1000, 1000, 1000),
            VariantStatistics(9000, 2000, 2000, 2000),
            Verdict.SAMPLE_RATIO_MISMATCH,
        ),
        (VariantStatistics(10**6, 10**5, 1e5, 1e5), VariantStatistics(10**6, 10**5, 1e5, 1e5), Verdict.EQUIVALENT),
    ],
)
def test_verdict_follows_from_variant_statistics(control, treatment, verdict):
    experiment = Experiment(goal="revenue", treatment_percent=50, started_at=timezone.now() - timedelta(3))
    analysis = ExperimentAnalysis(experiment, control, treatment)
    assert analysis.verdict == verdict
    assert (analysis.days_left is None) == (treatment.value_sum == 0)
