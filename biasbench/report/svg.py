"""Geometry for the page's scatter charts. The templates turn it into SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 12, 10, 40
_CHARACTER_WIDTH, _LINE_HEIGHT = 5.9, 12

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    style: str
    title: str = ""
    label: str = ""


@dataclass(frozen=True)
class Outline:
    points: Sequence[tuple[float, float]]
    style: str


def _ticks(values: Sequence[float]) -> list[float]:
    """Round numbers that span `values`."""
    low, high = min(values), max(values)
    low, high = (low - 1, high + 1) if high - low < 1e-9 else (low, high)
    power = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= 6.001)
    return [round(step * n, 10) for n in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _collide(one: Box, other: Box) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


@dataclass
class Scatter:
    title: str
    x_label: str
    y_label: str
    points: Sequence[Point]
    caption: str = ""
    outlines: Sequence[Outline] = ()
    width: int = 340
    height: int = 280
    y_span: Sequence[float] = ()
    """More values for the y axis to cover, so that charts side by side share a scale."""
    frame: Box = field(init=False)

    def __post_init__(self) -> None:
        places = [(p.x, p.y) for p in self.points] + [p for outline in self.outlines for p in outline.points]
        self.x_ticks = _ticks([x for x, _ in places])
        self.y_ticks = _ticks([*(y for _, y in places), *self.y_span])
        self.frame = (_LEFT, _TOP, self.width - _RIGHT, self.height - _BOTTOM)

    def x(self, value: float) -> float:
        share = (value - self.x_ticks[0]) / (self.x_ticks[-1] - self.x_ticks[0])
        return round(self.frame[0] + share * (self.frame[2] - self.frame[0]), 1)

    def y(self, value: float) -> float:
        share = (value - self.y_ticks[0]) / (self.y_ticks[-1] - self.y_ticks[0])
        return round(self.frame[3] - share * (self.frame[3] - self.frame[1]), 1)

    def labels(self) -> list[tuple[Point, Box]]:
        """Put each label in the nearest free place beside its point. One that fits nowhere is left out."""
        taken = [(self.x(p.x) - 5, self.y(p.y) - 5, self.x(p.x) + 5, self.y(p.y) + 5) for p in self.points]
        placed = []
        for point in (point for point in self.points if point.label):
            x, y, length = self.x(point.x), self.y(point.y), _CHARACTER_WIDTH * len(point.label)
            boxes = (
                (left, y + shift - 6, left + length, y + shift + 6)
                for step in range(9)
                for shift in (-step * _LINE_HEIGHT, step * _LINE_HEIGHT)
                for left in (x - length - 8 - 2 * step, x + 8 + 2 * step)
            )
            inside = (
                b for b in boxes if b[0] > _LEFT and b[2] < self.width and b[1] > 0 and b[3] < self.frame[3]
            )
            if box := next((b for b in inside if not any(_collide(b, other) for other in taken)), None):
                taken.append(box)
                placed.append((point, box))
        return placed
