"""Merging a person's edits of exported rules with what the domain has become since."""

from collections.abc import Container, Sequence
from dataclasses import replace

from nkdna_kg.extract.extracted import (
    definitions_of,
    extracted_after,
    extracted_definitions,
    with_extracted,
)
from nkdna_kg.extract.joining import in_told_order
from nkdna_kg.extract.meaning import meaning_of
from nkdna_kg.extract.merging import (
    Item,
    clash,
    conflict,
    descriptions_in,
    key_of,
    merged,
    of_type,
    texts_of,
    updated,
)
from nkdna_kg.extract.naming import with_names
from nkdna_kg.extract.promotion import promoted
from nkdna_kg.extract.renaming import Renames, renamed
from nkdna_kg.extract.succession import Successors, is_exception_of, later_names, successors
from nkdna_kg.model.describing import described, descriptions_of
from nkdna_kg.model.errors import ConflictError
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.printing import Statement, statement_text
from nkdna_kg.model.rules import (
    DEFAULT_ID,
    Concept,
    Constraint,
    Function,
    Rule,
)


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
    named = with_names(statements, current, known)
    extracted = {rule.id: rule for rule in base.extracted_rules}
    concepts = of_type(named, Concept)
    experts: list[Rule] = []
    untouched: list[Rule] = []
    for rule in of_type(named, Rule):
        original = extracted.get(rule.id)
        if original and meaning_of(original) == meaning_of(rule) and rule.id not in pinned:
            untouched.append(original)
        elif rule.id == DEFAULT_ID:
            untouched.append(rule)
        else:
            experts.append(promoted(current, rule, untouched, concepts) if original else rule)
    functions = of_type(named, Function)
    heirs = successors(versions)
    base, experts, constraints = _as_named_now(
        current, base, experts, of_type(named, Constraint), heirs, later_names(versions)
    )
    deleted = _deleted_heirs(current, {r.id for r in (*untouched, *experts)}, heirs)
    clashes = [clash(name, statement_text(rule)) for name, rule in deleted.items()]
    clashes += [clash(name, None) for name in _revived(current, experts, heirs)]
    if clashes and not overwrite:
        raise conflict(clashes)

    def merge(now: Sequence[Item], was: Sequence[Item], text: Sequence[Item]) -> tuple[Item, ...]:
        return merged(now, was, text, overwrite=overwrite)

    said = merge(descriptions_of(current), descriptions_of(base), descriptions_in(named))
    edited = replace(
        described(current, said),
        functions=merge(current.functions, base.functions, functions),
        concepts=merge(current.concepts, base.concepts, concepts),
        constraints=merge(current.constraints, base.constraints, constraints),
        expert_rules=merge(current.expert_rules, base.expert_rules, experts),
    )
    edited = without_rules(edited, deleted)
    places = {heirs.get(name) or name: place for place, name in enumerate(extracted)}
    edited = in_told_order(edited, experts, current.expert_rules, places, overwrite=overwrite)
    as_written = replace(base, functions=tuple(functions), concepts=tuple(concepts))
    edited = _with_definitions_meant(current, edited, as_written)
    return with_extracted(current, edited, extracted_after(current, base, untouched, overwrite))


def _as_named_now(
    current: Knowledge,
    base: Knowledge,
    experts: list[Rule],
    constraints: list[Constraint],
    heirs: Successors,
    later: Renames,
) -> tuple[Knowledge, list[Rule], list[Constraint]]:
    """The base and the text's lines, under the names that those lines have been given since."""
    here: list[Rule | Constraint] = [*current.expert_rules, *current.constraints]
    lines: list[Rule | Constraint] = [*experts, *constraints]
    exported: list[Rule | Constraint] = [*base.expert_rules, *base.constraints]
    present, was = ({(type(x), key_of(x)): meaning_of(x) for x in xs} for xs in (here, exported))
    taken = {*was, *((type(line), key_of(line)) for line in lines)}
    free = {key: meaning for key, meaning in present.items() if key not in taken}
    names = {key: new for key, new in later.items() if key not in present and (key[0], new) in free}
    for (kind, _), new in names.items():
        free.pop((kind, new), None)
    for line in (line for line in lines if (type(line), key_of(line)) not in names):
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


def without_rules(knowledge: Knowledge, deleted: dict[str, Rule]) -> Knowledge:
    """Their exceptions go with them, unless another line uses one."""
    if not deleted:
        return knowledge
    gone = {rule.id for rule in deleted.values()}
    left = replace(
        knowledge, expert_rules=tuple(r for r in knowledge.expert_rules if r.id not in gone)
    )
    used = left.definitions_used_by([line.condition for line in conditional_lines(left)])
    concepts = (
        concept
        for concept in left.concepts
        if concept in used or not any(is_exception_of(concept.name, name) for name in deleted)
    )
    return replace(left, concepts=tuple(concepts))


def _with_definitions_meant(current: Knowledge, edited: Knowledge, written: Knowledge) -> Knowledge:
    """New lines keep the definitions that their author saw, even if extraction has run since."""
    here = {statement_text(line) for line in conditional_lines(current)}
    new = [line.condition for line in conditional_lines(edited) if statement_text(line) not in here]
    present = {definition.name: definition for definition in definitions_of(edited)}
    used = written.definitions_used_by(new)
    lost: list[Statement] = []
    for definition in (each for each in definitions_of(written) if each in used):
        name, now = definition.name, present.get(definition.name)
        if now is None:
            lost.append(definition)
        elif name in extracted_definitions(written) and texts_of([now]) != texts_of([definition]):
            raise ConflictError(
                f"the changed lines use {name}, which was extracted again since and is now "
                f"`{statement_text(now)}`; rename it in the file, or export the rules again"
            )
    return replace(
        edited,
        functions=updated(edited.functions, of_type(lost, Function)),
        concepts=updated(edited.concepts, of_type(lost, Concept)),
    )


def conditional_lines(knowledge: Knowledge) -> list[Rule | Concept | Constraint]:
    return [*knowledge.expert_rules, *knowledge.concepts, *knowledge.constraints]
