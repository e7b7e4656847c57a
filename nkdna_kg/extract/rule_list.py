"""The default extractor: an ordered list of rules that imitates the network."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nkdna_kg.extract import moves
from nkdna_kg.extract.annealing import Annealer, Bins, Found, make_pool
from nkdna_kg.extract.bins import OTHER_BIN, CategoryBins, NumberBins
from nkdna_kg.extract.synthetic import synthetic_rows
from nkdna_kg.model.conditions import Comparison, all_of, membership
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import DEFAULT_ID, Rule
from nkdna_kg.model.variables import CategoryVariable, NumberVariable, Variable

METHOD = "list"
BUDGET = 32
P: dict[str, Any] = {"synthetic": 30_000, "real": 1.0, "effort": 1e8}


def extract_list(
    knowledge: Knowledge, predict: Callable[[Floats], Floats], real: Floats, budget: int, seed: int
) -> tuple[Rule, ...]:
    random = np.random.default_rng(seed)
    inputs, outcome = knowledge.inputs, knowledge.outcome
    cases = np.concatenate([real, synthetic_rows(inputs, real, P["synthetic"], random)])
    weights = np.where(np.arange(len(cases)) < len(real), P["real"], 1.0)
    bins: list[Bins] = [
        CategoryBins.of(column, len(variable.categories))
        if isinstance(variable, CategoryVariable)
        else NumberBins.of(column)
        for variable, column in zip(inputs, real.T, strict=True)
    ]
    targets = predict(cases)
    numeric = isinstance(outcome, NumberVariable)
    mean, spread = (targets.mean(), targets.std() or 1.0) if numeric else (0.0, 1.0)
    pool = make_pool(bins, cases, (targets - mean) / spread, weights, numeric, random)
    found = Annealer(pool, budget, 5.0, seed).search(budget, P["effort"])
    return _rules(knowledge, bins, found, found.conclusions * spread + mean)


def _rules(
    knowledge: Knowledge, bins: Sequence[Bins], found: Found, conclusions: Floats
) -> tuple[Rule, ...]:
    rules = []
    for place, (conditions, code) in enumerate(zip(found.conditions, conclusions, strict=True), 1):
        tests = [
            _comparison(knowledge.inputs[column], bins[column], kind, argument)
            for column, kind, argument, _ in sorted(conditions.tolist())
        ]
        conclusion = knowledge.outcome.value_of(code)
        assert conclusion is not None
        rules.append(Rule(f"R{place}" if tests else DEFAULT_ID, all_of(tests), conclusion))
    return tuple(rules)


def _comparison(variable: Variable, bins: Bins, kind: int, argument: int) -> Comparison:
    if kind >= moves.MISSING:
        return Comparison(variable.name, "missing" if kind == moves.MISSING else "present")
    if isinstance(bins, NumberBins):
        threshold = float(bins.thresholds[argument])
        return Comparison(variable.name, "<=" if kind == moves.AT_MOST else ">", threshold)
    codes = [bins.codes[member] for member in range(OTHER_BIN) if argument >> member & 1]
    labels = [str(variable.value_of(code)) for code in codes]
    return membership(variable.name, labels, negated=kind == moves.NOT_AMONG)
