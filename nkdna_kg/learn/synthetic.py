"""Invented rows that lie among real ones, for the network to label."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nkdna_kg.model.experience import Floats, Indices
from nkdna_kg.model.variables import CategoryVariable, Variable

NEIGHBOURS = 25
SWAP = 0.5
JITTER = 0.03
# Neighbours are sought within random blocks of this size, so that the work grows with the rows.
_BLOCK = 2500
_CATEGORY_SLOTS = 16


def synthetic_rows(
    variables: Sequence[Variable], real: Floats, count: int, random: np.random.Generator
) -> Floats:
    """Real rows with some values taken from a near neighbour, and numbers moved a little."""
    real = real[random.permutation(len(real))[:count]]
    orders, ranks = _ranked(real)
    neighbours = _neighbours(embedded(variables, real, ranks))
    bases = np.arange(count) % len(real)
    donors = neighbours[bases, random.integers(neighbours.shape[1], size=count)]
    rows = np.empty((count, len(variables)), order="F")
    for column, variable in enumerate(variables):
        chosen = np.where(random.random(count, np.float32) < SWAP, donors, bases)
        rows[:, column] = real[:, column][chosen]
        if not isinstance(variable, CategoryVariable):
            _jitter(rows[:, column], ranks[:, column][chosen], orders[:, column], random)
    return rows


def _jitter(values: Floats, ranks: Indices, order: Floats, random: np.random.Generator) -> None:
    """Move each value along the sorted column, leaving missing and frequent ones alone."""
    order = order[~np.isnan(order)]
    ties = np.append(np.searchsorted(order, order, side="right") - np.arange(len(order)), 0)[ranks]
    movable = np.flatnonzero((ties > 0) & (ties <= max(2 * JITTER * len(order), 1)))
    places = ranks[movable] + ties[movable] * random.random(len(movable))
    places += random.standard_normal(len(movable)) * JITTER * len(order)
    # Reflected at the ends, so that the extremes do not pile up.
    places = len(order) - np.abs(len(order) - np.abs(places))
    values[movable] = order[np.clip(places.astype(np.intp), 0, len(order) - 1)]


def _ranked(real: Floats) -> tuple[Floats, Indices]:
    """Each column sorted, and the place of each value in it."""
    orders = np.sort(real, axis=0)
    return orders, np.array(list(map(np.searchsorted, orders.T, real.T))).T


def embedded(
    variables: Sequence[Variable], real: Floats, ranks: Indices | None = None
) -> NDArray[np.float32]:
    """Rows as points: numbers by their `ranks`, and categories one-hot."""
    ranks = _ranked(real)[1] if ranks is None else ranks
    parts = []
    for column, variable in enumerate(variables):
        if isinstance(variable, CategoryVariable):
            slots = min(len(variable.categories) + 1, _CATEGORY_SLOTS)
            codes = np.nan_to_num(real[:, column], nan=-1).astype(np.intp) % slots
            parts.append(np.eye(slots)[codes] * 0.4)
        else:
            parts.append(ranks[:, column, None] / len(real))
    return np.hstack(parts).astype(np.float32)


def _neighbours(points: NDArray[np.float32]) -> Indices:
    """For each point, some of its nearest others (and itself, if there are no others)."""
    count = max(min(NEIGHBOURS, len(points) - 1), 1)
    found = []
    for block in np.array_split(np.arange(len(points)), math.ceil(len(points) / _BLOCK)):
        near = points[block]
        distances = (-2 * near) @ near.T
        distances += (near * near).sum(axis=1)
        np.fill_diagonal(distances, np.inf)
        found.append(block[np.sort(np.argpartition(distances, count - 1)[:, :count])])
    return np.concatenate(found)
