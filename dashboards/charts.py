"""Plotly figures in the dashboard's theme. Render one with `{% figure fig "description" %}`.

static/figures.js sets the text and grid colours, which depend on the light or dark colour scheme.
"""

from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

DAY_MILLISECONDS = 86_400_000  # the unit of a date axis is a millisecond
MAX_DAILY_TICK_DAYS = 8
GUIDE_COLOUR = "rgb(138,141,160)"  # visible in both the light and the dark theme
COLOURS = ["#5b5bd6", "#12a594", "#f0883e", "#d6409f", "#0d8ce0", "#8aa61c", "#e5484d", "#8e4ec6", "#a18072", "#7c8595"]
SEQUENTIAL_COLOUR_SCALE = [[0, "#eef0ff"], [0.35, "#a5a9f2"], [0.7, "#5b5bd6"], [1, "#1f1d63"]]

_AXIS_DEFAULTS = {"automargin": True, "zeroline": False, "title": {"standoff": 10}}
PLOTLY_TEMPLATE = {
    "layout": {
        "colorway": COLOURS,
        "colorscale": {"sequential": SEQUENTIAL_COLOUR_SCALE},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "xaxis": {**_AXIS_DEFAULTS, "showgrid": False},
        "yaxis": _AXIS_DEFAULTS,
        "barcornerradius": 3,
    }
}


def build_figure(*traces: dict[str, Any], height: int = 320, **layout: Any) -> "Figure":
    """Return a themed figure of `traces`. `height` is in pixels, and `layout` overrides the template."""
    from plotly.graph_objects import Figure

    return Figure(data=traces, layout={"template": PLOTLY_TEMPLATE, "height": height, **layout})


def escape_label(text: str) -> str:
    """Return `text` escaped for use in a label, where Plotly would interpret HTML tags and `%{...}`."""
    return escape(text, quote=False).replace("%", "&#37;")


def get_colour(index: int) -> str:
    """Return the colour of the series at `index`, cycling through `COLOURS`."""
    return COLOURS[index % len(COLOURS)]


def build_daily_ticks(day_count: int, tick_format: str) -> dict[str, Any]:
    """Return date axis options for one tick per day if `day_count` is small, where Plotly would label hours."""
    return {"dtick": DAY_MILLISECONDS, "tickformat": tick_format} if day_count <= MAX_DAILY_TICK_DAYS else {}


def build_guide_line(axis: str, value: float, **line_style: Any) -> dict[str, Any]:
    """Return a line shape across the whole plot, where `axis` ("x" or "y") equals `value`."""
    other_axis = "y" if axis == "x" else "x"
    extent = {f"{other_axis}ref": "paper", f"{other_axis}0": 0, f"{other_axis}1": 1}
    line = {"color": GUIDE_COLOUR, "width": 1, **line_style}
    return {"type": "line", "line": line, f"{axis}0": value, f"{axis}1": value, **extent}
