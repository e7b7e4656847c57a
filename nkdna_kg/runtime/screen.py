"""Narrowing a search for the nearest rows by distances in 16-bit integers.

Each column is stored already weighted and rounded, so a query reads a quarter of the bytes and
needs no multiplication. The rounding error is bounded, so no row that could be among the nearest
is lost, and the few that pass are then compared exactly.
"""

import math
from collections.abc import Iterable

import numpy as np

from nkdna_kg.model.experience import Floats, Indices, Mask

# A distance of 1 in steps. The sum, and four times the widest column, must fit an int16.
_STEPS = 30_000
_WIDEST = 8_000
_EXCLUDED = np.iinfo(np.int16).max
# Rows at a time, so that the running sums stay in the processor's cache.
_CHUNK = 2**17
_BLOCKS_A_RESULT = 64


class Screen:
    """For rows within their variables' ranges: `(rows - lows) * scales` is from 0 to 1.

    The `size` rows come in `parts`. `weights` sum to 1, and `numeric` marks the columns that are
    not categories.
    """

    def __init__(
        self,
        parts: Iterable[Floats],
        size: int,
        lows: Floats,
        scales: Floats,
        weights: Floats,
        numeric: Mask,
    ) -> None:
        self._places = np.flatnonzero(weights)
        self._lows, self._scales, self._numeric = lows, scales, numeric
        self._widths = np.floor(weights * min(_STEPS, _WIDEST / weights.max()))
        self._columns = np.empty((len(self._places), size), np.int16)
        self._has_gaps = [False] * len(self._places)
        end = 0
        for rows in parts:
            start, end = end, end + len(rows)
            for at, place in enumerate(self._places):
                values, missing = rows[:, place], np.isnan(rows[:, place])
                if numeric[place]:
                    values = np.rint((values - lows[place]) * scales[place] * self._widths[place])
                # A missing value lies a full width from every query, and is no category.
                gap = 3 * self._widths[place] if numeric[place] else -1
                self._columns[at, start:end] = np.where(missing, gap, values)
                self._has_gaps[at] |= bool(missing.any())

    def candidates(self, case: Floats, count: int, among: Mask | None) -> Indices:
        """In order, the places of some rows which include the `count` nearest, and their equals."""
        distances = self._distances(case)
        if among is not None:
            distances[~among] = _EXCLUDED
        # The minima of blocks are different rows', so they bound the distance of the last result.
        size = max(len(distances) // (_BLOCKS_A_RESULT * count), 1)
        minima = distances[: len(distances) // size * size].reshape(-1, size).min(axis=1)
        last = min(count, len(minima)) - 1
        # A column errs by under 2 steps: half a step for each value, and under one for its width.
        # The sum for the last result may be that much too low, and another row's too high.
        bound = int(np.partition(minima, last)[last]) + 4 * len(self._places)
        return np.flatnonzero(distances <= min(bound, _EXCLUDED - 1))

    def _distances(self, case: Floats) -> np.ndarray:
        total = np.zeros(self._columns.shape[1], np.int16)
        gaps, cap = np.empty((2, min(_CHUNK, len(total))), np.int16)
        unequal = np.empty(len(gaps), bool)
        terms = self._terms(case)
        for start in range(0, len(total), _CHUNK):
            sums = total[start : start + _CHUNK]
            gap, size = gaps[: len(sums)], len(sums)
            for column, value, width, numeric, capped in terms:
                part = column[start : start + _CHUNK]
                if numeric:
                    np.abs(np.subtract(part, value, out=gap), out=gap)
                    if capped:
                        # numpy vectorises the minimum of two arrays, but not that with a scalar.
                        cap.fill(width)
                        np.minimum(gap, cap[:size], out=gap)
                else:
                    gap[:] = np.not_equal(part, value, out=unequal[:size])
                    gap *= width
                sums += gap
        return total

    def _terms(self, case: Floats) -> list[tuple[np.ndarray, int, int, bool, bool]]:
        terms = []
        for column, place, gaps in zip(self._columns, self._places, self._has_gaps, strict=True):
            value, width, numeric = case.item(place), self._widths.item(place), self._numeric[place]
            share = (value - self._lows.item(place)) * self._scales.item(place) if numeric else 0.0
            # What is equally far from every row changes no order.
            if not math.isnan(value) and -1 < share < 2:
                code = round(share * width) if numeric else int(value)
                terms.append((column, code, int(width), numeric, gaps or not 0 <= share <= 1))
        return terms
