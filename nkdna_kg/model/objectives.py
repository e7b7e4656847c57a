"""What an objective is worth for one outcome."""

from nkdna_kg.model.conditions import Comparison
from nkdna_kg.model.formulas import Formula, Operation
from nkdna_kg.model.names import is_number
from nkdna_kg.model.variables import CategoryVariable, Variable


def has_numeric_labels(outcome: Variable) -> bool:
    return isinstance(outcome, CategoryVariable) and all(map(is_number, outcome.categories))


def for_outcome(formula: Formula, outcome: str, label: str) -> Formula:
    """The formula over the inputs alone, given that the variable `outcome` is `label`."""
    if isinstance(formula, Comparison) and formula.variable == outcome:
        named = label in formula.values
        return float(named if formula.op in ("=", "in", "missing") else not named)
    if not isinstance(formula, Operation):
        return float(label) if formula == outcome else formula
    operands = tuple(for_outcome(part, outcome, label) for part in formula.operands)
    # What belongs to another outcome counts 0, even where one of its values is missing.
    if (formula.op == "*" and 0.0 in operands) or (formula.op == "/" and operands[0] == 0.0):
        return 0.0
    return Operation(formula.op, operands)
