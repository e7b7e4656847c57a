"""Following a mission's graph, one observation at a time."""

from collections import Counter

from nkdna_kg.model.experience import Floats
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.mission_language import quoting, scope_of
from nkdna_kg.model.missions import Link, Mission
from nkdna_kg.model.parsing import Parser
from nkdna_kg.runtime.evaluator import Evaluator


class Traversal:
    """`subtask` is the one that is running, and GOAL or FAIL once a link has led there."""

    def __init__(self, mission: Mission, knowledge: Knowledge) -> None:
        scope = scope_of(knowledge, quoting(mission.definitions))
        parser, self._evaluator = Parser(scope), Evaluator(scope)
        self._tests = {
            place: self._evaluator.compile(parser.condition(link.condition))
            for place, link in enumerate(mission.links)
            if link.condition
        }
        self._graph, self._start = mission.graph(), mission.start
        self.restart()

    def restart(self) -> None:
        self._taken: Counter[int] = Counter()
        self._enter(self._start)

    def advance(self, case: Floats) -> Link | None:
        """Count a step that led to `case`, of shape (1, inputs), and take the first open link."""
        self._steps += 1
        slots = self._evaluator.bind(case)
        for place, link in self._exits:
            holds = place not in self._tests or self._tests[place](slots)
            self._held[place] = self._held[place] + 1 if holds else 0
            if self._held[place] >= (link.hold or 1) and self._steps >= (link.after or 1):
                self._taken[place] += 1
                self._enter(link.target)
                return link
        return None

    def _enter(self, subtask: str) -> None:
        self.subtask, self._steps = subtask, 0
        self._held: Counter[int] = Counter()
        exits: list[tuple[int, Link]] = [
            (place, link)
            for _, _, place, link in self._graph.out_edges(subtask, keys=True, data="link")
            if self._taken[place] != link.times
        ]
        self._exits = sorted(exits, key=lambda way: (-(way[1].priority or 0), way[0]))
