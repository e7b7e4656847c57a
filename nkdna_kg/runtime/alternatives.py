"""The other values that a search for a change tries for each input."""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from nkdna_kg.model.conditions import Comparison, leaves
from nkdna_kg.model.dates import MILLISECONDS_A_DAY
from nkdna_kg.model.experience import Floats, Indices
from nkdna_kg.model.formulas import terms_of
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import Concept, Constraint, Rule
from nkdna_kg.model.variables import CategoryVariable, DateVariable, NumberVariable

_ALL_WHOLE_VALUES = 128
_FINE_STEPS = 32
_COARSE_STEPS = 6
_STEPS_IN_A_RANGE = 1_000
_MINUTES_A_DAY = 1_440


class Scale:
    """Round values of a number: whole ones, or at least a thousand decimal steps to its range."""

    def __init__(self, variable: NumberVariable) -> None:
        self.variable = variable
        width = min(variable.high - variable.low, 1e300)
        digits = -math.floor(math.log10(max(width / _STEPS_IN_A_RANGE, 1e-300)))
        is_date = isinstance(variable, DateVariable)
        self._digits = 0 if variable.whole or (is_date and digits <= 1) else digits
        self._by_minutes = is_date and self._digits > 0
        self.step = 1 / _MINUTES_A_DAY if self._by_minutes else 10.0**-self._digits

    def rounded(self, values: Floats) -> Floats:
        """Distinct, increasing and within the range."""
        if self._by_minutes:
            values = (values * _MINUTES_A_DAY).round() * 60_000 / MILLISECONDS_A_DAY
        else:
            values = values.round(self._digits)
        return self.admitted(values)

    def admitted(self, values: Floats) -> Floats:
        variable = self.variable
        fits = (values >= variable.low) & (values <= variable.high)
        fits &= (values == values.round()) | (not variable.whole)
        return np.unique(values[fits] + 0.0)

    def spread(self, steps: int, thresholds: Floats) -> Floats:
        """Even steps through the range, and a value on and beside each threshold."""
        low, high = self.variable.low, self.variable.high
        shares = np.linspace(0, 1, steps + 1)
        beside = [*(thresholds + side * self.step for side in (-1, 0, 1))]
        ends = np.array([low + self.step, high - self.step])
        values = self.rounded(np.concatenate([low * (1 - shares) + high * shares, ends, *beside]))
        # Two thresholds may be closer than a step.
        narrow = np.flatnonzero(np.diff(thresholds) <= self.step)
        between = [
            self.variable.value_of(x) for x in thresholds[narrow] / 2 + thresholds[narrow + 1] / 2
        ]
        return self.admitted(
            np.concatenate([values, thresholds, np.array(between, float), [low, high]])
        )


@dataclass(frozen=True, eq=False)
class Alternatives:
    """Entry i sets the input at `places[i]` to `values[i]`. Each input's entries are adjacent."""

    places: Indices
    values: Floats

    @classmethod
    def of(cls, columns: list[Floats]) -> "Alternatives":
        places = np.repeat(np.arange(len(columns)), list(map(len, columns)))
        return cls(places, np.concatenate(columns))

    def combinations(self, count: int, most: int) -> Indices | None:
        """Every choice of entries for `count` different inputs, unless there are over `most`."""
        groups = [np.flatnonzero(self.places == place) for place in np.unique(self.places)]
        ways = [1] + [0] * count
        for group in groups:
            ways = [1, *(ways[k] + ways[k - 1] * len(group) for k in range(1, count + 1))]
        if ways[count] > most:
            return None
        chosen = itertools.combinations([group.tolist() for group in groups], count)
        entries = [entry for some in chosen for entry in itertools.product(*some)]
        return np.array(entries, np.intp).reshape(-1, count)

    def applied(self, cases: Floats, entries: Indices) -> Floats:
        """One case, or one per row of `entries`, with the entries set where each is a change."""
        changed = np.array(np.broadcast_to(cases, (len(entries), cases.shape[-1])))
        cells = np.arange(len(entries))[:, None], self.places[entries]
        differs = (changed[cells] != self.values[entries]).all(axis=1)
        changed[cells] = self.values[entries]
        return np.asarray(changed[differs])


class Choices:
    """`fine` and `coarse` alternatives. They are `complete` if the fine ones are every value.

    If some inputs are internal, the others are `fixed`: the one who decides cannot change them.
    """

    def __init__(self, knowledge: Knowledge) -> None:
        thresholds = thresholds_of(knowledge)
        self.scales: dict[int, Scale] = {}
        self.complete = True
        internal = np.array([variable.internal for variable in knowledge.inputs])
        self.fixed = ~internal & internal.any()
        fine, coarse = [], []
        for place, variable in enumerate(knowledge.inputs):
            if self.fixed[place]:
                fine.append(np.empty(0))
                coarse.append(fine[-1])
                continue
            if isinstance(variable, CategoryVariable):
                fine.append(np.arange(len(variable.categories), dtype=float))
                coarse.append(fine[-1])
                continue
            scale = self.scales[place] = Scale(variable)
            tested = np.unique(np.array(thresholds[variable.name], float))
            coarse.append(scale.spread(_COARSE_STEPS, tested))
            few = variable.whole and variable.high - variable.low < _ALL_WHOLE_VALUES
            fine.append(scale.spread(_ALL_WHOLE_VALUES if few else _FINE_STEPS, tested))
            self.complete &= few or variable.low == variable.high
        self.fine, self.coarse = Alternatives.of(fine), Alternatives.of(coarse)


def thresholds_of(knowledge: Knowledge) -> dict[str, list[str | float]]:
    holders: tuple[Rule | Concept | Constraint, ...] = (
        *knowledge.rules,
        *knowledge.concepts,
        *knowledge.constraints,
    )
    terms = [
        *(leaf for holder in holders for leaf in leaves(holder.condition)),
        *(term for function in knowledge.functions for term in terms_of(function.formula)),
    ]
    found: dict[str, list[str | float]] = defaultdict(list)
    for term in terms:
        if isinstance(term, Comparison):
            found[term.variable] += term.values
    return found
