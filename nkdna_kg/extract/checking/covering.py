"""Whether some conditions together take every case of another, and which of them are needed."""

from collections.abc import Sequence

import numpy as np

from nkdna_kg.extract.checking.regions import both
from nkdna_kg.extract.checking.solving import Answer, Solver
from nkdna_kg.extract.checking.spans import Box
from nkdna_kg.model.conditions import Condition, Not
from nkdna_kg.model.experience import Floats


class Covering:
    """A cover joins the question only once it takes a case that was found, which keeps it small.

    `sample` holds cases that tell broad covers from narrow ones.
    """

    def __init__(
        self, solver: Solver, condition: Condition, covers: Sequence[Condition], sample: Floats
    ) -> None:
        self._solver, self._condition, self._covers = solver, condition, covers
        evaluator = solver.logic.evaluator
        slots = evaluator.bind(sample)
        inside = evaluator.compile(condition)(slots)
        tests = [evaluator.compile(cover) for cover in covers]
        hits = [test(slots) for test in tests]
        breadths = [(np.count_nonzero(hit & inside), np.count_nonzero(hit)) for hit in hits]
        order = sorted(range(len(tests)), key=breadths.__getitem__, reverse=True)
        self._broadest_first = [(place, tests[place]) for place in order]
        self._used: list[int] = []

    def uncovered(self, box: Box) -> Answer:
        """A case of the condition that no cover takes."""
        while True:
            answer = self._left_by(self._used, box)
            if answer.case is None:
                return answer
            slots = self._solver.logic.evaluator.bind(answer.case[None])
            taker = next((place for place, test in self._broadest_first if test(slots)), None)
            if taker is None:
                return answer
            self._used.append(taker)

    def needed(self, box: Box) -> list[int]:
        """Once `uncovered` has proved impossible: the places of the covers that it takes."""
        needed = self._used
        for place in reversed(self._used):
            rest = [other for other in needed if other != place]
            if self._left_by(rest, box).impossible:
                needed = rest
        return sorted(needed)

    def _left_by(self, places: list[int], box: Box) -> Answer:
        excluded = (Not(self._covers[place]) for place in places)
        return self._solver.solve(both(self._condition, *excluded), box)
