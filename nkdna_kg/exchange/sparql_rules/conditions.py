"""Conditions and formulas as expressions. A condition is always true or false, never an error."""

from nkdna_kg.exchange.sparql_rules.arithmetic import APPROXIMATED, Arithmetic
from nkdna_kg.exchange.sparql_rules.cases import Experiences
from nkdna_kg.exchange.sparql_rules.steps import (
    MISSING,
    compared,
    every,
    is_known,
    negated,
    number,
    one_if,
    some,
)
from nkdna_kg.model.conditions import AllOf, AnyOf, Comparison, ConceptUse, Condition, Not
from nkdna_kg.model.formulas import Formula, Operation
from nkdna_kg.model.variables import CategoryVariable
from nkdna_kg.runtime.evaluator import UNDER_NOT, Reading

# For each operator, a difference from the threshold that fails it, and one that meets it.
_DIFFERENCES = {"<": (1, -1), "<=": (1, -1), ">": (-1, 1), ">=": (-1, 1), "=": (1, 0), "!=": (0, 1)}


class Expressions:
    """`approximates` tells whether any of them has needed a series."""

    def __init__(self, cases: Experiences) -> None:
        self._cases, self.steps = cases, cases.steps
        self._arithmetic, self.approximates = Arithmetic(cases.steps), False
        self._functions = {f.name: f.formula for f in cases.knowledge.functions}
        self._concepts = {c.name: c.condition for c in cases.knowledge.concepts}
        self._made: dict[tuple[str, Reading | None], str] = {}

    def test(self, condition: Condition, reading: Reading = "plainly") -> str:
        match condition:
            case Comparison():
                return self._comparison(condition, reading)
            case ConceptUse(name):
                if (name, reading) not in self._made:
                    self._made[name, reading] = self.steps.flag(
                        self.test(self._concepts[name], reading), name
                    )
                return self._made[name, reading]
            case Not(part):
                return negated(self.test(part, UNDER_NOT[reading]))
        tests = [self.test(part, reading) for part in condition.parts]
        if isinstance(condition, AllOf | AnyOf):
            return (self.steps.every if isinstance(condition, AllOf) else self.steps.some)(tests)
        return f"({self.steps.count(tests)} >= {condition.count})"

    def value(self, name: str) -> str:
        """The variable that holds an input or a function."""
        if name not in self._functions:
            return self._cases.value(name)
        if (name, None) not in self._made:
            self._made[name, None] = self.function(self._functions[name], name)
        return self._made[name, None]

    def function(self, formula: Formula, hint: str = "operand") -> str:
        """A variable, which is finite or MISSING."""
        if isinstance(formula, Operation):
            return self._arithmetic.finite(self._formula(formula), hint)
        return self.steps.bind(self._formula(formula), hint)

    def _formula(self, formula: Formula) -> str:
        if isinstance(formula, str):
            return self._bound(self.value(formula))
        if isinstance(formula, Comparison):
            return one_if(self.test(formula))
        if not isinstance(formula, Operation):
            return number(formula)
        op, operands = formula.op, formula.operands
        if op in ("+", "-", "*", "negate", "abs"):
            return self._arithmetic.plain(op, [*map(self._formula, operands)])
        last = operands[-1] if isinstance(operands[-1], float) else None
        self.approximates |= op in APPROXIMATED and (op, last) != ("^", 2)
        return self._arithmetic.careful(op, [*map(self.function, operands)], last)

    def _bound(self, value: str) -> str:
        return f"COALESCE({value}, {MISSING})" if value in self._cases.given.values() else value

    def _comparison(self, test: Comparison, reading: Reading) -> str:
        value = self.value(test.variable)
        is_text = isinstance(self._cases.knowledge.variables.get(test.variable), CategoryVariable)
        known = f'({value} != "")' if is_text else is_known(self._bound(value))
        if test.op in ("missing", "present"):
            return known if test.op == "present" else negated(known)
        denies, if_missing = test.op in ("!=", "not in"), reading == "possibly"
        op = {"in": "=", "not in": "!="}.get(test.op, test.op)
        join = self.steps.every if denies else self.steps.some
        if is_text:
            holds = self._cases.is_one_of(test.variable, map(str, test.values))
            holds = negated(holds) if denies else holds
        elif value in self._cases.given.values():
            # This is the shortest: a missing value gets the difference that gives its answer.
            gap, numbers = number(_DIFFERENCES[op][if_missing]), map(float, test.values)
            return join(f"(COALESCE({value} - {number(x)}, {gap}) {op} 0e0)" for x in numbers)
        else:
            holds = join(compared(value, op, float(x)) for x in test.values)
        return some([negated(known), holds]) if if_missing else every([known, holds])
