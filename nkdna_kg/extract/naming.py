"""Ids for the rules and constraints that a person wrote without one."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from nkdna_kg.extract.meaning import meaning_of
from nkdna_kg.extract.merging import (
    key_of,
)
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.printing import Statement
from nkdna_kg.model.rules import (
    Constraint,
    Rule,
)


def unused_names(stem: str, taken: Iterable[str]) -> Iterator[str]:
    """`stem` followed by 1, 2, 3 and so on, but for those that are taken."""
    used = set(taken)
    return (name for number in itertools.count(1) if (name := f"{stem}{number}") not in used)


def with_names(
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
