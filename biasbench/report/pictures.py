"""Charts as PDF and PNG. Sizes are in the page's pixels, a hundred to the inch."""

import io
import math
import warnings
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from biasbench.report.layout import Box, Layout
from biasbench.report.shapes import STYLES, Bars, Chart, Heat, Panel, Plot, Point
from biasbench.tables import printable

_INCH = 100
_POINTS = 72 / _INCH
_MARKERS = {"circle": "o", "diamond": "D", "square": "s", "triangle": "^"}
_SOFT, _GRID = "#5a6575", "#e3e7ed"
_TITLE, _CAPTION, _LEGEND, _ROW = 22, 16, 26, 15
_SETTINGS: dict[Any, Any] = {
    "font.size": 11 * _POINTS,
    "text.parse_math": False,  # a name may have dollar signs
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "axes.edgecolor": _GRID,
    "axes.axisbelow": True,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}


@dataclass(frozen=True)
class _Place:
    """A panel's top left corner in a figure."""

    figure: Figure
    left: float
    top: float

    def at(self, x: float, y: float) -> tuple[float, float]:
        width, height = self.figure.get_size_inches() * _INCH
        return (self.left + x) / width, 1 - (self.top + y) / height

    def axes(self, box: Box) -> Axes:
        (left, top), (right, bottom) = self.at(*box[:2]), self.at(*box[2:])
        return self.figure.add_axes((left, bottom, right - left, top - bottom))

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        style.setdefault("va", "center")
        self.figure.text(*self.at(x, y), printable(text), **style)


def _marks(axes: Axes, points: list[Point], name: str) -> None:
    style = STYLES[name]
    across = [[(end, p.y) for end in p.x_range] for p in points if p.x_range]
    up = [[(p.x, end) for end in p.y_range] for p in points if p.y_range]
    axes.add_collection(LineCollection(across + up, colors=style.light, linewidths=0.9, alpha=0.5))
    axes.scatter(
        [point.x for point in points],
        [point.y for point in points],
        (2 * points[0].radius * _POINTS) ** 2 * (1 if style.marker == "circle" else 0.75),
        marker=_MARKERS[style.marker],
        facecolors="none" if name == "ideal" else style.light,
        edgecolors=style.light,
        linewidths=1.4 if name == "ideal" else 0,
        alpha=0.85,
        zorder=3,
    )


