"""The .rules text: what `nkdna rules` prints, and what an expert writes."""

import re
from collections.abc import Iterator

from nkdna_kg.model.decision import shown
from nkdna_kg.model.errors import InputError, located
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.parsing import Parser
from nkdna_kg.model.printing import Statement, statement_text
from nkdna_kg.model.rules import Evidence, Rule
from nkdna_kg.store.objects import digest

_HEADER = re.compile(r"^\W*nkdna\s+rules\s+of\s+(\S+?),\s*version\s+(\w+)", re.I | re.M)
_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_NOTE_COLUMN = 72


def rules_version(knowledge: Knowledge) -> str:
    """Names the statements alone, so it is the same in every copy of a domain."""
    return digest("\n".join(map(statement_text, _statements(knowledge))).encode())[:12]


def rules_text(knowledge: Knowledge) -> str:
    lines = [f"# nkdna rules of {knowledge.name}, version {rules_version(knowledge)}"]
    lines += map(statement_text, _statements(knowledge)[: -len(knowledge.rules) or None])
    if knowledge.expert_rules:
        lines += ["", "# Expert rules. The first match decides."]
        lines += _noted(knowledge.expert_rules)
    if knowledge.extracted_rules:
        lines += ["", *(f"# {line}" for line in _about_extracted(knowledge))]
        lines += _noted(knowledge.extracted_rules)
    return "\n".join(lines) + "\n"


def header_of(text: str) -> tuple[str, str] | None:
    """The domain and the version that an exported text names."""
    found = _HEADER.search(text)
    return (found[1], found[2].lower()) if found else None


def parse_rules(text: str, knowledge: Knowledge, source: str) -> list[Statement]:
    lines = _LINE_BREAK.split(text)
    parser = Parser(knowledge, lines)
    statements = []
    seen: dict[tuple[type, str], int] = {}
    for number, line in enumerate(lines, 1):
        with located(f"{source}, line {number}"):
            if statement := parser.statement(line):
                name = statement.id if isinstance(statement, Rule) else statement.name
                earlier = seen.setdefault((type(statement), name), number)
                if name and earlier != number:
                    raise InputError(f"{name} is already on line {earlier}")
                statements.append(statement)
    return statements


def _statements(knowledge: Knowledge) -> list[Statement]:
    return [*knowledge.functions, *knowledge.concepts, *knowledge.constraints, *knowledge.rules]


def _about_extracted(knowledge: Knowledge) -> Iterator[str]:
    network = knowledge.network
    if network is None:
        yield "The first match decides."
        return
    yield "Extracted rules. The first match decides if it is trusted; otherwise the network does."
    derivation = knowledge.extracted.derivation if knowledge.extracted else None
    if derivation and derivation.setting("rows") == "all":
        yield "No rows were held out, so coverage and precision are on the rows learned from."
    if network.tolerance:
        yield f"An answer within {shown(network.tolerance)} counts as right."


def _noted(rules: tuple[Rule, ...]) -> Iterator[str]:
    for rule in rules:
        text = statement_text(rule)
        yield (
            f"{text:<{_NOTE_COLUMN}}  # {_evidence_text(rule.evidence)}" if rule.evidence else text
        )


def _evidence_text(evidence: Evidence) -> str:
    precision = "unknown" if evidence.precision is None else f"{evidence.precision:.0%}"
    return (
        f"coverage {evidence.coverage:.1%}, precision {precision}" + ", trusted" * evidence.trusted
    )
