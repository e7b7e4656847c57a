"""Arithmetic over variables, as the body of a function."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

# Name -> number of arguments.
CALLS = {"abs": 1, "sqrt": 1, "log": 1, "exp": 1, "min": 2, "max": 2}


@dataclass(frozen=True)
class Operation:
    """`+ - * / ^`, `negate`, or one of CALLS."""

    op: str
    operands: tuple["Formula", ...]


# A string is the name of a variable or of another function.
Formula: TypeAlias = float | str | Operation


def terms_of(formula: Formula) -> Iterator[str]:
    if isinstance(formula, str):
        yield formula
    elif isinstance(formula, Operation):
        for operand in formula.operands:
            yield from terms_of(operand)
