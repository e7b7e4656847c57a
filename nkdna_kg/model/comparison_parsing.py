"""Reading one comparison, in a condition or in a formula's square brackets."""

from collections.abc import Callable

from nkdna_kg.model.conditions import Comparison, Operator, membership
from nkdna_kg.model.scanner import Scanner
from nkdna_kg.model.variables import Value

_OPERATORS: dict[str, Operator] = {
    "<=": "<=", "\u2264": "<=", ">=": ">=", "\u2265": ">=", "!=": "!=", "<>": "!=", "\u2260": "!=",
    "==": "=", "=": "=", "<": "<", ">": ">",
}  # fmt: skip


def read_comparison(scanner: Scanner, name: str, read_value: Callable[[], Value]) -> Comparison:
    """What follows the variable `name`."""
    if scanner.keyword("IS MISSING"):
        return Comparison(name, "missing")
    if scanner.keyword("IS PRESENT") or scanner.keyword("IS NOT MISSING"):
        return Comparison(name, "present")
    negated = scanner.keyword("NOT IN")
    if negated or scanner.keyword("IN"):
        scanner.expect(r"[{(]", "an opening brace")
        values = [read_value()]
        while scanner.take(","):
            values.append(read_value())
        scanner.expect(r"[})]", "a comma or a closing brace")
        return membership(name, values, negated=negated)
    op = _OPERATORS[scanner.expect("|".join(_OPERATORS), f"a comparison of {name}")]
    return Comparison(name, op, read_value())
