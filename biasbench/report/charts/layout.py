"""Place the axes, ticks and labels of a scatter plot. Positions are in pixels from its top left corner."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from biasbench.report.charts.shapes import Plot, Point, Range, shorten, text_width

_LEFT, _RIGHT, _TOP, _BOTTOM = 50, 10, 8, 40  # The margins around the plotting area.
_LINE_HEIGHT = 14
_TICK_SPACING = 38  # The least room for a number on the x axis.
_MOST_X_NAMES = 9
_PADDING = 0.06  # An axis extends past the data by this share of its range.

Box = tuple[float, float, float, float]
"""The left, top, right and bottom edges."""


@dataclass(frozen=True)
class Label:
    """A point's name. It starts or ends at (x, y), where a thin line joins it to the point."""

    point: Point
    x: float
    y: float
    on_right: bool
    """Whether the text lies to the right of the point."""


def _limits(values: Sequence[float]) -> Range:
    low, high = min(values), max(values)
    padding = _PADDING * (high - low) if high - low > 1e-9 else 1
    return low - padding, high + padding


def _ticks(limits: Range, steps: int = 7) -> list[tuple[float, str]]:
    """Choose up to `steps` + 1 values, 1, 2 or 5 times a power of ten apart, each with its text."""
    low, high = limits
    power = 10.0 ** math.floor(math.log10((high - low) / steps))
    step = next(
        power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= steps + 0.001
    )
    values = (round(step * n, 10) for n in range(math.ceil(low / step), math.floor(high / step) + 1))
    return [(value, f"{value:g}") for value in values]


def _overlap(one: Box, other: Box) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


def _offsets() -> Iterator[tuple[float, float]]:
    """Yield a label's possible offsets from its point, nearest first. Diagonals avoid the error bars."""
    for distance in range(10, 150, 6):
        for degrees in (45, 135, -45, -135, 20, 160, -20, -160, 70, 110, -70, -110, 0, 180):
            yield distance * math.cos(math.radians(degrees)), -distance * math.sin(math.radians(degrees))


def _label_priority(point: Point) -> tuple[bool, bool]:
    return point.style != "ideal", not point.bold


class Layout:
    """The geometry of one plot at one size.

    Args:
        plot: The plot.
        size: Its width and height, if they are not the plot's own. The page uses a narrower one on phones.

    Attributes:
        frame: The plotting area, inside the axes.
        x_ticks: The value and the text of each tick. `y_ticks` is the same for the other axis.
        slanted: Whether the names on the x axis must be written at an angle to fit.
    """

    def __init__(self, plot: Plot, size: tuple[int, int] | None = None) -> None:
        self.plot = plot
        self.width, self.height = size or plot.size
        xs = [x for point in plot.points for x in (point.x, *(point.x_range or ()))]
        ys = [y for point in plot.points for y in (point.y, *(point.y_range or ()))]
        corners = [corner for line in plot.lines for corner in line.points]
        self.x_limits = _limits(xs + [x for x, _ in corners])
        self.y_limits = _limits([*ys, *(y for _, y in corners), *plot.y_span])
        self.y_ticks = _ticks(self.y_limits)
        self.slanted, left, below = False, float(_LEFT), float(_BOTTOM if plot.x_label else 24)
        if plot.y_names:
            self.y_limits = (0.5 - len(plot.y_names), 0.5)
            self.y_ticks = [(float(-y), name) for y, name in enumerate(plot.y_names)]
            left = round(max(map(text_width, plot.y_names))) + 6
        self.x_ticks = _ticks(self.x_limits, max(2, min(7, int(self.width - left - _RIGHT) // _TICK_SPACING)))
        if plot.x_names:
            self.x_limits = (-0.5, len(plot.x_names) - 0.5)
            every = math.ceil(len(plot.x_names) / _MOST_X_NAMES)
            self.x_ticks = [(float(x), shorten(name, 16)) for x, name in enumerate(plot.x_names)][::-every]
            longest = max(text_width(name) for _, name in self.x_ticks)
            self.slanted = longest > (self.width - left - _RIGHT) * every / len(plot.x_names) - 4
            if self.slanted:
                left, below = max(left, round(0.7 * longest)), below + round(0.6 * longest)
        self.frame: Box = (left, _TOP, self.width - _RIGHT, self.height - below)

    def x(self, value: float) -> float:
        """Convert a value on the x axis to pixels."""
        share = (value - self.x_limits[0]) / (self.x_limits[1] - self.x_limits[0])
        return round(self.frame[0] + share * (self.frame[2] - self.frame[0]), 1)

    def y(self, value: float) -> float:
        """Convert a value on the y axis to pixels."""
        share = (value - self.y_limits[0]) / (self.y_limits[1] - self.y_limits[0])
        return round(self.frame[3] - share * (self.frame[3] - self.frame[1]), 1)

    def _fits(self, box: Box, taken: Sequence[Box]) -> bool:
        inside = box[0] > self.frame[0] and box[2] < self.width and box[1] > 0 and box[3] < self.frame[3]
        return inside and not any(_overlap(box, other) for other in taken)

    def labels(self) -> list[Label]:
        """Put each point's label in the nearest place where it covers no marker and no other label.

        Returns:
            The labels. The ideal point and bold points choose first. A label that fits nowhere is left out.
        """
        centres = [(self.x(point.x), self.y(point.y)) for point in self.plot.points]
        taken = [(x - 5, y - 5, x + 5, y + 5) for x, y in centres]
        placed = []
        for point in sorted((point for point in self.plot.points if point.label), key=_label_priority):
            length = text_width(point.label) * (1.15 if point.bold else 1) + 2
            for dx, dy in _offsets():
                x, y = round(self.x(point.x) + dx, 1), round(self.y(point.y) + dy, 1)
                left = x if dx > 0 else x - length
                box = (left, y - _LINE_HEIGHT / 2, left + length, y + _LINE_HEIGHT / 2)
                if self._fits(box, taken):
                    taken.append(box)
                    placed.append(Label(point, x, y, on_right=dx > 0))
                    break
        return placed
