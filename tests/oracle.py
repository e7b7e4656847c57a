"""How a decision is made, in plain Python over dictionaries, sharing no logic with the runtime."""

import math
import operator

from nkdna_kg.model.conditions import AllOf, AnyOf, Comparison, ConceptUse, Not
from nkdna_kg.model.formulas import Operation

COMPARE = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "=": operator.eq, "!=": operator.ne,
    "in": lambda value, options: value in options,
    "not in": lambda value, options: value not in options,
}  # fmt: skip
CALCULATE = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "^": math.pow, "negate": operator.neg, "abs": abs, "sqrt": math.sqrt, "log": math.log,
    "exp": math.exp, "min": min, "max": max,
}  # fmt: skip


def value(knowledge, formula, case):
    """None is missing, and so is whatever has no finite value."""
    if isinstance(formula, str):
        if formula in case:
            return case[formula]
        body = next(f.formula for f in knowledge.functions if f.name == formula)
        return value(knowledge, body, case)
    if isinstance(formula, Comparison):
        return float(truth(knowledge, formula, case))
    if not isinstance(formula, Operation):
        return formula
    operands = [value(knowledge, operand, case) for operand in formula.operands]
    try:
        result = None if None in operands else CALCULATE[formula.op](*operands)
    except (ArithmeticError, ValueError):
        return None
    return result if result is not None and math.isfinite(result) else None


def truth(knowledge, condition, case, unknown=False):
    """`unknown` is what a comparison with a missing value gives: False, or None for Kleene."""
    if isinstance(condition, Comparison):
        given = value(knowledge, condition.variable, case)
        if condition.op in ("missing", "present"):
            return (given is None) == (condition.op == "missing")
        return unknown if given is None else COMPARE[condition.op](given, condition.value)
    if isinstance(condition, ConceptUse):
        body = next(c.condition for c in knowledge.concepts if c.name == condition.name)
        return truth(knowledge, body, case, unknown)
    if isinstance(condition, Not):
        inner = truth(knowledge, condition.part, case, unknown)
        return None if inner is None else not inner
    parts = [truth(knowledge, part, case, unknown) for part in condition.parts]
    needed = {AllOf: len(parts), AnyOf: 1}.get(type(condition))
    needed = condition.count if needed is None else needed
    if parts.count(True) >= needed:
        return True
    return None if parts.count(True) + parts.count(None) >= needed else False


def removed(knowledge, case):
    gone = {
        constraint.forbids
        for constraint in knowledge.constraints
        if truth(knowledge, constraint.condition, case, None) is not False
    }
    for state in knowledge.states:
        if dict(state.values) == case:
            gone |= set(knowledge.outcome.categories) - state.available
    return gone


def first_match(knowledge, rules, case):
    gone = removed(knowledge, case)
    matching = (
        r for r in rules if r.conclusion not in gone and truth(knowledge, r.condition, case)
    )
    return next(matching, None)


def decide(knowledge, case, scores, using="all"):
    """(value, source, rule id), or None if the case fails. `scores` are the network's, by label.

    The value is None where experience has to decide.
    """
    gone = removed(knowledge, case)
    allowed = [label for label in knowledge.outcome.categories if label not in gone]
    if not allowed:
        return None
    asks_network = scores is not None and using != "rules"
    if using != "network":
        if rule := first_match(knowledge, knowledge.expert_rules, case):
            return rule.conclusion, "expert", rule.id
        rule = first_match(knowledge, knowledge.extracted_rules, case)
        if rule and (not asks_network or (rule.evidence and rule.evidence.trusted)):
            return rule.conclusion, "rule", rule.id
    if asks_network:
        return max(allowed, key=scores.get), "network", None
    return None, "experience", None


def distance(inputs, case, other):
    """The weighted mean over the inputs, each at most 1."""

    def apart(variable):
        a, b = case[variable.name], other[variable.name]
        if a is None or b is None:
            return 1.0
        if isinstance(a, str):
            return float(a != b)
        return min(abs(a - b) / (variable.high - variable.low), 1.0)

    return sum(v.weight * apart(v) for v in inputs) / sum(v.weight for v in inputs)
