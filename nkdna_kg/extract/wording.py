"""From what the search found to rules that read naturally and take the same rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nkdna_kg.extract import moves
from nkdna_kg.extract.annealing import Found
from nkdna_kg.extract.bins import OTHER_BIN, Bins, NumberBins, shortest_between
from nkdna_kg.extract.pool import Labelled
from nkdna_kg.model.conditions import ALWAYS, Comparison, all_of, membership
from nkdna_kg.model.experience import Floats, Mask
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import DEFAULT_ID, Rule
from nkdna_kg.model.variables import CategoryVariable, NumberVariable
from nkdna_kg.runtime.evaluator import Evaluator

# The share of the list's loss that a rounder threshold may add.
_ROUNDING_COST = 5e-4


def worded(knowledge: Knowledge, bins: Sequence[Bins], found: Found, rows: Labelled) -> list[Rule]:
    """The columns of `rows` and `bins` are the inputs of `knowledge`. Ids are left empty."""
    evaluator = Evaluator(knowledge)
    slots = evaluator.bind(rows.cases)

    def holds(tests: Sequence[Comparison]) -> Mask:
        return np.atleast_1d(evaluator.compile(all_of(tests))(slots))

    drafts = [_tests(knowledge, bins, conditions) for conditions in found.conditions]
    codes = _conclusions(knowledge, found, list(map(holds, drafts)), rows)
    # For each place in the list, the loss of every row under the rules from there on.
    onward = [_losses(knowledge, rows, codes[-1])]
    for tests, code in zip(drafts[-2::-1], codes[-2::-1], strict=True):
        onward.insert(0, np.where(holds(tests), _losses(knowledge, rows, code), onward[0]))
    allowance = _ROUNDING_COST * float(onward[0].sum())
    rules = []
    reached = np.ones(len(rows.cases), bool)
    for tests, code, later in zip(drafts, codes, [*onward[1:], onward[-1]], strict=True):
        gains = later - _losses(knowledge, rows, code)
        for test in list(tests):
            others = [other for other in tests if other is not test]
            rest = reached & holds(others)
            if np.array_equal(rest, reached & holds(tests)):
                tests = others
            elif test.op in ("<=", ">"):
                values = rows.cases[rest, list(knowledge.variables).index(test.variable)]
                tests[tests.index(test)] = _shortened(test, values, gains[rest], allowance)
        reached &= ~holds(tests)
        conclusion = knowledge.outcome.value_of(code)
        assert conclusion is not None
        rules.append(Rule("", all_of(tests), conclusion))
    return without_idle(knowledge, rules, rows)


def without_idle(knowledge: Knowledge, rules: list[Rule], rows: Labelled) -> list[Rule]:
    """Drop the rules that take no row, and those just before the default that say the same."""
    first = Evaluator(knowledge).first_matches(rules, rows.cases)
    *kept, last = (rules[place] for place in np.unique(first))
    while kept and kept[-1].conclusion == last.conclusion:
        kept.pop()
    return [*kept, Rule(DEFAULT_ID, ALWAYS, last.conclusion)]


def _tests(knowledge: Knowledge, bins: Sequence[Bins], conditions: moves.Array) -> list[Comparison]:
    # By column, and a lower bound before an upper one.
    ordered = sorted(conditions.tolist(), key=lambda c: (c[moves.COLUMN], -c[moves.KIND]))
    return _merged(knowledge, [_comparison(knowledge, bins, *c[:3]) for c in ordered])


def _comparison(
    knowledge: Knowledge, bins: Sequence[Bins], column: int, kind: int, argument: int
) -> Comparison:
    variable, cut = knowledge.inputs[column], bins[column]
    if kind >= moves.MISSING:
        return Comparison(variable.name, "missing" if kind == moves.MISSING else "present")
    if isinstance(cut, NumberBins):
        threshold = float(cut.thresholds[argument])
        return Comparison(variable.name, "<=" if kind == moves.AT_MOST else ">", threshold)
    codes = [cut.codes[member] for member in range(OTHER_BIN) if argument >> member & 1]
    labels = [str(variable.value_of(code)) for code in codes]
    return membership(variable.name, labels, negated=kind == moves.NOT_AMONG)


def _merged(knowledge: Knowledge, tests: list[Comparison]) -> list[Comparison]:
    """One test for each category variable, listing the shorter side."""
    merged = []
    for name in dict.fromkeys(test.variable for test in tests):
        variable, own = knowledge.variables[name], [t for t in tests if t.variable == name]
        if not isinstance(variable, CategoryVariable) or not all(test.values for test in own):
            merged += own
            continue
        inside = [
            label
            for label in variable.categories
            if all((label in test.values) == (test.op in ("=", "in")) for test in own)
        ]
        outside = [label for label in variable.categories if label not in inside]
        negated = len(outside) < len(inside)
        merged += (
            [membership(name, outside if negated else inside, negated=negated)] if inside else own
        )
    return merged


def _shortened(test: Comparison, values: Floats, gains: Floats, allowance: float) -> Comparison:
    """The shortest threshold nearby that keeps the same rows, or loses at most `allowance`."""
    threshold = float(test.values[0])
    below, above = values[values <= threshold], values[values > threshold]
    if not len(below) or not len(above):
        return test
    same = shortest_between(float(below.max()), float(above.min()))

    def gain(cut: float) -> float:
        return float(gains[values <= cut if test.op == "<=" else values > cut].sum())

    least = gain(same) - allowance
    start = -math.floor(math.log10(abs(same))) if same and allowance else 17
    for digits in range(start, 17):
        nearest = round(same, digits)
        if nearest == same:
            break
        other = round(nearest + math.copysign(10.0**-digits, same - nearest), digits)
        best = max(nearest, other, key=gain)
        if gain(best) >= least and below.min() <= best < above.max():
            return replace(test, value=best + 0.0)
    return replace(test, value=same)


def _conclusions(
    knowledge: Knowledge, found: Found, covers: list[Mask], rows: Labelled
) -> list[float]:
    if not isinstance(knowledge.outcome, NumberVariable):
        return list(found.conclusions.tolist())
    first = np.argmax(covers, axis=0)
    weights = np.bincount(first, rows.weights, len(covers))
    means = np.bincount(first, rows.weights * rows.answers, len(covers)) / np.maximum(weights, 1e-9)
    # To about a hundredth of the spread, which no reader or score will miss.
    digits = 2 - math.floor(math.log10(3 * rows.answers.std() or 1.0))
    return [round(mean, digits) + 0.0 for mean in means.tolist()]


def _losses(knowledge: Knowledge, rows: Labelled, code: float) -> Floats:
    gaps = rows.answers - code
    return rows.weights * (gaps**2 if isinstance(knowledge.outcome, NumberVariable) else gaps != 0)
