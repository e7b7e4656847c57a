"""What each batched nk: function gives for a set of cases. None leaves a variable unbound."""

from collections.abc import Callable, Sequence

import numpy as np
from pyoxigraph import Literal

from nkdna_kg.model.decision import SOURCES
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.integrity import labels_of
from nkdna_kg.model.parsing import Parser
from nkdna_kg.model.variables import CategoryVariable
from nkdna_kg.rdf.triples import Term
from nkdna_kg.rdf.vocabulary import part_iri
from nkdna_kg.sparql.cases import CaseSet

Answers = Sequence[Term | None]


def decide(cases: CaseSet) -> Answers:
    return _outcomes(cases, cases.decisions.outcomes)


def decided_by(cases: CaseSet) -> Answers:
    return _picked([*map(Literal, SOURCES)], cases.decisions.sources)


def confidence(cases: CaseSet) -> Answers:
    return _numbers(cases.decisions.confidences)


def predict(cases: CaseSet) -> Answers:
    scores = cases.scores
    if labels_of(cases.decider.knowledge.outcome) is None:
        return _numbers(scores[:, 0])
    return _outcomes(cases, np.where(np.isnan(scores[:, 0]), np.nan, scores.argmax(axis=1)))


def score(cases: CaseSet, label: str | None = None) -> Answers:
    outcome = cases.decider.knowledge.outcome
    if label is None:
        return _numbers(cases.scores.max(axis=1))
    if not isinstance(outcome, CategoryVariable):
        raise InputError(f"{outcome.name} is a number, so it has no score for {label!r}")
    return _numbers(cases.scores[:, outcome.code_of(label)])


def matching_rule(cases: CaseSet) -> Answers:
    knowledge = cases.decider.knowledge
    rules = [part_iri(knowledge.name, "rule", rule.id) for rule in knowledge.rules]
    return _picked(rules, cases.decider.match(cases.cases)[0])


def holds(cases: CaseSet, name_or_condition: str) -> Answers:
    knowledge, evaluator = cases.decider.knowledge, cases.decider.evaluator
    named = {constraint.name: constraint.condition for constraint in knowledge.constraints}
    named |= {concept.name: concept.condition for concept in knowledge.concepts}
    named |= {rule.id: rule.condition for rule in knowledge.rules}
    condition = named.get(name_or_condition) or Parser(knowledge).condition(name_or_condition)
    truths = np.atleast_1d(evaluator.compile(condition)(evaluator.bind(cases.cases)))
    return _picked([Literal(False), Literal(True)], truths.astype(np.intp))


# Name -> the answers, and the least and most arguments after the domain and the case.
BATCHED: dict[str, tuple[Callable[..., Answers], int, int]] = {
    "decide": (decide, 0, 0),
    "decidedBy": (decided_by, 0, 0),
    "confidence": (confidence, 0, 0),
    "predict": (predict, 0, 0),
    "score": (score, 0, 1),
    "matchingRule": (matching_rule, 0, 0),
    "holds": (holds, 1, 1),
}


def _outcomes(cases: CaseSet, codes: Floats) -> Answers:
    labels = labels_of(cases.decider.knowledge.outcome)
    if labels is None:
        return _numbers(codes)
    return _picked([*map(Literal, labels)], np.nan_to_num(codes, nan=len(labels)).astype(np.intp))


def _numbers(values: Floats) -> Answers:
    return [Literal(value) if value == value else None for value in values.tolist()]


def _picked(terms: Sequence[Term], places: np.ndarray) -> Answers:
    """The place after the last term stands for no answer."""
    choices = [*terms, None]
    return [choices[place] for place in places.tolist()]
