"""Applying a person's changes to a domain's rules."""

import itertools
import json
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from nkdna_kg.extract.meaning import meaning_of, tested
from nkdna_kg.extract.merging import Item, clash, conflict, key_of, merged, updated
from nkdna_kg.extract.overlap import may_overlap
from nkdna_kg.extract.renaming import renamed
from nkdna_kg.extract.succession import Successors, is_exception_of, successors
from nkdna_kg.model.conditions import (
    ConceptUse,
    Condition,
    Not,
    all_of,
    any_of,
)
from nkdna_kg.model.describing import described, descriptions_of
from nkdna_kg.model.descriptions import Description, Profile, Topic
from nkdna_kg.model.errors import ConflictError, InputError
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.notes import note
from nkdna_kg.model.printing import Statement, statement_text
from nkdna_kg.model.rules import (
    DEFAULT_ID,
    ELSE_SUFFIX,
    Concept,
    Constraint,
    Function,
    Rule,
    RuleList,
)

# The derivation's setting that lists, in JSON, the functions and concepts extracted with the rules.
DEFINITIONS_SETTING = "definitions"
_EXTRACTED_ID = re.compile(r"R[0-9]+")


def with_added(knowledge: Knowledge, statements: Sequence[Statement]) -> Knowledge:
    """Add statements as expert knowledge. One with the name of an expert's replaces it."""
    named = _named(statements, knowledge, [*knowledge.expert_rules, *knowledge.constraints])
    rules = _of_type(named, Rule)
    experts = {rule.id: rule for rule in knowledge.expert_rules}
    for rule in rules:
        if (old := experts.get(rule.id)) and meaning_of(old) != meaning_of(rule):
            note(f"{rule.id} takes the place of the expert rule `{statement_text(old)}`.")
    # A rule that is given again without its ELSE branch loses that branch.
    given = {rule.id for rule in rules}
    kept = [
        rule
        for rule in knowledge.expert_rules
        if rule.id in given or rule.id.removesuffix(ELSE_SUFFIX) not in given
    ]
    added = replace(
        described(knowledge, [*descriptions_of(knowledge), *_descriptions(named)]),
        functions=updated(knowledge.functions, _of_type(named, Function)),
        concepts=updated(knowledge.concepts, _of_type(named, Concept)),
        constraints=updated(knowledge.constraints, _of_type(named, Constraint)),
        expert_rules=updated(kept, [r for r in rules if r.id != DEFAULT_ID]),
    )
    default = [rule for rule in rules if rule.id == DEFAULT_ID]
    return _with_extracted(knowledge, added, updated(knowledge.extracted_rules, default))


