"""What one input offers to a score: itself, capped or floored, and comparisons of it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nkdna_kg.extract.bins import shortest_between
from nkdna_kg.model.conditions import Comparison
from nkdna_kg.model.experience import Floats, Indices
from nkdna_kg.model.formulas import Formula, Operation
from nkdna_kg.model.variables import CategoryVariable, DateVariable, Variable

_CUTS = 24
Singles = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Factor:
    formula: Formula
    column: int
    by_bin: Floats
    values: Singles


class Column:
    """One input in coarse bins, and the value in each bin of every factor that it offers."""

    def __init__(self, place: int, variable: Variable, values: Floats, gapless: bool) -> None:
        self._place, self._values = place, values
        known = ~np.isnan(values)
        name, formulas = variable.name, list[Formula]()
        if isinstance(variable, CategoryVariable):
            counts = np.bincount(values[known].astype(np.intp), minlength=1)
            codes = np.sort(np.argsort(-counts, kind="stable")[: 2 * _CUTS])
            places = np.full(len(counts) + 1, len(codes))
            places[codes] = np.arange(len(codes))
            self.bins: Indices = places[np.nan_to_num(values, nan=-1).astype(np.intp)]
            centres = np.append(codes, -1.0)
            formulas += [Comparison(name, "=", variable.categories[code]) for code in codes]
            self._codes = variable.codes
        else:
            cuts = _cuts(values[known])
            self.bins = np.searchsorted(cuts, values)
            sizes = np.bincount(self.bins[known], minlength=len(cuts) + 1)
            centres = np.bincount(self.bins[known], values[known], len(sizes)) / np.maximum(
                sizes, 1
            )
            formulas += [Comparison(name, op, cut) for cut in cuts for op in ("<=", ">")]
            quantity = gapless and not isinstance(variable, DateVariable)
            if quantity and abs(values.mean()) < 1e4 * values.std():
                formulas.append(name)
                formulas += [Operation(op, (name, cut)) for cut in cuts for op in ("min", "max")]
        if not known.all():
            self.bins[~known] = len(centres)
            centres = np.append(centres, np.nan)
            formulas.append(Comparison(name, "missing"))
        self.formulas = formulas
        self.table = np.array([self._at(f, centres) for f in formulas]).reshape(-1, len(centres))

    def factor(self, which: int) -> Factor:
        formula = self.formulas[which]
        values = self._at(formula, self._values).astype(np.float32)
        return Factor(formula, self._place, self.table[which], values)

    def _at(self, formula: Formula, values: Floats) -> Floats:
        match formula:
            case Operation(op, (_, float(cut))):
                return np.minimum(values, cut) if op == "min" else np.maximum(values, cut)
            case Comparison(_, "missing"):
                return np.isnan(values).astype(float)
            case Comparison(_, "=", str(label)):
                return np.asarray(values == self._codes[label], float)
            case Comparison(_, op, float(cut)):
                return (values <= cut if op == "<=" else values > cut).astype(float)
        return values


def _cuts(values: Floats) -> list[float]:
    """Short numbers near quantiles of the different values and of the rows."""
    distinct, ordered = np.unique(values), np.sort(values)
    if len(distinct) <= _CUTS:
        return [shortest_between(*distinct[k : k + 2].tolist()) for k in range(len(distinct) - 1)]
    shares = np.linspace(0, 1, _CUTS // 2 + 2)[1:-1]
    marks = np.unique([side[(shares * len(side)).astype(int)] for side in (distinct, ordered)])
    places = np.searchsorted(distinct, marks)
    ends = np.minimum(places + max(len(distinct) // 100, 1), len(distinct) - 1)
    pairs = zip(distinct[places].tolist(), distinct[ends].tolist(), strict=True)
    return sorted({shortest_between(low, high) for low, high in pairs if low < high})
