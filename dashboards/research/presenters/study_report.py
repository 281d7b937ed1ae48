"""The view model of a study's page."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from django.db.models import QuerySet

from comordo.training.labels import TASK_LABELS
from comordo.training.models import Trial, TuningRun
from comordo.training.studies.config import SEARCH_KINDS, StudyKind
from comordo.training.studies.measurements import find_improving_trials, load_measurements, to_objective_value
from dashboards.research.charts.trial_charts import list_varied_parameters
from dashboards.research.presenters import measurement_sections, trial_sections
from dashboards.research.presenters.labels import (
    METRIC_LABELS,
    format_measurement,
    format_parameter,
    get_parameter_label,
)
from dashboards.research.presenters.sections import Section


class StudyReport:
    """A study's results for the metric, task and axes selected in `query`.

    A selection that the study has no data for is ignored, since the options change while it runs.
    """

    def __init__(self, study: TuningRun, query: Mapping[str, str]) -> None:
        self.study, self.kind = study, StudyKind(study.kind)
        measurements = load_measurements(study)
        self.failed_measurements = [measurement for measurement in measurements if measurement.error]
        self.measurements = [measurement for measurement in measurements if not measurement.error]
        self.all_trials = self.trials = list(study.trials.all())
        self.task_choices: dict[str, str] = {}
        if self.kind == StudyKind.AUTOMATIC and self.trials:
            trials_by_task = trial_sections.group_rows(self.trials, lambda trial: trial.task)
            self.task_choices = {task.value: name for task, name in TASK_LABELS.items() if task in trials_by_task}
            self.trials = trials_by_task.get(query.get("task", "")) or trials_by_task[next(iter(self.task_choices))]
        self.is_search = bool(self.trials) and self.kind in (*SEARCH_KINDS, StudyKind.AUTOMATIC)

        recorded_keys = (
            self.all_trials[0].metrics
            if self.is_search
            else {key for measurement in self.measurements for key in measurement.values}
        )
        self.metric_choices = {key: text for key, text in METRIC_LABELS.items() if key in recorded_keys}
        self.metric = query["metric"] if query.get("metric") in self.metric_choices else study.metric
        self.best_trial = find_improving_trials(self.trials, self.metric)[-1] if self.is_search else None

        self.varied_parameters = list_varied_parameters(self.trials) if self.is_search and not self.task_choices else []
        names = [] if self.kind == StudyKind.SLICES else self.varied_parameters
        preferred_names = dict.fromkeys([query.get("x", ""), query.get("y", ""), *names])
        self.axis_parameters = [name for name in preferred_names if name in names][:2]
        self.axis_choices = {name: get_parameter_label(name) for name in names} if len(names) > 2 else {}

    @property
    def metric_label(self) -> str:
        return METRIC_LABELS[self.metric]

    @property
    def best_value(self) -> float | None:
        return self.best_trial.metrics[self.metric] if self.best_trial else None

    @cached_property
    def has_series(self) -> bool:
        return len({trial.series for trial in self.trials}) > 1

    def format_trial_cells(self, trial: Trial) -> list[str]:
        """Return the table cells of `trial`: the varied parameters, then the metrics."""
        parameter_cells = [format_parameter(trial.parameters.get(name)) for name in self.varied_parameters]
        return parameter_cells + [format_measurement(name, trial.metrics[name]) for name in self.metric_choices]

    def rank_trials(self) -> QuerySet[Trial]:
        """Return the selected task's trials, best first."""
        sign = "-" if to_objective_value(self.metric, 1) > 0 else ""
        return self.study.trials.filter(task=self.trials[0].task).order_by(f"{sign}metrics__{self.metric}", "pk")

    def build_candidates_section(self) -> Section | None:
        """Return the overview table of an automatic tuning, or None for any other study."""
        if not self.task_choices:
            return None
        return replace(trial_sections.build_candidates_section(self.all_trials, self.metric), csv_source="trials")

    def build_sections(self) -> list[Section]:
        """Return the figures and tables for the study's kind."""
        if self.is_search:
            if self.task_choices:
                sections = [trial_sections.build_task_section(self.trials, self.metric)]
            elif self.kind == StudyKind.SLICES:
                sections = trial_sections.build_slice_sections(self.trials, self.metric)
            else:
                sections = trial_sections.build_search_sections(self.trials, self.metric, self.axis_parameters)
            return [replace(section, csv_source="trials") for section in sections]
        match self.kind if self.measurements else None:
            case StudyKind.TRAINING:
                return measurement_sections.build_training_curve_sections(self.measurements, self.metric)
            case StudyKind.LEARNING:
                return measurement_sections.build_learning_curve_sections(self.measurements, self.metric)
            case StudyKind.STRATEGIES:
                trials_by_strategy = trial_sections.group_rows(self.trials, lambda trial: trial.series)
                return measurement_sections.build_strategy_sections(self.measurements, self.metric, trials_by_strategy)
            case StudyKind.ALGORITHMS:
                return measurement_sections.build_algorithm_sections(self.measurements, self.metric)
        return []
