"""How alike two cases are, and which recorded ones are nearest."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from nkdna_kg.model.errors import InputError, unknown_name
from nkdna_kg.model.experience import Experience, Floats, Indices, Mask
from nkdna_kg.model.names import Names
from nkdna_kg.model.sampling import located_in
from nkdna_kg.model.variables import ArrayVariable, NumberVariable, TextVariable, Variable
from nkdna_kg.runtime.cases import read_value
from nkdna_kg.runtime.screen import Screen

Weights: TypeAlias = tuple[float, ...]
SCREENED_ROWS = 4_096


class Similarity:
    """One minus the weighted mean distance over the inputs.

    A number's distance is its difference as a share of its range, at most 1. A category's is
    0 or 1, which the same formula gives for codes. A missing value's is 1.
    """

    def __init__(self, inputs: Sequence[Variable], weights: Weights | None = None) -> None:
        self._arrays = [v.name for v in inputs if isinstance(v, ArrayVariable)]
        self._texts = [v.name for v in inputs if isinstance(v, TextVariable)]
        spans = [v.high - v.low if isinstance(v, NumberVariable) else 1.0 for v in inputs]
        self._scales = 1 / np.maximum(spans, np.finfo(float).tiny)
        self._numeric = np.array([isinstance(v, NumberVariable) for v in inputs])
        self._lows = np.array([v.low if isinstance(v, NumberVariable) else 0.0 for v in inputs])
        shares = np.array(weights or [variable.weight for variable in inputs], float)
        shares /= shares.max(initial=0) or 1.0
        self._weights = shares / (shares.sum() or 1.0)

    def between(self, cases: Floats, others: Floats) -> Floats:
        """Row by row; either side may be a single case."""
        if self._arrays:
            raise InputError(f"{self._arrays[0]} is an array, which has no measure of similarity")
        if self._texts:
            raise InputError(f"{self._texts[0]} is a string, which has no measure of similarity")
        gaps = np.abs(cases - others)
        with np.errstate(over="ignore"):
            gaps *= self._scales
        np.fmin(gaps, 1.0, out=gaps)
        # Rounding makes equally distant rows tie, whatever the order of the sum.
        return np.asarray(np.clip(1 - gaps @ self._weights, 0, 1).round(12))

    def screen(self, parts: Sequence[Experience]) -> Screen | None:
        """None where comparing all rows exactly is as quick, or the ranges are too wide."""
        size = sum(map(len, parts))
        if size < SCREENED_ROWS or not self._weights.any() or not self._scales.all():
            return None
        rows = (part.inputs for part in parts)
        return Screen(rows, size, self._lows, self._scales, self._weights, self._numeric)


class Search:
    """Exact search among fixed rows. Of their parts, it reads those that hold a candidate."""

    def __init__(self, similarity: Similarity, parts: Sequence[Experience]) -> None:
        self._similarity, self._parts = similarity, parts
        self._size = sum(map(len, parts))
        self._screen = similarity.screen(parts)

    def nearest(
        self, case: Floats, count: int, among: Mask | None = None
    ) -> tuple[Indices, Floats]:
        """The places of the `count` most similar rows, earliest first among equals."""
        if self._screen:
            places = self._screen.candidates(case, count, among)
        else:
            places = np.arange(self._size) if among is None else np.flatnonzero(among)
        best, nearness = places[:0], np.empty(0)
        for part, own, start in located_in(self._parts, places):
            rows = part.inputs if len(own) == len(part) else part.inputs[own]
            best = np.concatenate([best, own + start])
            nearness = np.concatenate([nearness, self._similarity.between(rows, case)])
            kept = min(count, len(best))
            near = np.flatnonzero(nearness >= np.partition(nearness, -kept)[-kept])
            order = near[np.argsort(-nearness[near], kind="stable")[:count]]
            best, nearness = best[order], nearness[order]
        return best, nearness


def weights_with(inputs: Sequence[Variable], given: Mapping[str, Any]) -> Weights:
    """The inputs' weights, with those that are `given` by name in their places."""
    weights = {variable.name: variable.weight for variable in inputs}
    names = Names(weights)
    for typed, value in given.items():
        name = names.find(str(typed))
        if name is None:
            raise unknown_name("input", str(typed), weights, "among the weights")
        weights[name] = read_value(NumberVariable(f"the weight of {name}", 0, np.inf), value)
        if not weights[name] >= 0:
            raise InputError(f"the weight of {name} is a number of 0 or more, not {value!r}")
    if not any(weights.values()):
        raise InputError("at least one input needs a weight above 0")
    return tuple(weights.values())
