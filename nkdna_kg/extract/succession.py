"""What people have made of a version's extracted rules, as against what extraction has."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TypeAlias

from nkdna_kg.extract.meaning import meaning_of, tested
from nkdna_kg.model.conditions import ConceptUse, Not, conjuncts
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import Rule

# By an extracted rule's id, that of the expert rule it became, or None if a person deleted it.
Successors: TypeAlias = Mapping[str, str | None]


def is_exception_of(concept: str, rule_id: str) -> bool:
    return concept.rstrip("0123456789") == f"{rule_id}_exception"


def successors(versions: Sequence[Knowledge]) -> Successors:
    """Follow the extracted rules of the first version through the later ones."""
    followed = versions[0].extracted_rules[:-1] if versions else ()
    fates: dict[str, Rule | None] = {}
    for old, new in pairwise(versions):
        was, now = ({meaning_of(r): r for r in k.extracted_rules[:-1]} for k in (old, new))
        had, experts = ({rule.id: rule for rule in k.expert_rules} for k in (old, new))
        joined = [rule for rule in new.expert_rules if rule.id not in had]
        left = {rule.id for meaning, rule in was.items() if meaning not in now}
        by_hand = _run(old) == _run(new) and now.keys() <= was.keys()
        for rule in followed:
            meaning = meaning_of(rule)
            if expert := fates.get(rule.id):
                fates[rule.id] = experts.get(expert.id) or _heir(expert, rule.id, joined)
            elif meaning in now:
                fates.pop(rule.id, None)
            elif meaning in was:
                if (heir := _heir(was[meaning], rule.id, joined)) or by_hand:
                    fates[rule.id] = heir
            elif rule.id in experts and rule.id not in had and rule.id not in left:
                # An older file has brought an edit of it, after it had gone.
                fates[rule.id] = experts[rule.id]
    return {name: fate.id if fate else None for name, fate in fates.items()}


def _run(knowledge: Knowledge) -> tuple[int, str] | None:
    derivation = knowledge.extracted.derivation if knowledge.extracted else None
    return (derivation.seed, derivation.ended_at) if derivation else None


def _heir(rule: Rule, first_id: str, joined: Sequence[Rule]) -> Rule | None:
    """The new expert rule with the id, the exception or the condition of one that went."""

    def excepted(other: Rule) -> bool:
        return any(
            isinstance(part, Not)
            and isinstance(part.part, ConceptUse)
            and is_exception_of(part.part.name, first_id)
            for part in conjuncts(other.condition)
        )

    heirs = [other for other in joined if other.id in (rule.id, first_id)]
    heirs += [o for o in joined if excepted(o) or tested(o.condition) == tested(rule.condition)]
    return heirs[0] if heirs else None
