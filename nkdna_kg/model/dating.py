"""Turning the plain numbers that an algorithm compares a date with into dates."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar, cast

from nkdna_kg.model.conditions import Comparison, ConceptUse, Condition, Not
from nkdna_kg.model.dates import Date
from nkdna_kg.model.formulas import Formula, Operation
from nkdna_kg.model.rules import Concept, Constraint, Function, Rule
from nkdna_kg.model.variables import DateVariable, Value

Dates = Mapping[str, DateVariable]
Part = TypeVar("Part", bound=Function | Concept | Constraint | Rule)
# The way that a threshold can move without changing which dates pass.
_SIDES = {"<=": -1, ">": -1, "<": 1, ">=": 1}


def dated(statements: tuple[Part, ...], dates: Dates) -> tuple[Part, ...]:
    return tuple(cast(Part, _statement(statement, dates)) for statement in statements)


def _statement(statement: Function | Concept | Constraint | Rule, dates: Dates) -> object:
    if isinstance(statement, Function):
        return replace(statement, formula=_formula(statement.formula, dates))
    return replace(statement, condition=_condition(statement.condition, dates))


def _formula(formula: Formula, dates: Dates) -> Formula:
    if isinstance(formula, Operation):
        return Operation(formula.op, tuple(_formula(part, dates) for part in formula.operands))
    if isinstance(formula, Comparison):
        return cast(Comparison, _condition(formula, dates))
    return formula


def _condition(condition: Condition, dates: Dates) -> Condition:
    if isinstance(condition, ConceptUse):
        return condition
    if isinstance(condition, Not):
        return Not(_condition(condition.part, dates))
    if not isinstance(condition, Comparison):
        return replace(condition, parts=tuple(_condition(part, dates) for part in condition.parts))
    variable = dates.get(condition.variable)
    if variable is None or condition.value is None:
        return condition
    values = tuple(_date(variable, _SIDES.get(condition.op, 0), v) for v in condition.values)
    return replace(condition, value=values if isinstance(condition.value, tuple) else values[0])


def _date(variable: DateVariable, side: int, value: Value) -> Value:
    if isinstance(value, str | Date) or not math.isfinite(value):
        return value
    if variable.whole and side:
        value = math.floor(value) if side < 0 else math.ceil(value)
    return Date.near(value, side)
