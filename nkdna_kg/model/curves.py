"""How a measure went while a network was trained."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

_MOST_POINTS = 100


@dataclass(frozen=True)
class Curve:
    """One value for each of the `steps`. Those whose names end in the same word share a scale."""

    name: str
    steps: tuple[int, ...]
    values: tuple[float, ...]


def curves_of(points: Iterable[tuple[str, int, float]]) -> tuple[Curve, ...]:
    """From (name, step, value) in order of step. A long curve is kept as means of its stretches."""
    by_name: dict[str, list[tuple[int, float]]] = {}
    for name, step, value in points:
        if math.isfinite(value):
            by_name.setdefault(name, []).append((step, value))
    curves = []
    for name, pairs in by_name.items():
        stretches = np.array_split(np.array(pairs, float), min(len(pairs), _MOST_POINTS))
        steps = tuple(int(stretch[-1, 0]) for stretch in stretches)
        values = tuple(float(f"{stretch[:, 1].mean():.4g}") for stretch in stretches)
        curves.append(Curve(name, steps, values))
    return tuple(curves)
