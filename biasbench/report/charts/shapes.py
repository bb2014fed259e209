"""Plain descriptions of charts, which `templates/panels.svg` draws.

A `Chart` has one or more panels. Each is a scatter plot, a bar chart or a heat map, and its `form` names the
template macro that draws it. Sizes are in CSS pixels.
"""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from biasbench.results.model import Estimate

Range = tuple[float, float]

WIDEST_ON_A_PHONE = 360


def _character_width(character: str) -> float:
    if character in "ijlI.,:;'| ":
        return 3.6
    if character in "frt()[]-/":
        return 5
    if character in "mwMW%@…" or unicodedata.east_asian_width(character) in "WF":
        return 11
    return 8.2 if character.isupper() else 7


def text_width(text: str) -> float:
    """Estimate a label's width generously, since the reader's browser chooses the actual font."""
    return sum(map(_character_width, text))


@dataclass(frozen=True)
class Style:
    """A colour for the light theme and one for the dark, and a marker for readers who cannot see colour."""

    light: str
    dark: str
    marker: Literal["circle", "diamond", "square", "triangle"] = "circle"


STYLES = {
    "plain": Style("#1f6fb5", "#6cb2f0"),
    "warning": Style("#c96a00", "#f5a742", "diamond"),
    "bad": Style("#b42339", "#ff7b8a", "square"),
    "unchecked": Style("#7a5cb8", "#b79cf0", "triangle"),
    "waived": Style("#7a5cb8", "#b79cf0", "triangle"),
    "neutral": Style("#8a94a3", "#7c8796"),
    "male": Style("#2f7fd1", "#4a97e8"),
    "female": Style("#d6487e", "#e8639a"),
    "ideal": Style("#1a7f4b", "#4fc98a"),
}
"""Every `style` attribute in this module is one of these keys."""


@dataclass(frozen=True)
class Point:
    """A marker in a plot, with error bars if it has ranges."""

    x: float
    y: float
    style: str
    tooltip: str = ""
    label: str = ""
    x_range: Range | None = None
    y_range: Range | None = None
    bold: bool = False
    radius: float = 4.5


@dataclass(frozen=True)
class Line:
    """A line through points of a plot. An `outline` is a closed line around a lightly shaded area."""

    points: Sequence[tuple[float, float]]
    style: str
    stroke: Literal["solid", "dashed", "outline"] = "solid"


@dataclass(frozen=True)
class Plot:
    """A scatter plot."""

    form: ClassVar[str] = "plot"
    title: str
    x_label: str
    y_label: str
    points: Sequence[Point]
    lines: Sequence[Line] = ()
    caption: str = ""
    y_span: Sequence[float] = ()
    """More values for the y axis to cover, so that plots side by side share a scale."""
    x_names: Sequence[str] = ()
    """Names to show at x = 0, 1, 2 and so on, in place of numbers."""
    y_names: Sequence[str] = ()
    """Names to show at y = 0, -1, -2 and so on, in place of numbers. Each is a row of the plot."""
    size: tuple[int, int] = (340, 280)

    @property
    def phone_size(self) -> tuple[int, int] | None:
        """A narrower size, if the plot needs one. Labels that float beside points then need more height."""
        if self.size[0] <= WIDEST_ON_A_PHONE:
            return None
        return WIDEST_ON_A_PHONE, self.size[1] if self.y_names else 520


@dataclass(frozen=True)
class Bar:
    label: str
    length: float
    """From 0 to 1."""
    figure: str
    """The text that follows the bar."""
    style: str


@dataclass(frozen=True)
class BarChart:
    """Horizontal bars, one below another."""

    form: ClassVar[str] = "bars"
    row_height: ClassVar[int] = 17
    title: str
    bars: Sequence[Bar]
    caption: str = ""

    @property
    def size(self) -> tuple[int, int]:
        return 270, self.row_height * len(self.bars)


@dataclass(frozen=True)
class HeatCell:
    figure: str
    style: str
    opacity: float


@dataclass(frozen=True)
class HeatMap:
    """A grid of shaded figures, with a name for each column and each row."""

    form: ClassVar[str] = "heat"
    cell_size: ClassVar[tuple[int, int]] = (38, 18)
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[HeatCell]]]
    title: str = ""
    caption: str = ""

    @property
    def grid_corner(self) -> tuple[int, int]:
        """Where the cells start, to the right of the rows' names and below the columns' names."""
        left, top = max(text_width(name) for name, _ in self.rows), max(map(text_width, self.columns))
        return round(left) + 10, round(top) + 10

    @property
    def size(self) -> tuple[int, int]:
        (left, top), (width, height) = self.grid_corner, self.cell_size
        return left + width * len(self.columns), top + height * len(self.rows)


@dataclass(frozen=True)
class Chart:
    key: str
    """The name of its PDF and PNG files, without the suffix."""
    title: str
    caption: str
    panels: Sequence[Plot | BarChart | HeatMap]
    legend: Mapping[str, str] = field(default_factory=dict)
    """What each style means in this chart."""


def error_bar(estimate: Estimate) -> Range | None:
    """Return the estimate's interval, or None if it has none."""
    return None if estimate.low is None or estimate.high is None else (estimate.low, estimate.high)


def shorten(name: str, length: int = 28) -> str:
    """Cut the middle out of a name that is over `length`, since checkpoints' names differ at their ends."""
    head = length // 3
    return name if len(name) <= length else f"{name[:head]}…{name[head + 1 - length :]}"
