"""What a chart shows. The page's templates and `pictures` both draw these, and add nothing of their own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

Range = tuple[float, float]


@dataclass(frozen=True)
class Style:
    light: str
    dark: str
    marker: Literal["circle", "diamond", "square", "triangle"] = "circle"


STYLES = {
    "plain": Style("#1f6fb5", "#6cb2f0"),
    "weak": Style("#c96a00", "#f5a742", "diamond"),
    "costly": Style("#b42339", "#ff7b8a", "square"),
    "unchecked": Style("#7a5cb8", "#b79cf0", "triangle"),
    "neutral": Style("#8a94a3", "#7c8796"),
    "male": Style("#2f7fd1", "#4a97e8"),
    "female": Style("#d6487e", "#e8639a"),
    "ideal": Style("#1a7f4b", "#4fc98a"),
}


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    style: str
    tip: str = ""
    label: str = ""
    x_range: Range | None = None
    y_range: Range | None = None
    bold: bool = False
    radius: float = 4.5


@dataclass(frozen=True)
class Line:
    points: Sequence[tuple[float, float]]
    style: str
    stroke: Literal["solid", "dashed", "outline"] = "solid"


@dataclass(frozen=True)
class Plot:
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
    """Names for x = 0, 1, 2 and so on, in place of numbers."""
    size: tuple[int, int] = (340, 280)


@dataclass(frozen=True)
class Bar:
    label: str
    length: float
    """From 0 to 1."""
    figure: str
    style: str


@dataclass(frozen=True)
class Bars:
    form: ClassVar[str] = "bars"
    title: str
    bars: Sequence[Bar]


@dataclass(frozen=True)
class Patch:
    figure: str
    style: str
    strength: float
    """The opacity of the style's colour."""


@dataclass(frozen=True)
class Heat:
    form: ClassVar[str] = "heat"
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Patch]]]


Panel = Plot | Bars | Heat


@dataclass(frozen=True)
class Chart:
    key: str
    """The stem of its files."""
    title: str
    caption: str
    panels: Sequence[Panel]
    legend: Mapping[str, str] = field(default_factory=dict)
    """The meaning of each style."""


def short(name: str, length: int = 28) -> str:
    """Names of checkpoints tend to differ at either end, so the middle goes."""
    head = length // 3
    return name if len(name) <= length else f"{name[:head]}…{name[head + 1 - length :]}"
