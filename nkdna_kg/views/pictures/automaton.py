"""An automaton's states and moves."""

from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from nkdna_kg.model.experience import Floats
from nkdna_kg.runtime.decider import Decider
from nkdna_kg.views.markup import tag
from nkdna_kg.views.pictures.arrows import across, arrowhead, coordinates, direction
from nkdna_kg.views.pictures.charts import legend, series
from nkdna_kg.views.pictures.layout import places
from nkdna_kg.views.pictures.picture import WIDTH, Picture, label

_STATES = 40
_EDGE, _RADIUS, _MARGIN = 130, 18, 70


def automaton_picture(decider: Decider) -> Iterator[Picture]:
    if (automaton := decider.knowledge.automaton) is None:
        return
    states = automaton.states[:_STATES]
    edges: dict[tuple[int, int], list[str]] = defaultdict(list)
    for (start, symbol), end in np.ndenumerate(automaton.moves[:_STATES]):
        if end < len(states):
            edges[start, int(end)].append(automaton.symbols[symbol])
    # Unnamed, since the layout would take a word such as `left` for a direction.
    at = places(len(states), {edge: [""] for edge in edges if edge[0] != edge[1]}) * _EDGE + _MARGIN
    width, height = (at.max(axis=0) + _MARGIN).tolist()
    at[:, 0] += max(WIDTH - width, 0) / 2
    outward = at - at.mean(axis=0) + (0, -1e-3)
    shapes = [_move(at[a], at[b], outward[a], ", ".join(read)) for (a, b), read in edges.items()]
    answers = sorted({state.answer for state in states})
    shapes += [
        tag(
            f"g.{series(answers.index(state.answer))}",
            tag("title", f"{state.name}: {state.answer}"),
            state is states[0] and tag("circle.line", r=_RADIUS + 4),
            tag("circle.area", r=_RADIUS, opacity=0.5),
            label("text.middle", state.name, 5),
            transform=f"translate({x:.1f} {y:.1f})",
        )
        for state, (x, y) in zip(states, at.tolist(), strict=True)
    ]
    caption = (
        "A string starts in the ringed state, and gets the outcome of the state where it ends."
    )
    if len(automaton.states) > len(states):
        caption += f" The first {len(states)} of {len(automaton.states):,} states are drawn."
    yield Picture("Automaton", caption, max(width, WIDTH), height, shapes, legend(answers))


def _move(start: Floats, end: Floats, outward: Floats, symbols: str) -> Element:
    """A curve, bent so that the way back has its own; or a loop, on the `outward` side."""
    loops = bool((start == end).all())
    along = direction(outward if loops else end - start)
    side = across(along)
    if loops:
        first, second = start + 58 * along + 28 * side, start + 58 * along - 28 * side
    else:
        first, second = (start + share * (end - start) + 16 * side for share in (0.35, 0.65))
    arrival = direction(end - second)
    tail, tip = start + _RADIUS * direction(first - start), end - (_RADIUS + 4) * arrival
    base, wing = tip - 8 * arrival, 4 * across(arrival)
    x, y = ((first + second) / 2 + (0 if loops else 6) * side).tolist()
    arrow = tag(
        "g.move",
        tag("path", d=f"M {coordinates(tail)} C {coordinates(first, second, base)}", fill="none"),
        arrowhead(tip, base, wing),
    )
    return tag("g", arrow, label("text.middle", symbols, 16, x=x, y=y))
