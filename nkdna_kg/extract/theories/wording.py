"""Conditions and rules from units, some of which may have turned out constant."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeAlias

from nkdna_kg.extract.extraction import Extraction
from nkdna_kg.model.conditions import ALWAYS, AtLeast, Condition, Not, all_of, any_of
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import DEFAULT_ID, Concept, Function, Rule
from nkdna_kg.model.variables import Value

Said: TypeAlias = Condition | bool


def negation(part: Said) -> Said:
    if isinstance(part, bool):
        return not part
    return part.part if isinstance(part, Not) else Not(part)


def at_least(count: int, parts: Sequence[Said]) -> Said:
    count -= sum(part is True for part in parts)
    open_parts = [part for part in parts if not isinstance(part, bool)]
    if not 0 < count <= len(open_parts):
        return count <= 0
    if count == len(open_parts):
        return all_of(open_parts)
    return any_of(open_parts) if count == 1 else AtLeast(count, tuple(open_parts))


def extraction_of(
    knowledge: Knowledge,
    branches: Iterable[tuple[str, Said, Value]],
    default: Value,
    functions: Sequence[Function],
    concepts: Sequence[Concept],
) -> Extraction:
    """From (id, condition, conclusion) in order, with only the definitions that are used."""
    rules = []
    for name, condition, conclusion in branches:
        if condition is True:
            default = conclusion
            break
        if condition is not False:
            rules.append(Rule(name, condition, conclusion))
    while rules and rules[-1].conclusion == default:
        rules.pop()
    whole = replace(knowledge, functions=tuple(functions), concepts=tuple(concepts))
    used = whole.definitions_used_by(rule.condition for rule in rules)
    return Extraction(
        (*rules, Rule(DEFAULT_ID, ALWAYS, default)),
        tuple(each for each in functions if each in used),
        tuple(each for each in concepts if each in used),
    )
