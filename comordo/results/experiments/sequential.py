"""Sequential testing: compares two variants with intervals that are valid at all times simultaneously.

A fixed-horizon 95% interval is valid for one analysis at a predetermined time; checked daily, it gives a false positive
in a quarter of all tests. These are confidence sequences from Robbins's normal mixture (1970), with estimated variances
as in Waudby-Smith et al., "Time-uniform central limit theory and asymptotic confidence sequences" (2024). The sample
size is counted in buyers, since nearly all information comes from them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import lgamma, log, sqrt
from typing import Any, NamedTuple, Self

ALPHA = 0.05
SAMPLE_RATIO_ALPHA = 0.001
TUNING_BUYER_COUNT = 1_000
MIXTURE_VARIANCE = 8.2 / TUNING_BUYER_COUNT  # For this ALPHA, 8.2 minimises the width at TUNING_BUYER_COUNT.
MIN_EXPECTED_BUYERS = 25  # in the smaller variant, under the null hypothesis. With fewer, a mean is far from normal.
MAX_SAMPLE_MULTIPLIER = 10_000


@dataclass(frozen=True)
class VariantStatistics:
    """Sufficient statistics of a per-customer value, such as revenue, in one variant."""

    customer_count: int = 0
    buyer_count: int = 0
    value_sum: float = 0
    squared_value_sum: float = 0

    @classmethod
    def from_json(cls, values: Sequence[Any]) -> Self:
        """Return the statistics that `to_json` encoded as `values`."""
        customer_count, buyer_count, value_sum, squared_value_sum = values
        return cls(customer_count, buyer_count, value_sum, squared_value_sum)

    def to_json(self) -> list[float]:
        """Return the array that `Experiment.daily_statistics` stores."""
        return [self.customer_count, self.buyer_count, self.value_sum, self.squared_value_sum]

    @property
    def mean(self) -> float:
        return self.value_sum / self.customer_count

    @property
    def variance(self) -> float:
        return max(self.squared_value_sum - self.value_sum * self.mean, 0) / max(self.customer_count - 1, 1)

    def to_conversions(self) -> "VariantStatistics":
        """Return the statistics of the same customers, with a value of 1 for each buyer in place of revenue."""
        return VariantStatistics(self.customer_count, self.buyer_count, self.buyer_count, self.buyer_count)

    def __add__(self, other: "VariantStatistics") -> "VariantStatistics":
        return VariantStatistics(
            self.customer_count + other.customer_count,
            self.buyer_count + other.buyer_count,
            self.value_sum + other.value_sum,
            self.squared_value_sum + other.squared_value_sum,
        )


class Estimate(NamedTuple):
    """A point estimate with the bounds of its confidence interval."""

    value: float
    low: float
    high: float

    @property
    def sign(self) -> int:
        """1 or -1 if the whole interval is on that side of zero, and otherwise 0."""
        return (self.low > 0) - (self.high < 0)


@dataclass(frozen=True)
class Comparison:
    """Interval estimates of the two variants' means, and of their absolute and relative difference."""

    means: tuple[Estimate, Estimate]  # the control's and the treatment's
    difference: Estimate  # the treatment's mean minus the control's
    lift: Estimate | None  # `difference` relative to the control's mean; None while that mean's interval includes zero


def compute_critical_value(buyer_count: float) -> float:
    """Return an interval's half-width in standard errors at `buyer_count`. A fixed-horizon test would use 1.96."""
    information = buyer_count * MIXTURE_VARIANCE
    return sqrt((1 + 1 / information) * log((1 + information) / ALPHA**2))


def compare_variants(control: VariantStatistics, treatment: VariantStatistics) -> Comparison | None:
    """Return the comparison of the two means, or None while fewer than `MIN_EXPECTED_BUYERS` are expected in either."""
    if _estimate_null_buyer_count(control, treatment) < MIN_EXPECTED_BUYERS:
        return None
    critical_value = compute_critical_value(control.buyer_count + treatment.buyer_count)
    control_margin, treatment_margin = (
        critical_value * sqrt(variance) for variance in _compute_mean_variances(control, treatment)
    )
    difference, margin = treatment.mean - control.mean, sqrt(control_margin**2 + treatment_margin**2)
    return Comparison(
        means=(
            _build_mean_interval(control.mean, control_margin),
            _build_mean_interval(treatment.mean, treatment_margin),
        ),
        difference=Estimate(difference, difference - margin, difference + margin),
        lift=_compute_lift_interval(control.mean, treatment.mean, control_margin, treatment_margin),
    )


def estimate_sample_multiplier(control: VariantStatistics, treatment: VariantStatistics, lift: float) -> float | None:
    """Return the factor by which the sample must grow for `lift` to be significant.

    Return None if a variant is empty, if nothing was sold, or if the factor exceeds `MAX_SAMPLE_MULTIPLIER`.
    """
    pooled = control + treatment
    if not (control.customer_count and treatment.customer_count and pooled.value_sum > 0):
        return None
    standard_error = sqrt(sum(_compute_mean_variances(control, treatment)))
    effect_size = abs(lift) * pooled.mean
    multiplier = max(MIN_EXPECTED_BUYERS / _estimate_null_buyer_count(control, treatment), 1)
    while compute_critical_value(multiplier * pooled.buyer_count) * standard_error / sqrt(multiplier) > effect_size:
        multiplier *= 1.02
        if multiplier > MAX_SAMPLE_MULTIPLIER:
            return None
    return multiplier


def has_sample_ratio_mismatch(control_count: int, treatment_count: int, planned_share: float) -> bool:
    """Return whether the treatment's share of customers differs significantly from `planned_share`.

    The sequential test is a Bayes factor of a uniformly distributed share against it (Lindon and Malek, 2022).
    """
    log_marginal = lgamma(control_count + 1) + lgamma(treatment_count + 1) - lgamma(control_count + treatment_count + 2)
    log_bayes_factor = log_marginal - treatment_count * log(planned_share) - control_count * log(1 - planned_share)
    return log_bayes_factor > -log(SAMPLE_RATIO_ALPHA)


def _estimate_null_buyer_count(control: VariantStatistics, treatment: VariantStatistics) -> float:
    """Return the expected number of buyers in the smaller variant if both have the same conversion rate."""
    pooled = control + treatment
    return pooled.buyer_count * min(control.customer_count, treatment.customer_count) / max(pooled.customer_count, 1)


def _compute_mean_variances(control: VariantStatistics, treatment: VariantStatistics) -> tuple[float, float]:
    """Return the variances of the two sample means.

    The pooled variance is a lower bound, since a variant without a large order so far underestimates its own.
    """
    pooled_variance = (control + treatment).variance
    return (
        max(control.variance, pooled_variance) / control.customer_count,
        max(treatment.variance, pooled_variance) / treatment.customer_count,
    )


def _build_mean_interval(mean: float, margin: float) -> Estimate:
    return Estimate(mean, max(mean - margin, 0), mean + margin)


def _compute_lift_interval(
    control_mean: float, treatment_mean: float, control_margin: float, treatment_margin: float
) -> Estimate | None:
    """Return Fieller's interval of the lift, which excludes zero exactly when the interval of the difference does."""
    if control_mean <= control_margin:
        return None
    denominator = control_mean**2 - control_margin**2
    centre = control_mean * treatment_mean
    radius = sqrt(control_margin**2 * treatment_mean**2 + treatment_margin**2 * denominator)
    low, high = (centre - radius) / denominator - 1, (centre + radius) / denominator - 1
    return Estimate(treatment_mean / control_mean - 1, max(low, -1), high)
