"""Adding statements to a domain as expert knowledge."""

from collections.abc import Sequence
from dataclasses import replace

from nkdna_kg.extract.extracted import with_extracted
from nkdna_kg.extract.meaning import meaning_of
from nkdna_kg.extract.merging import descriptions_in, of_type, updated
from nkdna_kg.extract.naming import with_names
from nkdna_kg.model.describing import described, descriptions_of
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
)


def with_added(knowledge: Knowledge, statements: Sequence[Statement]) -> Knowledge:
    """Add statements as expert knowledge. One with the name of an expert's replaces it."""
    named = with_names(statements, knowledge, [*knowledge.expert_rules, *knowledge.constraints])
    rules = of_type(named, Rule)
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
        described(knowledge, [*descriptions_of(knowledge), *descriptions_in(named)]),
        functions=updated(knowledge.functions, of_type(named, Function)),
        concepts=updated(knowledge.concepts, of_type(named, Concept)),
        constraints=updated(knowledge.constraints, of_type(named, Constraint)),
        expert_rules=updated(kept, [r for r in rules if r.id != DEFAULT_ID]),
    )
    default = [rule for rule in rules if rule.id == DEFAULT_ID]
    return with_extracted(knowledge, added, updated(knowledge.extracted_rules, default))
