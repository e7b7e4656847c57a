"""The rule language, written. `parsing` reads it back to equal values."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from nkdna_kg.model.conditions import (
    AllOf,
    AnyOf,
    AtLeast,
    Comparison,
    ConceptUse,
    Condition,
    Not,
)
from nkdna_kg.model.dates import Date
from nkdna_kg.model.descriptions import Profile, Topic
from nkdna_kg.model.formulas import CALLS, Formula, Operation
from nkdna_kg.model.graph_source import class_concept_parts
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

FUNCTION_WORDS = {None: "FUNCTION", "min": "MINIMIZE", "max": "MAXIMIZE"}

Statement = Function | Concept | Constraint | Rule | Profile | Topic


def statement_text(statement: Statement) -> str:
    match statement:
        case Profile(name, weight, priority, internal):
            amounts = {"WEIGHT": weight, "PRIORITY": priority}
            said = [f"{word} {number_text(x)}" for word, x in amounts.items() if x != 1]
            return f"VARIABLE {name_text(name)}: {', '.join(said + ['INTERNAL'] * internal)}"
        case Topic(area, subarea, subjects):
            areas = {"AREA": area, "SUBAREA": subarea}
            said = [f"{word} {name_text(text)}" for word, text in areas.items() if text]
            if subjects:
                said.append(f"SUBJECTS {{{', '.join(map(_quoted, sorted(subjects)))}}}")
            return f"CATEGORY {', '.join(said)}"
        case Function(name, formula, goal):
            return f"{FUNCTION_WORDS[goal]} {name_text(name)} = {formula_text(formula)}"
        case Concept(name, condition, confidence):
            text = f"CONCEPT {name_text(name)} = {condition_text(condition)}"
            return _with_confidence(text, confidence)
        case Constraint(name, forbids, condition):
            when = condition_text(condition)
            return f"CONSTRAINT {name_text(name)}: NEVER {value_text(forbids)} WHEN {when}"
        case Rule():
            return _rule_text(statement)


def rule_lines(rules: Sequence[Rule]) -> Iterator[tuple[Rule, str]]:
    """The rules with their lines. A rule's ELSE branch goes on the line of that rule."""
    waiting = list(reversed(rules))
    while waiting:
        rule, otherwise = waiting.pop(), None
        if waiting and _is_else_of(rule, waiting[-1]):
            otherwise = waiting.pop().conclusion
        yield rule, _rule_text(rule, otherwise)


def _is_else_of(rule: Rule, following: Rule) -> bool:
    return replace(following, evidence=None) == rule.otherwise(following.conclusion)


def _rule_text(rule: Rule, otherwise: Value | None = None) -> str:
    conclusion = value_text(rule.conclusion)
    if rule.id == DEFAULT_ID:
        return f"ELSE {conclusion}"
    text = f"{name_text(rule.id)}: IF {condition_text(rule.condition)} THEN {conclusion}"
    if otherwise is not None:
        text += f" ELSE {value_text(otherwise)}"
    return _with_confidence(text, rule.confidence)


def _with_confidence(text: str, confidence: float | None) -> str:
    return text if confidence is None else f"{text} CONFIDENCE {number_text(confidence)}"


def condition_text(condition: Condition) -> str:
    match condition:
        case Comparison():
            return _comparison_text(condition)
        case ConceptUse(name):
            bare = all(name_text(part) == part for part in class_concept_parts(name))
            return name if bare else name_text(name)
        case Not(part):
            text = condition_text(part)
            return f"NOT {text}" if isinstance(part, ConceptUse) else f"NOT ({text})"
        case AllOf(parts):
            return " AND ".join(_conjunct_texts(parts))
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


def _conjunct_texts(parts: Sequence[Condition]) -> Iterator[str]:
    """A number's lower bound and the upper one after it read as one interval."""
    waiting = list(parts)
    while waiting:
        match waiting:
            case [
                Comparison(name, ">" | ">=" as op, float(low)),
                Comparison(other, "<" | "<=", float()) as upper,
                *rest,
            ] if name == other and not isinstance(low, Date):
                waiting = rest
                yield f"{number_text(low)} {op.replace('>', '<')} {_comparison_text(upper)}"
            case _:
                yield _bracketed(waiting.pop(0), AnyOf)


def _bracketed(condition: Condition, kind: type) -> str:
    text = condition_text(condition)
    return f"({text})" if isinstance(condition, kind) else text
