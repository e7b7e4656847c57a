"""An agent's states, the moves between them, and its policy."""

from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from nkdna_kg.graph.policy import arrivals_of
from nkdna_kg.model.experience import Floats, State
from nkdna_kg.runtime.decider import Decider
from nkdna_kg.views.markup import tag
from nkdna_kg.views.pictures.arrows import across, arrowhead, coordinates, direction
from nkdna_kg.views.pictures.layout import places
from nkdna_kg.views.pictures.picture import WIDTH, Picture, label

_STATES = 100
_EDGE, _RADIUS, _MARGIN = 112, 25, 36


def state_graph(decider: Decider) -> Iterator[Picture]:
    knowledge = decider.knowledge
    if not knowledge.states:
        return
    rows, states = zip(*list(knowledge.states_by_row.items())[:_STATES], strict=True)
    numbers = {state.name: number for number, state in enumerate(states)}
    decided = decider.decide(np.array(rows)).outcomes.tolist()
    best = [knowledge.outcome.value_of(code) for code in decided]
    edges: dict[tuple[int, int], list[str]] = defaultdict(list)
    for (state, action), ends in arrivals_of(decider).items():
        start, end = numbers.get(state.name), numbers.get(ends.most_common(1)[0][0])
        if start is not None and end is not None and start != end:
            edges[start, end].append(str(knowledge.outcome.value_of(action)))
    at = places(len(states), edges) * (_EDGE if edges else 0.6 * _EDGE) + _MARGIN
    width, height = (at.max(axis=0) + _MARGIN).tolist()
    at[:, 0] += max(WIDTH - width, 0) / 2
    shapes = [
        _arrow(at[start], at[end], moves, chosen=best[start] in moves)
        for (start, end), moves in edges.items()
    ]
    shapes += map(_state, states, best, at.tolist())
    caption = "Each state with the agent's best action. A double ring ends an episode. " + (
        "Arrows show where actions most often led, and the bold ones are the policy."
        if edges
        else "Arrows between them would need the recorded steps."
    )
    if len(knowledge.states) > len(states):
        caption += f" The first {len(states)} of {len(knowledge.states):,} states are drawn."
    yield Picture("States and actions", caption, max(width, WIDTH), height, shapes)


def _state(state: State, best: object, place: list[float]) -> Element:
    acts = best is not None and not state.terminal
    return tag(
        "g.state.terminal" if state.terminal else "g.state",
        tag("title", f"{state.name}: {best}" if acts else state.name),
        state.terminal and tag("circle", r=_RADIUS + 4),
        tag("circle", r=_RADIUS),
        label("text.middle.name", state.name, 7, y=-6 * acts),
        acts and label("text.middle.action", str(best), 7, y=9),
        transform=f"translate({place[0]:.1f} {place[1]:.1f})",
    )


def _arrow(start: Floats, end: Floats, moves: list[str], *, chosen: bool) -> Element:
    along = direction(end - start)
    side = across(along)
    # Off the centre, so that the way back has a line of its own.
    tail, tip = start + (_RADIUS + 2) * along + 6 * side, end - (_RADIUS + 5) * along + 6 * side
    base, wing = tip - (10 if chosen else 7) * along, (5 if chosen else 3) * side
    return tag(
        "g.move.chosen" if chosen else "g.move",
        tag("title", ", ".join(moves)),
        tag("polyline", points=coordinates(tail, base)),
        arrowhead(tip, base, wing),
    )
