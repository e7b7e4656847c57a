"""Finding a case for which a condition holds, or showing that there is none."""

from dataclasses import dataclass

import numpy as np

from nkdna_kg.extract.checking.logic import Logic, Region, split_by_test
from nkdna_kg.extract.checking.spans import Box, box_of, pieces_of, random_cases
from nkdna_kg.model import limits
from nkdna_kg.model.conditions import Condition
from nkdna_kg.model.experience import Floats

_TRIES_IN_A_BOX = 64
# A box whose functions have to be tried out costs as much as this many others.
_COST_OF_TRYING = 10


@dataclass(frozen=True, eq=False)
class Answer:
    """A case that the evaluator has confirmed, or `impossible`; neither if the search gave up."""

    case: Floats | None = None
    impossible: bool = False

    @property
    def found(self) -> bool:
        return self.case is not None


class Solver:
    """Exact without functions, while its `budget` of boxes lasts. Its questions share that."""

    def __init__(self, logic: Logic, budget: int = limits.AUDIT_BOXES) -> None:
        self.logic, self.budget = logic, budget

    def solve(self, condition: Condition, box: Box) -> Answer:
        try:
            return self._search(Region(self.logic, condition), box) if self.budget > 0 else Answer()
        except RecursionError:
            return Answer()

    def _search(self, region: Region, start: Box) -> Answer:
        ranges = box_of(self.logic.knowledge.inputs, ())
        middles = [span.low / 2 + span.high / 2 for span in ranges]
        random = np.random.default_rng(0)
        waiting = [(region.opened(start), region.node)]
        while waiting and self.budget > 0:
            self.budget -= 1
            box, node = waiting.pop()
            node = region.narrowed(node, box)
            if node is False:
                continue
            if node is not True:
                waiting += [(piece, node) for piece in reversed(split_by_test(node, box))]
                continue
            inputs = box[: region.width]
            cases = np.array([[s.plainest(near) for s, near in zip(inputs, middles, strict=True)]])
            if not region.holds(cases)[0]:
                self.budget -= _COST_OF_TRYING
                cases = random_cases(inputs, _TRIES_IN_A_BOX, random)
                cases = cases[region.holds(cases)]
            if len(cases):
                return Answer(cases[0])
            slot = region.loosest_operand(box, start)
            if slot is not None:
                # At the bottom, so that one hard corner cannot use up the search.
                waiting[:0] = [(piece, node) for piece in pieces_of(box, slot, box[slot].halves())]
        return Answer(impossible=not waiting)
