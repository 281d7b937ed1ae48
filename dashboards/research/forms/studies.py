"""The form that starts a study. Its subforms together produce one `StudyConfig`."""

from typing import Any

from django import forms

from comordo.clients.models import Client
from comordo.core.errors import ApplicationError
from comordo.shop.aggregates.stats import get_stats
from comordo.training.labels import TASK_LABELS
from comordo.training.parameters import get_best_config, get_supported_tasks
from comordo.training.studies.config import DEFAULT_STRATEGY, GAMMA_ONLY_STRATEGY, SEARCH_KINDS, StudyConfig, StudyKind
from dashboards.forms import PydanticForm
from dashboards.research.forms.parameters import ParameterValuesForm, SearchRangesForm
from dashboards.research.presenters.labels import METRIC_LABELS, STUDY_TYPES
from recommender import RecommenderError, algorithms
from recommender.evaluation import Filters
from recommender.evaluation.metrics import LIST_METRICS
from recommender.tasks import Task
from recommender.tuning import strategies

DEFAULT_ALGORITHM = "katz-eig"
DATA_FIELDS = ("split", "validation_share", "test_share", "seed")
FILTER_LABELS = {
    "max_users": "Most customers",
    "max_items": "Most products",
    "min_items_per_user": "Fewest products per customer",
    "min_users_per_item": "Fewest customers per product",
}
FIELD_TEXTS = {
    "trials": ("Most trials", "For each search. Empty gives the strategy's own budget."),
    "seconds": ("Most seconds", "It stops after the trial that passes this time."),
    "pin": ("Pin the result", "Every training then uses it for this task."),
    "repeats": ("Repeats", "The spread is the standard deviation over these."),
    "list_length": ("List length", "Longer lists find more, and are less precise. Tuning always uses ten."),
    "iterations": ("Most iterations", ""),
    "validation_share": ("Validation, %", "Chooses parameters."),
    "test_share": ("Test, %", "Judges them. The rest is for training."),
    "seed": ("Seed", "For samples, random splits and strategies."),
}


def list_study_algorithms(kind: StudyKind) -> list[str]:
    """Return the names of the algorithms that a study of `kind` can run."""
    parameter_classes = {name: algorithms.get_class(name).Params for name in algorithms.list_names()}
    if kind == StudyKind.TRAINING:
        return [
            name for name, parameter_class in parameter_classes.items() if "iterations" in parameter_class.model_fields
        ]
    if kind in SEARCH_KINDS:
        min_axis_count = 2 if kind == StudyKind.SURFACE else 1
        return [
            name
            for name, parameter_class in parameter_classes.items()
            if len(parameter_class.get_search_space()) >= min_axis_count
        ]
    return [name for name in parameter_classes if Task.PERSONAL in get_supported_tasks(name)]


def list_strategies(algorithm: str) -> list[str]:
    """Return the names of the search strategies that can be compared for `algorithm`."""
    return (
        sorted([*strategies.list_strategy_names(), GAMMA_ONLY_STRATEGY])
        if algorithm == "link-analysis"
        else strategies.list_strategy_names()
    )


def build_default_config(client: Client, kind: StudyKind, algorithm: str) -> StudyConfig:
    """Return a config for a study of `kind` that is useful without any edits."""
    if kind in (StudyKind.LEARNING, StudyKind.ALGORITHMS):
        algorithm_names = ["katz-eig", "link-analysis", "popular"]
        if kind == StudyKind.LEARNING:
            return StudyConfig(kind=kind, compared_methods=algorithm_names)
        return StudyConfig(
            kind=kind,
            compared_methods=[*algorithm_names, "ease", "item-knn"],
            strategy="bayesian",
            trials=15,
            repeats=2,
        )
    task, has_times = get_supported_tasks(algorithm)[0], get_stats(client).first is not None
    names = [
        name for name in algorithms.get_class(algorithm).Params.get_search_space() if has_times or name != "half_life"
    ]
    names.sort(key=lambda name: name == "half_life")
    axes = dict.fromkeys(names if kind == StudyKind.SEARCH else names[:2])
    base_parameters = get_best_config(client, algorithm, task).params
    if kind in (StudyKind.SURFACE, StudyKind.STRATEGIES):
        # A search that starts at the known best would not exercise its strategy.
        base_parameters = {name: value for name, value in base_parameters.items() if name not in axes}
    return StudyConfig(
        kind=kind,
        algorithm=algorithm,
        task=task,
        base_parameters=base_parameters,
        axes=axes,
        strategy=DEFAULT_STRATEGY,
        compared_methods=list_strategies(algorithm),
    )


