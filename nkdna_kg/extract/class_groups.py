"""Which classes each score should tell apart: a hierarchy of classes that look alike."""

from collections.abc import Iterator, Sequence

import numpy as np

from nkdna_kg.extract.pool import Labelled
from nkdna_kg.learn.synthetic import embedded
from nkdna_kg.model.experience import Floats, Indices
from nkdna_kg.model.variables import Variable

_ROWS = 8000
_RIDGE = 1e-3


def class_splits(
    variables: Sequence[Variable], rows: Labelled, most: int
) -> Iterator[tuple[Indices, Indices]]:
    """Pairs of groups of class codes, the smaller group first. Each splits an earlier group."""
    rows = rows.take(slice(_ROWS))
    codes, members, counts = np.unique(rows.answers, return_inverse=True, return_counts=True)
    # Two classes can be split in one way only.
    centres = _centres(variables, rows.cases, members) if len(codes) > 2 else codes[:, None]
    open_splits = [_split(np.arange(len(codes)), centres, counts)] if len(codes) > 1 else []
    for _ in range(min(most, len(codes) - 1)):
        open_splits.sort(key=lambda split: split[0])
        _, *sides = open_splits.pop()
        open_splits += [_split(side, centres, counts) for side in sides if len(side) > 1]
        few, many = sorted(sides, key=lambda side: (len(side), counts[side].sum(), -side[0]))
        yield np.sort(codes[few]).astype(np.intp), np.sort(codes[many]).astype(np.intp)


def _centres(variables: Sequence[Variable], cases: Floats, members: Indices) -> Floats:
    """Each class's mean, whitened, so that correlated columns count once."""
    points = embedded(variables, cases).astype(float)
    points -= points.mean(axis=0)
    spreads, axes = np.linalg.svd(points, full_matrices=False)[1:]
    means = np.array([points[members == each].mean(axis=0) for each in range(members.max() + 1)])
    return np.asarray(means @ axes.T / np.sqrt(spreads**2 / len(points) + _RIDGE))


def _split(group: Indices, centres: Floats, counts: Indices) -> tuple[float, Indices, Indices]:
    """The cut along the group's main axis that leaves most variance between the two sides."""
    sizes = counts[group, None]
    offsets = centres[group] - np.average(centres[group], axis=0, weights=counts[group])
    axis = np.linalg.svd(offsets * np.sqrt(sizes), full_matrices=False)[2][0]
    order = np.argsort(offsets @ axis, kind="stable")
    sums, below = (np.cumsum(each[order], axis=0)[:-1] for each in (offsets * sizes, sizes))
    between = (sums**2 * (1 / below + 1 / (sizes.sum() - below))).sum(axis=1)
    cut = int(between.argmax()) + 1
    return float(between.max()), group[order[:cut]], group[order[cut:]]
