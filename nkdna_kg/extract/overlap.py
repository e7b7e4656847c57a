"""Whether two conditions can hold for the same case."""

import math
from collections import defaultdict
from collections.abc import Sequence

from nkdna_kg.model.conditions import Comparison, Condition, conjuncts
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import Rule
from nkdna_kg.model.variables import CategoryVariable, Variable


def may_overlap(knowledge: Knowledge, *conditions: Condition) -> bool:
    """False only if their plain comparisons of some variable contradict each other."""
    by_variable: dict[str, list[Comparison]] = defaultdict(list)
    for condition in conditions:
        for part in conjuncts(condition):
            if isinstance(part, Comparison):
                by_variable[part.variable].append(part)
    return all(
        _satisfiable(knowledge.variables.get(name), tests) for name, tests in by_variable.items()
    )


def compete(knowledge: Knowledge, one: Rule, other: Rule) -> bool:
    """Whether their order can change a decision."""
    return one.conclusion != other.conclusion and may_overlap(
        knowledge, one.condition, other.condition
    )


def _satisfiable(variable: Variable | None, tests: Sequence[Comparison]) -> bool:
    if any(test.op == "missing" for test in tests):
        return all(test.op == "missing" for test in tests)
    low, high = -math.inf, math.inf
    listed = (
        set[str | float](variable.categories) if isinstance(variable, CategoryVariable) else None
    )
    barred: set[str | float] = set()
    for test in tests:
        if test.op in ("=", "in"):
            listed = set(test.values) if listed is None else listed & set(test.values)
        elif test.op in ("!=", "not in"):
            barred |= set(test.values)
        elif isinstance(bound := test.value, float):
            if test.op in (">", ">="):
                low = max(low, math.nextafter(bound, math.inf) if test.op == ">" else bound)
            else:
                high = min(high, math.nextafter(bound, -math.inf) if test.op == "<" else bound)
    if listed is None:
        return low < high or (low == high and low not in barred)
    return any(isinstance(value, str) or low <= value <= high for value in listed - barred)