def with_edits(
    current: Knowledge,
    base: Knowledge,
    statements: Sequence[Statement],
    *,
    overwrite: bool = False,
    pinned: Container[str] = (),
    versions: Sequence[Knowledge] = (),
) -> Knowledge:
    """Apply to `current` the differences between the rules of `base` and their edited text.

    An extracted rule that was changed, or whose id is `pinned`, becomes an expert rule. Raises
    ConflictError where `current` has changed the same thing in another way, unless the text is to
    `overwrite` that. `versions`, from `base` to `current`, tell people's changes from extraction's.
    """
    known: list[Rule | Constraint] = [*current.expert_rules, *current.constraints]
    known += [*base.rules, *base.constraints]
    named = _named(statements, current, known)
    extracted = {rule.id: rule for rule in base.extracted_rules}
    concepts = _of_type(named, Concept)
    experts: list[Rule] = []
    untouched: list[Rule] = []
    for rule in _of_type(named, Rule):
        original = extracted.get(rule.id)
        if original and meaning_of(original) == meaning_of(rule) and rule.id not in pinned:
            untouched.append(original)
        elif rule.id == DEFAULT_ID:
            untouched.append(rule)
        else:
            experts.append(_promoted(current, rule, untouched, concepts) if original else rule)
    functions = _of_type(named, Function)
    heirs = successors(versions)
    base, experts, constraints = _as_named_now(
        current, base, experts, _of_type(named, Constraint), heirs
    )
    deleted = _deleted_heirs(current, {r.id for r in (*untouched, *experts)}, heirs)
    clashes = [clash(name, statement_text(rule)) for name, rule in deleted.items()]
    clashes += [clash(name, None) for name in _revived(current, experts, heirs)]
    if clashes and not overwrite:
        raise conflict(clashes)

    def merge(now: Sequence[Item], was: Sequence[Item], text: Sequence[Item]) -> tuple[Item, ...]:
        return merged(now, was, text, overwrite=overwrite)

    said = merge(descriptions_of(current), descriptions_of(base), _descriptions(named))
    edited = replace(
        described(current, said),
        functions=merge(current.functions, base.functions, functions),
        concepts=merge(current.concepts, base.concepts, concepts),
        constraints=merge(current.constraints, base.constraints, constraints),
        expert_rules=merge(current.expert_rules, base.expert_rules, experts),
    )
    edited = _without_rules(edited, deleted)
    as_written = replace(base, functions=tuple(functions), concepts=tuple(concepts))
    edited = _with_definitions_meant(current, edited, as_written)
    return _with_extracted(current, edited, _extracted_after(current, base, untouched, overwrite))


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


def unused_names(stem: str, taken: Iterable[str]) -> Iterator[str]:
    """`stem` followed by 1, 2, 3 and so on, but for those that are taken."""
    used = set(taken)
    return (name for number in itertools.count(1) if (name := f"{stem}{number}") not in used)


def extracted_definitions(knowledge: Knowledge) -> list[str]:
    """The names of the functions and concepts that came with the extracted rules."""
    derivation = knowledge.extracted.derivation if knowledge.extracted else None
    listed = derivation.setting(DEFINITIONS_SETTING) if derivation else None
    # An imported setting can be any text.
    with suppress(ValueError, TypeError, RecursionError):
        return list(map(str, json.loads(listed or "[]")))
    return []


def without_extracted(knowledge: Knowledge) -> Knowledge:
    """The domain less its extracted rules, and those of their definitions that no expert uses."""
    theirs = set(extracted_definitions(knowledge))
    definitions: list[Function | Concept] = [*knowledge.functions, *knowledge.concepts]
    holders: list[Rule | Constraint] = [*knowledge.expert_rules, *knowledge.constraints]
    roots = [holder.condition for holder in holders]
    roots += [ConceptUse(each.name) for each in definitions if each.name not in theirs]
    kept = knowledge.definitions_used_by(roots)
    return replace(
        knowledge,
        functions=tuple(function for function in knowledge.functions if function in kept),
        concepts=tuple(concept for concept in knowledge.concepts if concept in kept),
        extracted=None,
    )


def _as_named_now(
    current: Knowledge,
    base: Knowledge,
    experts: list[Rule],
    constraints: list[Constraint],
    heirs: Successors,
) -> tuple[Knowledge, list[Rule], list[Constraint]]:
    """The base and the text's lines, under the names that those lines have been given since."""
    here: list[Rule | Constraint] = [*current.expert_rules, *current.constraints]
    lines: list[Rule | Constraint] = [*experts, *constraints]
    exported: list[Rule | Constraint] = [*base.expert_rules, *base.constraints]
    present, was = ({(type(x), key_of(x)): meaning_of(x) for x in xs} for xs in (here, exported))
    taken = {*was, *((type(line), key_of(line)) for line in lines)}
    free = {key: meaning for key, meaning in present.items() if key not in taken}
    names: dict[tuple[type, str], str] = {}
    for line in lines:
        key, meaning = (type(line), key_of(line)), meaning_of(line)
        heir = heirs.get(line.id) if isinstance(line, Rule) else None
        found: list[tuple[type, str]] = [each for each in free if each == (Rule, heir)]
        if key not in present and was.get(key) != meaning:
            found += [each for each in free if free[each] == meaning]
        if found:
            names[key] = found[0][1]
            del free[found[0]]
    text = replace(base, expert_rules=tuple(experts), constraints=tuple(constraints))
    text = renamed(text, names)
    base = replace(renamed(base, names), extracted=base.extracted)
    return base, list(text.expert_rules), list(text.constraints)


