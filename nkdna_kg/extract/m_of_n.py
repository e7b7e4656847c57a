"""Finding comparisons of which the number that hold tells the network's answer."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nkdna_kg.extract.bins import shortest_between
from nkdna_kg.extract.pool import Labelled
from nkdna_kg.model.conditions import Comparison, membership
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import CategoryVariable, Variable
from nkdna_kg.runtime.evaluator import Evaluator

MOST_MEMBERS = 12
_ROWS = 3000
_STARTS = 12
_MOST_COMPARISONS = 600
# The share of the variance that a member has to explain.
_PRICE = 0.004


def find_members(knowledge: Knowledge, rows: Labelled, most: int, seed: int) -> list[Comparison]:
    """Local search from several starts. Answers are numbers, or 0/1. Empty if under three help."""
    rows, random = rows.take(slice(_ROWS)), np.random.default_rng(seed)
    tests = [
        (place, test)
        for place, variable in enumerate(knowledge.inputs)
        for test in _comparisons(variable, rows.cases[:, place])
    ]
    if not tests or not rows.answers.std():
        return []
    evaluator = Evaluator(knowledge)
    slots = evaluator.bind(rows.cases)
    answers = ((rows.answers - rows.answers.mean()) / rows.answers.std()).astype(np.float32)
    holds = np.array([evaluator.compile(test)(slots) for _, test in tests], np.float32)
    kept = np.sort(np.argsort(-_explained(holds, answers, []), kind="stable")[:_MOST_COMPARISONS])
    holds, columns = holds[kept], np.array([tests[at][0] for at in kept])
    starts = [[], *([int(at)] for at in random.permutation(len(kept))[: _STARTS - 1])]
    climbed = (_climb(holds, columns, answers, start, min(most, MOST_MEMBERS)) for start in starts)
    members = max(climbed, key=lambda pair: pair[0])[1]
    return [tests[kept[at]][1] for at in sorted(members)] if len(members) > 2 else []


def _climb(
    holds: NDArray[np.float32],
    columns: NDArray[np.intp],
    answers: NDArray[np.float32],
    members: list[int],
    most: int,
) -> tuple[float, list[int]]:
    """Add members, one to a variable, keeping the best set met; then try to swap each."""

    def best_with(others: Sequence[int]) -> tuple[float, list[int]]:
        explained = _explained(holds, answers, others)
        explained[np.isin(columns, columns[list(others)])] = -np.inf
        return float(explained.max()) - _PRICE * (len(others) + 1), [
            *others,
            int(explained.argmax()),
        ]

    grown = [best_with(members)]
    while len(grown[-1][1]) < most and grown[-1][0] > -np.inf:
        grown.append(best_with(grown[-1][1]))
    best = max(grown)
    for _ in range(2 * len(best[1])):
        swapped = best_with(best[1][1:])
        best = max(swapped, best_with(swapped[1])) if len(swapped[1]) < most else swapped
    return best


def _explained(
    holds: NDArray[np.float32], answers: NDArray[np.float32], members: Sequence[int]
) -> Floats:
    """For each comparison, the variance that the count explains once it joins the members."""
    counts = holds[list(members)].sum(axis=0)
    levels = (counts[:, None] == np.arange(len(members) + 2)).astype(np.float32)
    totals = []
    for table in (levels, levels * answers[:, None]):
        raised = holds @ table
        totals.append(table.sum(axis=0) - raised + np.roll(raised, 1, axis=1))
    return np.asarray((totals[1] ** 2 / np.maximum(totals[0], 1)).sum(axis=1) / len(answers), float)


def _comparisons(variable: Variable, values: Floats) -> list[Comparison]:
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if isinstance(variable, CategoryVariable):
        common = np.sort(distinct[np.argsort(-counts, kind="stable")[:12]])
        labels = [variable.categories[int(code)] for code in common]
        sides = (False, True) if len(distinct) > 2 else (False,)
        return [membership(variable.name, [label], negated=no) for no in sides for label in labels]
    places = np.unique(np.searchsorted(counts.cumsum(), np.linspace(0, counts.sum(), 11)[1:-1]))
    cuts = [
        shortest_between(*distinct[k : k + 2].tolist()) for k in places if k < len(distinct) - 1
    ]
    return [Comparison(variable.name, op, cut) for cut in cuts for op in ("<=", ">")]
