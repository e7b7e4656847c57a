"""Merging the rules, constraints, functions and concepts of two versions of a domain."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

from nkdna_kg.extract.editing import conditional_lines, without_rules
from nkdna_kg.extract.extracted import (
    definitions_of,
    extracted_after,
    extracted_definitions,
    with_extracted,
    without_extracted,
)
from nkdna_kg.extract.joining import told_order
from nkdna_kg.extract.meaning import meaning_of
from nkdna_kg.extract.merging import ORDER, Item, key_of, of_type, texts_of, three_way, updated
from nkdna_kg.extract.naming import unused_names
from nkdna_kg.extract.renaming import renamed
from nkdna_kg.extract.succession import is_edit_of
from nkdna_kg.extract.withdrawn import merged_withdrawals, with_withdrawn
from nkdna_kg.model.conditions import ConceptUse
from nkdna_kg.model.conflicts import Referee
from nkdna_kg.model.errors import ConflictError
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.printing import Statement, statement_text
from nkdna_kg.model.rules import Concept, Constraint, Function, Rule

# Names that were handed out, and not chosen, so that two people get the same for different things.
_NUMBERED = re.compile(r"[EC][0-9]+(\.else)?")
_EXTRACTED = re.compile(r"R[0-9]+(_exception[0-9]*)?")
_Lines: TypeAlias = dict[tuple[type, str], Rule | Constraint]


def ours_leads(base: Knowledge, ours: Knowledge, theirs: Knowledge) -> bool:
    """Of two sides with one network, whether ours has extracted rules from it more recently."""

    def age(side: Knowledge) -> tuple[bool, str]:
        if is_edit_of(side, base) or not (side.extracted and side.extracted.derivation):
            return False, ""
        return True, side.extracted.derivation.ended_at

    return age(ours) > age(theirs)


def reconciled(
    merged: Knowledge,
    base: Knowledge,
    ours: Knowledge,
    theirs: Knowledge,
    referee: Referee,
    *,
    ours_lead: bool,
) -> Knowledge:
    """`merged` with both sides' statements. The extracted rules are the leading side's."""
    one_list = is_edit_of(ours, base) and is_edit_of(theirs, base)
    withdrawn = merged_withdrawals(base, ours, theirs)
    lead, other = (ours, theirs) if ours_lead else (theirs, ours)
    extracted = _extracted(base, lead, other, referee, ours_lead)
    if one_list:
        ours, theirs = _without_deleted(base, ours, theirs, referee)
        lead, other = (ours, theirs) if ours_lead else (theirs, ours)
        was, own = base, lead
    else:
        # What came with a list of extracted rules goes where that list goes.
        was, own = without_extracted(base), without_extracted(lead)
        other = _definitions_apart(was, lead, other)
    other = _lines_apart(base, lead, other, one_list)
    ours, theirs = (own, other) if ours_lead else (other, own)

    def merge(
        before: Sequence[Item], mine: Sequence[Item], its: Sequence[Item]
    ) -> tuple[Item, ...]:
        return three_way(mine, before, its, referee.theirs_wins)

    merged = replace(
        merged,
        functions=merge(was.functions, ours.functions, theirs.functions),
        concepts=merge(was.concepts, ours.concepts, theirs.concepts),
        constraints=merge(was.constraints, ours.constraints, theirs.constraints),
        expert_rules=merge(was.expert_rules, ours.expert_rules, theirs.expert_rules),
    )
    merged = _with_definitions(merged, extracted, [*definitions_of(other), *definitions_of(lead)])
    merged = with_extracted(lead, _in_order(merged, base, ours, theirs, referee), extracted)
    return with_withdrawn(merged, withdrawn)


def with_lone_lines_settled(
    older: Knowledge | None,
    ours: Knowledge,
    theirs: Knowledge,
    referee: Referee,
    was_shared: Callable[[Rule | Constraint], bool],
) -> tuple[Knowledge, Knowledge]:
    """For two sides whose last common version is lost, so that only an `older` one is known.

    A line that only one has is kept. If one like it `was_shared`, the other seems to have deleted
    or changed it, so a person says.
    """
    old, mine, other = _lines(older) if older else {}, _lines(ours), _lines(theirs)

    def lone(own: _Lines, across: _Lines) -> _Lines:
        said = set(map(meaning_of, across.values()))
        # Two lines with one chosen name are a conflict in any merge.
        unmatched = (key for key in own if key not in across or _NUMBERED.fullmatch(key[1]))
        shared = (key for key in unmatched if key not in old and was_shared(own[key]))
        return {key: own[key] for key in shared if meaning_of(own[key]) not in said}

    here, there = lone(mine, other), lone(other, mine)
    for key, line in here.items():
        if referee.theirs_wins(key[1], statement_text(line), None):
            ours = _without_line(ours, line)
    for key, line in there.items():
        if not referee.theirs_wins(key[1] + "-theirs" * (key in here), None, statement_text(line)):
            theirs = _without_line(theirs, line)
    return ours, theirs


def _lines(knowledge: Knowledge) -> _Lines:
    said: list[Rule | Constraint] = [*knowledge.expert_rules, *knowledge.constraints]
    return {(type(line), key_of(line)): line for line in said}


def _without_line(knowledge: Knowledge, line: Rule | Constraint) -> Knowledge:
    if isinstance(line, Rule):
        return without_rules(knowledge, {line.id: line})
    return replace(knowledge, constraints=tuple(x for x in knowledge.constraints if x is not line))


def _extracted(
    base: Knowledge, lead: Knowledge, other: Knowledge, referee: Referee, ours_lead: bool
) -> Sequence[Rule]:
    """The leader's list, with what the other has deleted, moved or made the default by hand."""
    edits = list(other.extracted_rules)
    if not is_edit_of(other, base) or texts_of(edits) == texts_of(base.extracted_rules):
        return lead.extracted_rules
    try:
        return extracted_after(lead, base, edits, overwrite=False)
    except ConflictError:
        sides = [lead, other] if ours_lead else [other, lead]
        texts = [
            ", ".join([*(r.id for r in k.extracted_rules[:-1]), *texts_of(k.extracted_rules[-1:])])
            for k in sides
        ]
        if referee.theirs_wins("extracted rules", *texts) == ours_lead:
            return extracted_after(lead, base, edits, overwrite=True)
        return extracted_after(other, base, list(lead.extracted_rules), overwrite=True)


