"""One case, from names and values to a row of numbers."""

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from nkdna_kg.model.errors import InputError, unknown_name
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.names import find_name, fold, is_number
from nkdna_kg.model.variables import (
    MISSING_MARKS,
    MISSING_NUMBER_MARKS,
    CategoryVariable,
    NumberVariable,
    Variable,
    label_text,
)


class CaseReader:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._places = {v.name: (place, v) for place, v in enumerate(knowledge.inputs)}
        self._unused = [knowledge.outcome.name, *knowledge.left_out]

    def read(self, case: Mapping[str, Any]) -> Floats:
        """A matrix with one row. A variable that is not named is missing."""
        row = [math.nan] * len(self._places)
        for name, value in case.items():
            found = self._places.get(name) or self._respelt(str(name), case)
            if found:
                row[found[0]] = read_value(found[1], value)
        return np.array([row])

    def _respelt(self, name: str, case: Mapping[str, Any]) -> tuple[int, Variable] | None:
        if name in self._unused:
            return None
        known = find_name(name, [*self._places, *self._unused])
        if known is None:
            raise unknown_name("variable", name, self._places, f"of {self._knowledge.name}")
        if known in case:
            raise InputError(f"{known} is given twice, once as {name!r}")
        return self._places.get(known)


def read_value(variable: Variable, value: Any) -> float:
    """The number for a value as a program or a person gives it; NaN if it is missing."""
    if isinstance(variable, CategoryVariable):
        code = variable.codes.get(value) if type(value) is str else None
        return _category_code(variable, value) if code is None else float(code)
    kind = type(value)
    if (kind is float or kind is int) and -1e308 < value < 1e308:
        return float(value)
    return _number(variable, value)


def _category_code(variable: CategoryVariable, value: Any) -> float:
    label = _text(value)
    code = variable.find(label) if value is not None else None
    if code is None and fold(label) in MISSING_MARKS:
        return math.nan
    return float(variable.code_of(label) if code is None else code)


def _number(variable: NumberVariable, value: Any) -> float:
    if isinstance(value, bool | np.bool_):
        return float(value)
    text = _text(value).strip()
    if fold(text) in MISSING_NUMBER_MARKS:
        return math.nan
    digits = text.replace(variable.unit, "").strip() if variable.unit else text
    if not is_number(digits) or not math.isfinite(float(digits)):
        raise InputError(f"{variable.name} takes a finite number, not {text[:60]!r}")
    return float(digits)


def _text(value: Any) -> str:
    if isinstance(value, np.floating | Decimal):
        # By way of its shortest text, so that a float32 0.1 is not above 0.1.
        value = float(str(value))
    elif isinstance(value, np.generic):
        value = value.item()
    return "" if value is None else label_text(value)
