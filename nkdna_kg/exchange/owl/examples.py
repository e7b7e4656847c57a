"""Invented cases for a review file. They come from the variables' ranges, never from rows."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from nkdna_kg.exchange.owl.terms import classed
from nkdna_kg.model.conditions import names_in
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import CategoryVariable, DateVariable, Value, Variable
from nkdna_kg.runtime.evaluator import Evaluator

_CANDIDATES = 2000
_MOST = 20
_GAPS = 0.15


class Example(NamedTuple):
    """`values` has the variables and functions that statements use, with None where missing."""

    values: dict[str, Value | None]
    rules: list[str]


def examples(knowledge: Knowledge) -> Iterator[Example]:
    """A case that reaches each rule, one that meets each other statement, and one with a gap."""
    used = {name for line in classed(knowledge) for name in names_in(line.condition)}
    derived = [function for function in knowledge.functions if function.goal is None]
    used = used.union(*(function.uses for function in derived))
    random = np.random.default_rng(0)
    cases = np.column_stack([_invented(variable, random) for variable in knowledge.inputs])
    gaps = random.random(cases.shape) < _GAPS
    gaps[: _CANDIDATES // 2] = False
    cases[gaps] = np.nan
    evaluator = Evaluator(knowledge)
    slots = evaluator.bind(cases)
    holds = {line: evaluator.compile(line.condition)(slots) for line in classed(knowledge)}
    first = evaluator.first_matches(knowledge.rules, cases)
    wanted: list[Any] = [gaps[:, [name in used for name in knowledge.variables]].any(axis=1)]
    wanted += [first == place for place in range(len(knowledge.rules))]
    wanted += holds.values()
    rows: list[int] = []
    for mask in wanted:
        if mask.any() and not mask[rows].any():
            rows.append(int(mask.argmax()))
    for row in sorted(rows[:_MOST]) or [0]:
        values: dict[str, Value | None] = {
            variable.name: variable.value_of(code)
            for variable, code in zip(knowledge.inputs, cases[row].tolist(), strict=True)
            if variable.name in used or not used
        }
        for function in derived:
            number = float(evaluator.value_of(function.name, slots)[row])
            values[function.name] = None if math.isnan(number) else number
        yield Example(values, [rule.id for rule in knowledge.rules if holds[rule][row]])


def _invented(variable: Variable, random: np.random.Generator) -> Floats:
    share = random.random(_CANDIDATES)
    if isinstance(variable, CategoryVariable):
        count = len(variable.categories)
        return np.floor(share * count) if count else np.full(_CANDIDATES, np.nan)
    values = variable.low * (1 - share) + variable.high * share
    span = variable.high - variable.low
    if variable.whole or isinstance(variable, DateVariable) or not 0 < span < math.inf:
        return np.round(values)
    digits = 2 - math.floor(math.log10(span))
    return np.array([round(value, digits) for value in values.tolist()])
