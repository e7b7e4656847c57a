"""Sparse scores: weighted sums of a few terms that follow the network's answer.

Terms are added one at a time to a logistic regression (or a linear one, for a number). A term is
a variable, one that is capped or floored, a comparison, or the product of two of those.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.sparse import csr_array

from nkdna_kg.extract.factors import Column, Factor, Singles
from nkdna_kg.extract.pool import Labelled
from nkdna_kg.model.experience import Floats, Mask
from nkdna_kg.model.formulas import Formula, Operation
from nkdna_kg.model.variables import Variable

# Keeps a score's formula within the limit on operations.
MOST_SIZE = 56
_ROWS = 24_000
# At each step, products are tried with this many of the factors in use.
_PARENTS = 3
_SHORTLIST = 24
# A product has to save this many times what a single factor does.
_PRODUCT_PRICE = 1.6
_LEAST_GAIN = 3e-5
_OVERGROWTH = 1.3
_RIDGE = 2e-5
# Damps Newton's steps, which would give huge weights to terms that few rows have.
_LEAST_CURVATURE = 0.02


@dataclass(frozen=True, eq=False)
class _Term:
    factors: tuple[Factor, ...]
    values: Singles


def fit_scores(
    variables: Sequence[Variable],
    gapless: Mask,
    aims: Sequence[Labelled],
    sizes: Sequence[int],
    *,
    numeric: bool,
    seed: int,
) -> Iterator[dict[int, Formula]]:
    """For each of the rising `sizes`, scores of that size in all, by the place of their aim.

    Answers are numbers, or 0/1. Each term goes to the score that it helps most. Only `gapless`
    variables are computed with, since a missing value would make the whole score missing.
    """
    random, most = np.random.default_rng(seed), max(len(rows.cases) for rows in aims)
    fits = [
        _Fit(variables, gapless, rows.take(slice(_ROWS)), len(rows.cases) / most, numeric, random)
        for rows in aims
    ]

    def total() -> int:
        return sum(fit.size for fit in fits)

    for size in sizes:
        before, size = total(), min(size, MOST_SIZE * len(fits))
        # Growing too far and pruning back drops early terms that later ones have made needless.
        for goal in (round(size * _OVERGROWTH), size):
            while (room := goal - total()) > 0:
                best = max(fits, key=lambda fit: fit.gain(room))
                if best.gain(room) < _LEAST_GAIN:
                    break
                best.grow()
            while (largest := max(fits, key=lambda fit: fit.size)).size > MOST_SIZE:
                largest.prune()
            while total() > size:
                min((fit for fit in fits if fit.terms), key=lambda fit: fit.weakest()[0]).prune()
        # A score of one factor says no more than a plain condition.
        if total() > before and (found := [at for at, fit in enumerate(fits) if fit.size > 1]):
            yield {at: fits[at].formula() for at in found}


class _Fit:
    """One score. Its rows are `share` of all, which makes its gains comparable with others'."""

    def __init__(
        self,
        variables: Sequence[Variable],
        gapless: Mask,
        rows: Labelled,
        share: float,
        numeric: bool,
        random: np.random.Generator,
    ) -> None:
        self._share, self._numeric, self._random = share, numeric, random
        self._offer: tuple[float, _Term] | None = None
        self._weights = (rows.weights / rows.weights.sum()).astype(np.float32)
        self._spread = float(rows.answers.std() or 1.0) if numeric else 1.0
        self._answers = ((rows.answers - numeric * rows.answers.mean()) / self._spread).astype(
            np.float32
        )
        pairs = enumerate(zip(variables, rows.cases.T, strict=True))
        self._columns = [
            Column(place, v, np.ascontiguousarray(x), gapless[place]) for place, (v, x) in pairs
        ]
        self._starts = np.cumsum([0, *(column.table.shape[1] for column in self._columns)])
        cells = np.array(
            [c.bins + at for c, at in zip(self._columns, self._starts, strict=False)]
        ).T
        starts = np.arange(0, cells.size + 1, cells.shape[1])
        shape = len(cells), self._starts[-1]
        self._binned = csr_array((np.ones(cells.size, np.float32), cells.ravel(), starts), shape).T
        self.terms: list[_Term] = []
        # One row for the constant, and one for each term, standardised.
        self._design = np.ones((1, len(cells)), np.float32)
        self._coefficients = np.zeros(1)
        self._refit(3)

    @property
    def size(self) -> int:
        return sum(len(term.factors) for term in self.terms)

    def gain(self, room: int) -> float:
        """What the best further term within `room` would save, for its size."""
        if self._offer is None or len(self._offer[1].factors) > room:
            self._offer = self._best_term(room)
        return self._share * self._offer[0] if self._offer else 0.0

    def grow(self) -> None:
        """Add the term whose gain was given last."""
        assert self._offer is not None
        term = self._offer[1]
        self.terms.append(term)
        self._design = np.vstack([self._design, _standardised(term.values)])
        self._coefficients = np.append(self._coefficients, 0.0)
        self._refit(1)

    def _best_term(self, room: int) -> tuple[float, _Term] | None:
        shortlist = self._shortlist(room)
        if not shortlist:
            return None
        values = np.array([_standardised(term.values) for term in shortlist])
        weighted = values * self._curvature
        shared = self._design @ weighted.T
        fresh = (weighted * values).sum(axis=1) - (
            shared * np.linalg.solve(self._hessian, shared)
        ).sum(axis=0)
        slopes = values @ self._residuals - shared.T @ np.linalg.solve(
            self._hessian, self._gradient
        )
        gains = slopes**2 / (np.maximum(fresh, 0) + _RIDGE)
        gains /= [_PRODUCT_PRICE if len(term.factors) > 1 else 1 for term in shortlist]
        return float(gains.max()), shortlist[int(gains.argmax())]

    def weakest(self) -> tuple[float, int]:
        """The term that is missed least for its size: its worth, and its row in the design."""
        worth = (self._coefficients**2 / np.linalg.inv(self._hessian).diagonal())[1:]
        worth /= [len(term.factors) for term in self.terms]
        return self._share * float(worth.min()), int(worth.argmin()) + 1

    def prune(self) -> None:
        """Drop the weakest term, and let the others make up for it (optimal brain surgeon)."""
        inverse, at = np.linalg.inv(self._hessian), self.weakest()[1]
        self._coefficients -= inverse[at] * self._coefficients[at] / inverse[at, at]
        del self.terms[at - 1]
        self._design = np.delete(self._design, at, axis=0)
        self._coefficients = np.delete(self._coefficients, at)
        self._refit(1)

    def formula(self) -> Formula:
        """The strongest terms first. The constant is left to the thresholds of the rules."""
        self._refit(3)
        total: Formula | None = None
        for at in np.argsort(-np.abs(self._coefficients[1:]), kind="stable"):
            term = self.terms[at]
            weight = self._coefficients[at + 1] * self._spread / float(term.values.std())
            weight = float(f"{weight:.{2 if np.isin(term.values, (0, 1)).all() else 3}g}")
            first: Formula = weight if total is None else abs(weight)
            product = reduce(lambda left, f: Operation("*", (left, f.formula)), term.factors, first)
            total = (
                product
                if total is None
                else Operation("-" if weight < 0 else "+", (total, product))
            )
        assert total is not None
        return total

    def _shortlist(self, room: int) -> list[_Term]:
        """Each column's most promising factor, alone and times a few of those already in use."""
        used = [factor for term in self.terms for factor in term.factors]
        drawn = self._random.permutation(len(used))[: _PARENTS if room > 1 else 0]
        parents = [None, *(used[at] for at in drawn)]
        scales = [1 if parent is None else parent.values for parent in parents]
        moments = [
            m for scale in scales for m in (self._residuals * scale, self._curvature * scale**2)
        ]
        sums = self._binned @ np.array(moments).T
        offers = []
        for place, column in enumerate(self._columns):
            own = sums[self._starts[place] : self._starts[place + 1]].astype(float)
            for at, parent in enumerate(parents):
                if not column.formulas or (parent and parent.column == place):
                    continue
                beside = [
                    factor.by_bin
                    for term in self.terms
                    for factor in term.factors
                    if factor.column == place
                    and [f for f in term.factors if f is not factor]
                    == [parent] * (parent is not None)
                ]
                # A product is taken as it is, unless its parent is a term that can balance it.
                free = parent is None or any(term.factors == (parent,) for term in self.terms)
                gains = _gains(column.table, own[:, 2 * at], own[:, 2 * at + 1], beside, free)
                which = int(gains.argmax())
                offers.append((gains[which] / (_PRODUCT_PRICE if parent else 1), place, which, at))
        terms = []
        for _, place, which, at in sorted(offers, reverse=True)[:_SHORTLIST]:
            factor, parent = self._columns[place].factor(which), parents[at]
            term = (
                _Term((parent, factor), parent.values * factor.values)
                if parent
                else _Term((factor,), factor.values)
            )
            terms += [term] if term.values.std() > 0 else []
        return terms

    def _refit(self, steps: int) -> None:
        """Newton steps, with a little ridge, which keeps a perfect fit finite."""
        self._offer = None
        ridge = _RIDGE * np.eye(len(self._coefficients))
        for step in range(steps + 1):
            fitted = self._coefficients.astype(np.float32) @ self._design
            if self._numeric:
                self._curvature = self._weights
            else:
                fitted = (1 + np.tanh(fitted / 2)) / 2
                self._curvature = self._weights * (
                    fitted * (1 - fitted) + np.float32(_LEAST_CURVATURE)
                )
            self._residuals = self._weights * (self._answers - fitted)
            self._hessian = (self._design * self._curvature) @ self._design.T + ridge
            self._gradient = self._design @ self._residuals - ridge @ self._coefficients
            if step < steps:
                move = np.linalg.solve(self._hessian, self._gradient)
                self._coefficients += move / max(np.abs(move).max() / 3, 1)


def _gains(
    table: Floats, slopes: Floats, curvature: Floats, beside: list[Floats], free: bool
) -> Floats:
    """What each factor would save, given the column's factors that are `beside` it already."""
    roots = np.sqrt(curvature + 1e-9)
    rest = table * roots
    if fixed := [*beside, *([np.ones(len(roots))] if free else [])]:
        basis = np.linalg.qr((np.array(fixed) * roots).T)[0]
        rest = rest - rest @ basis @ basis.T
    sizes = (rest * rest).sum(axis=1)
    floor = 1e-5 * ((table * roots) ** 2).sum(axis=1) + 1e-12
    return np.asarray((rest @ (slopes / roots)) ** 2 / (sizes + floor))


def _standardised(values: Singles) -> Singles:
    return np.asarray((values - values.mean()) / values.std())
