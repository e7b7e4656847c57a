"""Giving statements other names, which changes no decision."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from nkdna_kg.extract.merging import key_of
from nkdna_kg.model.conditions import AllOf, AnyOf, AtLeast, Comparison, ConceptUse, Condition, Not
from nkdna_kg.model.formulas import Operation
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.notes import note
from nkdna_kg.model.printing import Statement
from nkdna_kg.model.rules import Concept, Constraint, Function, Rule

# The new name, by the kind of statement and its old name.
Renames: TypeAlias = Mapping[tuple[type, str], str]


def renamed(knowledge: Knowledge, names: Renames) -> Knowledge:
    if not names:
        return knowledge

    def within(condition: Condition) -> Condition:
        match condition:
            case ConceptUse(name):
                return ConceptUse(names.get((Concept, name), name))
            case Comparison(variable):
                return replace(condition, variable=names.get((Function, variable), variable))
            case Not(part):
                return Not(within(part))
            case AllOf(parts) | AnyOf(parts) | AtLeast(_, parts):
                return replace(condition, parts=tuple(map(within, parts)))
        return condition

    def computed(formula: Any) -> Any:
        match formula:
            case str():
                return names.get((Function, formula), formula)
            case Operation(_, operands):
                return replace(formula, operands=tuple(map(computed, operands)))
        return within(formula)

    def rules(listed: tuple[Rule, ...]) -> tuple[Rule, ...]:
        return tuple(
            replace(r, id=names.get((Rule, r.id), r.id), condition=within(r.condition))
            for r in listed
        )

    extracted = knowledge.extracted
    return replace(
        knowledge,
        functions=tuple(
            replace(f, name=names.get((Function, f.name), f.name), formula=computed(f.formula))
            for f in knowledge.functions
        ),
        concepts=tuple(
            replace(c, name=names.get((Concept, c.name), c.name), condition=within(c.condition))
            for c in knowledge.concepts
        ),
        constraints=tuple(
            replace(c, name=names.get((Constraint, c.name), c.name), condition=within(c.condition))
            for c in knowledge.constraints
        ),
        expert_rules=rules(knowledge.expert_rules),
        extracted=extracted and replace(extracted, rules=rules(extracted.rules)),
    )


def undone(current: Knowledge, base: Knowledge, names: Renames) -> Knowledge:
    """`current` under the names of `base`, where an earlier import has renamed as `names` does."""
    now, before = _names(current), _names(base)
    back = {
        (kind, new): old
        for (kind, old), new in names.items()
        if (kind, new) in now - before and (kind, old) in before - now
    }
    return renamed(current, back)


def applicable(names: Renames, written: Sequence[Statement], edited: Knowledge) -> Renames:
    """An extracted rule is found by what it says, since its id may be another rule's by now."""
    experts = {rule.id for rule in edited.expert_rules}
    rules = {line.id: line for line in written if isinstance(line, Rule)}
    found: dict[tuple[type, str], str] = {}
    for (kind, old), new in names.items():
        if kind is not Rule or old in experts:
            found[kind, old] = new
        elif same := [r.id for r in edited.extracted_rules if r.says_the_same_as(rules[old])]:
            found[kind, old if old in same else same[0]] = new
        else:
            note(f"{old} has gone since the export, so nothing is renamed to {new}.")
    return found


def _names(knowledge: Knowledge) -> set[tuple[type, str]]:
    lines: list[Statement] = [*knowledge.concepts, *knowledge.constraints, *knowledge.rules]
    return {(type(line), key_of(line)) for line in lines}
