"""The tasks that a skill memory has seen, as points among which others can be placed."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from nkdna_kg.model.errors import InputError, listed, unknown_name
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.names import find_name, number_text
from nkdna_kg.model.skills import TaskValue
from nkdna_kg.model.variables import CategoryVariable, NumberVariable, Variable, code_of
from nkdna_kg.runtime.cases import read_value

Description = tuple[TaskValue, ...]

NAME = "name"
# Rounding, and single precision, must not push a task at an end of the range out of it.
_ROUNDING = 1e-6
# In Mahalanobis distance from the tasks' centre, over that of the farthest of them.
_FARTHEST = 3.0
_LEAST_VARIANCE = 1e-4
_DECADE = 10


class TaskSpace:
    """Each number's range becomes -1 to 1, and a category one coordinate for each of its labels."""

    def __init__(self, descriptions: Sequence[Description]) -> None:
        columns = list(zip(*descriptions, strict=True))
        self.parameters = {column[0].name: _parameter(column) for column in columns}
        self._logarithmic = {column[0].name for column in columns if _spans_decades(column)}
        self.points = np.array(list(map(self.point, descriptions)))

    def read(self, task: Mapping[str, Any]) -> Description:
        """A parameter that never varied may be left out."""
        given: dict[str, Any] = {}
        for name, value in flattened(task).items():
            known = find_name(name, self.parameters)
            if known is None and name != NAME:
                raise unknown_name("task parameter", name, self.parameters)
            if known in given:
                raise InputError(f"{known} is given twice, once as {name!r}")
            given |= {known: value} if known else {}
        codes = {
            name: read_value(parameter, given[name]) if name in given else _only_code(parameter)
            for name, parameter in self.parameters.items()
        }
        if lacking := [name for name, code in codes.items() if math.isnan(code)]:
            raise InputError(f"the task needs a value of {listed(lacking)}")
        values = ((name, self.parameters[name].value_of(code)) for name, code in codes.items())
        return tuple(TaskValue(name, value) for name, value in values if value is not None)

    def point(self, description: Description) -> Floats:
        coordinates: list[float] = []
        for each, parameter in zip(description, self.parameters.values(), strict=True):
            code = code_of(parameter, each.value)
            if isinstance(parameter, CategoryVariable):
                coordinates += [float(code == at) for at in range(len(parameter.categories))]
                continue
            numbers = [parameter.low, parameter.high, code]
            if each.name in self._logarithmic:
                if code <= 0:
                    raise InputError(f"{each.name} must be above 0, as in every stored task")
                numbers = list(map(math.log, numbers))
            low, high, number = numbers
            coordinates.append(2 * (number - low) / (high - low) - 1 if high > low else 0.0)
        return np.array(coordinates)

    def beyond(self, description: Description) -> str | None:
        """Why a task lies outside those that were seen; None if it does not."""
        for each, parameter in zip(description, self.parameters.values(), strict=True):
            if isinstance(parameter, NumberVariable):
                low, high, value = parameter.low, parameter.high, float(each.value)
                slack = _ROUNDING * ((high - low) or abs(low))
                if not low - slack <= value <= high + slack:
                    seen = " to ".join(map(number_text, sorted({low, high})))
                    return f"{each.name} = {number_text(value)} is outside what was taught, {seen}"
        distances = self._unusualness(np.vstack([self.point(description), self.points]))
        if distances[0] > _FARTHEST * distances[1:].max() + _ROUNDING:
            return "each value is within its range, but no taught task combines them like this"
        return None

    def _unusualness(self, points: Floats) -> Floats:
        offsets = points - self.points.mean(axis=0)
        return np.asarray(np.sqrt(np.sum(offsets @ self._precision * offsets, axis=1)))

    @cached_property
    def _precision(self) -> Floats:
        offsets = self.points - self.points.mean(axis=0)
        floor = _LEAST_VARIANCE * np.eye(offsets.shape[1])
        return np.asarray(np.linalg.inv(offsets.T @ offsets / len(offsets) + floor), float)


def kernel(points: Floats, others: Floats, reach: float) -> Floats:
    """A plane, and smooth departures from it over distances of about `reach`."""
    products = points @ others.T
    squares = np.square(points).sum(1)[:, None] + np.square(others).sum(1) - 2 * products
    return np.asarray(10 + products + np.exp(-squares / (2 * reach**2)))


def regression(points: Floats, vectors: Any, reach: float, slack: float) -> Floats:
    """What to multiply `kernel(others, points, reach)` by, to predict the others' vectors."""
    gram = kernel(points, points, reach) + slack * np.eye(len(points))
    return np.asarray(np.linalg.solve(gram, vectors), float)


def flattened(task: Mapping[str, Any]) -> dict[str, Any]:
    """With a list such as `goal` as `goal_0`, `goal_1` and so on."""
    flat: dict[str, Any] = {}
    for name, value in task.items():
        if isinstance(value, list | tuple | np.ndarray):
            items = np.array(value, object)
            flat |= {"_".join(map(str, (name, *at))): items[at] for at in np.ndindex(items.shape)}
        else:
            flat[str(name)] = value
    return flat


def _parameter(column: Sequence[TaskValue]) -> Variable:
    values = [each.value for each in column]
    if isinstance(values[0], str):
        return CategoryVariable(column[0].name, tuple(sorted(set(map(str, values)))))
    return NumberVariable(column[0].name, float(min(values)), float(max(values)))


def _only_code(parameter: Variable) -> float:
    if isinstance(parameter, CategoryVariable):
        return math.nan if parameter.categories[1:] else 0.0
    return parameter.low if parameter.low == parameter.high else math.nan


def _spans_decades(column: Sequence[TaskValue]) -> bool:
    """Whether the values lie more evenly on a logarithmic scale, as 0.1, 1 and 10 do."""
    if isinstance(column[0].value, str):
        return False
    values = np.unique([each.value for each in column])
    if len(values) < 3 or not 0 < _DECADE * values[0] <= values[-1]:
        return False
    even = np.linspace(0, 1, len(values))
    plain, logarithmic = ((x - x[0]) / np.ptp(x) - even for x in (values, np.log(values)))
    return bool(np.abs(logarithmic).mean() < np.abs(plain).mean() / 2)