class StudyForm:
    """Combines the subforms of a study. `initial_config` provides their initial values."""

    config: StudyConfig

    def __init__(self, initial_config: StudyConfig, data: Any = None) -> None:
        self.initial_config, self.error_message = initial_config, ""
        kind, algorithm, initial = initial_config.kind, initial_config.algorithm, initial_config.model_dump(mode="json")
        self.options_form = _build_options_form(initial_config, STUDY_TYPES[kind].fields, data, initial)
        self.split_form = _build_options_form(initial_config, DATA_FIELDS, data, initial)
        self.filters_form = PydanticForm(Filters, data, initial=initial["filters"])
        for name, field in self.filters_form.fields.items():
            field.label = FILTER_LABELS.get(name, name)
            field.help_text = "A random sample. Empty keeps all." if name.startswith("max") else ""
        self.values_form = ParameterValuesForm(algorithm, data, initial_config.base_parameters) if algorithm else None
        self.ranges_form = None
        if self.values_form and kind == StudyKind.TRAINING:
            del self.values_form.fields["iterations"]
        elif self.values_form:
            self.ranges_form = SearchRangesForm(algorithm, self.values_form, data, initial_config.axes or {})

    def is_valid(self) -> bool:
        """Validate the subforms and the combined config. Set `config` on success, and `error_message` on failure."""
        subforms = [
            subform
            for subform in (self.options_form, self.split_form, self.filters_form, self.values_form, self.ranges_form)
            if subform
        ]
        if any(subform.errors for subform in subforms):
            self.error_message = "Something below needs correcting."
            return False
        cleaned_values = self.options_form.cleaned_data | self.split_form.cleaned_data
        try:
            self.config = StudyConfig.parse_values(
                {name: value for name, value in cleaned_values.items() if value not in (None, "")}
                | {
                    "kind": self.initial_config.kind,
                    "algorithm": self.initial_config.algorithm,
                    "filters": self.filters_form.value,
                }
                | {"base_parameters": self.values_form.value.model_dump(mode="json") if self.values_form else {}}
                | {"axes": self.ranges_form.axes if self.ranges_form else None}
            )
            self.config.check_consistency()
        except (ApplicationError, RecommenderError) as error:
            self.error_message = str(error)
        return not self.error_message


def _build_options_form(
    initial_config: StudyConfig, names: tuple[str, ...], data: Any, initial: dict[str, Any]
) -> forms.Form:
    """Return a form for the `StudyConfig` fields in `names`."""
    form = PydanticForm(
        StudyConfig, data, initial=initial, fixed_values={"kind": initial_config.kind}, field_names=names
    )
    for name in names:
        if name in FIELD_TEXTS:
            form.fields[name].label, form.fields[name].help_text = FIELD_TEXTS[name]
        else:
            form.fields[name] = _build_choice_field(initial_config, name)
    form.order_fields(names)
    return form


def _build_choice_field(initial_config: StudyConfig, name: str) -> forms.Field:
    """Return the choice field for the `StudyConfig` field `name`: metric, task, methods, split or strategy."""
    kind = initial_config.kind
    match name:
        case "metric":
            metrics = {key: text for key, text in METRIC_LABELS.items() if kind in SEARCH_KINDS or key in LIST_METRICS}
            return forms.ChoiceField(choices=metrics, help_text="The thesis uses F1.")
        case "task":
            return forms.ChoiceField(
                choices={task.value: TASK_LABELS[task] for task in get_supported_tasks(initial_config.algorithm)}
            )
        case "compared_methods":
            label, names = (
                ("Strategies", list_strategies(initial_config.algorithm))
                if kind == StudyKind.STRATEGIES
                else ("Algorithms", list_study_algorithms(kind))
            )
            return forms.MultipleChoiceField(
                label=label, required=False, choices={name: name for name in names}, widget=forms.CheckboxSelectMultiple
            )
        case "split":
            default_label = "The latest weeks" if kind in SEARCH_KINDS else "By time, if possible"
            choices = {"": default_label, "time": "By time", "random": "At random"}
            help_text = "The thesis splits at random, which lets a model see the future."
            return forms.ChoiceField(choices=choices, required=False, help_text=help_text)
    label, blank_choice = {
        StudyKind.SURFACE: ("Draw the path of", {"": "No search"}),
        StudyKind.ALGORITHMS: ("Tune each with", {"": "No tuning"}),
    }.get(kind, ("Strategy", {}))
    choices = blank_choice | {
        name: name for name in strategies.list_strategy_names() if kind == StudyKind.SEARCH or name != "grid"
    }
    return forms.ChoiceField(label=label, choices=choices, required=not blank_choice)
