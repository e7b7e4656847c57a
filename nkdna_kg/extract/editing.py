"""Applying a person's changes to a domain's rules."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from nkdna_kg.extract.overlap import may_overlap
from nkdna_kg.model.conditions import ConceptUse, Not, all_of, any_of
from nkdna_kg.model.errors import ConflictError, InputError
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.printing import Statement, statement_text
from nkdna_kg.model.rules import DEFAULT_ID, Concept, Constraint, Function, Rule, RuleList

Item = TypeVar("Item", bound=Statement)


def with_added(knowledge: Knowledge, statements: Sequence[Statement]) -> Knowledge:
    """Add statements as expert knowledge. One with the name of an expert's replaces it."""
    named = _named(knowledge, statements)
    rules = _of_type(named, Rule)
    added = replace(
        knowledge,
        functions=_updated(knowledge.functions, _of_type(named, Function)),
        concepts=_updated(knowledge.concepts, _of_type(named, Concept)),
        constraints=_updated(knowledge.constraints, _of_type(named, Constraint)),
        expert_rules=_updated(knowledge.expert_rules, [r for r in rules if r.id != DEFAULT_ID]),
    )
    default = [rule for rule in rules if rule.id == DEFAULT_ID]
    return _with_extracted(added, _updated(knowledge.extracted_rules, default))


def with_edits(current: Knowledge, base: Knowledge, statements: Sequence[Statement]) -> Knowledge:
    """Apply to `current` the differences between the rules of `base` and their edited text.

    An extracted rule that was changed becomes an expert rule. Raises ConflictError where
    `current` has changed the same thing in another way.
    """
    named = _named(current, statements)
    extracted = {rule.id: rule for rule in base.extracted_rules}
    concepts = _of_type(named, Concept)
    experts: list[Rule] = []
    untouched: list[Rule] = []
    for rule in _of_type(named, Rule):
        original = extracted.get(rule.id)
        if rule.id == DEFAULT_ID or (original and original.says_the_same_as(rule)):
            untouched.append(rule)
        elif original:
            experts.append(_promoted(current, rule, untouched, concepts))
        else:
            experts.append(rule)
    edited = replace(
        current,
        functions=_merged(current.functions, base.functions, _of_type(named, Function)),
        concepts=_merged(current.concepts, base.concepts, concepts),
        constraints=_merged(current.constraints, base.constraints, _of_type(named, Constraint)),
        expert_rules=_merged(current.expert_rules, base.expert_rules, experts),
    )
    if extracted and [rule.id for rule in untouched[-1:]] != [DEFAULT_ID]:
        raise InputError(f"the extracted rules must end with their {DEFAULT_ID} line")
    if _texts(current.extracted_rules) == _texts(base.extracted_rules):
        return _with_extracted(edited, untouched)
    # The list has moved on, so only what it still has of the changed rules can go.
    kept = {rule.id for rule in untouched}
    gone = [rule for rule in base.extracted_rules if rule.id not in kept]
    reordered = [rule.id for rule in untouched] != [name for name in extracted if name in kept]
    if reordered and _texts(current.extracted_rules) != _texts(untouched):
        raise ConflictError("the extracted rules have changed since; export them again")
    remaining = [r for r in current.extracted_rules if not any(map(r.says_the_same_as, gone))]
    default = [r for r in untouched[-1:] if _texts([r]) != _texts(base.extracted_rules[-1:])]
    return _with_extracted(edited, _updated(remaining, default))


def unused_names(stem: str, taken: Iterable[str]) -> Iterator[str]:
    """`stem` followed by 1, 2, 3 and so on, but for those that are taken."""
    used = set(taken)
    return (name for number in itertools.count(1) if (name := f"{stem}{number}") not in used)


def _promoted(
    knowledge: Knowledge, rule: Rule, earlier: Sequence[Rule], concepts: list[Concept]
) -> Rule:
    """The rule, kept off the cases that earlier extracted rules decide otherwise."""
    overlapping = [
        other.condition
        for other in earlier
        if other.conclusion != rule.conclusion
        and other.id != DEFAULT_ID
        and may_overlap(knowledge, other.condition, rule.condition)
    ]
    if not overlapping:
        return rule
    name = f"{rule.id}_exception"
    taken = {*knowledge.variables, *(concept.name for concept in concepts)}
    if name in taken:
        name = next(unused_names(name, taken))
    concepts.append(Concept(name, any_of(overlapping)))
    return replace(rule, condition=all_of([rule.condition, Not(ConceptUse(name))]))


def _with_extracted(knowledge: Knowledge, rules: Sequence[Rule]) -> Knowledge:
    """Set the extracted list. An id that an expert has used stays the expert's."""
    if not rules:
        return knowledge
    experts = {rule.id for rule in knowledge.expert_rules}
    fresh = unused_names("R", [*experts, *(rule.id for rule in rules)])
    renamed = tuple(replace(r, id=next(fresh)) if r.id in experts else r for r in rules)
    derivation = knowledge.extracted.derivation if knowledge.extracted else None
    return replace(knowledge, extracted=RuleList(renamed, derivation))


def _named(knowledge: Knowledge, statements: Sequence[Statement]) -> list[Statement]:
    """Name the rules and constraints that have no id; one that is already there keeps its own."""
    present: list[Statement] = [*knowledge.expert_rules, *knowledge.constraints]
    given = {_key(statement) for statement in statements}
    known = {statement_text(_renamed(s, "")): _key(s) for s in present if _key(s) not in given}
    taken = [*given, *map(_key, present), *(rule.id for rule in knowledge.extracted_rules)]
    fresh = {Rule: unused_names("E", taken), Constraint: unused_names("C", taken)}
    named = []
    for statement in statements:
        if not _key(statement):
            name = known.pop(statement_text(statement), None) or next(fresh[type(statement)])
            statement = _renamed(statement, name)
        named.append(statement)
    return named


def _merged(
    current: Sequence[Item], base: Sequence[Item], edited: Sequence[Item]
) -> tuple[Item, ...]:
    """A three-way merge by name: the edit's order, with what only `current` has kept in place."""
    now, before, after = ({_key(item): item for item in side} for side in (current, base, edited))
    chosen: dict[str, Item | None] = {}
    for key in {**after, **now}:
        was, mine, theirs = (
            statement_text(side[key]) if key in side else None for side in (before, after, now)
        )
        if was != mine and theirs not in (was, mine):
            raise ConflictError(
                f"{key} was changed both in the file and in the domain, which now has: "
                f"{theirs or 'no such line'}"
            )
        chosen[key] = now.get(key) if mine in (was, theirs) else after.get(key)
    reordered = [key for key in after if key in before] != [key for key in before if key in after]
    leading, following = (list(after), list(now)) if reordered else (list(now), list(after))
    for place, key in enumerate(following):
        if key not in leading:
            leading.insert(leading.index(following[place - 1]) + 1 if place else 0, key)
    return tuple(item for key in leading if (item := chosen[key]))


def _updated(items: Sequence[Item], changes: Sequence[Item]) -> tuple[Item, ...]:
    return tuple({_key(item): item for item in (*items, *changes)}.values())


def _of_type(statements: Iterable[Statement], kind: type[Item]) -> list[Item]:
    return [statement for statement in statements if isinstance(statement, kind)]


def _texts(statements: Iterable[Statement]) -> list[str]:
    return list(map(statement_text, statements))


def _key(statement: Statement) -> str:
    return statement.id if isinstance(statement, Rule) else statement.name


def _renamed(statement: Statement, name: str) -> Statement:
    if isinstance(statement, Rule):
        return replace(statement, id=name)
    return replace(statement, name=name)
