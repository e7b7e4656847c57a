"""A mission's subtasks in a column, with the links between them."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from nkdna_kg.model.missions import ANY, FAIL, GOAL, Link, Mission
from nkdna_kg.runtime.decider import Decider
from nkdna_kg.views.markup import tag
from nkdna_kg.views.pictures.arrows import arrowhead, coordinates
from nkdna_kg.views.pictures.picture import WIDTH, Picture, label

_MISSIONS, _SUBTASKS, _LINKS = 8, 16, 40
_HALF_WIDTH, _HALF_HEIGHT, _ROW = 105, 21, 84
_MIDDLE = WIDTH / 2
_LANE, _LANES = 21, 6
_TONES = {GOAL: "series-2", FAIL: "series-5", ANY: "series-7"}
_MEANINGS = {GOAL: "the mission succeeds", FAIL: "the mission fails", ANY: "every subtask"}


def mission_pictures(decider: Decider) -> Iterator[Picture]:
    missions = decider.knowledge.missions
    for place, mission in enumerate(missions[:_MISSIONS], 1):
        yield _picture(mission, len(missions) - place if place == _MISSIONS else 0)


def _picture(mission: Mission, undrawn: int) -> Picture:
    works = {each.name: each.work for each in mission.subtasks[:_SUBTASKS]}
    joined = {name for link in mission.links for name in (link.source, link.target)}
    names = [*[ANY] * (ANY in joined), *works, *(mark for mark in (GOAL, FAIL) if mark in joined)]
    rows = {name: row for row, name in enumerate(names)}
    links = [each for each in mission.links if each.source in rows and each.target in rows][:_LINKS]
    shapes = list(_arrows(links, rows))
    shapes += [
        _box(name, (works | _MEANINGS)[name], row, starts=name == mission.start)
        for name, row in rows.items()
    ]
    caption = (
        "A run starts in the ringed subtask. After each step it takes the open link with the "
        "highest priority, and of equal ones the first."
    )
    if len(links) < len(mission.links):
        caption += f" {len(links)} of its {len(mission.links):,} links are drawn."
    caption += f" {undrawn:,} more missions are not drawn." * bool(undrawn)
    key = tag("ol", (tag("li", tag("code", each.guard)) for each in links), aria_label="The links")
    height = _y(len(names) - 1) + _HALF_HEIGHT + 8
    return Picture(f"Mission {mission.name}", caption, WIDTH, height, shapes, key)


def _y(row: int) -> float:
    return _HALF_HEIGHT + 8 + row * _ROW


def _box(name: str, work: str, row: int, *, starts: bool) -> Element:
    def frame(selector: str, margin: int, **more: float) -> Element:
        x, y = _HALF_WIDTH + margin, _HALF_HEIGHT + margin
        return tag(selector, x=-x, y=-y, width=2 * x, height=2 * y, rx=8 + margin, **more)

    return tag(
        f"g.{_TONES.get(name, 'series-0')}",
        starts and frame("rect.line", 4),
        frame("rect.area", 0, opacity=0.2),
        label("text.middle.name", name, 26, y=-8),
        label("text.middle.tick", work, 34, y=9),
        transform=f"translate({_MIDDLE} {_y(row)})",
    )


def _arrows(links: list[Link], rows: dict[str, int]) -> Iterator[Element]:
    """Straight down to the next box; otherwise in a lane, on the right for a later one."""
    spans = [(rows[link.source], rows[link.target]) for link in links]
    lanes: list[tuple[int, int, int, int]] = []
    for place in sorted(range(len(links)), key=lambda at: abs(spans[at][0] - spans[at][1])):
        start, end = spans[place]
        if end == start + 1 and spans.index(spans[place]) == place:
            top, bottom = _y(start) + _HALF_HEIGHT + 4, _y(end) - _HALF_HEIGHT - 4
            points, badge = [(_MIDDLE, top), (_MIDDLE, bottom)], (_MIDDLE + 15, (top + bottom) / 2)
        else:
            side, (low, high) = (1 if end > start else -1), sorted((start, end))
            busy = {lane for s, lane, a, b in lanes if s == side and a <= high and b >= low}
            lane = min(set(range(len(busy) + 1)) - busy)
            lanes.append((side, lane, low, high))
            near = _MIDDLE + side * (_HALF_WIDTH + 5)
            far = near + side * _LANE * (1 + lane % _LANES)
            # A link leaves below a box's middle and arrives above it, the outer ones nearer to it.
            shift = max(16 - 4 * lane, 3) * (1 if side > 0 or start == end else -1)
            first, last = _y(start) + shift, _y(end) - shift
            points = [(near, first), (far, first), (far, last), (near, last)]
            badge = (far, first if start == end else first + side * _ROW / 3)
        yield _arrow(np.array(points), badge, place + 1, links[place])


def _arrow(points: np.ndarray, badge: tuple[float, float], number: int, link: Link) -> Element:
    tip, along = points[-1], np.sign(points[-1] - points[-2])
    return tag(
        "g",
        tag("title", str(link)),
        tag(
            "g.move.chosen",
            tag("path", d=f"M {coordinates(*points[:-1], tip - 8 * along)}", fill="none"),
            arrowhead(tip, tip - 8 * along, 4 * along[::-1]),
        ),
        tag("circle.neuron", cx=badge[0], cy=badge[1], r=9),
        tag("text.middle", str(number), x=badge[0], y=badge[1]),
    )
