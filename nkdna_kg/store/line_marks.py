"""Marks of the rules and constraints that an erased version had, so that a merge can tell a line
that one side has deleted since from one that the other has added.

A mark leaves out names and categories, and is too short to give a number away.
"""

from collections import Counter
from collections.abc import Iterable, Mapping

from nkdna_kg.model.conditions import Comparison, leaves
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import Constraint, Rule
from nkdna_kg.store.objects import digest

_VERSION_DIGITS, _MARK_DIGITS = 12, 4


def lines_in(knowledge: Knowledge) -> list[Rule | Constraint]:
    return [*knowledge.expert_rules, *knowledge.constraints]


def mark_of(line: Rule | Constraint) -> str:
    outcome = f"then {line.conclusion}" if isinstance(line, Rule) else f"never {line.forbids}"
    tests = sorted(
        " ".join([x.variable, x.op, *(repr(float(n)) for n in x.values if not isinstance(n, str))])
        for x in leaves(line.condition)
        if isinstance(x, Comparison)
    )
    return digest("\n".join([outcome, *tests]).encode())[:_MARK_DIGITS]


def listed_marks(versions: Mapping[str, Knowledge]) -> frozenset[str]:
    """For each version that has lines, the start of its hash and then their marks."""
    return frozenset(
        " ".join([version[:_VERSION_DIGITS], *map(mark_of, lines)])
        for version, knowledge in versions.items()
        if (lines := lines_in(knowledge))
    )


def marks_in(listed: Iterable[str], version: str) -> Counter[str]:
    own = (text for text in listed if text.startswith(version[:_VERSION_DIGITS]))
    return Counter(next(own, "").split()[1:])
