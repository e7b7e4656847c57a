"""KT's search for the valid rules of one step unit (Fu 1994).

A rule is valid if the unit's sum passes zero whatever the inputs that it does not mention are.
An input of two states gives a pos-att or a negated neg-att; one of more states gives each set of
its best ones, which also accounts for the states' excluding each other.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from nkdna_kg.extract.units.boxes import Antecedent, Box, Rows
from nkdna_kg.extract.units.states import States
from nkdna_kg.model import limits
from nkdna_kg.model.experience import Floats


@dataclass(frozen=True)
class _Option:
    """`gain` is what it adds to the worst sum, and `margin` what the next looser one adds less."""

    antecedent: Antecedent
    rows: Rows
    gain: float
    margin: float


class ValidRules:
    """`effects` has what each state of each input adds to the sum.

    Rules come by increasing size, with no antecedent that could be looser or left out. Only those
    are sought that cover a `wanted` row which no shorter rule covers.
    """

    def __init__(
        self,
        inputs: Sequence[States],
        effects: Sequence[Floats],
        bias: float,
        rows_of: Callable[[Antecedent], Rows],
        wanted: Rows,
    ) -> None:
        self._deficit = -bias - sum(float(each.min()) for each in effects)
        offers = map(_options, range(len(inputs)), inputs, effects, [rows_of] * len(inputs))
        self._options = sorted(filter(None, offers), key=lambda options: -options[-1].gain)
        self._reach = [0.0, *accumulate(options[-1].gain for options in self._options)]
        self.found: dict[Box, Rows] = {}
        for size in range(min(limits.KT_ANTECEDENTS, len(self._options)) + 1):
            self._trials = limits.KT_TRIALS_A_SIZE
            if wanted:
                self._extend((), 0, size, self._deficit, wanted)
            for rows in self.found.values():
                wanted &= ~rows

    def _extend(
        self, chosen: tuple[_Option, ...], start: int, more: int, deficit: float, rows: Rows
    ) -> None:
        if deficit < 0:
            if not more and all(deficit + option.margin >= 0 for option in chosen):
                self.found[tuple(sorted(option.antecedent for option in chosen))] = rows
            return
        for at in range(start, len(self._options) - more + 1) if more else ():
            if self._reach[at + more] - self._reach[at] <= deficit:
                return
            others = self._reach[at + more] - self._reach[at + 1]
            for option in self._options[at]:
                if self._trials <= 0:
                    return
                if option.gain + others > deficit and (left := rows & option.rows):
                    self._trials -= 1
                    self._extend((*chosen, option), at + 1, more - 1, deficit - option.gain, left)


def _options(
    place: int, states: States, effects: Floats, rows_of: Callable[[Antecedent], Rows]
) -> list[_Option]:
    """From the loosest to the tightest."""
    gains = effects - effects.min()
    masks = {
        states.widest(gains >= gains[state], state): float(gains[state])
        for state in np.argsort(gains, kind="stable").tolist()
        if gains[state] > 0
    }
    options = []
    for mask, gain in masks.items():
        looser = (each for other, each in masks.items() if other != mask and other & mask == mask)
        margin = gain - max(looser, default=0.0)
        options.append(_Option((place, mask), rows_of((place, mask)), gain, margin))
    return options