def _deleted_heirs(current: Knowledge, written: set[str], heirs: Successors) -> dict[str, Rule]:
    """The expert rules that were made of extracted ones which the text deletes, by the old id."""
    experts = {rule.id: rule for rule in current.expert_rules}
    return {
        name: experts[heir]
        for name, heir in heirs.items()
        if heir is not None and heir in experts and written.isdisjoint((name, heir))
    }


def _revived(current: Knowledge, experts: Sequence[Rule], heirs: Successors) -> list[str]:
    """The extracted rules that the text edits and a person has deleted since."""
    deleted = {name for name, heir in heirs.items() if heir is None}
    deleted.difference_update(rule.id for rule in current.expert_rules)
    return [rule.id for rule in experts if rule.id in deleted]


def _without_rules(knowledge: Knowledge, deleted: dict[str, Rule]) -> Knowledge:
    """Their exceptions go with them, unless another line uses one."""
    if not deleted:
        return knowledge
    gone = {rule.id for rule in deleted.values()}
    left = replace(
        knowledge, expert_rules=tuple(r for r in knowledge.expert_rules if r.id not in gone)
    )
    used = left.definitions_used_by([line.condition for line in _conditional(left)])
    concepts = (
        concept
        for concept in left.concepts
        if concept in used or not any(is_exception_of(concept.name, name) for name in deleted)
    )
    return replace(left, concepts=tuple(concepts))


