"""How alike two cases are, and which recorded ones are nearest."""

from collections.abc import Sequence

import numpy as np

from nkdna_kg.model.experience import Floats, Indices
from nkdna_kg.model.variables import NumberVariable, Variable


class Similarity:
    """One minus the weighted mean distance over the inputs.

    A number's distance is its difference as a share of its range, at most 1. A category's is
    0 or 1, which the same formula gives for codes. A missing value's is 1.
    """

    def __init__(self, inputs: Sequence[Variable]) -> None:
        spans = [v.high - v.low if isinstance(v, NumberVariable) else 1.0 for v in inputs]
        self._scales = 1 / np.maximum(spans, np.finfo(float).tiny)
        weights = np.array([variable.weight for variable in inputs])
        self._weights = weights / (weights.sum() or 1.0)

    def between(self, cases: Floats, others: Floats) -> Floats:
        """Row by row; either side may be a single case."""
        gaps = np.abs(cases - others)
        with np.errstate(over="ignore"):
            gaps *= self._scales
        np.fmin(gaps, 1.0, out=gaps)
        # Rounding makes equally distant rows tie, whatever the order of the sum.
        return np.asarray(np.clip(1 - gaps @ self._weights, 0, 1).round(12))

    def nearest(self, case: Floats, rows: Floats, count: int) -> tuple[Indices, Floats]:
        """The places of the `count` most similar rows, earliest first among equals."""
        similarities = self.between(rows, case)
        count = min(count, len(rows))
        least = np.partition(similarities, -count)[-count] if count else np.inf
        near = np.flatnonzero(similarities >= least)
        order = near[np.argsort(-similarities[near], kind="stable")[:count]]
        return order, similarities[order]
