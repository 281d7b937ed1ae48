"""Page sections for the studies that record trials: searches, surfaces, slices and automatic tuning."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from comordo.training.labels import TASK_LABELS
from comordo.training.models import Trial
from comordo.training.studies.measurements import Measurement, find_improving_trials
from comordo.training.studies.searches import GRID_STRATEGY
from dashboards.charts import get_colour
from dashboards.research.charts.measurement_charts import plot_bars
from dashboards.research.charts.trial_charts import TrialPlotter, list_varied_parameters
from dashboards.research.presenters.labels import (
    format_measurement,
    format_parameter,
    get_metric_label,
    get_parameter_label,
)
from dashboards.research.presenters.sections import Cell, Section, Table
from recommender.tasks import Task

MAX_SLICES, MAX_BARS = 8, 15

Key = TypeVar("Key")
Row = TypeVar("Row")


def group_rows(rows: Sequence[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    """Return `rows` grouped by `key`, in their original order."""
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return dict(groups)


def build_search_sections(trials: Sequence[Trial], metric: str, axis_parameters: Sequence[str]) -> list[Section]:
    """Return the sections of a grid, of another search, or of a grid with that search overlaid.

    The surface and the heat map are included if `axis_parameters` names two parameters.
    """
    grid_trials = [trial for trial in trials if trial.series == GRID_STRATEGY]
    path_trials = [trial for trial in trials if trial.series != GRID_STRATEGY]
    plotter, sections = TrialPlotter(grid_trials or path_trials, metric, path_trials), []
    if len(axis_parameters) == 2:
        sections += _build_surface_sections(plotter, axis_parameters[0], axis_parameters[1], is_grid=bool(grid_trials))
    if grid_trials:
        sections += _build_grid_slice_sections(grid_trials, metric)
    else:
        caption = "Each dot is a trial, in which other parameters may differ too. Follow the upper edge."
        sections += [
            Section(
                f"{plotter.metric_label} against {get_parameter_label(name)}",
                caption,
                plotter.plot_slice(name, draw_line=False),
                is_half_width=True,
            )
            for name in list_varied_parameters(path_trials)[:MAX_SLICES]
        ]
    if path_trials:
        caption = "The trials in the order tried. Where the line has long been flat, more trials would bring little."
        sections.append(Section("The search's progress", caption, TrialPlotter(path_trials, metric).plot_progress()))
    return sections


def build_slice_sections(trials: Sequence[Trial], metric: str) -> list[Section]:
    """Return a chart for each varied parameter, which is the `series` of its trials, and a sensitivity table."""
    return _build_sensitivity_sections(
        group_rows(trials, lambda trial: trial.series), metric, "The others are held as set."
    )


def build_candidates_section(trials: Sequence[Trial], metric: str) -> Section:
    """Return a table of each algorithm's best `metric` for each task of an automatic tuning."""
    best_values = {
        key: find_improving_trials(group, metric)[-1].metrics[metric]
        for key, group in group_rows(trials, lambda trial: (trial.task, trial.algorithm)).items()
    }
    algorithms, rows = sorted({algorithm for _, algorithm in best_values}), []
    for task in Task:
        if values := {algorithm: value for (trial_task, algorithm), value in best_values.items() if trial_task == task}:
            best_value = max(values.values()) if len(values) > 1 else None
            cells = [
                Cell(format_measurement(metric, values[name]), is_best=values[name] == best_value)
                if name in values
                else Cell("–")
                for name in algorithms
            ]
            rows.append([Cell(TASK_LABELS[task], url=f"?task={task}&metric={metric}#findings"), *cells])
    caption = (
        "These figures chose the model, so they flatter it: the Model page has the fair measure. A simpler choice is "
        "kept unless another is ahead in most windows, so the highest does not always win."
    )
    return Section(
        f"Best {get_metric_label(metric)} of each candidate", caption, table=Table(["Task", *algorithms], rows)
    )


def build_task_section(trials: Sequence[Trial], metric: str) -> Section:
    """Return a bar chart of the best of one task's `trials` in an automatic tuning."""
    top_trials = sorted(trials, key=lambda trial: -trial.metrics[metric])[:MAX_BARS]
    measurements = [Measurement(f"{trial.algorithm}, trial {trial.number}", trial.metrics) for trial in top_trials]
    names = sorted({trial.algorithm for trial in trials})
    figure = plot_bars(
        measurements,
        metric,
        get_metric_label(metric),
        colours=[get_colour(names.index(trial.algorithm)) for trial in top_trials],
    )
    caption = (
        "The best trials, with a colour for each algorithm. Early ones screen candidates on one window, and later ones "
        "are means over several, so the same parameters can appear twice."
    )
    return Section(f"Candidates for “{TASK_LABELS[Task(trials[0].task)]}”", caption, figure)


def _build_surface_sections(plotter: TrialPlotter, x_parameter: str, y_parameter: str, is_grid: bool) -> list[Section]:
    path_note = " The line joins the search's improvements, from its start." if plotter.path_trials else ""
    cell_note = (
        " Each cell shows its best trial." if is_grid and len(list_varied_parameters(plotter.trials)) > 2 else ""
    )
    return [
        Section(
            "Surface" if is_grid else "Trials in 3D",
            f"Height is {plotter.metric_label}; drag to turn it. "
            "A smooth hill is easy to tune; spikes are often chance.",
            plotter.plot_surface(x_parameter, y_parameter, is_grid),
            is_half_width=True,
        ),
        Section(
            "Heat map",
            f"Brighter is better, and the star is the best trial.{path_note}{cell_note}",
            plotter.plot_heat_map(x_parameter, y_parameter, is_grid),
            is_half_width=True,
        ),
    ]


def _build_grid_slice_sections(grid_trials: Sequence[Trial], metric: str) -> list[Section]:
    """Return the one-parameter slices of `grid_trials` through its best point."""
    best_parameters = find_improving_trials(grid_trials, metric)[-1].parameters
    names = list_varied_parameters(grid_trials)
    trials_by_parameter = {
        name: [
            trial
            for trial in grid_trials
            if all(trial.parameters[key] == best_parameters[key] for key in names if key != name)
        ]
        for name in names
    }
    return _build_sensitivity_sections(trials_by_parameter, metric, "The others are held at the grid's best point.")


def _build_sensitivity_sections(
    trials_by_parameter: dict[str, list[Trial]], metric: str, caption_prefix: str
) -> list[Section]:
    sections, rows = [], []
    for name, slice_trials in trials_by_parameter.items():
        plotter = TrialPlotter(slice_trials, metric)
        caption = f"{caption_prefix} A flat line, or a narrow scale, means that {name} hardly matters."
        sections.append(
            Section(
                f"{plotter.metric_label} against {get_parameter_label(name)}",
                caption,
                plotter.plot_slice(name),
                is_half_width=True,
            )
        )
        values, best_value = [trial.metrics[metric] for trial in slice_trials], plotter.best_trial.metrics[metric]
        losses = (max(values) - min(values), abs(best_value - values[-1]))
        rows.append(
            [
                Cell(get_parameter_label(name)),
                Cell(format_parameter(plotter.best_trial.parameters[name])),
                Cell(format_measurement(metric, best_value)),
                *(Cell(f"{loss / best_value:.2%}" if best_value else "–") for loss in losses),
            ]
        )
    columns = ["Parameter", "Best value", get_metric_label(metric), "Lost at the worst", "Lost at the range's end"]
    caption = "What a wrong value costs, as a share of the best. If nothing is lost at the end, try a wider range."
    return [*sections, Section("How much each parameter matters", caption, table=Table(columns, rows))] if rows else []
