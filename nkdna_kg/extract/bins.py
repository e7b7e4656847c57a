"""Columns cut into bins, so that every candidate condition is a test on a byte."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from nkdna_kg.model.experience import Floats, Indices
from nkdna_kg.model.variables import CategoryVariable, Variable

MISSING_BIN = 255
# Sets of categories are 64-bit masks. The rarest categories share the last bit.
OTHER_BIN = 63
_CUTS = 120


@dataclass(frozen=True, eq=False)
class NumberBins:
    """Bin k holds the values above threshold k - 1 and up to threshold k."""

    thresholds: Floats

    @classmethod
    def of(cls, real: Floats) -> "NumberBins":
        values, counts = np.unique(real[~np.isnan(real)], return_counts=True)
        below = np.arange(len(values) - 1)
        if len(values) > 2 * _CUTS:
            # Quantiles of the rows, and of the distinct values, which reach into long tails.
            ranks = np.linspace(0, counts.sum(), _CUTS + 1)[1:-1]
            by_rows = np.searchsorted(counts.cumsum(), ranks)
            by_values = np.linspace(0, len(values) - 2, _CUTS).astype(np.intp)
            below = np.union1d(np.minimum(by_rows, len(values) - 2), by_values)
        return cls(np.array([shortest_between(*values[k : k + 2].tolist()) for k in below]))

    @property
    def count(self) -> int:
        return len(self.thresholds) + 1

    def __call__(self, column: Floats) -> NDArray[np.uint8]:
        bins = np.searchsorted(self.thresholds, column).astype(np.uint8)
        bins[np.isnan(column)] = MISSING_BIN
        return bins


@dataclass(frozen=True, eq=False)
class CategoryBins:
    """Bin k holds the category with code `codes[k]`, and OTHER_BIN any that is not listed."""

    codes: Indices
    categories: int

    @classmethod
    def of(cls, real: Floats, categories: int) -> "CategoryBins":
        counts = np.bincount(real[~np.isnan(real)].astype(np.intp), minlength=categories)
        return cls(np.sort(np.argsort(-counts, kind="stable")[:OTHER_BIN]), categories)

    @property
    def count(self) -> int:
        return len(self.codes)

    def __call__(self, column: Floats) -> NDArray[np.uint8]:
        bins = np.full(self.categories + 1, OTHER_BIN, np.uint8)
        bins[self.codes] = np.arange(len(self.codes))
        bins[-1] = MISSING_BIN
        return bins[np.nan_to_num(column, nan=-1).astype(np.intp)]


Bins: TypeAlias = NumberBins | CategoryBins


def bins_of(variable: Variable, real: Floats) -> Bins:
    if isinstance(variable, CategoryVariable):
        return CategoryBins.of(real, len(variable.categories))
    return NumberBins.of(real)


def shortest_between(low: float, high: float) -> float:
    """The number with the fewest digits that is at least `low` and below `high`."""
    if low <= 0 < high:
        return 0.0
    middle = float(low / 2 + high / 2)
    # Coarser steps than the gap have at most one number in it, so the search starts at that step.
    coarsest = -math.ceil(math.log10(high / 2 - low / 2 or high - low) + math.log10(2))
    for digits in range(coarsest, coarsest + 18):
        for near in (middle, float(low)):
            if low <= (rounded := round(near, digits)) < high:
                return rounded
    return float(low)
