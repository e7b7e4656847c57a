"""An extracted rule that joins the expert rules, and the cases that it takes along."""

import re
from collections.abc import Sequence
from dataclasses import replace

from nkdna_kg.extract.meaning import tested
from nkdna_kg.extract.merging import key_of
from nkdna_kg.extract.naming import unused_names
from nkdna_kg.extract.overlap import may_overlap
from nkdna_kg.extract.succession import is_exception_of
from nkdna_kg.model.conditions import (
    ConceptUse,
    Condition,
    Not,
    all_of,
    any_of,
)
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import (
    DEFAULT_ID,
    Concept,
    Rule,
)

_EXTRACTED_ID = re.compile(r"R[0-9]+")


def promoted(
    knowledge: Knowledge, rule: Rule, earlier: Sequence[Rule], concepts: list[Concept]
) -> Rule:
    """The rule, kept off the cases that earlier extracted rules may have decided otherwise."""

    def concludes_otherwise(other: Rule) -> bool:
        # The cases of a rule that is not trusted go to the network, which may answer anything.
        return other.conclusion != rule.conclusion or bool(knowledge.network and not other.trusted)

    overlapping = [
        other.condition
        for other in earlier
        if other.id != DEFAULT_ID
        and concludes_otherwise(other)
        and may_overlap(knowledge, other.condition, rule.condition)
    ]
    if not overlapping:
        return rule
    name = f"{rule.id}_exception"
    taken = {*knowledge.variables, *map(key_of, knowledge.functions), *map(key_of, concepts)}
    if name in taken:
        name = next(unused_names(name, taken))
    concepts.append(Concept(name, any_of(overlapping)))
    return replace(rule, condition=all_of([rule.condition, Not(ConceptUse(name))]))


def as_reached(before: Knowledge, after: Knowledge) -> Knowledge:
    """`before`, with the extracted list to compare with that of `after` for which cases get where.

    A rule that joins the experts with its condition intact still takes its cases, so the rules
    below it keep their trust. Once it changes or goes there, they have to earn it again.
    """
    if before.extracted is None:
        return before
    was, now = ({rule.id: rule.condition for rule in k.expert_rules} for k in (before, after))
    released = [
        rule
        for rule in before.expert_rules
        if _EXTRACTED_ID.fullmatch(rule.id) and now.get(rule.id) != rule.condition
    ]
    staying = [
        rule
        for rule in before.extracted_rules
        if rule.id in was or not _takes_same_cases(rule, now.get(rule.id))
    ]
    return replace(before, extracted=replace(before.extracted, rules=(*released, *staying)))


def _takes_same_cases(extracted: Rule, expert: Condition | None) -> bool:
    match getattr(expert, "parts", ()):
        case (*own, Not(ConceptUse(name))) if is_exception_of(name, extracted.id):
            expert = all_of(own)
    return expert is not None and tested(expert) == tested(extracted.condition)
