"""Scores and counts, which the search treats as further number variables."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain, count

import numpy as np

from nkdna_kg.extract.bins import shortest_between
from nkdna_kg.extract.class_groups import class_splits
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
from nkdna_kg.model.errors import listed
from nkdna_kg.model.experience import Mask
from nkdna_kg.model.formulas import Formula, Operation, terms_of
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.notes import note
from nkdna_kg.model.rules import Concept, Function, Rule
from nkdna_kg.model.variables import CategoryVariable, type_of
from nkdna_kg.runtime.evaluator import Evaluator

# The shares of the budget that scores are offered at.
_SHARES = (0.4, 0.65, 0.85)
_MOST_SCORES = 16
_SIZE_PER_SCORE = 6
_LEAST_BUDGET = 3
# A score for more classes than this is named after the outcome.
_MOST_NAMED = 2
# Cases are clear for as long as this share of them gets one answer.
_CLEAR = 0.85
# The share of a list's misses that a rule for clear cases may add.
_HARMLESS = 0.01


def offers(
    knowledge: Knowledge, rows: Labelled, gapless: Mask, budget: int, seed: int
) -> Iterator[list[Function]]:
    """Sets of functions to try the search with, each within the budget and with room to spare."""
    aims = _aims(knowledge, rows, int(np.clip(budget // _SIZE_PER_SCORE, 1, _MOST_SCORES)))
    if budget < _LEAST_BUDGET or not aims:
        return
    names, aimed = list(aims), list(aims.values())
    numeric = not isinstance(knowledge.outcome, CategoryVariable)
    # A condition is kept back to use each.
    sizes = [min(int(budget * share), budget - len(aims)) for share in _SHARES]
    for scores in fit_scores(knowledge.inputs, gapless, aimed, sizes, numeric=numeric, seed=seed):
        yield [Function(names[place], formula) for place, formula in scores.items()]
    if members := find_members(knowledge, aimed[0], budget - 2, seed):
        total = reduce(lambda left, right: Operation("+", (left, right)), list[Formula](members))
        yield [Function(_free_name(knowledge, "signs"), total)]


def note_gaps(knowledge: Knowledge, gapless: Mask) -> None:
    pairs = zip(knowledge.inputs, gapless, strict=True)
    if gappy := [v.name for v, whole in pairs if not whole and type_of(v) == "number"]:
        note(f"Some training rows lack {listed(gappy)}, so scores use those only in comparisons.")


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
        clear = int(surplus.argmax())
        low, high = sorted(values[run[[clear * 49 // 50, clear]]].tolist())
        if clear > len(run) / 50 and low < high:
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
    knowledge: Knowledge, signs: Function, rules: Sequence[Rule]
) -> tuple[list[Concept], list[Rule]]:
    """Say each threshold on a count of comparisons as a concept: at least M of these N."""
    members = tuple(term for term in terms_of(signs.formula) if isinstance(term, Comparison))
    concepts: dict[str, Concept] = {}

    def said(part: Condition) -> Condition:
        if not isinstance(part, Comparison) or part.variable != signs.name:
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


def _aims(knowledge: Knowledge, rows: Labelled, most: int) -> dict[str, Labelled]:
    """What to fit each score to, by its name: the number, or some classes against others."""
    outcome = knowledge.outcome
    plain = _word(outcome.name) or "outcome"
    if not isinstance(outcome, CategoryVariable):
        return {_free_name(knowledge, f"{plain}_score"): rows}
    aims: dict[str, Labelled] = {}
    for few, many in class_splits(knowledge.inputs, rows, most):
        words = [_word(outcome.categories[code]) for code in few]
        name = "_or_".join(words) if all(words) and len(words) <= _MOST_NAMED else plain
        some = rows.take(np.flatnonzero(np.isin(rows.answers, [*few, *many])))
        aim = replace(some, answers=np.isin(some.answers, few).astype(float))
        aims[_free_name(knowledge, f"{name}_score", aims)] = aim
    return aims


def _word(label: str) -> str:
    """The label as part of a name, or nothing if it is no plain word."""
    return re.sub(r"[ -]+", "_", label) if re.fullmatch(r"[^\W\d][\w -]{0,30}", label) else ""


def _free_name(knowledge: Knowledge, name: str, others: Iterable[str] = ()) -> str:
    taken = {knowledge.outcome.name, *knowledge.variables, *others}
    taken |= {each.name for each in knowledge.functions} | {c.name for c in knowledge.concepts}
    numbered = (f"{name}_{number}" for number in count(2))
    return next(free for free in chain([name], numbered) if free not in taken)
