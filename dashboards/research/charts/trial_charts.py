"""Charts of one algorithm's trials: surfaces, slices and a search's progress."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from comordo.training.models import Trial
from comordo.training.studies.config import sort_by_declaration
from comordo.training.studies.measurements import find_improving_trials, to_objective_value
from dashboards.charts import COLOURS, build_figure
from dashboards.research.charts.measurement_charts import LOG_AXIS
from dashboards.research.presenters.labels import format_parameter, get_metric_label, get_parameter_label
from recommender import algorithms

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MAX_MARKERS = 1000
# Brighter is better, in both the light and the dark theme.
METRIC_COLOUR_SCALE = [[0, "#2c2870"], [0.4, "#5b5bd6"], [0.75, "#19b3a0"], [1, "#f4e46a"]]
PATH_COLOUR = "#f0603e"
BEST_MARKER = {"color": PATH_COLOUR, "symbol": "star", "size": 17, "line": {"color": "#fff", "width": 1.5}}


def list_varied_parameters(trials: Sequence[Trial]) -> list[str]:
    """Return the names of the parameters that differ among `trials`, with `half_life` last."""
    first_parameters = trials[0].parameters
    names = [
        name
        for name in first_parameters
        if any(trial.parameters.get(name) != first_parameters[name] for trial in trials)
    ]
    return sorted(sort_by_declaration(trials[0].algorithm, names), key=lambda name: name == "half_life")


class TrialPlotter:
    """Plots `metric` for one algorithm's `trials`, given in run order. `path_trials` is a search to overlay."""

    def __init__(self, trials: Sequence[Trial], metric: str, path_trials: Sequence[Trial] = ()) -> None:
        self.trials, self.metric, self.path_trials = trials, metric, path_trials
        self.best_trial = find_improving_trials([*trials, *path_trials], metric)[-1]
        self.metric_label = get_metric_label(metric)
        self.search_space = algorithms.get_class(trials[0].algorithm).Params.get_search_space()
        # A parameter with any non-numeric value, None included, gets a category axis.
        self.categorical_parameters = {
            name for trial in trials for name, value in trial.parameters.items() if type(value) not in (int, float)
        }
        self.colour_options = {"colorscale": METRIC_COLOUR_SCALE, "reversescale": to_objective_value(metric, 1) < 0}

    def plot_heat_map(self, x_parameter: str, y_parameter: str, is_grid: bool) -> "Figure":
        """Return a heat map of the metric if `is_grid`, or else a coloured marker for each trial."""
        hover_template = (
            f"{x_parameter} %{{x}}<br>{y_parameter} %{{y}}<br>{self.metric_label} %{{customdata:.4f}}<extra></extra>"
        )
        colour_bar = {"thickness": 10, "outlinewidth": 0}
        if is_grid:
            cells = self._build_grid(x_parameter, y_parameter)
            base_trace = {
                "type": "heatmap",
                **cells,
                "customdata": cells["z"],
                "colorbar": colour_bar,
                **self.colour_options,
            }
        else:
            sampled_trials = sorted(
                _downsample_trials(self.trials),
                key=lambda trial: to_objective_value(self.metric, trial.metrics[self.metric]),
            )
            marker = {
                "size": 11,
                "color": self._get_metric_values(sampled_trials),
                "colorbar": colour_bar,
                **self.colour_options,
            }
            base_trace = self._build_points(sampled_trials, x_parameter, y_parameter) | {
                "mode": "markers",
                "marker": marker,
                "showlegend": False,
            }
        traces = [base_trace]
        if is_grid and self.path_trials:
            marker = {"size": 5, "color": "#fff", "line": {"color": "#2c2870", "width": 1}}
            traces.append(
                self._build_points(_downsample_trials(self.path_trials), x_parameter, y_parameter)
                | {"name": "Tried", "mode": "markers", "marker": marker}
            )
        if self.path_trials:
            traces.append(
                self._build_points(find_improving_trials(self.path_trials, self.metric), x_parameter, y_parameter)
                | _build_line_style("Path", PATH_COLOUR)
            )
        traces.append(
            self._build_points([self.best_trial], x_parameter, y_parameter)
            | {"name": "Best", "mode": "markers", "marker": BEST_MARKER}
        )
        traces = [trace | {"hovertemplate": hover_template} for trace in traces]
        return build_figure(
            *traces,
            height=440,
            xaxis=self._build_axis(x_parameter),
            yaxis=self._build_axis(y_parameter),
            showlegend=True,
        )

    def plot_surface(self, x_parameter: str, y_parameter: str, is_grid: bool) -> "Figure":
        """Return a 3D surface of the metric if `is_grid`, or else a 3D marker for each trial."""

        def build_3d_points(trials: Sequence[Trial]) -> dict[str, Any]:
            return self._build_points(trials, x_parameter, y_parameter) | {
                "type": "scatter3d",
                "z": self._get_metric_values(trials),
                "mode": "markers",
            }

        if is_grid:
            traces = [
                {
                    "type": "surface",
                    **self._build_grid(x_parameter, y_parameter),
                    "showscale": False,
                    "opacity": 0.95,
                    **self.colour_options,
                }
            ]
        else:
            sampled_trials = _downsample_trials(self.trials)
            marker = {"size": 4, "color": self._get_metric_values(sampled_trials), **self.colour_options}
            traces = [build_3d_points(sampled_trials) | {"marker": marker, "showlegend": False}]
        if self.path_trials:
            traces.append(
                build_3d_points(find_improving_trials(self.path_trials, self.metric))
                | _build_line_style("Path", PATH_COLOUR, width=6, size=3)
            )
        traces.append(
            build_3d_points([self.best_trial])
            | {"name": "Best", "marker": {"color": PATH_COLOUR, "size": 7, "symbol": "diamond"}}
        )
        hover_template = (
            f"{x_parameter} %{{x}}<br>{y_parameter} %{{y}}<br>{self.metric_label} %{{z:.4f}}<extra></extra>"
        )
        axis_style = {"showbackground": False, "zeroline": False, "nticks": 6, "tickfont": {"size": 11}}
        scene = {
            "xaxis": self._build_axis(x_parameter, is_2d=False) | axis_style,
            "yaxis": self._build_axis(y_parameter, is_2d=False) | axis_style,
            "zaxis": {"title": {"text": self.metric_label}} | axis_style,
            "aspectratio": {"x": 1.05, "y": 1.05, "z": 0.85},
            "camera": {"eye": {"x": -1.35, "y": -1.6, "z": 0.85}, "center": {"z": -0.15}},
        }
        return build_figure(
            *(trace | {"hovertemplate": hover_template} for trace in traces),
            height=440,
            scene=scene,
            uirevision=f"{x_parameter} {y_parameter}",
        )

    def plot_slice(self, name: str, draw_line: bool = True) -> "Figure":
        """Return the metric against the parameter `name`. With `draw_line`, numeric values are connected."""

        def build_slice_points(trials: Sequence[Trial]) -> dict[str, Any]:
            hover_template = f"{name} %{{x}}<br>{self.metric_label} %{{y:.4f}}<extra></extra>"
            return {
                "x": self._get_coordinates(trials, name),
                "y": self._get_metric_values(trials),
                "hovertemplate": hover_template,
            }

        trials = _downsample_trials(self.trials)
        if name not in self.categorical_parameters:
            trials = sorted(trials, key=lambda trial: trial.parameters[name])
        line = (
            build_slice_points(trials)
            | _build_line_style(name, COLOURS[0])
            | ({} if draw_line and name not in self.categorical_parameters else {"mode": "markers"})
        )
        best = build_slice_points([self.best_trial]) | {"mode": "markers", "marker": BEST_MARKER, "cliponaxis": False}
        return build_figure(
            line, best, height=280, xaxis=self._build_axis(name), yaxis={"title": self.metric_label}, showlegend=False
        )

    def plot_progress(self) -> "Figure":
        """Return the metric of each trial in run order, with the running best."""
        positions_by_pk = {trial.pk: position for position, trial in enumerate(self.trials, 1)}
        sampled_trials, marker = _downsample_trials(self.trials), {"color": COLOURS[0], "opacity": 0.55}
        trial_points = {
            "x": [positions_by_pk[trial.pk] for trial in sampled_trials],
            "y": self._get_metric_values(sampled_trials),
            "marker": marker,
        }
        traces = (
            trial_points | {"name": "Trial", "mode": "markers"},
            build_running_best_trace(self.trials, self.metric, "Best so far", PATH_COLOUR),
        )
        return build_figure(*traces, xaxis={"title": "Trial"}, yaxis={"title": self.metric_label, "hoverformat": ".4f"})

    def _build_grid(self, x_parameter: str, y_parameter: str) -> dict[str, Any]:
        """Return the x, y and z of a heat map. If other parameters vary too, each cell has its best trial."""
        sorted_trials = sorted(
            self.trials, key=lambda trial: to_objective_value(self.metric, trial.metrics[self.metric])
        )
        x_values = self._get_coordinates(sorted_trials, x_parameter)
        y_values = self._get_coordinates(sorted_trials, y_parameter)
        cells = dict(zip(zip(x_values, y_values, strict=True), self._get_metric_values(sorted_trials), strict=True))
        columns, rows = sorted(set(x_values)), sorted(set(y_values))
        return {"x": columns, "y": rows, "z": [[cells.get((column, row)) for column in columns] for row in rows]}

    def _build_points(self, trials: Sequence[Trial], x_parameter: str, y_parameter: str) -> dict[str, Any]:
        return {
            "x": self._get_coordinates(trials, x_parameter),
            "y": self._get_coordinates(trials, y_parameter),
            "customdata": self._get_metric_values(trials),
        }

    def _get_coordinates(self, trials: Sequence[Trial], name: str) -> list[Any]:
        values = [trial.parameters.get(name) for trial in trials]
        return [format_parameter(value) for value in values] if name in self.categorical_parameters else values

    def _get_metric_values(self, trials: Sequence[Trial]) -> list[float]:
        return [round(trial.metrics[self.metric], 6) for trial in trials]

    def _build_axis(self, name: str, is_2d: bool = True) -> dict[str, Any]:
        is_log_scale = getattr(self.search_space.get(name), "log", False)
        axis_type = "category" if name in self.categorical_parameters else "log" if is_log_scale else "linear"
        return {
            "title": {"text": get_parameter_label(name)},
            "type": axis_type,
            **(LOG_AXIS if is_2d and axis_type == "log" else {}),
        }


def build_running_best_trace(trials: Sequence[Trial], metric: str, name: str, colour: str) -> dict[str, Any]:
    """Return a step line of the best `metric` so far against the position in `trials`."""
    positions_by_pk = {trial.pk: position for position, trial in enumerate(trials, 1)}
    improving_trials = find_improving_trials(trials, metric)
    return {
        "name": name,
        "x": [*(positions_by_pk[trial.pk] for trial in improving_trials), len(trials)],
        "y": [trial.metrics[metric] for trial in (*improving_trials, improving_trials[-1])],
        "mode": "lines",
        "line": {"shape": "hv", "color": colour},
    }


def _build_line_style(name: str, colour: str, width: float = 2, size: float = 5) -> dict[str, Any]:
    marker = {"size": size, "color": colour}
    return {"name": name, "mode": "lines+markers", "line": {"color": colour, "width": width}, "marker": marker}


def _downsample_trials(trials: Sequence[Trial]) -> Sequence[Trial]:
    """Return at most `MAX_MARKERS` evenly spaced `trials`."""
    return trials[:: len(trials) // (MAX_MARKERS + 1) + 1]
