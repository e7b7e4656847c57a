"""Conjunctions over the inputs' states, and the rows that they cover."""

from collections.abc import Iterable, Sequence
from functools import cache, reduce
from operator import and_
from typing import TypeAlias

import numpy as np

from nkdna_kg.extract.units.states import States, states_in
from nkdna_kg.learn.synthetic import synthetic_rows
from nkdna_kg.model.conditions import Condition, all_of
from nkdna_kg.model.experience import Floats, Mask
from nkdna_kg.model.knowledge import Knowledge

# An input's place, and the bit mask of the states that are allowed.
Antecedent: TypeAlias = tuple[int, int]
# In the order of the inputs, with each at most once.
Box: TypeAlias = tuple[Antecedent, ...]
# A set of rows, as the bits of a number.
Rows: TypeAlias = int

_ROWS = 8000
_REPEATS = 5


def sample_around(knowledge: Knowledge, real: Floats, seed: int) -> Floats:
    """Real rows, which are repeated if they are few, and then synthetic ones."""
    random = np.random.default_rng(seed)
    chosen = real[np.resize(random.permutation(len(real)), min(_REPEATS * len(real), _ROWS // 2))]
    invented = synthetic_rows(knowledge.inputs, real, _ROWS - len(chosen), random)
    return np.concatenate([chosen, invented])


def rows_where(holds: Mask) -> Rows:
    return int.from_bytes(np.packbits(holds, bitorder="little").tobytes(), "little")


def joined(one: Box, other: Iterable[Antecedent]) -> Box:
    masks = dict(one)
    for place, mask in other:
        masks[place] = masks.get(place, mask) & mask
    return tuple(sorted(masks.items()))


class Boxes:
    """The boxes over some `inputs`, on fixed cases."""

    def __init__(self, knowledge: Knowledge, inputs: Sequence[States], cases: Floats) -> None:
        self.inputs = inputs
        self.states = states_in(inputs, cases)
        self.everything: Rows = (1 << len(cases)) - 1
        self.rows_of = cache(self._rows_of)
        self._size_of = cache(lambda antecedent: knowledge.size_of(self.condition((antecedent,))))

    def cover(self, box: Box) -> Rows:
        return reduce(and_, map(self.rows_of, box), self.everything)

    def size(self, box: Box) -> int:
        return sum(map(self._size_of, box))

    def condition(self, box: Box) -> Condition:
        return all_of(test for place, mask in box for test in self.inputs[place].tests(mask))

    def _rows_of(self, antecedent: Antecedent) -> Rows:
        place, mask = antecedent
        allowed = np.array([mask >> state & 1 for state in range(len(self.inputs[place]))], bool)
        return rows_where(allowed[self.states[:, place]])
