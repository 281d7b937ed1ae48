"""Forms for filtering results, setting the attribution window and starting an experiment."""

from typing import Any, get_args

from django import forms
from django.http import QueryDict

from comordo.clients.models import Client
from comordo.core.errors import ApplicationError
from comordo.results.attribution.state import WINDOW_DAYS_RANGE
from comordo.results.csv_export import Breakdown
from comordo.results.experiments.lifecycle import NO_MODEL_MESSAGE, uses_model
from comordo.results.models import Experiment
from comordo.results.reports import DEFAULT_PERIOD_DAYS, MAX_PERIOD_DAYS, Period
from comordo.serving.context import ServingContext
from comordo.serving.models import Kind
from comordo.serving.placements import PlacementSettings, list_scoring_algorithms
from dashboards.results.charts import METRIC_TITLES


class FilterForm(forms.Form):
    """The results page's query parameters. An invalid one gets an error, and falls back to its default."""

    start = forms.DateField(label="First day", required=False)
    end = forms.DateField(label="Last day", required=False)
    days = forms.IntegerField(required=False, min_value=1, max_value=MAX_PERIOD_DAYS)
    placement = forms.SlugField(required=False, max_length=50)
    show = forms.ChoiceField(required=False, choices=[(name, name) for name in METRIC_TITLES])
    by = forms.ChoiceField(required=False, choices=[(name, name) for name in get_args(Breakdown)])

    def __init__(self, client: Client, data: QueryDict) -> None:
        super().__init__(data)
        self.client, self.period = client, Period.for_client(client)
        self.full_clean()

    def clean(self) -> None:
        values = self.cleaned_data
        try:
            days = values.get("days") or DEFAULT_PERIOD_DAYS
            self.period = Period.for_client(self.client, values.get("start"), values.get("end"), days)
        except ApplicationError as error:
            raise forms.ValidationError(str(error)) from error

    def get_value(self, name: str, default: str = "") -> Any:
        """Return the cleaned value of the field `name`, or `default` if it is empty or invalid."""
        return self.cleaned_data.get(name) or default


class WindowForm(forms.Form):
    """The length of the attribution window."""

    days = forms.IntegerField(min_value=WINDOW_DAYS_RANGE[0], max_value=WINDOW_DAYS_RANGE[-1])


class ExperimentForm(forms.Form):
    """Configures an experiment. `against` selects the treatment's type, and `like` the placement to copy."""

    placement = forms.ChoiceField(label="Placement")
    against = forms.ChoiceField(
        choices=[(name, name) for name in ("best-sellers", "settings", "model", "copy")], initial="best-sellers"
    )
    algorithm = forms.ChoiceField(label="Model", required=False)
    like = forms.ChoiceField(label="Placement to copy", required=False)
    share = forms.TypedChoiceField(
        label="Customers who get the challenger",
        coerce=int,
        choices=[(50, "Half (quickest)"), (25, "A quarter"), (10, "One in ten (slowest)")],
        help_text="A small share risks less, but takes up to three times as long.",
    )
    goal = forms.ChoiceField(
        label="The winner is the one with the highest",
        choices=Experiment.Goal.choices,
        help_text="Counting buyers gives an answer sooner, but ignores how much they spend.",
    )

    def __init__(self, serving_context: ServingContext, data: QueryDict | None, placement: str = "") -> None:
        super().__init__(data, initial={"placement": placement, "like": Kind.TRENDING})
        self.placements = serving_context.placements
        running_experiments = serving_context.client.experiments.filter(ended_at=None)
        self.placements_under_test = set(running_experiments.values_list("placement", flat=True))
        choices_by_field = {
            "placement": [
                (name, f"{name} (in an experiment)" if name in self.placements_under_test else name)
                for name in sorted(self.placements, key=lambda name: name in self.placements_under_test)
            ],
            "like": [(name, name) for name in self.placements],
            "algorithm": [(name, name) for name in list_scoring_algorithms()],
        }
        for field_name, choices in choices_by_field.items():
            self.fields[field_name].choices = choices  # type: ignore[attr-defined]

    def clean(self) -> None:
        if self.errors:
            return
        values, control = self.cleaned_data, self.control_settings
        if values["placement"] in self.placements_under_test:
            self.add_error("placement", "An experiment is already running here. End that one first.")
        elif values["against"] == "model" and not values["algorithm"]:
            self.add_error("algorithm", "Choose a model.")
        elif values["against"] == "model" and not uses_model(control):
            self.add_error("algorithm", NO_MODEL_MESSAGE.format(placement=control.name))
        elif values["against"] == "copy" and not values["like"]:
            self.add_error("like", "Choose a placement.")
        elif values["against"] != "settings" and self.build_treatment()[0].model_dump() == control.model_dump():
            self.add_error(None, f"That is what {control.name} shows already. Choose another challenger.")

    @property
    def control_settings(self) -> PlacementSettings:
        return self.placements[self.cleaned_data["placement"]]

    def build_treatment(self) -> tuple[PlacementSettings, str]:
        """Return the treatment's settings and title. Best-sellers and another model keep the control's rules."""
        values, control_values = self.cleaned_data, self.control_settings.model_dump()
        if values["against"] == "best-sellers":
            overrides = {"kind": Kind.POPULAR, "fallbacks": (), "algorithm": None}
            return PlacementSettings(**control_values | overrides), "Best-sellers"
        if values["against"] == "model":
            algorithm = values["algorithm"]
            return PlacementSettings(**control_values | {"algorithm": algorithm}), f"The {algorithm} model"
        source = self.placements[values["like"]]
        treatment = PlacementSettings(**source.model_dump() | {"name": control_values["name"]})
        return treatment, f"The settings of {source.name}"
