"""Plotly charts of the daily metrics and of an experiment's lift."""

from typing import TYPE_CHECKING, Any

from comordo.results.experiments.analysis import analyse_experiment_by_day
from comordo.results.models import Experiment
from comordo.results.reports import ResultsSummary
from dashboards.charts import COLOURS, build_daily_ticks, build_figure, build_guide_line, escape_label

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# Both are keyed by the values of the `show` query parameter.
METRIC_TITLES = {"revenue": "Credited revenue", "orders": "Orders", "click_rate": "Click rate", "lists": "Lists shown"}
METRIC_ATTRIBUTES = {
    "revenue": "revenue",
    "orders": "order_count",
    "click_rate": "click_rate",
    "lists": "impression_count",
}
BAND_COLOUR = "rgba(110,110,230,0.2)"


def plot_daily_metric(summary: ResultsSummary, metric: str, height: int = 280) -> "Figure":
    """Return a chart of `metric`, a key of `METRIC_ATTRIBUTES`, for each day of `summary`."""
    daily_metrics = summary.daily_metrics.values()
    values = [getattr(metrics, METRIC_ATTRIBUTES[metric]) for metrics in daily_metrics]
    trace: dict[str, Any] = {
        "x": list(summary.daily_metrics),
        "y": values,
        "customdata": [
            [metrics.revenue, metrics.order_count, metrics.click_count, metrics.impression_count]
            for metrics in daily_metrics
        ],
        "hovertemplate": "<b>%{x|%a %-d %b %Y}</b>"
        f"<br>Credited: %{{customdata[0]:,.2f}} {escape_label(summary.currency)}"
        "<br>Orders: %{customdata[1]:,}<br>Clicks: %{customdata[2]:,}<br>Lists: %{customdata[3]:,}<extra></extra>",
    }
    yaxis: dict[str, Any] = {"fixedrange": True, "rangemode": "nonnegative", "ticklabelstandoff": 6}
    if metric == "click_rate":
        trace |= {"type": "scatter", "mode": "lines+markers", "marker": {"size": 5}}
        yaxis |= {"tickformat": ".1~%", "rangemode": "tozero"}
    else:
        trace |= {"type": "bar"}
        if max(values) < 5:
            yaxis |= {"range": [0, 5], "dtick": 1}
    xaxis = _build_date_axis(len(values))
    return build_figure(trace, height=height, bargap=0.25, hovermode="x", xaxis=xaxis, yaxis=yaxis)


def plot_daily_lift(experiment: Experiment) -> "Figure | None":
    """Return a chart of the lift and its interval by day, or None if fewer than two days have a lift."""
    lifts = {day: analysis.lift for day, analysis in analyse_experiment_by_day(experiment).items() if analysis.lift}
    if len(lifts) < 2:
        return None
    days, (values, lows, highs) = list(lifts), zip(*lifts.values(), strict=True)
    band_edge = {"type": "scatter", "mode": "lines", "x": days, "line": {"width": 0}, "hoverinfo": "skip"}
    lift_line = {
        "type": "scatter",
        "mode": "lines",
        "x": days,
        "y": values,
        "customdata": list(zip(lows, highs, strict=True)),
        "line": {"color": COLOURS[0], "width": 2.5},
        "hovertemplate": "<b>%{x|%a %-d %b}</b><br>%{y:+.1%}, between %{customdata[0]:+.1%} and %{customdata[1]:+.1%}"
        "<extra></extra>",
    }
    # The first days' intervals are so wide that they would flatten the rest.
    max_distance = 2 * (highs[-1] - lows[-1])
    y_min = min(max(min(lows), values[-1] - max_distance), -max_distance / 10)
    y_max = max(min(max(highs), values[-1] + max_distance), max_distance / 10)
    return build_figure(
        band_edge | {"y": lows},
        band_edge | {"y": highs, "fill": "tonexty", "fillcolor": BAND_COLOUR},
        lift_line,
        height=260,
        showlegend=False,
        hovermode="x",
        shapes=[build_guide_line("y", 0, width=1.5, dash="dash")],
        xaxis=_build_date_axis((days[-1] - days[0]).days + 1),
        yaxis={
            "fixedrange": True,
            "tickformat": "+.0%",
            "labelalias": {"+0%": "0%"},
            "ticklabelstandoff": 6,
            "range": [y_min, y_max],
        },
    )


def _build_date_axis(day_count: int) -> dict[str, Any]:
    tick_format = "%-d %b" if day_count < 200 else "%b %Y"
    axis = {"fixedrange": True, "type": "date", "ticklabelstandoff": 4, "tickformat": tick_format}
    return axis | build_daily_ticks(day_count, tick_format)
