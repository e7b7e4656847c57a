"""Axes, lines and legends."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from nkdna_kg.views.markup import tag
from nkdna_kg.views.pictures.picture import WIDTH, Picture, label

HEIGHT = 270
LEFT, RIGHT, TOP, BOTTOM = 62, WIDTH - 20, 28, HEIGHT - 42
COLOURS = 8
_MARKED_POINTS = 12

Point = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    name: str
    low: float
    high: float
    whole: bool = False

    @classmethod
    def around(cls, name: str, values: Sequence[float]) -> "Axis":
        """With round ends."""
        low, high = min(values), max(values)
        if math.isclose(low, high):
            low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
        whole = all(isinstance(value, int) for value in values)
        step = cls(name, low, high, whole).step
        return cls(name, math.floor(low / step) * step, math.ceil(high / step) * step, whole)

    @property
    def step(self) -> float:
        least = max((self.high - self.low) / 6, self.whole)
        unit = 10.0 ** math.floor(math.log10(least))
        return next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least * 0.999)

    def ticks(self) -> Iterator[tuple[float, str]]:
        first, last = self.low / self.step, self.high / self.step
        for number in range(math.ceil(first - 1e-6), math.floor(last + 1e-6) + 1):
            yield number * self.step, f"{number * self.step:,.6g}"

    def place(self, value: float, start: float, end: float) -> float:
        return start + (value - self.low) / (self.high - self.low) * (end - start)


def axes(across: Axis, up: Axis) -> Iterator[Element]:
    for value, text in up.ticks():
        y = up.place(value, BOTTOM, TOP)
        yield tag("line.grid", x1=LEFT, x2=RIGHT, y1=y, y2=y)
        yield tag("text.tick.end", text, x=LEFT - 8, y=y)
    for value, text in across.ticks():
        yield tag("text.tick.middle", text, x=across.place(value, LEFT, RIGHT), y=BOTTOM + 14)
    yield label("text.middle", across.name, 60, x=(LEFT + RIGHT) / 2, y=HEIGHT - 8)
    # Above the ticks, so that they can be of any length.
    yield label("text", up.name, 60, x=0, y=8)


def line_chart(
    title: str,
    caption: str,
    names: tuple[str, str],
    lines: Mapping[str, Sequence[Point]],
) -> Picture:
    """`names` are those of the two axes. No line may be empty."""
    everything = [point for points in lines.values() for point in points]
    across, up = (Axis.around(names[i], [point[i] for point in everything]) for i in (0, 1))

    def at(point: Point) -> Point:
        return across.place(point[0], LEFT, RIGHT), up.place(point[1], BOTTOM, TOP)

    shapes = list(axes(across, up))
    for number, points in enumerate(lines.values()):
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in map(at, points))
        shapes.append(tag(f"polyline.line.{series(number)}", points=path))
        for point in points if len(points) <= _MARKED_POINTS else ():
            (x, y), told = at(point), tag("title", f"{point[0]:g}: {point[1]:.4g}")
            shapes.append(tag(f"circle.area.{series(number)}", told, cx=x, cy=y, r=3.5))
    return Picture(title, caption, WIDTH, HEIGHT, shapes, legend(lines) if len(lines) > 1 else None)


def series(number: int) -> str:
    """The class of a colour."""
    return f"series-{number % COLOURS}"


def legend(names: Iterable[str]) -> Element:
    return tag("ul.legend", (tag(f"li.{series(n)}", name) for n, name in enumerate(names)))
