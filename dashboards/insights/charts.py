"""Plotly charts of sales over time, and of the data analysis in Hietala (2015), chapter 5."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from comordo.clients.models import Client
from comordo.insights.sales import MEASURES, RECENT_DAYS, SalesSeries, get_sales_series
from comordo.shop.models import Product
from dashboards.charts import COLOURS, GUIDE_COLOUR, build_daily_ticks, build_figure, build_guide_line, escape_label
from recommender.analysis.results import TARGET_REACH, BinnedMatrix, Histogram, Reach

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# These colours are visible in both the light and the dark theme.
BORDER_COLOUR = "rgb(18,190,160)"
HEAT_COLOURS = [
    "rgba(110,110,230,0.16)",
    "rgba(110,110,230,0.5)",
    "rgba(104,92,226,0.95)",
    "rgb(214,64,159)",
    "rgb(247,150,60)",
]
MIN_LABELLED_BLOCK_SHARE = 0.025
HOVER_HEADINGS = {"day": "%{x|%a %-d %b %Y}", "week": "Week of %{x|%-d %b %Y}", "month": "%{x|%B %Y}"}
MIN_PERIOD_DAYS = {"day": 1, "week": 7, "month": 28}


def plot_histogram(
    histogram: Histogram, y_title: str, x_title: str, *, logarithmic: bool, colour_index: int
) -> "Figure":
    """Return a bar chart of `histogram`, with both axes logarithmic if `logarithmic`."""
    bin_labels = [f"{low:,}" if high == low + 1 else f"{low:,}–{high - 1:,}" for low, high in pairwise(histogram.edges)]
    bars = {
        "type": "bar",
        "x": bin_labels if logarithmic else [(low + high - 1) / 2 for low, high in pairwise(histogram.edges)],
        "y": histogram.counts,
        "customdata": bin_labels,
        "marker": {"color": COLOURS[colour_index]},
        "hovertemplate": f"{y_title}: %{{y:,}}<br>{x_title}: %{{customdata}}<extra></extra>",
    }
    category_axis = {
        "type": "category",
        "tickvals": bin_labels,
        "ticktext": [f"{low:,}" for low in histogram.edges[:-1]],
    }
    log_axis = (
        {"type": "log", "dtick": 1, "range": [-0.3, np.log10(max(histogram.counts)) + 0.2]} if logarithmic else {}
    )
    return build_figure(
        bars,
        height=240,
        bargap=0.12,
        hovermode="x",
        xaxis={"title": {"text": x_title}, **(category_axis if logarithmic else {"type": "linear"})},
        yaxis={"title": {"text": y_title}, **log_axis},
    )


def plot_reach_curve(reach: Reach) -> "Figure":
    """Return the share of customers reached by the top n products, with `TARGET_REACH` marked."""
    curve = {
        "type": "scatter",
        "mode": "lines",
        "x": reach.items,
        "y": reach.shares,
        "fill": "tozeroy",
        "fillcolor": "rgba(110,110,230,0.12)",
        "hovertemplate": "The top %{x:,} reach %{y:.1%} of the customers<extra></extra>",
    }
    target_marker = {
        "type": "scatter",
        "mode": "markers+text",
        "x": [reach.needed],
        "y": [reach.shares[reach.items.index(reach.needed)]],
        "text": [f"{TARGET_REACH:.0%} at {reach.needed:,}"],
        "textposition": "top left" if reach.needed**2 > reach.items[-1] else "bottom right",
        "marker": {"size": 9, "color": COLOURS[2]},
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    return build_figure(
        curve,
        target_marker,
        showlegend=False,
        hovermode="x",
        shapes=[build_guide_line("x", reach.needed, dash="dash"), build_guide_line("y", TARGET_REACH, dash="dash")],
        xaxis={"title": {"text": "Most popular products"}, "type": "log", "dtick": 1},
        yaxis={"title": {"text": "Customers reached"}, "tickformat": ".0%", "range": [0, 1.04]},
    )


def plot_eigenvalues(values: list[float], cluster_count: int) -> "Figure":
    """Return a scatter plot of `values`, with the first `cluster_count` highlighted."""
    points = {
        "type": "scatter",
        "mode": "markers",
        "x": list(range(1, len(values) + 1)),
        "y": values,
        "marker": {
            "size": 9,
            "color": [COLOURS[0] if index < cluster_count else GUIDE_COLOUR for index in range(len(values))],
        },
        "hovertemplate": "Eigenvalue %{x}: %{y:.4f}<extra></extra>",
    }
    return build_figure(
        points,
        hovermode="x",
        shapes=[build_guide_line("x", cluster_count + 0.5, dash="dash")],
        xaxis={"title": {"text": "Smallest first"}, "tick0": 0, "dtick": 2},
        yaxis={"title": {"text": "Eigenvalue"}},
    )


def plot_matrix(
    matrix: BinnedMatrix, row_title: str, column_title: str, block_labels: list[str], height: int = 440
) -> "Figure":
    """Return a heat map of `matrix`. An axis with several blocks gets borders and `block_labels`."""
    counts = np.array(matrix.counts)
    row_text, column_text = _format_bin_range(matrix.row_step, "y"), _format_bin_range(matrix.column_step, "x")
    heatmap = {
        "type": "heatmap",
        "z": counts.astype(np.min_scalar_type(counts.max())),
        "x0": (matrix.column_step + 1) / 2,
        "dx": matrix.column_step,
        "y0": (matrix.row_step + 1) / 2,
        "dy": matrix.row_step,
        "zmin": 0,
        "showscale": False,
        "hovertemplate": f"<b>Interactions: %{{z:,}}</b><br>Rows: {row_text}<br>Columns: {column_text}<extra></extra>",
        **_build_heat_scale(counts),
    }
    borders = [
        build_guide_line(axis, float(edge) + 0.5, color=BORDER_COLOUR, width=1.5)
        for axis, sizes in (("y", matrix.row_sizes), ("x", matrix.column_sizes))
        for edge in np.cumsum(sizes)[:-1]
    ]
    return build_figure(
        heatmap,
        height=height,
        shapes=borders,
        xaxis=_build_matrix_axis(column_title, matrix.column_sizes, block_labels, is_vertical=False),
        yaxis=_build_matrix_axis(row_title, matrix.row_sizes, block_labels, is_vertical=True),
    )


def _format_bin_range(bin_width: int, axis: str) -> str:
    return f"number %{{{axis}:,.0f}}" if bin_width == 1 else f"{bin_width:,} around number %{{{axis}:,.0f}}"


def _build_heat_scale(counts: np.ndarray) -> dict[str, Any]:
    """Return a logarithmic colour scale over the non-zero `counts`, without outliers. Empty cells are transparent."""
    low, high = np.quantile(counts[counts > 0], [0.05, 0.998])
    high = max(high, 6 * low)
    stops = np.geomspace(low, high, len(HEAT_COLOURS)) / high
    colours = HEAT_COLOURS[2:3] * len(HEAT_COLOURS) if counts.max() == 1 else HEAT_COLOURS
    scale = [[0, "rgba(110,110,230,0)"], *zip([*stops[:-1].tolist(), 1], colours, strict=True)]
    return {"zmax": high, "colorscale": scale}


def _build_matrix_axis(title: str, sizes: list[int], block_labels: list[str], *, is_vertical: bool) -> dict[str, Any]:
    axis_range = [0.5, sum(sizes) + 0.5]
    axis = {
        "title": {"text": title},
        "range": axis_range[::-1] if is_vertical else axis_range,
        "showgrid": False,
        "showline": True,
        "mirror": True,
        "tickangle": -90 if is_vertical and len(sizes) > 1 and len(block_labels[0]) > 2 else 0,
    }
    if len(sizes) > 1:
        block_centres = np.cumsum(sizes) - np.array(sizes) / 2 + 0.5
        labelled_blocks = [block for block, size in enumerate(sizes) if size >= MIN_LABELLED_BLOCK_SHARE * sum(sizes)]
        axis |= {
            "tickvals": block_centres[labelled_blocks].tolist(),
            "ticktext": [block_labels[block] for block in labelled_blocks],
        }
    return axis


@dataclass(frozen=True)
class SalesChart:
    """The context of insights/sales.html."""

    sales: SalesSeries
    metric: str
    figure: "Figure"
    recent_days: int = RECENT_DAYS


def build_sales_chart(client: Client, product: Product | None = None) -> SalesChart | None:
    """Return a chart of the units of `product`, or else of revenue (orders without prices). None without sales."""
    if (sales := get_sales_series(client, product)) is None:
        return None
    metric = "units" if product else "revenue" if sales.has_revenue else "orders"
    revenue_text = f"<br>Revenue: %{{customdata[2]:,.0f}} {escape_label(sales.currency)}" if sales.has_revenue else ""
    count_text = "<br>Orders: %{customdata[0]:,}<br>Units: %{customdata[1]:,}"
    full_period_days = MIN_PERIOD_DAYS[sales.granularity]
    bars = {
        "type": "bar",
        "x": sales.periods["start"].to_list(),
        "y": sales.periods[metric].to_list(),
        "customdata": sales.periods.select(MEASURES).rows(),
        "marker": {"opacity": [1 if days >= full_period_days else 0.4 for days in sales.periods["days"]]},
        "hovertext": ["" if days >= full_period_days else " (part of it)" for days in sales.periods["days"]],
        "hovertemplate": f"<b>{HOVER_HEADINGS[sales.granularity]}</b>"
        f"%{{hovertext}}{revenue_text}{count_text}<extra></extra>",
    }
    axes: dict[str, Any] = {
        "xaxis": {"fixedrange": True, "type": "date"},
        "yaxis": {"fixedrange": True, "ticksuffix": " "},
    }
    if sales.granularity == "day":
        axes["xaxis"] |= build_daily_ticks(sales.periods.height, "%-d %b %Y")
    return SalesChart(sales, metric, build_figure(bars, height=250, bargap=0.25, **axes))
