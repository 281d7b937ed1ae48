"""View models for the results pages and for the overview's results card."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.utils.text import Truncator

from comordo.clients.models import Client
from comordo.results import reports
from comordo.results.experiments.analysis import ExperimentAnalysis, analyse_experiment
from comordo.results.experiments.sequential import Comparison, Estimate, VariantStatistics
from comordo.results.models import Experiment
from comordo.results.reports import ResultsSummary
from comordo.serving.catalogue_index import CatalogueIndex
from comordo.serving.placements import PlacementSettings
from dashboards.placements.presenters import describe_rule, describe_rule_in_detail
from dashboards.results.charts import METRIC_ATTRIBUTES, plot_daily_metric

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MAX_CARD_EXPERIMENTS = 3


@dataclass(frozen=True)
class VariantBar:
    """One variant's mean and interval. `scaled_interval` is the same in percent of the bar's width."""

    name: str
    value: float | None
    interval: Estimate | None = None
    scaled_interval: Estimate | None = None


@dataclass(frozen=True)
class GoalComparison:
    """Both variants' bars for one goal metric. `comparison` is None while there are too few buyers."""

    goal: Experiment.Goal
    bars: list[VariantBar]
    comparison: Comparison | None


@dataclass(frozen=True)
class SettingComparison:
    """One placement setting, as lines of text for each variant."""

    name: str
    control: list[str]
    treatment: list[str]


@dataclass(frozen=True)
class ResultsCard:
    """The context of results/card.html, on the client's overview."""

    summary: ResultsSummary
    growth: dict[str, float | None]
    chart: "Figure"
    running_analyses: list[ExperimentAnalysis]


def build_results_card(client: Client) -> ResultsCard | None:
    """Return the card for the default period, or None if that period has no impressions."""
    summary = reports.get_summary(client)
    if not summary.totals.impression_count:
        return None
    chart = plot_daily_metric(summary, select_default_metric(summary), height=150)
    running_experiments = client.experiments.filter(ended_at=None)[:MAX_CARD_EXPERIMENTS]
    return ResultsCard(summary, compute_growth(summary), chart, list(map(analyse_experiment, running_experiments)))


def select_default_metric(summary: ResultsSummary) -> str:
    """Return the metric to plot by default: revenue if there is any, else orders if there are any, else lists."""
    return "revenue" if summary.totals.revenue else "orders" if summary.totals.order_count else "lists"


def compute_growth(summary: ResultsSummary) -> dict[str, float | None]:
    """Return each metric's relative change from the previous period, or None where that is undefined."""
    growth = {}
    for metric, attribute in METRIC_ATTRIBUTES.items():
        current, previous = getattr(summary.totals, attribute), getattr(summary.previous_totals, attribute)
        growth[metric] = current / previous - 1 if previous and current is not None else None
    if summary.totals.other_revenue or summary.previous_totals.other_revenue:
        growth["revenue"] = None  # One currency's growth would misstate the total.
    return growth


def build_goal_comparisons(analysis: ExperimentAnalysis) -> list[GoalComparison]:
    """Return the comparisons of revenue and conversion, with the experiment's goal first."""
    revenue_statistics = {"Original": analysis.control, "Challenger": analysis.treatment}
    conversion_statistics = {name: statistics.to_conversions() for name, statistics in revenue_statistics.items()}
    comparisons = [
        _build_goal_comparison(Experiment.Goal.REVENUE, revenue_statistics, analysis.revenue_comparison),
        _build_goal_comparison(Experiment.Goal.CONVERSION, conversion_statistics, analysis.conversion_comparison),
    ]
    return sorted(comparisons, key=lambda comparison: comparison.goal != analysis.experiment.goal)


def compare_settings(
    control: PlacementSettings, treatment: PlacementSettings, catalogue: CatalogueIndex
) -> list[SettingComparison]:
    """Return a table row for each setting of `control` and `treatment`."""
    control_texts, treatment_texts = _describe_settings(control, catalogue), _describe_settings(treatment, catalogue)
    return [SettingComparison(name, control_texts[name], treatment_texts[name]) for name in control_texts]


def build_treatment_title(control: PlacementSettings, treatment: PlacementSettings, catalogue: CatalogueIndex) -> str:
    """Return a title for a manually edited `treatment`, from its first difference from `control`."""
    added_rules = [rule for rule in treatment.rules if rule not in control.rules]
    removed_rules = [rule for rule in control.rules if rule not in treatment.rules]
    changes = [
        *[treatment.kind.label] * (treatment.kind != control.kind),
        *[f"The {treatment.algorithm or 'live'} model"] * (treatment.algorithm != control.algorithm),
        *(describe_rule(rule, catalogue) for rule in added_rules),
        *(f"Without “{describe_rule(rule, catalogue)}”" for rule in removed_rules if not added_rules),
        *[f"{treatment.length} products"] * (treatment.length != control.length),
        *["Another way to fill up"] * (treatment.kinds[1:] != control.kinds[1:]),
    ]
    first_change, *other_changes = changes or ["The same settings"]
    return Truncator(first_change).chars(80) + (", and more" if other_changes else "")


def _build_goal_comparison(
    goal: Experiment.Goal, variants: dict[str, VariantStatistics], comparison: Comparison | None
) -> GoalComparison:
    if comparison is None:
        return GoalComparison(
            goal,
            [
                VariantBar(name, statistics.mean if statistics.customer_count else None)
                for name, statistics in variants.items()
            ],
            None,
        )
    low, high = min(mean.low for mean in comparison.means), max(mean.high for mean in comparison.means)
    bars = [
        VariantBar(name, mean.value, mean, Estimate(*(100 * (value - low) / (high - low or 1) for value in mean)))
        for name, mean in zip(variants, comparison.means, strict=True)
    ]
    return GoalComparison(goal, bars, comparison)


def _describe_settings(settings: PlacementSettings, catalogue: CatalogueIndex) -> dict[str, list[str]]:
    return {
        "Shows": [settings.kind.label],
        "Model": [settings.algorithm or "The live model"],
        "Number of products": [str(settings.length)],
        "Fills up with": [kind.label for kind in settings.kinds[1:]] or ["Nothing"],
        "Rules": [describe_rule_in_detail(rule, catalogue) for rule in settings.rules] or ["None"],
    }
