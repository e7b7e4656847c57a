"""The user's classes as concepts, which the search treats as further yes-or-no variables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nkdna_kg.extract.bins import NumberBins
from nkdna_kg.model import limits
from nkdna_kg.model.conditions import (
    Comparison,
    ConceptUse,
    Condition,
    Not,
    all_of,
    conjuncts,
)
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.notes import note
from nkdna_kg.model.printing import condition_text, statement_text
from nkdna_kg.model.rules import Concept, Constraint, Rule
from nkdna_kg.runtime.evaluator import Evaluator

YES_OR_NO = NumberBins(np.array([0.5]))


def with_classes(knowledge: Knowledge, classes: Sequence[Concept]) -> Knowledge:
    """The domain with a concept for each class, in place of those that were made before."""
    assert knowledge.source is not None
    earlier = {concept.name: concept for concept in knowledge.class_concepts}
    others = [concept for concept in knowledge.concepts if concept.name not in earlier]
    holders: tuple[Rule | Constraint | Concept, ...] = (
        *knowledge.expert_rules,
        *knowledge.constraints,
        *others,
    )
    used = {each.name for each in knowledge.definitions_used_by(h.condition for h in holders)}
    found = {concept.name: concept for concept in classes}
    for name in sorted(used.intersection(earlier)):
        if name not in found:
            raise InputError(
                f"expert knowledge of {knowledge.name} uses `{name}`, but the graph now has no "
                "such value; restore the class, or take it out of the rules"
            )
        if found[name] != earlier[name]:
            note(f"`{name}` now means {condition_text(found[name].condition)}, as in the graph.")
    free = sorted(found.keys() - {concept.name for concept in others})
    ranked = sorted(
        free, key=lambda name: (name not in used, -knowledge.size_of(found[name].condition))
    )
    if len(ranked) > limits.CLASS_CONCEPTS:
        note(f"Rules can name {limits.CLASS_CONCEPTS} of the {len(ranked):,} classes.")
    made = [found[name] for name in sorted(ranked[: limits.CLASS_CONCEPTS])]
    source = replace(knowledge.source, classes=tuple(map(statement_text, made)))
    return replace(knowledge, concepts=(*made, *others), source=source)


def offered(knowledge: Knowledge) -> list[Concept]:
    """One concept for each set of categories that would take several conditions to spell out."""
    by_condition = {c.condition: c for c in reversed(knowledge.class_concepts)}
    return [c for c in by_condition.values() if knowledge.size_of(c.condition) > 1]


def truths(knowledge: Knowledge, concepts: Sequence[Concept], cases: Floats) -> Floats:
    """Shape (rows, concepts): 1 where a concept holds, and else 0."""
    evaluator = Evaluator(knowledge)
    slots = evaluator.bind(cases)
    columns = [np.atleast_1d(evaluator.compile(c.condition)(slots)) for c in concepts]
    return np.array(columns, float).T


def with_class_names(concepts: Sequence[Concept], rules: Sequence[Rule]) -> list[Rule]:
    """Say each test of a yes-or-no variable as its concept."""
    names = {concept.name for concept in concepts}

    def said(part: Condition) -> Condition:
        if not isinstance(part, Comparison) or part.variable not in names:
            return part
        return ConceptUse(part.variable) if part.op == ">" else Not(ConceptUse(part.variable))

    return [replace(r, condition=all_of(map(said, conjuncts(r.condition)))) for r in rules]