def _without_deleted(
    base: Knowledge, ours: Knowledge, theirs: Knowledge, referee: Referee
) -> tuple[Knowledge, Knowledge]:
    """Settle each extracted rule that one side has edited, and the other deleted."""
    for name in (rule.id for rule in base.extracted_rules[:-1]):
        mine, other = ({r.id: r for r in k.expert_rules}.get(name) for k in (ours, theirs))
        if mine and name not in map(key_of, theirs.rules):
            if referee.theirs_wins(name, statement_text(mine), None):
                ours = without_rules(ours, {name: mine})
        elif other and name not in map(key_of, ours.rules):
            stays = referee.theirs_wins(name, None, statement_text(other))
            theirs = theirs if stays else without_rules(theirs, {name: other})
    return ours, theirs


def _definitions_apart(base: Knowledge, lead: Knowledge, other: Knowledge) -> Knowledge:
    """The other's own statements, with new names where two extractions gave the same one."""
    made = {*extracted_definitions(lead), *extracted_definitions(other)}
    other, leading = without_extracted(other), {d.name: d for d in definitions_of(lead)}
    shared = {definition.name for definition in definitions_of(base)}
    # A definition that uses a renamed one has changed in turn.
    while clash := next(
        (
            each
            for each in definitions_of(other)
            if leading.get(each.name, each) != each
            and each.name not in shared
            and (each.name in made or _EXTRACTED.fullmatch(each.name))
        ),
        None,
    ):
        taken = [*leading, *shared, *(d.name for d in definitions_of(other)), *other.variables]
        fresh = next(unused_names(clash.name.rstrip("0123456789"), taken))
        other = renamed(other, {(type(clash), clash.name): fresh})
    return other


def _lines_apart(base: Knowledge, lead: Knowledge, other: Knowledge, one_list: bool) -> Knowledge:
    """A line that both have added gets one name, and two different ones get two."""
    old, leading, own = map(_lines, (base, lead, other))
    taken = [name for _, name in old | leading | own]
    taken += [rule.id for side in (base, lead, other) for rule in side.extracted_rules]
    fresh = {Rule: unused_names("E", taken), Constraint: unused_names("C", taken)}
    twins = {
        meaning_of(line): key[1]
        for key, line in leading.items()
        if key not in old and (key not in own or meaning_of(own[key]) != meaning_of(line))
    }
    names = {}
    for key, line in own.items():
        if key in old or (key in leading and meaning_of(leading[key]) == meaning_of(line)):
            continue
        given = _NUMBERED.fullmatch(key[1]) or (not one_list and _EXTRACTED.fullmatch(key[1]))
        if given and key in leading:
            names[key] = next(fresh[type(line)])
    for key, line in own.items():
        twin = (key[0], twins.get(meaning_of(line), ""))
        is_free = twin not in own or twin in names
        if twin[1] and key not in old and is_free and (key not in leading or key in names):
            names[key] = twins.pop(meaning_of(line))
    return renamed(other, names)


def _with_definitions(
    merged: Knowledge, extracted: Sequence[Rule], known: Sequence[Function | Concept]
) -> Knowledge:
    """With each definition that is in use, even if one side has deleted it."""
    present = definitions_of(merged)
    pool: list[Statement] = list({each.name: each for each in (*known, *present)}.values())
    everything = replace(
        merged, functions=tuple(of_type(pool, Function)), concepts=tuple(of_type(pool, Concept))
    )
    conditions = [line.condition for line in (*conditional_lines(merged), *extracted)]
    conditions += [ConceptUse(name) for function in merged.functions for name in function.uses]
    used = everything.definitions_used_by(conditions)
    lacking = [each for each in pool if each in used and each not in present]
    return replace(
        merged,
        functions=updated(merged.functions, of_type(lacking, Function)),
        concepts=updated(merged.concepts, of_type(lacking, Concept)),
    )


def _in_order(
    merged: Knowledge, base: Knowledge, ours: Knowledge, theirs: Knowledge, referee: Referee
) -> Knowledge:
    """New rules that can match the same case, and conclude differently, need a person's word."""
    places = {rule.id: place for place, rule in enumerate(base.extracted_rules)}
    sides = theirs.expert_rules, ours.expert_rules
    ordered, pairs = told_order(merged, *sides, places, written_first=True)
    open_ids = {rule.id for first, second, told in pairs if not told for rule in (first, second)}
    if not open_ids:
        return ordered
    texts = (
        "; ".join(texts_of(rule for rule in side if rule.id in open_ids)) + " (to come first)"
        for side in reversed(sides)
    )
    if referee.theirs_wins(ORDER, *texts):
        return ordered
    return told_order(merged, *sides, places, written_first=False)[0]