def _draw_plot(place: _Place, plot: Plot) -> None:
    layout = Layout(plot)
    axes = place.axes(layout.frame)
    for line in plot.lines:
        xs, ys = zip(*line.points, strict=True)
        colour = STYLES[line.style].light
        axes.plot(xs, ys, "--" if line.stroke == "dashed" else "-", color=colour, linewidth=1)
        if line.stroke == "outline":
            axes.fill(xs, ys, color=colour, alpha=0.08)
    for name in dict.fromkeys(point.style for point in plot.points):
        _marks(axes, [point for point in plot.points if point.style == name], name)
    for label in layout.labels():
        point = label.point
        ends = (place.at(layout.x(point.x), layout.y(point.y)), place.at(label.x, label.y))
        place.figure.add_artist(Line2D(*zip(*ends, strict=True), color=_SOFT, linewidth=0.4))
        colour = STYLES["ideal"].light if point.style == "ideal" else "black"
        side, weight = "left" if label.on_right else "right", "bold" if point.bold else "normal"
        place.text(label.x, label.y, point.label, ha=side, weight=weight, color=colour)
    slant: dict[str, Any] = (
        {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if layout.slanted else {}
    )
    axes.set_xticks([x for x, _ in layout.x_ticks], [printable(text) for _, text in layout.x_ticks], **slant)
    axes.set_yticks([y for y, _ in layout.y_ticks], [text for _, text in layout.y_ticks])
    axes.set(xlim=layout.x_limits, ylim=layout.y_limits, xlabel=plot.x_label, ylabel=printable(plot.y_label))
    axes.grid(color=_GRID)
    place.text(layout.width / 2, layout.height + 4, plot.caption, ha="center", color=_SOFT, size=10 * _POINTS)


def _rectangles(place: _Place, boxes: list[Box], colours: list[Any]) -> None:
    shapes = []
    for box in boxes:
        (left, top), (right, bottom) = place.at(*box[:2]), place.at(*box[2:])
        shapes.append(Rectangle((left, bottom), right - left, top - bottom))
    place.figure.add_artist(PatchCollection(shapes, facecolors=colours, edgecolors="none"))


def _draw_bars(place: _Place, panel: Bars) -> None:
    boxes: list[Box] = []
    for index, bar in enumerate(panel.bars):
        middle = _ROW * (index + 0.5)
        boxes.append((90, middle - 5, 91 + 100 * bar.length, middle + 5))
        place.text(85, middle, bar.label[:12], ha="right")
        place.text(95 + 100 * bar.length, middle, bar.figure, color=_SOFT)
    _rectangles(place, boxes, [STYLES[bar.style].light for bar in panel.bars])


def _heat_margins(heat: Heat) -> tuple[float, float]:
    return 7 * max(len(name) for name, _ in heat.rows) + 16, 7 * max(map(len, heat.columns)) + 16


def _draw_heat(place: _Place, heat: Heat) -> None:
    left, top = _heat_margins(heat)
    for column, name in enumerate(heat.columns):
        place.text(left + 30 * column + 15, top - 4, name, rotation=90, ha="center", va="bottom")
    boxes, colours = list[Box](), []
    for row, (name, patches) in enumerate(heat.rows):
        y = top + _ROW * row
        place.text(left - 5, y + _ROW / 2, name, ha="right")
        for column, patch in enumerate(patches):
            x = left + 30 * column
            boxes.append((x, y, x + 29, y + _ROW - 1))
            colours.append(to_rgba(STYLES[patch.style].light, patch.strength))
            place.text(x + 15, y + _ROW / 2, patch.figure, ha="center", size=10 * _POINTS)
    _rectangles(place, boxes, colours)


def _size(panel: Panel) -> tuple[float, float]:
    if isinstance(panel, Plot):
        return panel.size[0], panel.size[1] + _CAPTION * bool(panel.caption)
    if isinstance(panel, Bars):
        return 250, _ROW * len(panel.bars) + 10
    left, top = _heat_margins(panel)
    return left + 30 * len(panel.columns) + 10, top + _ROW * len(panel.rows) + 5


def _draw_legend(figure: Figure, legend: dict[str, str], columns: int) -> None:
    keys = [
        Line2D(
            [], [], linestyle="", marker=_MARKERS[STYLES[name].marker], markersize=5, color=STYLES[name].light
        )
        for name in legend
    ]
    figure.legend(
        keys, list(legend.values()), loc="lower center", ncols=columns, frameon=False, handletextpad=0
    )


def _draw(chart: Chart) -> Figure:
    """The chart's title and caption are left to the paper that uses it."""
    sizes = [_size(panel) for panel in chart.panels]
    titled = _TITLE * any(not isinstance(panel, Heat) and panel.title != "" for panel in chart.panels)
    width, height = max(w for w, _ in sizes), max(h for _, h in sizes) + titled
    across = min(len(sizes), 4 if len(sizes) > 9 else 2 if len(sizes) == 4 else 3)
    keys_across = max(1, min(len(chart.legend), int(across * width // 200)))
    legend = _LEGEND + _ROW * (math.ceil(len(chart.legend) / keys_across) - 1) if chart.legend else 0
    figure = Figure((across * width / _INCH, (math.ceil(len(sizes) / across) * height + legend) / _INCH))
    for index, panel in enumerate(chart.panels):
        row, column = divmod(index, across)
        place = _Place(figure, column * width, row * height + titled)
        if isinstance(panel, Heat):
            _draw_heat(place, panel)
            continue
        place.text(width / 2, -_TITLE / 3, panel.title, ha="center", weight="bold")
        if isinstance(panel, Plot):
            _draw_plot(place, panel)
        else:
            _draw_bars(place, panel)
    if chart.legend:
        _draw_legend(figure, dict(chart.legend), keys_across)
    return figure


def pictures(chart: Chart) -> dict[str, bytes]:
    """By file name. The same chart gives the same bytes on one machine, whatever the user's matplotlibrc."""
    files = {}
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = _draw(chart)
        resolution = min(250, 1500 / max(figure.get_size_inches()))
        for form, metadata in (("pdf", {"CreationDate": None}), ("png", {})):
            out = io.BytesIO()
            figure.savefig(out, format=form, dpi=max(_INCH, resolution), metadata=metadata)
            files[f"{chart.key}.{form}"] = out.getvalue()
    return files
