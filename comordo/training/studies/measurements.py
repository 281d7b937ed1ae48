"""The results of curves and comparisons, and the ordering of metric values."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, pstdev
from typing import Any, Self

from comordo.training.models import Trial, TuningRun
from recommender.evaluation.metrics import ERROR_METRICS

MINIMIZED_METRICS = (*ERROR_METRICS, "trials", "seconds", "tuning_seconds")


@dataclass(frozen=True)
class Measurement:
    """One point of a curve, or one row of a comparison."""

    name: str  # of an algorithm or a strategy
    values: dict[str, float] = field(default_factory=dict)
    deviations: dict[str, float] = field(default_factory=dict)  # standard deviations over the repeats
    parameters: dict[str, Any] = field(default_factory=dict)
    error: str = ""  # why it could not be measured

    @classmethod
    def from_repeats(cls, name: str, repeats: Sequence[Mapping[str, float]], parameters: dict[str, Any]) -> Self:
        """Return the means and standard deviations of the values that all `repeats` have."""
        shared_keys = [key for key in repeats[0] if all(key in repeat for repeat in repeats)]
        samples = {key: [repeat[key] for repeat in repeats] for key in shared_keys}
        means = {key: fmean(sample) for key, sample in samples.items()}
        deviations = {key: pstdev(sample) for key, sample in samples.items()}
        return cls(name, means, deviations, parameters)


def serialize_measurement(measurement: Measurement) -> dict[str, Any]:
    """Return `measurement` as an element of `TuningRun.measurements`. Changing a key takes a data migration."""
    return {
        "name": measurement.name,
        "values": measurement.values,
        "deviations": measurement.deviations,
        "parameters": measurement.parameters,
        "error": measurement.error,
    }


def load_measurements(study: TuningRun) -> list[Measurement]:
    """Return the stored measurements of `study`, in order."""
    return [
        Measurement(stored["name"], stored["values"], stored["deviations"], stored["parameters"], stored["error"])
        for stored in study.measurements
    ]


def to_objective_value(metric: str, value: float) -> float:
    """Return `value`, negated if a lower `metric` is better."""
    return -value if metric in MINIMIZED_METRICS else value


def find_improving_trials(trials: Iterable[Trial], metric: str) -> list[Trial]:
    """Return each of `trials` whose `metric` is better than that of all earlier ones. The last is the best."""
    improving_trials: list[Trial] = []
    best_value = None
    for trial in trials:
        value = to_objective_value(metric, trial.metrics[metric])
        if best_value is None or value > best_value:
            improving_trials.append(trial)
            best_value = value
    return improving_trials
