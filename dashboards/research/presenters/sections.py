"""The building blocks of a study's page: sections, tables and cells."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from comordo.training.studies.measurements import Measurement
from dashboards.research.presenters.labels import format_measurement

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True)
class Cell:
    """One table cell."""

    text: str = ""
    secondary_text: str = ""
    is_best: bool = False
    parameters: Mapping[str, Any] | None = None  # shown below the text
    url: str = ""


@dataclass(frozen=True)
class Table:
    """A table in which the first cell of each row is its header."""

    columns: list[str]
    rows: list[list[Cell]]


@dataclass(frozen=True)
class Section:
    """A figure or a table, with a caption that explains how to read it."""

    title: str
    caption: str
    figure: "Figure | None" = None
    table: Table | None = None
    is_half_width: bool = False
    csv_source: str = "rows"  # the download that has its data: "rows" or "trials"


def build_measurement_cell(measurement: Measurement, name: str, is_best: bool = False) -> Cell:
    """Return a cell with the mean of `name` in `measurement`, and its deviation unless that rounds to zero."""
    if name not in measurement.values:
        return Cell("–")
    deviation = format_measurement(name, measurement.deviations.get(name, 0))
    return Cell(
        format_measurement(name, measurement.values[name]), f"± {deviation}" if deviation.strip("0. s") else "", is_best
    )
