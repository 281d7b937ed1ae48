"""The runtime state of a study: its filtered data, its split, and the storage of its results."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from comordo.core.db import write_transaction
from comordo.core.errors import ApplicationError
from comordo.jobs.context import JobContext, ProgressCallback
from comordo.training.models import TuningRun
from comordo.training.studies.config import SEARCH_KINDS, deserialize_study_config
from comordo.training.studies.measurements import Measurement, serialize_measurement
from comordo.training.trials import record_trials
from recommender import Interactions, RecommenderError, algorithms, tuning
from recommender.evaluation import Filters, Holdout, Split, split_data

READ_PROGRESS_FRACTION = 0.05  # the part of a job's progress bar for reading the data


def summarize_data(data: Interactions) -> dict[str, Any]:
    """Return the size of `data`, in the format of `TuningRun.data_summary`."""
    return {"customers": data.n_users, "products": data.n_items, "pairs": data.n_pairs}


class StudyContext:
    """Runs the searches of `study` on `data`, after applying the filters of its configuration."""

    def __init__(self, job_context: JobContext, study: TuningRun, data: Interactions) -> None:
        self.job_context, self.study = job_context, study
        self.config = config = deserialize_study_config(study.options)
        self.data = data if config.filters == Filters() else config.filters.select_subset(data, config.seed)
        if not self.data.n_pairs and self.data is not data:
            raise ApplicationError("The filters leave nothing of the data. Loosen them.")
        self._update_data_summary(summarize_data(self.data))

    @cached_property
    def split(self) -> Split:
        split = split_data(self.data, self.config.split, self.config.ratios, self.config.seed)
        self._update_data_summary({"split": split.kind})
        return split

    @cached_property
    def validation_holdout(self) -> Holdout | None:
        """The data that searches are evaluated on. None means the latest backtest fold, as in automatic tuning."""
        if self.config.kind in SEARCH_KINDS and not self.config.split:
            return None
        return self.split.holdout("validation")

    @cached_property
    def test_holdout(self) -> Holdout:
        holdout = self.split.holdout("test")
        self.save_case_count(len(holdout.users))
        return holdout

    def start_step(self, label: str, step_index: int, step_count: int) -> ProgressCallback:
        """Start the job stage `label`, which is the 0-based `step_index` of `step_count` equal steps."""
        study_fraction = 1 - READ_PROGRESS_FRACTION
        return self.job_context.start_stage(
            label,
            READ_PROGRESS_FRACTION + study_fraction * step_index / step_count,
            READ_PROGRESS_FRACTION + study_fraction * (step_index + 1) / step_count,
        )

    def save_case_count(self, case_count: int) -> None:
        """Store the number of histories on which the study is evaluated."""
        self._update_data_summary({"cases": case_count})

    def add_measurement(self, measurement: Measurement) -> None:
        """Append `measurement` to the study, and save it."""
        self.study.measurements.append(serialize_measurement(measurement))
        self._save_field("measurements")

    def run_search(
        self, series: str, strategy: str, progress: ProgressCallback, **overrides: Any
    ) -> tuning.SearchResult:
        """Run one search, and store its trials under `series`. `overrides` replace arguments of `tuning.tune`."""
        config = self.config
        arguments: dict[str, Any] = {
            "algorithm": config.algorithm,
            "metric": config.metric,
            "task": config.task,
            "seed": config.seed,
            "axes": config.axes,
            "fixed": config.base_parameters,
            "trials": config.get_trial_budget(strategy) or None,
            "holdout": self.validation_holdout,
        }
        with record_trials(self.study, series) as on_trial:
            return tuning.tune(
                self.data, strategy=strategy, on_trial=on_trial, progress=progress, **arguments | overrides
            )

    def warm_up_algorithm(self, algorithm: str, parameters: Mapping[str, Any]) -> None:
        """Run `algorithm` on a small sample, so that loading its compiled kernels is not included in a timing."""
        with suppress(RecommenderError):
            algorithms.create(algorithm, **parameters).fit(self._warm_up_data).top(self._warm_up_data, 10)

    @cached_property
    def _warm_up_data(self) -> Interactions:
        return Filters(max_users=200, max_items=200).select_subset(self.data)

    def _update_data_summary(self, entries: dict[str, Any]) -> None:
        self.study.data_summary |= entries
        self._save_field("data_summary")

    def _save_field(self, field_name: str) -> None:
        with write_transaction(self.study.client_id):
            self.study.save(update_fields=[field_name])
