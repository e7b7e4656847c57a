"""Finding a case for which a condition holds, or showing that there is none."""

from dataclasses import dataclass

import numpy as np

from nkdna_kg.extract.checking.logic import Logic, Region, next_test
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


def solve(logic: Logic, condition: Condition, box: Box) -> Answer:
    """Exact without functions, unless it takes more than limits.AUDIT_BOXES boxes."""
    try:
        return _search(logic, Region(logic, condition), box)
    except RecursionError:
        return Answer()


def _search(logic: Logic, region: Region, start: Box) -> Answer:
    ranges = box_of(logic.knowledge.inputs, ())
    middles = [span.low / 2 + span.high / 2 for span in ranges]
    random = np.random.default_rng(0)
    waiting = [(region.opened(start), region.node)]
    budget = limits.AUDIT_BOXES
    while waiting and budget > 0:
        budget -= 1
        box, node = waiting.pop()
        node = region.narrowed(node, box)
        if node is False:
            continue
        if node is not True:
            test = next_test(node)
            pieces = pieces_of(box, test.slot, box[test.slot].cut(test.values))
            waiting += [(piece, node) for piece in reversed(pieces)]
            continue
        inputs = box[: region.width]
        cases = np.array([[s.plainest(near) for s, near in zip(inputs, middles, strict=True)]])
        if not region.holds(cases)[0]:
            budget -= _COST_OF_TRYING
            cases = random_cases(inputs, _TRIES_IN_A_BOX, random)
            cases = cases[region.holds(cases)]
        if len(cases):
            return Answer(cases[0])
        slot = region.loosest_operand(box, start)
        if slot is not None:
            # At the bottom, so that one hard corner cannot use up the search.
            waiting[:0] = [(piece, node) for piece in pieces_of(box, slot, box[slot].halves())]
    return Answer(impossible=not waiting)
