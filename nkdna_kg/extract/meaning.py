"""What a line says, whatever its name and spelling."""

from collections.abc import Hashable

from nkdna_kg.model.conditions import AtLeast, Comparison, ConceptUse, Condition, Not
from nkdna_kg.model.rules import Constraint, Rule

_AS_SET = {"=": "in", "!=": "not in"}


def meaning_of(line: Rule | Constraint) -> Hashable:
    """What a line says, whatever its id and the order of its conditions and values."""
    outcome = line.conclusion if isinstance(line, Rule) else line.forbids
    confidence = line.confidence if isinstance(line, Rule) else None
    return isinstance(line, Rule), outcome, confidence, tested(line.condition)


def tested(condition: Condition) -> Hashable:
    match condition:
        case Comparison(variable, op):
            return variable, _AS_SET.get(op, op), frozenset(condition.values)
        case ConceptUse():
            return condition
        case Not(part):
            return Not, tested(part)
        case AtLeast(count, parts):
            return count, tuple(map(tested, parts))
    return type(condition).__name__, frozenset(map(tested, condition.parts))
