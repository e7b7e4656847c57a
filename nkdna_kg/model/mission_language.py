"""The parts of a mission that are text wherever it is kept: definitions, conditions and tasks."""

import math
from collections.abc import Iterable
from dataclasses import replace

from nkdna_kg.model.errors import InputError, located
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.missions import Description
from nkdna_kg.model.names import NUMBER
from nkdna_kg.model.parsing import Parser
from nkdna_kg.model.printing import statement_text
from nkdna_kg.model.rules import Concept, Function
from nkdna_kg.model.scanner import Scanner
from nkdna_kg.model.variables import Value

NAME = r"\w(?:[\w.]|-(?!>))*"


def scope_of(knowledge: Knowledge, definitions: Iterable[tuple[str, str]]) -> Knowledge:
    """The domain's observations with a mission's definitions, each given as (place, line)."""
    lines = list(definitions)
    bare = Knowledge(knowledge.name, knowledge.inputs, knowledge.outcome)
    parser = Parser(bare, [line for _, line in lines])
    found: dict[str, Function | Concept] = {}
    for place, line in lines:
        with located(place):
            said = parser.statement(line)
            if not isinstance(said, Function | Concept) or getattr(said, "goal", None):
                raise InputError("a definition is a FUNCTION or CONCEPT line")
            if said.name in found or said.name in bare.variables:
                raise InputError(f"the name {said.name} is already in use")
            found[said.name] = said
    functions = tuple(said for said in found.values() if isinstance(said, Function))
    concepts = tuple(said for said in found.values() if isinstance(said, Concept))
    return replace(bare, functions=functions, concepts=concepts)


def definitions_in(scope: Knowledge) -> frozenset[str]:
    definitions: list[Function | Concept] = [*scope.functions, *scope.concepts]
    return frozenset(map(statement_text, definitions))


def quoting(lines: Iterable[str]) -> list[tuple[str, str]]:
    """For definitions that have no line number."""
    return [(f"`{line[:60]}`", line) for line in sorted(lines)]


def read_name(scanner: Scanner, what: str) -> str:
    return scanner.quoted() or scanner.expect(NAME, what)


def read_description(scanner: Scanner) -> Description:
    """`x = 0.3, y = 1`, which may stand in brackets."""
    bracketed, task = scanner.take(r"[({]"), dict[str, Value]()
    while not task or scanner.take("[,;]"):
        name = read_name(scanner, "NAME = NUMBER")
        scanner.expect("[=:]", "an equals sign (a number takes a decimal point)")
        number = scanner.take(rf"(?>{NUMBER})(?![\w.])")
        if name in task or (number and not math.isfinite(float(number))):
            raise InputError(f"a task needs one finite value of {name}")
        task[name] = float(number) + 0.0 if number else read_name(scanner, f"a value of {name}")
    if bracketed:
        scanner.expect(r"[)}]", "a comma or a closing bracket")
    return tuple(task.items())


def parse_description(text: str) -> Description:
    task = read_description(scanner := Scanner(text))
    scanner.expect_end()
    return task
