"""Pruning and mending conjunctions, for the shortest description of one label's rows."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import TypeAlias

import numpy as np

from nkdna_kg.extract.cfnet.literals import Literals
from nkdna_kg.model import limits
from nkdna_kg.model.experience import Mask

# Literals in order.
Term: TypeAlias = tuple[int, ...]

_BITS_A_TERM = 2.0
# Terms can be given in any order, and so can their literals, which saves some of their bits.
_SHARE_OF_BITS = 0.8
_LEAST_BITS_AN_ERROR = 1.0
# To say that labels can be wrong at all, and how often.
_BITS_FOR_NOISE = 8.0
# A literal that another term has is quicker to name.
_BITS_SAVED_BY_REUSE = 1.0


class Pruner:
    """The cost of some terms is the bits to name their literals and the rows that they get wrong.

    So an error is dear on clean rows and cheap on noisy ones, and no price has to be set.
    """

    def __init__(self, literals: Literals, rows: Mask, wanted: Mask) -> None:
        self._literals, self._rows, self._wanted = literals, rows, wanted & rows
        self._amounts = np.where(wanted, 1.0, -1.0)
        self._bits = _SHARE_OF_BITS * literals.bits
        errors = np.arange(1, rows.sum() + 1)
        each = np.maximum(np.log2(errors[::-1] / errors), _LEAST_BITS_AN_ERROR)
        self._bits_of_errors = np.append(0, each.cumsum() + _BITS_FOR_NOISE)

    def cover(self, terms: Iterable[Term]) -> Mask:
        covered = np.zeros_like(self._rows)
        for term in terms:
            covered |= self._within(term, self._rows)
        return covered

    def cost(self, terms: Sequence[Term]) -> float:
        errors = np.count_nonzero(self.cover(terms) != self._wanted)
        prices = (self._price(term, set().union(*terms[:at])) for at, term in enumerate(terms))
        return float(self._bits_of_errors[errors]) + sum(prices)

    def improved(self, terms: Iterable[Term]) -> list[Term]:
        """Each term in turn at its best given the others, or left out, until none changes."""
        terms, before = list(dict.fromkeys(terms)), None
        while terms != before:
            before, terms = terms, []
            for at, term in enumerate(before):
                terms += self._mended(term, [*terms, *before[at + 1 :]])
        while len(terms) > limits.CFNET_CHANNELS_A_LABEL:
            terms = min((terms[:at] + terms[at + 1 :] for at in range(len(terms))), key=self.cost)
        return terms

    def _mended(self, term: Term, others: Sequence[Term]) -> list[Term]:
        """Drop, swap or add one literal at a time, for as long as that lowers the cost."""
        taken, used = self.cover(others), set().union(*others)
        bits = self._bits.copy()
        bits[list(used)] -= _BITS_SAVED_BY_REUSE
        left, errors = self._rows & ~taken, np.count_nonzero(taken != self._wanted)

        def cost(term: Term) -> float:
            gain = int(self._amounts[self._within(term, left)].sum())
            return float(self._bits_of_errors[errors - gain]) + self._price(term, used)

        while True:
            shorter = [term[:at] + term[at + 1 :] for at in range(len(term))]
            tried = [base for base in shorter if base]
            # A short term may also trade two literals for one.
            shorter += combinations(term, len(term) - 2) if len(term) in (3, 4) else ()
            for base in shorter + [term] * (len(term) < limits.CFNET_LINKS_A_CHANNEL):
                gains = self._literals.sums(self._within(base, left), self._amounts)
                costs = self._bits_of_errors[errors - gains.astype(np.intp)] + bits
                tried.append(tuple(sorted({*base, int(costs.argmin())})))
            best = min(tried, key=cost)
            if cost(best) > cost(term) - 1e-9:
                return [term] if cost(term) < self._bits_of_errors[errors] else []
            term = best

    def _within(self, term: Term, rows: Mask) -> Mask:
        for literal in term:
            rows = rows & self._literals.holds(literal)
        return rows

    def _price(self, term: Term, used: set[int]) -> float:
        saved = _BITS_SAVED_BY_REUSE * len(used.intersection(term))
        return _BITS_A_TERM + sum(self._bits.item(literal) for literal in term) - saved
