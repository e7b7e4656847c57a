"""What people have made of a version's rules and constraints, as against what extraction has."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TypeAlias, TypeVar

from nkdna_kg.extract.meaning import meaning_of, tested
from nkdna_kg.extract.merging import key_of
from nkdna_kg.extract.renaming import Renames
from nkdna_kg.model.conditions import ConceptUse, Not, conjuncts, names_in
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import Constraint, Rule

# By an extracted rule's id, that of the expert rule it became, or None if a person deleted it.
Successors: TypeAlias = Mapping[str, str | None]
Line = TypeVar("Line", bound=Rule | Constraint)


def is_exception_of(concept: str, rule_id: str) -> bool:
    return concept.rstrip("0123456789") == f"{rule_id}_exception"


def is_edit_of(new: Knowledge, old: Knowledge) -> bool:
    """Whether its extracted rules are the other's, but for what people have done to them."""
    now, was = (set(map(meaning_of, each.extracted_rules[:-1])) for each in (new, old))
    return _run(old) == _run(new) and now <= was


def successors(versions: Sequence[Knowledge]) -> Successors:
    """Follow the extracted rules of the first version through the later ones."""
    followed = versions[0].extracted_rules[:-1] if versions else ()
    fates: dict[str, Rule | None] = {}
    for old, new in pairwise(versions):
        was, now = ({meaning_of(r): r for r in k.extracted_rules[:-1]} for k in (old, new))
        had, experts = ({rule.id: rule for rule in k.expert_rules} for k in (old, new))
        joined = [rule for rule in new.expert_rules if rule.id not in had]
        left = {rule.id for meaning, rule in was.items() if meaning not in now}
        by_hand = is_edit_of(new, old)
        remade = _remade(old.rules, new.rules) if by_hand else {}
        for rule in followed:
            meaning = meaning_of(rule)
            if expert := fates.get(rule.id):
                fates[rule.id] = (
                    experts.get(expert.id)
                    or _heir(expert, rule.id, joined)
                    or remade.get(expert.id)
                )
            elif meaning in now:
                fates.pop(rule.id, None)
            elif meaning in was:
                if (heir := _heir(was[meaning], rule.id, joined)) or by_hand:
                    fates[rule.id] = heir or remade.get(was[meaning].id)
            elif rule.id in experts and rule.id not in had and rule.id not in left:
                # An older file has brought an edit of it, after it had gone.
                fates[rule.id] = experts[rule.id]
    return {name: fate.id if fate else None for name, fate in fates.items()}


def later_names(versions: Sequence[Knowledge]) -> Renames:
    """The last names of the first version's expert rules and constraints, where they differ."""
    if not versions:
        return {}
    lines: list[Rule | Constraint] = [*versions[0].expert_rules, *versions[0].constraints]
    names = {(type(line), key_of(line)): key_of(line) for line in lines}
    for old, new in pairwise(versions):
        remade: dict[type, Mapping[str, Rule | Constraint]] = {
            Rule: _remade(old.expert_rules, new.expert_rules),
            Constraint: _remade(old.constraints, new.constraints),
        }
        for (kind, first), name in names.items():
            if name in remade[kind]:
                names[kind, first] = key_of(remade[kind][name])
    return {key: name for key, name in names.items() if name != key[1]}


def _remade(old: Sequence[Line], new: Sequence[Line]) -> dict[str, Line]:
    """For each name that went, the line that came under a new one and is most like its line.

    A file does not say that it renames, so a line that is renamed and changed at once is known
    only by a test that it keeps, or by testing the same variables.
    """
    before, after = set(map(key_of, old)), set(map(key_of, new))
    came = [line for line in new if key_of(line) not in before]
    went = [line for line in old if key_of(line) not in after]
    pairs = [(likeness, a, b) for a in went for b in came if any(likeness := _likeness(a, b))]
    found: dict[str, Line] = {}
    for _, gone, line in sorted(pairs, key=lambda pair: pair[0], reverse=True):
        if key_of(gone) not in found and line in came:
            found[key_of(gone)] = came.pop(came.index(line))
    return found


def _likeness(one: Line, other: Line) -> tuple[bool, int, bool]:
    mine, theirs = (set(map(tested, conjuncts(line.condition))) for line in (one, other))
    same_variables = names_in(one.condition) == names_in(other.condition)
    return meaning_of(one) == meaning_of(other), len(mine & theirs), same_variables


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
