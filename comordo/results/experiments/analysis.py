"""Derives an experiment's lift, verdict and remaining duration from its stored statistics."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from functools import cached_property
from math import ceil

from django.utils import timezone

from comordo.results.experiments import sequential
from comordo.results.experiments.sequential import Comparison, Estimate, VariantStatistics
from comordo.results.models import Experiment

MIN_PRACTICAL_LIFT = 0.05  # A smaller relative difference is not worth waiting for.


# The class name and the values are part of the API schema, which would also show a docstring.
class Verdict(StrEnum):
    NO_DATA = "empty"
    SAMPLE_RATIO_MISMATCH = "uneven"  # It invalidates every other result.
    INCONCLUSIVE = "open"
    EQUIVALENT = "alike"
    CONTROL_WINS = "original"
    TREATMENT_WINS = "challenger"


@dataclass(frozen=True)
class ExperimentAnalysis:
    """The comparison of an experiment's variants at one point in time."""

    experiment: Experiment
    control: VariantStatistics
    treatment: VariantStatistics

    @property
    def customer_count(self) -> int:
        return self.control.customer_count + self.treatment.customer_count

    @property
    def treatment_share(self) -> float | None:
        """The observed fraction of customers in the treatment."""
        return self.treatment.customer_count / self.customer_count if self.customer_count else None

    @cached_property
    def revenue_comparison(self) -> Comparison | None:
        return sequential.compare_variants(self.control, self.treatment)

    @cached_property
    def conversion_comparison(self) -> Comparison | None:
        return sequential.compare_variants(self.control.to_conversions(), self.treatment.to_conversions())

    @property
    def goal_comparison(self) -> Comparison | None:
        """The comparison that decides the verdict. Testing both metrics would double the false positive rate."""
        is_revenue_goal = self.experiment.goal == Experiment.Goal.REVENUE
        return self.revenue_comparison if is_revenue_goal else self.conversion_comparison

    @property
    def lift(self) -> Estimate | None:
        """The treatment's relative difference from the control in the goal metric."""
        return self.goal_comparison.lift if self.goal_comparison else None

    @property
    def added_revenue(self) -> Estimate | None:
        """The revenue of the treatment's customers beyond what the control would have earned from them."""
        if not self.revenue_comparison:
            return None
        return Estimate(*(self.treatment.customer_count * value for value in self.revenue_comparison.difference))

    @cached_property
    def verdict(self) -> Verdict:
        if not self.customer_count:
            return Verdict.NO_DATA
        if sequential.has_sample_ratio_mismatch(
            self.control.customer_count, self.treatment.customer_count, self.experiment.treatment_percent / 100
        ):
            return Verdict.SAMPLE_RATIO_MISMATCH
        if self.goal_comparison and self.goal_comparison.difference.sign:
            return Verdict.TREATMENT_WINS if self.goal_comparison.difference.sign > 0 else Verdict.CONTROL_WINS
        if self.lift and max(-self.lift.low, self.lift.high) < MIN_PRACTICAL_LIFT:
            return Verdict.EQUIVALENT
        return Verdict.INCONCLUSIVE

    @property
    def elapsed_days(self) -> float:
        return ((self.experiment.ended_at or timezone.now()) - self.experiment.started_at).total_seconds() / 86_400

    @property
    def target_lift(self) -> float:
        """The effect size that `days_left` assumes: the observed lift, but at least `MIN_PRACTICAL_LIFT`."""
        return max(abs(self.lift.value) if self.lift else 2 * MIN_PRACTICAL_LIFT, MIN_PRACTICAL_LIFT)

    @cached_property
    def days_left(self) -> int | None:
        """The days until `target_lift` is significant at the traffic so far. None on the first day, or if never."""
        if self.elapsed_days < 1:
            return None
        statistics = self.control, self.treatment
        if self.experiment.goal == Experiment.Goal.CONVERSION:
            statistics = self.control.to_conversions(), self.treatment.to_conversions()
        multiplier = sequential.estimate_sample_multiplier(*statistics, self.target_lift)
        return None if multiplier is None else max(ceil(self.elapsed_days * (multiplier - 1)), 1)


def analyse_experiment(experiment: Experiment) -> ExperimentAnalysis:
    """Return the analysis of the latest statistics of `experiment`."""
    if not experiment.daily_statistics:
        return ExperimentAnalysis(experiment, VariantStatistics(), VariantStatistics())
    return _analyse_day(experiment, max(experiment.daily_statistics))


def analyse_experiment_by_day(experiment: Experiment) -> dict[date, ExperimentAnalysis]:
    """Return the analysis of `experiment` as of each day that has statistics, in date order."""
    return {date.fromisoformat(day): _analyse_day(experiment, day) for day in sorted(experiment.daily_statistics)}


def _analyse_day(experiment: Experiment, iso_day: str) -> ExperimentAnalysis:
    control, treatment = map(VariantStatistics.from_json, experiment.daily_statistics[iso_day])
    return ExperimentAnalysis(experiment, control, treatment)
