"""Forms generated from an algorithm's parameter declaration: values, search ranges and usage."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

from django import forms

from comordo.training.labels import TASK_LABELS
from comordo.training.parameters import get_supported_tasks, supports_on_orders
from dashboards.forms import PydanticForm
from dashboards.research.presenters.labels import PARAMETER_SYMBOLS, get_parameter_label
from recommender import algorithms
from recommender.parameters import Choices, Search
from recommender.tasks import AlgorithmConfig, Task

RANGE_FIELD_LABELS = {"low": "From", "high": "To", "step": "Step"}


class ParameterValuesForm(PydanticForm):
    """A field for each parameter of `algorithm`."""

    def __init__(self, algorithm: str, data: Any, initial: Mapping[str, Any]) -> None:
        super().__init__(algorithms.get_class(algorithm).Params, data, initial=dict(initial), prefix="value")
        for name, field in self.fields.items():
            field.label = get_parameter_label(name)
            field.help_text = str(field.help_text).removeprefix(f"{PARAMETER_SYMBOLS.get(name)}. ")

    def clean(self) -> None:
        """Set each empty optional parameter to None, regardless of its default."""
        self.fixed_values = {
            name: None
            for name, value in self.cleaned_data.items()
            if value in (None, "") and type(None) in get_args(self.model.model_fields[name].annotation)
        }
        super().clean()


@dataclass(frozen=True)
class ParameterRow:
    """One parameter's fields in the study form."""

    value_field: forms.BoundField
    vary_checkbox: forms.BoundField | None
    range_fields: list[forms.BoundField]
    note: str


class SearchRangesForm(forms.Form):
    """Selects the parameters to vary and their ranges. Any numeric parameter or declared `Choices` may vary."""

    axes: dict[str, Search | None]

    def __init__(
        self, algorithm: str, values_form: ParameterValuesForm, data: Any, axes: Mapping[str, Search | None]
    ) -> None:
        super().__init__(data, prefix="range")
        self.values_form, self.search_space = values_form, algorithms.get_class(algorithm).Params.get_search_space()
        for name, field in values_form.fields.items():
            search_range = axes.get(name) or self.search_space.get(name)
            if search_range or isinstance(field, forms.IntegerField):
                self.fields[name] = forms.BooleanField(required=False, initial=name in axes)
            if isinstance(field, forms.IntegerField) and not isinstance(search_range, Choices):
                for suffix in list(RANGE_FIELD_LABELS)[: 2 if search_range and search_range.log else 3]:
                    widget = forms.NumberInput({"aria-label": f"{RANGE_FIELD_LABELS[suffix]}, for {name}"})
                    self.fields[f"{name}-{suffix}"] = forms.FloatField(
                        label=RANGE_FIELD_LABELS[suffix],
                        required=False,
                        initial=getattr(search_range, suffix, None),
                        widget=widget,
                    )

    def clean(self) -> None:
        self.axes = {}
        for name in self.values_form.fields:
            if not self.cleaned_data.get(name):
                continue
            low, high, step = (self.cleaned_data.get(f"{name}-{suffix}") for suffix in RANGE_FIELD_LABELS)
            if f"{name}-low" not in self.fields:
                self.axes[name] = None
            elif low is None or high is None:
                self.add_error(name, "Say from where and to where.")
            else:
                self.axes[name] = Search(low, high, step, getattr(self.search_space.get(name), "log", False))

    def list_rows(self) -> list[ParameterRow]:
        """Return a row for each parameter, with those in the declared search space first."""
        return [
            ParameterRow(
                self.values_form[name],
                self[name] if name in self.fields else None,
                [self[f"{name}-{suffix}"] for suffix in RANGE_FIELD_LABELS if f"{name}-{suffix}" in self.fields],
                _describe_search_range(self.search_space.get(name)),
            )
            for name in sorted(
                self.values_form.fields, key=lambda name: (name not in self.search_space, name == "half_life")
            )
        ]


def _describe_search_range(search_range: Search | Choices | None) -> str:
    if isinstance(search_range, Choices):
        return f"Tries {', '.join(map(str, search_range.values))}"
    return "On a log scale" if search_range and search_range.log else ""


class ParameterUsageForm(forms.Form):
    """The task that a new parameter set serves, and whether to pin it."""

    task = forms.ChoiceField()
    on_orders = forms.BooleanField(
        label="Learn from orders",
        required=False,
        help_text="Each order counts as a history of its own. It suits “Bought together” and the cart.",
    )
    pinned = forms.BooleanField(
        label="Pin", required=False, help_text="Every training uses these for the task, whatever tuning finds."
    )

    def __init__(self, task: Task, config: AlgorithmConfig, data: Any) -> None:
        super().__init__(data, initial={"task": task.value, "on_orders": config.on_orders})
        supported_tasks = get_supported_tasks(config.algorithm)
        self.fields["task"] = forms.ChoiceField(choices={task.value: TASK_LABELS[task] for task in supported_tasks})
        if not supports_on_orders(config.algorithm):
            del self.fields["on_orders"]
