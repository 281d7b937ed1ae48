"""Page sections for the studies that record measurements: curves and comparisons."""

from collections.abc import Mapping, Sequence

from comordo.training.models import Trial
from comordo.training.studies.measurements import Measurement, to_objective_value
from comordo.training.studies.searches import GRID_STRATEGY
from dashboards.charts import build_figure, build_guide_line, get_colour
from dashboards.research.charts.measurement_charts import LOG_AXIS, plot_bars, plot_curves, plot_trade_off
from dashboards.research.charts.trial_charts import build_running_best_trace
from dashboards.research.presenters.labels import METRIC_LABELS, get_metric_label
from dashboards.research.presenters.sections import Cell, Section, Table, build_measurement_cell
from dashboards.research.presenters.trial_sections import group_rows

TIME_LABELS = {"seconds": "Time to recommend", "tuning_seconds": "Time to tune"}
CONVERGENCE_TOLERANCE = 0.01
REFERENCE_COLOUR = "#8b8fa3"


def build_training_curve_sections(measurements: Sequence[Measurement], metric: str) -> list[Section]:
    """Return `metric` against iterations, the convergence curve if it was measured, and a table."""
    metric_label, xaxis = get_metric_label(metric), {"title": "Iterations", "dtick": 1}
    has_convergence, columns = "last_term" in measurements[0].values, {metric: metric_label}
    sections = [
        Section(
            f"{metric_label} against iterations",
            "Measured on the test part. From where the line is flat, more iterations only cost time.",
            plot_curves(measurements, "iterations", metric, xaxis, {"title": metric_label}),
            is_half_width=has_convergence,
        )
    ]
    if has_convergence:
        figure = plot_curves(
            measurements,
            "iterations",
            "last_term",
            xaxis,
            {"title": "Size of the last term", "type": "log", "exponentformat": "power"},
        )
        figure.update_layout(shapes=[build_guide_line("y", CONVERGENCE_TOLERANCE, dash="dash", color=REFERENCE_COLOUR)])
        caption = (
            f"What the last iteration added. Left to itself, the series stops below the dashed {CONVERGENCE_TOLERANCE}."
        )
        sections.append(Section("Convergence", caption, figure, is_half_width=True))
        columns["last_term"] = "Size of the last term"
    table_rows = [
        [build_measurement_cell(measurement, key) for key in ("iterations", *columns)] for measurement in measurements
    ]
    return [
        *sections,
        Section(
            "Every point", "The figures behind the curve.", table=Table(["Iterations", *columns.values()], table_rows)
        ),
    ]


def build_learning_curve_sections(measurements: Sequence[Measurement], metric: str) -> list[Section]:
    """Return `metric` and duration against the training set's size, and a table."""
    metric_label = get_metric_label(metric)
    xaxis = {"title": "Customer–product pairs trained on", "rangemode": "tozero"}
    names = list(dict.fromkeys(measurement.name for measurement in measurements))
    table_rows = []
    for share, group in group_rows(measurements, lambda measurement: measurement.values["share"]).items():
        cells = {measurement.name: build_measurement_cell(measurement, metric) for measurement in group}
        size_cell = Cell(f"{share:.0%}", f"{group[0].values['pairs']:,.0f} pairs")
        table_rows.append([size_cell, *(cells.get(algorithm, Cell("–")) for algorithm in names)])
    return [
        Section(
            f"{metric_label} against the amount of data",
            "Random subsets of train, judged on the same test part; the band is one standard deviation. A line that "
            "still rises at its end would gain from more data.",
            plot_curves(measurements, "pairs", metric, xaxis, {"title": metric_label}),
            is_half_width=True,
        ),
        Section(
            "Time against the amount of data",
            "The time to fit, and to make the lists that are judged. A steep line is an algorithm that the shop may "
            "outgrow.",
            plot_curves(measurements, "pairs", "seconds", xaxis, {"title": "Seconds", "rangemode": "tozero"}),
            is_half_width=True,
        ),
        Section(
            f"{metric_label} at each size",
            "Means and standard deviations over the repeats, with the client's parameters for each algorithm.",
            table=Table(["Share of train", *names], table_rows),
        ),
    ]


