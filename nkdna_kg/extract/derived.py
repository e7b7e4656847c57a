"""Scores and counts, which the search treats as further number variables."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from nkdna_kg.extract.bins import shortest_between
from nkdna_kg.extract.m_of_n import find_members
from nkdna_kg.extract.pool import Labelled
from nkdna_kg.extract.sparse_scores import fit_scores
from nkdna_kg.model.conditions import (
    AtLeast,
    Comparison,
    ConceptUse,
    Condition,
    Not,
    all_of,
    conjuncts,
)
from nkdna_kg.model.formulas import Formula, Operation, terms_of
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import Concept, Function, Rule
from nkdna_kg.model.variables import CategoryVariable
from nkdna_kg.runtime.evaluator import Evaluator

# The shares of the budget that scores are offered at.
_SHARES = (0.4, 0.65, 0.85)
_MOST_SCORES = 4
# Cases are clear for as long as this share of them gets one answer.
_CLEAR = 0.85
# The share of a list's misses that a rule for clear cases may add.
_HARMLESS = 0.01


def offers(
    knowledge: Knowledge, rows: Labelled, budget: int, seed: int
) -> Iterator[list[Function]]:
    """Sets of functions to try the search with, each within the budget and with room to spare."""
    aims = _aims(knowledge, rows)
    if budget < 2 * len(aims) + 2:
        return
    numeric = not isinstance(knowledge.outcome, CategoryVariable)
    # Two conditions are kept back for each: one for a missing score, and one to use it.
    sizes = [min(int(budget * share), budget - 2 * len(aims)) // len(aims) for share in _SHARES]
    paths = [
        list(fit_scores(knowledge.inputs, aimed, sizes, numeric=numeric, seed=seed))
        for aimed in aims.values()
    ]
    for stage in range(max(map(len, paths))):
        yield [
            Function(_free_name(knowledge, f"{name}_score"), path[min(stage, len(path) - 1)])
            for name, path in zip(aims, paths, strict=True)
            if path
        ]
    if members := find_members(knowledge, next(iter(aims.values())), budget - 2, seed):
        total = reduce(lambda left, right: Operation("+", (left, right)), list[Formula](members))
        yield [Function(_free_name(knowledge, "signs"), total)]


def can_be_missing(function: Function) -> bool:
    return any(isinstance(term, str) for term in terms_of(function.formula))


def clear_cases(knowledge: Knowledge, score: str, rows: Labelled) -> list[Rule]:
    """A rule for each end of a score, where the network's answer is all but certain.

    They hardly change what the list says, but they can be trusted where a rule that also takes
    the close calls cannot.
    """
    values = rows.cases[:, list(knowledge.variables).index(score)]
    order = np.argsort(values, kind="stable")
    rules = []
    for low_end, run in ((True, order), (False, order[::-1])):
        answers = rows.answers[run]
        usual = np.bincount(answers[: len(run) // 100 + 1].astype(np.intp)).argmax()
        surplus = np.cumsum(np.where(answers == usual, 1 - _CLEAR, -_CLEAR))
        count = int(surplus.argmax())
        low, high = sorted(values[run[[count * 49 // 50, count]]].tolist())
        if count > len(run) / 50 and low < high:
            test = Comparison(score, "<=" if low_end else ">", shortest_between(low, high))
            rules.append(Rule("", test, str(knowledge.outcome.value_of(float(usual)))))
    return rules


def with_harmless(
    knowledge: Knowledge, rules: list[Rule], extra: Rule, rows: Labelled
) -> list[Rule]:
    """The list with `extra` at the first place where it overrides no rule that does better."""
    evaluator = Evaluator(knowledge)
    first, concluded = evaluator.conclusions(rules, rows.cases)
    wrong = concluded != rows.answers
    place, instead = evaluator.conclusions([extra], rows.cases)
    harm = np.bincount(first, (place == 0) * ((instead != rows.answers) * 1.0 - wrong), len(rules))
    places = np.flatnonzero(harm[::-1].cumsum()[::-1] <= _HARMLESS * wrong.sum())
    return [*rules[: places[0]], extra, *rules[places[0] :]] if len(places) else rules


def with_concepts(
    knowledge: Knowledge, count: Function, rules: Sequence[Rule]
) -> tuple[list[Concept], list[Rule]]:
    """Say each threshold on a count of comparisons as a concept: at least M of these N."""
    members = tuple(term for term in terms_of(count.formula) if isinstance(term, Comparison))
    concepts: dict[str, Concept] = {}

    def said(part: Condition) -> Condition:
        if not isinstance(part, Comparison) or part.variable != count.name:
            return part
        least = int(float(part.values[0])) + 1
        name = _free_name(knowledge, f"at_least_{least}_signs")
        concepts[name] = Concept(name, AtLeast(least, members))
        return ConceptUse(name) if part.op == ">" else Not(ConceptUse(name))

    reworded = [replace(r, condition=all_of(map(said, conjuncts(r.condition)))) for r in rules]
    return [concepts[name] for name in sorted(concepts)], reworded


def is_count(function: Function) -> bool:
    formula = function.formula
    return (
        isinstance(formula, Operation)
        and formula.op == "+"
        and isinstance(formula.operands[1], Comparison)
    )


def _aims(knowledge: Knowledge, rows: Labelled) -> dict[str, Labelled]:
    """What to fit a score to, by name: the number, or each of the commonest categories but one."""
    outcome = knowledge.outcome
    if not isinstance(outcome, CategoryVariable):
        return {_word(outcome.name) or "outcome": rows}
    counts = np.bincount(rows.answers.astype(np.intp), minlength=len(outcome.categories))
    common = np.argsort(-counts, kind="stable")[: max(np.count_nonzero(counts), 2)]
    aims = {}
    for code in common[1:] if len(common) == 2 else common[:_MOST_SCORES]:
        name = _word(outcome.categories[code])
        if not name or name in aims:
            name = f"{_word(outcome.name) or 'outcome'}_{code if len(common) > 2 else ''}".rstrip(
                "_"
            )
        aims[name] = replace(rows, answers=(rows.answers == code) * 1.0)
    return aims


def _word(label: str) -> str:
    """The label as part of a name, or nothing if it is no plain word."""
    return re.sub(r"[ -]+", "_", label) if re.fullmatch(r"[^\W\d][\w -]{0,30}", label) else ""


def _free_name(knowledge: Knowledge, name: str) -> str:
    taken = {knowledge.outcome.name, *knowledge.variables}
    taken |= {each.name for each in knowledge.functions} | {
        each.name for each in knowledge.concepts
    }
    while name in taken:
        name += "_"
    return name
