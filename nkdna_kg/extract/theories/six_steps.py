"""The steps of Towell and Shavlik's M-of-N algorithm that work on one unit."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from nkdna_kg.extract.theories.wording import Said, at_least, negation
from nkdna_kg.learn.theories.units import Singles
from nkdna_kg.model.experience import Floats, Indices

# A weight, and the sources that have it.
Group: TypeAlias = tuple[float, Indices]
_MOST_TERMS = 12


def averaged(weights: Singles, distance: float) -> Singles:
    """Steps 1 and 2: join the closest groups while their means are within `distance`."""
    linked = np.flatnonzero(weights)
    groups = np.unique(np.round(8 * weights[linked] / distance), return_inverse=True)[1]
    while True:
        means = np.bincount(groups, weights[linked]) / np.bincount(groups)
        if len(means) < 2 or np.diff(means).min() > distance:
            break
        groups[groups > np.diff(means).argmin()] -= 1
    result = np.zeros_like(weights)
    result[linked] = means[groups]
    return result


def groups_of(weights: Singles) -> list[Group]:
    """The heaviest first."""
    values = sorted(np.unique(weights[weights != 0]).tolist(), key=abs, reverse=True)
    return [(value, np.flatnonzero(weights == value)) for value in values]


def pruned(weights: Singles, bias: float, truths: Singles, share: float) -> tuple[Singles, float]:
    """Step 3: drop the groups that change the unit's state in no more than a `share` of the rows.

    The bias takes over what a dropped group gives on average.
    """
    weights = weights.copy()
    parts = [(w * truths[:, members].sum(axis=1), members) for w, members in groups_of(weights)]
    sums = truths @ weights + bias
    state = sums > 0
    for part, members in sorted(parts, key=lambda pair: pair[0].std() / len(pair[1])):
        without = sums - part + part.mean()
        if np.mean((without > 0) != state) <= share * 2 * min(state.mean(), 1 - state.mean()):
            sums, bias, weights[members] = without, bias + float(part.mean()), 0
    return weights, bias


def simplified(groups: Sequence[Group], bias: float, said: Sequence[Said], truths: Singles) -> Said:
    """Step 6: the least counts in each group that make the unit hold, as alternatives.

    They are the commonest ones among the rows, up to a bound.
    """
    weights = np.array([abs(weight) for weight, _ in groups])
    # A group of negative weights counts its members that do not hold.
    needed = -bias - sum(min(weight, 0) * len(members) for weight, members in groups)
    columns = [(truths[:, members] == (weight > 0)).sum(axis=1) for weight, members in groups]
    counts = np.array(columns).reshape(len(groups), len(truths)).T
    counts = counts[counts @ weights > needed]
    parts = [[said[x] if w > 0 else negation(said[x]) for x in members] for w, members in groups]
    terms: list[Said] = []
    while len(counts) and len(terms) < _MOST_TERMS:
        trials = [_lowered(row, weights, needed) for row in counts[:: len(counts) // 16 + 1]]
        least = max(trials, key=lambda row: (counts >= row).all(axis=1).sum())
        counts = counts[(counts < least).any(axis=1)]
        terms.append(at_least(len(parts), list(map(at_least, least.tolist(), parts))))
    return at_least(1, terms)


def _lowered(counts: Indices, weights: Floats, needed: float) -> Indices:
    counts = counts.copy()
    for group in reversed(range(len(counts))):
        spare = np.ceil((counts @ weights - needed) / weights[group]) - 1
        counts[group] -= min(counts[group], max(int(spare), 0))
    return counts
