"""Interval arithmetic that covers what the evaluator computes, its rounding included.

Rounding never reverses an order, so an operation's values at the corners of its operands bound
all the others. As in the evaluator, what has no finite value is missing.
"""

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nkdna_kg.extract.checking.spans import LARGEST, Span

_MONOTONE: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "negate": operator.neg,
    "min": min, "max": max,
}  # fmt: skip
_MONOTONE_FOR_EACH_SIGN: dict[str, Callable[..., Any]] = {
    "/": np.divide, "^": np.power, "abs": abs, "sqrt": np.sqrt, "log": np.log, "exp": np.exp,
}  # fmt: skip
# IEEE 754 does not fix the last bits of these.
_APPROXIMATE = ("^", "log", "exp")
_SLACK = 1e-14
_ZERO = Span(0.0, 0.0)


def applied(op: str, operands: Sequence[Span]) -> Span:
    """A span that holds every result of the operation."""
    if not all(operand.has_values for operand in operands):
        return Span(missing=True)
    missing = any(operand.missing for operand in operands)
    if op in _MONOTONE:
        results = _at_corners(_MONOTONE[op], operands)
    else:
        if op == "^" and operands[0].low < 0 and operands[1].low < operands[1].high:
            return Span(-LARGEST, LARGEST, True)
        signs = itertools.product(*(o._replace(missing=False).cut(_ZERO) for o in operands))
        with np.errstate(all="ignore"):
            corners = [_at_corners(_MONOTONE_FOR_EACH_SIGN[op], pieces) for pieces in signs]
        results = []
        for values in corners:
            # Corners that are all the same infinity, or undefined, have no number between them.
            if any(map(math.isfinite, values)) or min(values) < max(values):
                results += values
            else:
                missing = True
    if not results:
        return Span(missing=True)
    low, high = min(results), max(results)
    if op in _APPROXIMATE:
        low *= 1 - math.copysign(_SLACK, low)
        high *= 1 + math.copysign(_SLACK, high)
    overflows = math.isinf(low) or math.isinf(high)
    return Span(max(low, -LARGEST), min(high, LARGEST), missing or overflows)


def _at_corners(apply: Callable[..., Any], operands: Sequence[Span]) -> list[float]:
    ends = [(operand.low, operand.high) for operand in operands]
    return [float(apply(*corner)) for corner in itertools.product(*ends)]