def _promoted(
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


def _takes_same_cases(extracted: Rule, expert: Condition | None) -> bool:
    match getattr(expert, "parts", ()):
        case (*own, Not(ConceptUse(name))) if is_exception_of(name, extracted.id):
            expert = all_of(own)
    return expert is not None and tested(expert) == tested(extracted.condition)


def _with_definitions_meant(current: Knowledge, edited: Knowledge, written: Knowledge) -> Knowledge:
    """New lines keep the definitions that their author saw, even if extraction has run since."""
    here = {statement_text(line) for line in _conditional(current)}
    new = [line.condition for line in _conditional(edited) if statement_text(line) not in here]
    present = {definition.name: definition for definition in _definitions(edited)}
    used = written.definitions_used_by(new)
    lost: list[Statement] = []
    for definition in (each for each in _definitions(written) if each in used):
        name, now = definition.name, present.get(definition.name)
        if now is None:
            lost.append(definition)
        elif name in extracted_definitions(written) and _texts([now]) != _texts([definition]):
            raise ConflictError(
                f"the changed lines use {name}, which was extracted again since and is now "
                f"`{statement_text(now)}`; rename it in the file, or export the rules again"
            )
    return replace(
        edited,
        functions=updated(edited.functions, _of_type(lost, Function)),
        concepts=updated(edited.concepts, _of_type(lost, Concept)),
    )


def _extracted_after(
    current: Knowledge, base: Knowledge, untouched: list[Rule], overwrite: bool
) -> Sequence[Rule]:
    """The extracted list of `current`, with the text's removals, order and default."""
    was, now = base.extracted_rules, current.extracted_rules
    # A default that a person set alone can go again.
    if (untouched or len(was) > 1) and [rule.id for rule in untouched[-1:]] != [DEFAULT_ID]:
        raise InputError(f"the extracted rules must end with their {DEFAULT_ID} line")
    if _texts(now) == _texts(was):
        return untouched
    # The list has moved on, and its ids may be other rules' by now.
    rank = {meaning_of(rule): place for place, rule in enumerate(untouched[:-1])}
    gone = {meaning_of(rule) for rule in was[:-1]}.difference(rank)
    rules = [rule for rule in now[:-1] if meaning_of(rule) not in gone]
    if list(rank) != [meaning_of(rule) for rule in was if meaning_of(rule) in rank]:
        if all(meaning_of(rule) in rank for rule in rules):
            rules.sort(key=lambda rule: rank[meaning_of(rule)])
        elif overwrite:
            note("The file's order was left out, since other rules have been extracted since.")
        else:
            raise ConflictError(
                "the file reorders the extracted rules, but others have been extracted since; "
                "export the rules again"
            )
    default = merged(now[-1:], was[-1:], untouched[-1:], overwrite=overwrite)
    return [*rules, *(default or now[-1:])] if rules else default


def _with_extracted(before: Knowledge, after: Knowledge, rules: Sequence[Rule]) -> Knowledge:
    """Set the extracted list. An id or a definition that an expert has used is the expert's."""
    if not rules:
        return replace(after, extracted=None)
    experts = {rule.id for rule in after.expert_rules}
    fresh = unused_names("R", [*experts, *(rule.id for rule in rules)])
    distinct = tuple(replace(r, id=next(fresh)) if r.id in experts else r for r in rules)
    derivation = before.extracted.derivation if before.extracted else None
    unchanged = {d.name for d in set(_definitions(before)).intersection(_definitions(after))}
    listed = extracted_definitions(before)
    if derivation and not unchanged.issuperset(listed):
        left = json.dumps([name for name in listed if name in unchanged])
        settings = (
            replace(setting, value=left) if setting.name == DEFINITIONS_SETTING else setting
            for setting in derivation.settings
        )
        derivation = replace(derivation, settings=tuple(settings))
    return replace(after, extracted=RuleList(distinct, derivation))


def _named(
    statements: Sequence[Statement], knowledge: Knowledge, known: Sequence[Rule | Constraint]
) -> list[Statement]:
    """Name the rules and constraints that have no id: as in `known` if there, or else anew."""
    spelled = {key.casefold(): key for key in map(key_of, known)} | {
        key_of(x): key_of(x) for x in known
    }
    typed = set(map(key_of, statements))

    def respelled(line: Statement) -> Statement:
        name = spelled.get(key_of(line)) or spelled.get(key_of(line).casefold())
        return line if name is None or name in typed else _renamed(line, name)

    statements = list(map(respelled, statements))
    given = set(map(key_of, statements))
    names = {meaning_of(line): key_of(line) for line in known if key_of(line) not in given}
    taken = [*given, *map(key_of, (*known, *knowledge.rules))]
    fresh = {Rule: unused_names("E", taken), Constraint: unused_names("C", taken)}
    named = []
    seen = set()
    for line in statements:
        if key_of(line) or not isinstance(line, Rule | Constraint):
            named.append(line)
        elif (meaning := meaning_of(line)) not in seen:
            seen.add(meaning)
            name = names.get(meaning)
            given.add(name := name if name and name not in given else next(fresh[type(line)]))
            named.append(_renamed(line, name))
    return named


def _renamed(line: Statement, name: str) -> Statement:
    if isinstance(line, Rule):
        return replace(line, id=name)
    return replace(line, name=name) if isinstance(line, Constraint) else line


def _descriptions(statements: Iterable[Statement]) -> list[Description]:
    return [each for each in statements if isinstance(each, Profile | Topic)]


def _definitions(knowledge: Knowledge) -> list[Function | Concept]:
    return [*knowledge.functions, *knowledge.concepts]


def _conditional(knowledge: Knowledge) -> list[Rule | Concept | Constraint]:
    return [*knowledge.expert_rules, *knowledge.concepts, *knowledge.constraints]


def _of_type(statements: Iterable[Statement], kind: type[Item]) -> list[Item]:
    return [statement for statement in statements if isinstance(statement, kind)]


def _texts(statements: Iterable[Statement]) -> list[str]:
    return list(map(statement_text, statements))
