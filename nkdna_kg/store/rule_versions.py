"""The version that a text of a domain's rules names in its header."""

from nkdna_kg.model.describing import descriptions_of
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.printing import Statement, statement_text
from nkdna_kg.store.objects import digest


def rules_version(knowledge: Knowledge) -> str:
    """Names the statements alone, so it is the same in every copy of a domain."""
    lines = [*map(statement_text, statements_of(knowledge)), str(len(knowledge.expert_rules))]
    return digest("\n".join(lines).encode())[:12]


def statements_of(knowledge: Knowledge) -> list[Statement]:
    said: list[Statement] = [*descriptions_of(knowledge), *knowledge.functions]
    return [*said, *knowledge.concepts, *knowledge.constraints, *knowledge.rules]
