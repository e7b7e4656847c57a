"""The values that an input can have after a decision."""

import math
from dataclasses import replace

from nkdna_kg.model.variables import NumberVariable, Variable


def as_effect(variable: Variable) -> Variable:
    """An observed range is that of the cause values, so only its stated ends bind an effect."""
    if not isinstance(variable, NumberVariable):
        return variable
    return replace(
        variable,
        low=variable.low if variable.low_stated else -math.inf,
        high=variable.high if variable.high_stated else math.inf,
    )
