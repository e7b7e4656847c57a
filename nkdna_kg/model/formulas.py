"""Arithmetic over variables, as the body of a function."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from nkdna_kg.model.conditions import Comparison

# Name -> number of arguments.
CALLS = {"abs": 1, "sqrt": 1, "log": 1, "exp": 1, "min": 2, "max": 2}


@dataclass(frozen=True)
class Operation:
    """`+ - * / ^`, `negate`, or one of CALLS."""

    op: str
    operands: tuple["Formula", ...]


# A string is the name of a variable or of another function. A comparison counts 1 where it holds
# and 0 elsewhere.
Formula: TypeAlias = float | str | Comparison | Operation


def terms_of(formula: Formula) -> Iterator[str | Comparison]:
    if isinstance(formula, str | Comparison):
        yield formula
    elif isinstance(formula, Operation):
        for operand in formula.operands:
            yield from terms_of(operand)
