"""The rule language, written. `parsing` reads it back to equal values."""

import json
import re
from collections.abc import Callable

from nkdna_kg.model.conditions import (
    AllOf,
    AnyOf,
    AtLeast,
    Comparison,
    ConceptUse,
    Condition,
    Not,
)
from nkdna_kg.model.formulas import CALLS, Formula, Operation
from nkdna_kg.model.names import is_number, number_text
from nkdna_kg.model.rules import DEFAULT_ID, Concept, Constraint, Function, Rule
from nkdna_kg.model.variables import Value

WORD = r"[^\W\d][\w.]*"
_WORD = re.compile(WORD)
_KEYWORDS = frozenset(
    {"IF", "THEN", "ELSE", "AND", "OR", "NOT", "IN", "IS", "MISSING", "PRESENT", "AT", "LEAST"}
    | {"OF", "NEVER", "WHEN", "FUNCTION", "CONCEPT", "CONSTRAINT"}
)
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "negate": 3, "^": 4}

Statement = Function | Concept | Constraint | Rule


def statement_text(statement: Statement) -> str:
    match statement:
        case Function(name, formula):
            return f"FUNCTION {name_text(name)} = {formula_text(formula)}"
        case Concept(name, condition):
            return f"CONCEPT {name_text(name)} = {condition_text(condition)}"
        case Constraint(name, forbids, condition):
            when = condition_text(condition)
            return f"CONSTRAINT {name_text(name)}: NEVER {value_text(forbids)} WHEN {when}"
        case Rule(id, condition, conclusion):
            if id == DEFAULT_ID:
                return f"ELSE {value_text(conclusion)}"
            return f"{name_text(id)}: IF {condition_text(condition)} THEN {value_text(conclusion)}"


def condition_text(condition: Condition) -> str:
    match condition:
        case Comparison():
            return _comparison_text(condition)
        case ConceptUse(name):
            return name_text(name)
        case Not(part):
            text = condition_text(part)
            return f"NOT {text}" if isinstance(part, ConceptUse) else f"NOT ({text})"
        case AllOf(parts):
            return " AND ".join(_bracketed(part, AnyOf) for part in parts)
        case AnyOf(parts):
            return " OR ".join(_bracketed(part, AllOf) for part in parts)
        case AtLeast(count, parts):
            return f"AT LEAST {count} OF ({', '.join(map(condition_text, parts))})"


def formula_text(formula: Formula, outer: int = 0) -> str:
    """`outer` is the least precedence that needs no brackets in this place."""
    if isinstance(formula, str):
        return name_text(formula)
    if isinstance(formula, Comparison):
        # Labels are always quoted here, so that a stored formula reads back without its domain.
        return f"[{_comparison_text(formula, _typed_text)}]"
    if not isinstance(formula, Operation):
        text = number_text(formula)
        return f"({text})" if text[0] == "-" and _PRECEDENCE["negate"] < outer else text
    op, operands = formula.op, formula.operands
    if op in CALLS:
        return f"{op}({', '.join(formula_text(operand) for operand in operands)})"
    rank = _PRECEDENCE[op]
    if op == "negate":
        inner = formula_text(operands[0], rank)
        # Without brackets it would read back as a negative number.
        text = f"-({inner})" if is_number(inner) else f"-{inner}"
    else:
        left, right = (rank + 1, rank) if op == "^" else (rank, rank + 1)
        text = f"{formula_text(operands[0], left)} {op} {formula_text(operands[1], right)}"
    return f"({text})" if rank < outer else text


def name_text(name: str) -> str:
    if _WORD.fullmatch(name) and name.upper() not in _KEYWORDS:
        return name
    return _quoted(name)


def _quoted(name: str) -> str:
    # Escapes keep unusual line breaks and control characters out of the line.
    return json.dumps(name, ensure_ascii=not name.isprintable())


def value_text(value: Value) -> str:
    if not isinstance(value, str):
        return number_text(value)
    return value if is_number(value) else name_text(value)


def _typed_text(value: Value) -> str:
    return _quoted(value) if isinstance(value, str) else number_text(value)


def _comparison_text(test: Comparison, spell: Callable[[Value], str] = value_text) -> str:
    name = name_text(test.variable)
    if test.op in ("missing", "present"):
        return f"{name} IS {test.op.upper()}"
    values = ", ".join(map(spell, test.values))
    if test.op in ("in", "not in"):
        return f"{name} {test.op.upper()} {{{values}}}"
    return f"{name} {test.op} {values}"


def _bracketed(condition: Condition, kind: type) -> str:
    text = condition_text(condition)
    return f"({text})" if isinstance(condition, kind) else text
