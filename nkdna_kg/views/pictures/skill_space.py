"""A memory's skills, placed by their vectors."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from nkdna_kg.model.experience import Floats
from nkdna_kg.model.skills import Skill, task_text
from nkdna_kg.runtime.decider import Decider
from nkdna_kg.runtime.recalling import Recaller
from nkdna_kg.runtime.skill_graph import nodes_of
from nkdna_kg.views.markup import tag
from nkdna_kg.views.pictures.arrows import across, arrowhead, coordinates, direction
from nkdna_kg.views.pictures.picture import WIDTH, Picture, label

_HEIGHT, _MARGIN, _ARROW = 400, 50, 90
_SKILLS, _NAMED, _NEAREST, _LINKS, _PARAMETERS = 512, 16, 3, 200, 6


def skill_space(decider: Decider) -> Iterator[Picture]:
    if decider.knowledge.skills is None:
        return
    recaller = Recaller(decider.knowledge)
    nodes, skills = nodes_of(recaller), recaller.memory.skills[:_SKILLS]
    vectors = nodes.vectors[: len(skills)]
    flat, share = _flattened(vectors)
    size = np.array([WIDTH, _HEIGHT])
    scale = ((size - 2 * _MARGIN) / np.maximum(np.ptp(flat, axis=0), 1e-9)).min()
    at = (flat - (flat.min(axis=0) + flat.max(axis=0)) / 2) * scale + size / 2
    apart = np.linalg.norm(vectors[:, None] - vectors, axis=2)
    shapes = [
        tag("polyline.grid", points=coordinates(at[one], at[other]))
        for one, others in enumerate(apart.argsort(axis=1)[:, 1 : _NEAREST + 1])
        for other in others
    ]
    links = np.argwhere(nodes.follows[: len(skills), : len(skills)])[:_LINKS]
    shapes += [_arrow("g.move.chosen", at[start], at[end], 7) for start, end in links]
    shapes += [_skill(*each, named=len(skills) <= _NAMED) for each in zip(skills, at, strict=True)]
    growth = list(_growth(skills, at))
    caption = (
        f"Each skill by the two main directions of the vectors, which hold {share:.0%} of their "
        "variance. Lines join the nearest."
        + " Bold arrows are the links of missions." * bool(len(links))
        + " Along a named arrow, that value of the task grows." * bool(growth)
    )
    if len(recaller.memory.skills) > len(skills):
        caption += f" The first {len(skills)} of {len(recaller.memory.skills):,} are drawn."
    yield Picture("Skill space", caption, WIDTH, _HEIGHT, [shapes, growth])


def _flattened(vectors: Floats) -> tuple[Floats, float]:
    """The first two principal components, and their share of the variance."""
    offsets = np.pad(vectors - vectors.mean(axis=0), ((0, 0), (0, 1)))
    variances, axes = np.linalg.eigh(offsets.T @ offsets)
    total = variances.sum()
    return offsets @ axes[:, :-3:-1], float(variances[-2:].sum() / total) if total > 0 else 1.0


def _skill(skill: Skill, place: Floats, *, named: bool) -> Element:
    x, y = place.tolist()
    return tag(
        "g.series-2" if skill.description else "g.series-3",
        tag("title", f"{skill.name} {task_text(skill.description)}".strip()),
        tag("circle.area", cx=x, cy=y, r=4.5),
        named and label("text.middle.tick", skill.name, 16, x=x, y=y + 14),
    )


def _growth(skills: tuple[Skill, ...], at: Floats) -> Iterator[Element]:
    """An arrow is as long as the plane explains its parameter well."""
    described = [place for place, skill in enumerate(skills) if skill.description]
    if len(described) <= _NAMED:
        return
    offsets, centre = at[described] - at[described].mean(axis=0), at[described].mean(axis=0)
    for name in list(skills[described[0]].task)[:_PARAMETERS]:
        values = np.array([skills[place].task[name] for place in described])
        if values.dtype.kind != "f" or not np.ptp(values):
            continue
        slopes = np.linalg.lstsq(offsets, values - values.mean())[0]
        if (explained := np.std(offsets @ slopes) / values.std()) > 0.5:
            tip = centre + _ARROW * explained * direction(slopes)
            x, y = (tip + (24, 12) * direction(slopes)).tolist()
            yield _arrow("g.move", centre, tip, 0)
            yield label("text.middle.name", name, 16, x=x, y=y)


def _arrow(selector: str, start: Floats, end: Floats, gap: float) -> Element:
    along = direction(end - start)
    tip = end - gap * along
    base = tip - 9 * along
    line = tag("path", d=f"M {coordinates(start, base)}", stroke_width=1.6)
    return tag(selector, line, arrowhead(tip, base, 4 * across(along)))
