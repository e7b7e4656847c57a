"""A greedy search over edits of M-of-N units, for the fewest disagreements and antecedents."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nkdna_kg.learn.theories.circuit import Circuit
from nkdna_kg.model.conditions import ORDERINGS
from nkdna_kg.model.experience import Floats, Indices, Mask

Bits: TypeAlias = NDArray[np.uint64]
Counts: TypeAlias = NDArray[np.int32]
# What it gains, the new least sum, and the new weights of some sources.
Edit: TypeAlias = tuple[Any, int, dict[Any, int]]
# The weight of an antecedent that has to hold, whatever the count of the others.
REQUIRED = 2**14
# What one of the theory's own antecedents costs, where a new one costs 1.
_OWN_COST = 0.3
_NEGATED_COST, _REQUIRING_COST = 1.5, 0.5
_MOST_SWEEPS = 60
_MOST_EDITS = 3000


class Editor:
    """A unit holds where its `weights`, of 1, -1 or REQUIRED, sum to its `least` or more.

    The rows are a multiple of 64, and `order` lists the units of rules with their labels' codes.
    """

    def __init__(
        self, circuit: Circuit, truths: Mask, order: Sequence[tuple[int, int]], default: int
    ) -> None:
        weights, least = circuit.counting()
        self.weights, self.least = weights.astype(np.int32), least.astype(int)
        self._first, self._order, self._default = len(circuit.literals), order, default
        self._costs = np.where(weights, _OWN_COST, 1.0)
        units = circuit.units
        self._editable = [at for at, unit in enumerate(units) if not unit.fixed]
        # A concept gains no other concept as an antecedent, which would blur what it means.
        self._links = circuit.links()
        self._links[self._first :] &= weights[self._first :] != 0
        # Bounds on one number can take each other's place.
        self._bounded = np.array([x.variable * (x.op in ORDERINGS) for x in circuit.literals])
        self._values = np.vstack([truths, np.zeros((len(units), truths.shape[1]), bool)])
        self._bits = _packed(self._values)
        self._edits_left = _MOST_EDITS

    def imitate(self, activity: NDArray[np.float32], price: float, *, with_spares: bool) -> None:
        """Loosen or tighten each unit until it holds as often as its own does in the network."""
        for unit, soft in enumerate(activity):
            is_spare = not self.weights[:, unit].any()
            if unit in self._editable and (with_spares or not is_spare):
                sums = self._sums(unit)
                choices = range(sums.min(), sums.max() + 2)
                self.least[unit] = min(choices, key=lambda x: abs(np.mean(sums >= x) - soft.mean()))
                for _ in range(_MOST_SWEEPS * is_spare):
                    if not self._edit(unit, soft > 0.5, soft <= 0.5, price, self._links[:, unit]):
                        break
            self._update([unit])

    def improve(self, answers: Indices, price: float) -> None:
        """Until no edit gains `price` rows for each antecedent that it adds."""
        for _ in range(_MOST_SWEEPS):
            changed = False
            for unit in self._editable:
                used = self._used()
                if not used[self._first + unit] or not self._edits_left:
                    continue
                self._edits_left -= 1
                later, right = self._readers(unit), []
                for held in (False, True):
                    self._values[self._first + unit] = held
                    self._update(later)
                    right.append(self.answers() == answers)
                helps, harms = right[1] & ~right[0], right[0] & ~right[1]
                changed |= self._edit(unit, helps, harms, price, self._links[:, unit] & used)
                self._update([unit, *later])
            if not changed:
                break
        self._edits_left = _MOST_EDITS

    def answers(self) -> NDArray[np.int16]:
        answers = np.full(self._values.shape[1], self._default, np.int16)
        for unit, label in reversed(self._order):
            answers += self._values[self._first + unit] * (label - answers)
        return answers

    def _edit(self, unit: int, helps: Mask, harms: Mask, price: float, allowed: Mask) -> bool:
        """Make the best edit, given the rows for which it `helps` or `harms` if the unit holds."""
        weights, now = self.weights[:, unit], int(self.least[unit])
        self._bits[self._first :] = _packed(self._values[self._first :])
        held, worth = np.flatnonzero(weights), np.zeros(len(weights))
        worth[held] = price * self._worth(unit, held)
        wanted, sums = _packed(np.array([helps, harms])), self._sums(unit)
        cleared = dict.fromkeys(held.tolist(), 0)
        always = int(helps.sum()) - int(harms.sum())
        edits: list[Edit] = [
            (_count(wanted, _packed(sums >= x)), x, {}) for x in (now, now - 1, now + 1)
        ]
        edits += [(worth.sum() + always, 0, cleared), (worth.sum(), 1, cleared)]
        sources = np.flatnonzero((allowed | (weights != 0)) & (np.abs(weights) <= 1))
        costs = price * self._costs[sources, unit]
        if len(sources):
            edits += self._counting(unit, sums, wanted, sources, costs, worth[sources])
        for old in held.tolist():
            edits += self._replacing(unit, sums, wanted, old, worth[old], price)
        _, least, changes = max(edits, key=lambda edit: round(float(edit[0]), 6))
        weights[list(changes)], self.least[unit] = list(changes.values()), least
        return bool(changes) or least != now

    def _counting(
        self, unit: int, sums: Counts, wanted: Bits, sources: Indices, costs: Floats, worth: Floats
    ) -> Iterator[Edit]:
        """One antecedent more or less in the count, or required beside it, with each threshold."""
        now, weights, bits = int(self.least[unit]), self.weights[sources, unit], self._bits[sources]
        at_sum = {x: _count(wanted & _packed(sums == x), bits) for x in range(now - 2, now + 2)}
        within = _count(wanted & _packed(sums >= now + 2), bits)
        for least in (now + 1, now, now - 1):
            within, gain = within + at_sum[least], _count(wanted, _packed(sums >= least))
            for sign, adding in (1, -costs), (-1, -costs * _NEGATED_COST):
                paid = np.select([weights == 0, weights == sign], [adding, -np.inf], worth)
                total = gain + sign * at_sum[least - (sign > 0)] + paid
                at = total.argmax()
                yield total[at], least, {sources[at]: weights[at] + sign}
                paid = np.select([weights == 0, weights == sign], [adding, 0], -np.inf)
                total = (within if sign > 0 else gain - within) + paid - costs * _REQUIRING_COST
                at = total.argmax()
                raised = (REQUIRED - int(weights[at])) * (sign > 0)
                yield total[at], least + raised, {sources[at]: sign * REQUIRED}

    def _replacing(
        self, unit: int, sums: Counts, wanted: Bits, old: int, worth: float, price: float
    ) -> Iterator[Edit]:
        """An antecedent that is no longer required, or a bound on a number that moves."""
        weights, now = self.weights[:, unit], int(self.least[unit])
        weight, bounded = int(weights[old]), self._bounded[old] if old < self._first else ""
        if abs(weight) <= 1 and not bounded:
            return
        rest = sums - weights[old] * self._values[old].view(np.int8)
        without, met = (_packed(rest + each >= now) for each in (0, weight))
        yield _count(wanted, without | met) + worth, now - max(weight, 0), {old: 0}
        others = np.flatnonzero((self._bounded == bounded) & (weights[: self._first] == 0))
        if bounded and len(others):
            bits = self._bits[others]
            total = _count(wanted, bits & met | ~bits & without) + worth - price
            yield total.max(), now, {old: 0, others[total.argmax()]: weight}

    def _worth(self, unit: int, sources: Indices) -> Floats:
        """What each antecedent costs, with that of the units which nothing else reads."""
        worth: Floats = self._costs[sources, unit]
        for at in np.flatnonzero(sources >= self._first):
            below = sources[at] - self._first
            if np.count_nonzero(self.weights[sources[at]]) == 1 and below not in dict(self._order):
                worth[at] += self._worth(below, np.flatnonzero(self.weights[:, below])).sum()
        return worth

    def _used(self) -> Mask:
        used = np.arange(len(self.weights)) < self._first
        waiting = [unit for unit, _ in self._order]
        for unit in waiting:
            if not used[self._first + unit]:
                used[self._first + unit] = True
                waiting += np.flatnonzero(self.weights[self._first :, unit]).tolist()
        return used

    def _readers(self, unit: int) -> list[int]:
        """The units that depend on one, in order."""
        reached = self.weights[self._first + unit] != 0
        for later in range(unit + 1, len(reached)):
            if reached[later]:
                reached |= self.weights[self._first + later] != 0
        return list(np.flatnonzero(reached))

    def _sums(self, unit: int) -> Counts:
        sums = np.zeros(self._values.shape[1], np.int32)
        for source in np.flatnonzero(self.weights[:, unit]):
            sums += self.weights[source, unit] * self._values[source].view(np.int8)
        return sums

    def _update(self, units: Sequence[int]) -> None:
        for unit in units:
            self._values[self._first + unit] = self._sums(unit) >= int(self.least[unit])


def _packed(rows: Mask) -> Bits:
    return np.ascontiguousarray(np.packbits(rows, axis=-1)).view(np.uint64)


def _count(wanted: Bits, sets: Bits) -> Counts:
    """For each set, how many of the first `wanted` rows it has, less how many of the second."""
    helped, harmed = (np.bitwise_count(sets & x).sum(axis=-1, dtype=np.int32) for x in wanted)
    return np.asarray(helped - harmed)
