"""Charts of curves and comparisons. Bands and error bars are one standard deviation."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from comordo.training.studies.measurements import Measurement
from dashboards.charts import build_figure, escape_label, get_colour

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

LOG_AXIS = {"type": "log", "dtick": "D2", "minorloglabels": "complete"}


def plot_curves(
    measurements: Sequence[Measurement], x_key: str, y_key: str, xaxis: dict[str, Any], yaxis: dict[str, Any]
) -> "Figure":
    """Return a line of `y_key` against `x_key` for each name in `measurements`."""
    traces: list[dict[str, Any]] = []
    names = list(dict.fromkeys(measurement.name for measurement in measurements))
    for index, name in enumerate(names):
        points = [measurement for measurement in measurements if measurement.name == name]
        x_values = [measurement.values[x_key] for measurement in points]
        y_values = [measurement.values[y_key] for measurement in points]
        if any(measurement.deviations.get(y_key) for measurement in points):
            high, low = (
                [measurement.values[y_key] + sign * measurement.deviations[y_key] for measurement in points]
                for sign in (1, -1)
            )
            band = {
                "x": x_values + x_values[::-1],
                "y": high + low[::-1],
                "fill": "toself",
                "fillcolor": get_colour(index),
            }
            traces.append(
                band | {"mode": "none", "opacity": 0.18, "hoverinfo": "skip", "showlegend": False, "legendgroup": name}
            )
        line = {"name": name, "legendgroup": name, "mode": "lines+markers", "line": {"color": get_colour(index)}}
        traces.append({"x": x_values, "y": y_values, **line})
    yaxis = {"hoverformat": ".4~g", **yaxis}
    return build_figure(*traces, height=340, xaxis=xaxis, yaxis=yaxis, showlegend=len(names) > 1, hovermode="x unified")


def plot_bars(
    measurements: Sequence[Measurement],
    value_key: str,
    title: str,
    is_log_scale: bool = False,
    colours: Sequence[str] = (),
) -> "Figure":
    """Return a bar of `value_key` for each measurement. A log scale has no zero baseline, so it gets markers."""
    colours = colours or [get_colour(index) for index in range(len(measurements))]
    trace = {
        "y": [measurement.name for measurement in measurements],
        "x": [measurement.values.get(value_key) for measurement in measurements],
        "error_x": _build_error_bars(measurements, value_key),
        "hovertemplate": "%{y}: %{x:.4g}<extra></extra>",
    }
    if is_log_scale:
        trace |= {"mode": "markers", "marker": {"color": colours, "size": 12}}
    else:
        trace |= {"type": "bar", "orientation": "h", "marker": {"color": colours}}
    return build_figure(
        trace,
        height=80 + 32 * len(measurements),
        xaxis={"title": title, "showgrid": True, **(LOG_AXIS if is_log_scale else {})},
        yaxis={"autorange": "reversed", "showgrid": is_log_scale, "ticklabelstandoff": 6},
        bargap=0.35,
    )


def plot_trade_off(measurements: Sequence[Measurement], time_key: str, metric: str, title: str) -> "Figure":
    """Return a scatter plot of `metric` against the duration `time_key`."""
    traces = (
        {
            "name": measurement.name,
            "x": [measurement.values[time_key]],
            "y": [measurement.values[metric]],
            "mode": "markers",
            "marker": {"color": get_colour(index), "size": 13},
            "error_y": _build_error_bars([measurement], metric),
            "hovertemplate": f"{measurement.name}: %{{y:.4f}} in %{{x:.3g}} s<extra></extra>",
        }
        for index, measurement in enumerate(measurements)
    )
    return build_figure(*traces, xaxis={"title": "Seconds, on a log scale", **LOG_AXIS}, yaxis={"title": title})


def plot_grouped_bars(
    groups: Mapping[str, Sequence[Measurement]], value_key: str, title: str, is_log_scale: bool = False
) -> "Figure":
    """Return bars of `value_key` for each algorithm, grouped by the client slugs that key `groups`."""
    traces = []
    for index, algorithm in enumerate(
        sorted({measurement.name for measurements in groups.values() for measurement in measurements})
    ):
        measurements_by_client = {
            client_slug: measurement
            for client_slug, measurements in groups.items()
            for measurement in measurements
            if measurement.name == algorithm
        }
        traces.append(
            {
                "type": "bar",
                "name": algorithm,
                "x": [escape_label(client_slug) for client_slug in measurements_by_client],
                "y": [measurement.values.get(value_key) for measurement in measurements_by_client.values()],
                "error_y": _build_error_bars(list(measurements_by_client.values()), value_key),
                "marker": {"color": get_colour(index)},
            }
        )
    yaxis = {"title": title, "hoverformat": ".4~g", **(LOG_AXIS if is_log_scale else {})}
    return build_figure(*traces, xaxis={"type": "category"}, yaxis=yaxis, showlegend=True, bargroupgap=0.08)


def _build_error_bars(measurements: Sequence[Measurement], value_key: str) -> dict[str, Any]:
    deviations = [measurement.deviations.get(value_key) or None for measurement in measurements]
    return {"array": deviations, "visible": any(deviations), "color": "#8b8fa3", "thickness": 1.5, "width": 4}
