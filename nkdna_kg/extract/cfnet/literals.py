"""The yes-or-no tests that a CFNet can take as inputs, on fixed rows."""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from nkdna_kg.extract.bins import MISSING_BIN, Bins, NumberBins, bins_of
from nkdna_kg.model.channels import Link
from nkdna_kg.model.experience import Floats, Indices, Mask
from nkdna_kg.model.variables import Variable

_BINS = MISSING_BIN + 1
_BITS_A_DIGIT = 0.3


class Literals:
    """Literal 2k holds for a run of one column's bins, and 2k + 1 for the other known values.

    `bits` has what it takes to name each.
    """

    def __init__(self, variables: Sequence[Variable], cases: Floats) -> None:
        bins = [bins_of(v, column) for v, column in zip(variables, cases.T, strict=True)]
        self._cells = np.array([cut(x) for cut, x in zip(bins, cases.T, strict=True)])
        self._by_row = np.ascontiguousarray(self._cells.T + _BINS * np.arange(len(bins)))
        self._links: list[Link] = []
        runs, bits = [], []
        for column, cut in enumerate(bins):
            tests = list(_tests(cut, gaps=bool(np.any(self._cells[column] == MISSING_BIN))))
            for start, stop, low, high in tests:
                runs.append((column, start, stop))
                self._links += [Link(column, low, high, sign) for sign in (1.0, -1.0)]
                digits = len(f"{high:.15e}".partition("e")[0].strip("-0")) - 2
                digits *= isinstance(cut, NumberBins) and len(tests) > 1
                bits.append(math.log2(2 * len(bins) * len(tests)) + _BITS_A_DIGIT * max(digits, 0))
        self._columns, self._starts, self._stops = np.array(runs, np.intp).reshape(-1, 3).T
        self.columns, self.bits = self._columns.repeat(2), np.repeat(bits, 2)
        self.is_cut = np.array([link.low == -math.inf for link in self._links], bool)
        self.holds = cache(self._holds)

    def __len__(self) -> int:
        return len(self._links)

    def sums(self, rows: Mask, amounts: Floats) -> Floats:
        """For each literal, the sum of the `amounts` of those `rows` in which it holds."""
        width = len(self._cells)
        by_bin = np.bincount(self._by_row[rows].ravel(), amounts[rows].repeat(width), width * _BINS)
        below = np.zeros((width, _BINS + 1))
        np.cumsum(by_bin.reshape(width, _BINS), axis=1, out=below[:, 1:])
        inside = below[self._columns, self._stops] - below[self._columns, self._starts]
        outside = below[self._columns, MISSING_BIN] - inside * (self._stops < _BINS)
        return np.stack([inside, outside], axis=1).ravel()

    def signed(self, literals: Indices | Sequence[int]) -> Floats:
        """Shape (rows, 1 + literals): the bias, then 1 for true, -1 for false, 0 for unknown."""
        signs = [self.holds(x) * 1.0 - self.holds(x ^ 1) for x in literals]
        return np.array([np.ones(self._cells.shape[1]), *signs]).T

    def link(self, literal: int) -> Link:
        """An unknown value speaks against a test as far as the test is false where it is known.

        With the textbook's 0, a channel would be sure of a case about which nothing is known.
        """
        link = self._links[literal]
        true, false = (int(self.holds(x).sum()) for x in (literal, literal ^ 1))
        unknown = link.sign if link.low == link.high else -false / max(true + false, 1)
        return link._replace(unknown=unknown)

    def _holds(self, literal: int) -> Mask:
        cells = self._cells[self._columns[literal // 2]]
        start, stop = int(self._starts[literal // 2]), int(self._stops[literal // 2])
        inside = (cells >= start) & (cells <= stop - 1)
        return np.asarray(~inside & (cells != MISSING_BIN) if literal % 2 else inside)


def _tests(cut: Bins, *, gaps: bool) -> Iterator[tuple[int, int, float, float]]:
    """Each as a run of bins, and as the values above one end and up to the other."""
    if isinstance(cut, NumberBins):
        yield from ((0, at + 1, -math.inf, x) for at, x in enumerate(cut.thresholds.tolist()))
    else:
        codes = cut.codes.tolist()[: cut.count if cut.count > 2 else cut.count - 1]
        yield from ((at, at + 1, code - 0.5, code) for at, code in enumerate(codes))
    if gaps:
        yield MISSING_BIN, _BINS, 0.0, 0.0
