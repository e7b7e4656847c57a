"""Following a mission's graph, one observation at a time."""

from collections import Counter
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from nkdna_kg.model.conditions import ALWAYS
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.mission_language import quoting, scope_of
from nkdna_kg.model.missions import Link, Mission
from nkdna_kg.model.parsing import Parser
from nkdna_kg.runtime.evaluator import Evaluator, Test


class _Exit(NamedTuple):
    place: int
    link: Link
    holds: Test


class Traversal:
    """`subtask` is the one that is running, and GOAL or FAIL once a link has led there."""

    def __init__(self, mission: Mission, knowledge: Knowledge) -> None:
        self._scope = scope_of(knowledge, quoting(mission.definitions))
        self._parser, self._graph, self._start = Parser(self._scope), mission.graph(), mission.start
        self._exits = cache(self._compiled_exits)
        self.restart()

    def restart(self) -> None:
        self._taken: Counter[int] = Counter()
        self._enter(self._start)

    def advance(self, case: Floats) -> Link | None:
        """Count a step that led to `case`, of shape (1, inputs), and take the first open link."""
        self._steps += 1
        evaluator, exits = self._exits(self.subtask)
        slots = evaluator.bind(case)
        for place, link, holds in exits:
            held = self._held[place] = self._held[place] + 1 if holds(slots) else 0
            is_due = held >= (link.hold or 1) and self._steps >= (link.after or 1)
            if is_due and self._taken[place] != link.times:
                self._taken[place] += 1
                self._enter(link.target)
                return link
        return None

    def _enter(self, subtask: str) -> None:
        self.subtask, self._steps = subtask, 0
        self._held: Counter[int] = Counter()

    def _compiled_exits(self, subtask: str) -> tuple[Evaluator, list[_Exit]]:
        """In the order of trial, with an evaluator of only the definitions that they use."""
        edges = self._graph.out_edges(subtask, keys=True, data="link")
        links: dict[int, Link] = {place: link for _, _, place, link in edges}
        conditions = {
            place: self._parser.condition(text) if (text := links[place].condition) else ALWAYS
            for place in sorted(links, key=lambda place: (-(links[place].priority or 0), place))
        }
        scope, used = self._scope, self._scope.definitions_used_by(conditions.values())
        functions = tuple(each for each in scope.functions if each in used)
        concepts = tuple(each for each in scope.concepts if each in used)
        evaluator = Evaluator(replace(scope, functions=functions, concepts=concepts))
        return evaluator, [
            _Exit(at, links[at], evaluator.compile(x)) for at, x in conditions.items()
        ]
