"""Choosing the kernel regression from tasks to vectors, by leaving out each skill in turn."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nkdna_kg.model.network import Array
from nkdna_kg.runtime.task_space import kernel

_REACHES = (8.0, 4.0, 2.0, 1.0, 0.5)
_SLACKS = (1e-6, 1e-4, 1e-2, 1.0)


@dataclass(frozen=True, eq=False)
class TaskMap:
    """`guesses` has each skill's vector as the others predict it."""

    reach: float
    slack: float
    guesses: Array


def best_map(points: Array, vectors: Array) -> TaskMap:
    return min(_maps(points, vectors), key=lambda each: np.square(each.guesses - vectors).sum())


def _maps(points: Array, vectors: Array) -> Iterator[TaskMap]:
    for reach in _REACHES:
        values, axes = np.linalg.eigh(kernel(points, points, reach))
        for slack in _SLACKS:
            # Ridge regression's misses with each row left out follow from one inverse.
            scaled = axes / (values + slack)
            misses = scaled @ (axes.T @ vectors) / np.sum(scaled * axes, axis=1)[:, None]
            yield TaskMap(reach, slack, (vectors - misses).astype(np.float32))