def build_strategy_sections(
    measurements: Sequence[Measurement], metric: str, trials_by_strategy: Mapping[str, Sequence[Trial]]
) -> list[Section]:
    """Return the table and charts that compare search strategies by `metric` and tuning time."""
    metric_label = get_metric_label(metric)
    columns = {
        metric: f"{metric_label} on test",
        "validation": "On validation",
        "trials": "Trials",
        "tuning_seconds": "Time",
    }
    traces = [
        build_running_best_trace(trials_by_strategy[measurement.name], metric, measurement.name, get_colour(index))
        for index, measurement in enumerate(measurements)
        if measurement.name in trials_by_strategy and measurement.name != GRID_STRATEGY
    ]
    grid_best_lines = [
        build_guide_line("y", measurement.values["validation"], dash="dash", color=REFERENCE_COLOUR)
        for measurement in measurements
        if measurement.name == GRID_STRATEGY
    ]
    return [
        Section(
            "Strategies",
            "Each chose parameters on the validation part, which were then judged on the test part. Means and "
            "standard deviations over the repeats; the parameters are the first repeat's.",
            table=_build_comparison_table(measurements, "Strategy", columns, with_parameters=True),
        ),
        *_build_quality_sections(measurements, metric, "tuning_seconds", "strategy"),
        *_build_time_sections(
            measurements, "tuning_seconds", "The whole search, including work that its trials share."
        ),
        Section(
            "How fast each search closes in",
            "The best so far on the validation part, in the first repeat. The sooner a line tops out, the better. "
            "A dashed line is the best of the whole grid.",
            build_figure(
                *traces,
                height=360,
                shapes=grid_best_lines,
                showlegend=True,
                xaxis={"title": "Trial, on a log scale", **LOG_AXIS},
                yaxis={"title": metric_label},
            ),
            csv_source="trials",
        ),
    ]


def build_algorithm_sections(measurements: Sequence[Measurement], metric: str) -> list[Section]:
    """Return the tables and charts that compare algorithms by quality and duration."""
    metric_columns, time_columns = (
        {key: text for key, text in names.items() if any(key in measurement.values for measurement in measurements)}
        for names in (METRIC_LABELS, TIME_LABELS)
    )
    sections = [
        Section(
            "Every metric",
            "On the test part, with the best of each column marked. The first ones count right guesses. Coverage, "
            "diversity and novelty tell how much of the catalogue is shown, how varied a list is, and how niche.",
            table=_build_comparison_table(measurements, "Algorithm", metric_columns),
        ),
        *_build_quality_sections(
            [measurement for measurement in measurements if metric in measurement.values],
            metric,
            "seconds",
            "algorithm",
        ),
        *_build_time_sections(
            measurements, "seconds", "Fitting on all the data, and making a list for every customer."
        ),
    ]
    if "tuning_seconds" in time_columns:
        caption = (
            "The search for parameters on the validation part. It includes the strategy's own work, which for "
            "bayesian can outweigh the algorithm's."
        )
        sections += _build_time_sections(measurements, "tuning_seconds", caption)
    caption = (
        "The parameters are the first repeat's."
        if "tuning_seconds" in time_columns
        else ("The client's own parameters. If they were tuned on the latest weeks, they have seen the test part.")
    )
    return [
        *sections,
        Section(
            "Times and parameters",
            caption,
            table=_build_comparison_table(measurements, "Algorithm", time_columns, with_parameters=True),
        ),
    ]


def _build_quality_sections(
    measurements: Sequence[Measurement], metric: str, time_key: str, method_noun: str
) -> list[Section]:
    metric_label = get_metric_label(metric)
    return [
        Section(
            f"{metric_label} by {method_noun}",
            "On the test part. Whiskers are one standard deviation: where they overlap, the order may be chance.",
            plot_bars(measurements, metric, metric_label),
            is_half_width=True,
        ),
        Section(
            "Quality against time",
            f"Across is the {TIME_LABELS[time_key].lower()}. "
            f"Any {method_noun} is a poor choice if another is better and faster.",
            plot_trade_off(measurements, time_key, metric, metric_label),
            is_half_width=True,
        ),
    ]


def _build_time_sections(measurements: Sequence[Measurement], time_key: str, caption: str) -> list[Section]:
    return [
        Section(TIME_LABELS[time_key], caption, plot_bars(measurements, time_key, "Seconds"), is_half_width=True),
        Section(
            f"{TIME_LABELS[time_key]}, on a log scale",
            "The same times, with the fast ones told apart. Other work on the server makes all times longer.",
            plot_bars(measurements, time_key, "Seconds", is_log_scale=True),
            is_half_width=True,
        ),
    ]


def _build_comparison_table(
    measurements: Sequence[Measurement], name_heading: str, columns: Mapping[str, str], with_parameters: bool = False
) -> Table:
    """Return a row for each measurement, with the best value of each column marked unless all are equal."""

    def is_best(measurement: Measurement, key: str) -> bool:
        objective_values = [to_objective_value(key, other.values[key]) for other in measurements if key in other.values]
        return key in measurement.values and min(objective_values) < max(objective_values) == to_objective_value(
            key, measurement.values[key]
        )

    table_rows = [
        [
            Cell(measurement.name, parameters=measurement.parameters if with_parameters else None),
            *(build_measurement_cell(measurement, key, is_best(measurement, key)) for key in columns),
        ]
        for measurement in measurements
    ]
    return Table([name_heading, *columns.values()], table_rows)
