"""Classical controllers as teachers: each is called with a task and states, and gives actions.

Any setting may be a function of the task. A state is a row; one alone works too.
A `limit` is a number for both signs, or a pair (low, high) of numbers, lists or None.
"""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from nkdna_kg.learn.skills.actions import stated_bounds
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.network import Array
from nkdna_kg.model.notes import counted

Task: TypeAlias = Mapping[str, Any]
Setting: TypeAlias = ArrayLike | Callable[[Task], ArrayLike]
Limit: TypeAlias = Setting | tuple[ArrayLike | None, ArrayLike | None] | None


@dataclass(frozen=True)
class PID:
    """`kp` * (`setpoint` - value) + `ki` * integral - `kd` * rate + `offset`, within `limit`.

    `value`, `rate` and `integral` are places in the state. A policy has no memory, so the
    integral of (setpoint - value) has to be observed. Lists give one loop for each action.
    """

    kp: Setting
    ki: Setting = 0.0
    kd: Setting = 0.0
    setpoint: Setting = 0.0
    offset: Setting = 0.0
    limit: Limit = None
    value: int | list[int] = 0
    rate: int | list[int] | None = None
    integral: int | list[int] | None = None

    def __call__(self, task: Task, states: ArrayLike) -> Array:
        seen = np.atleast_1d(np.asarray(states, float))
        values = self._observed("value", seen)
        loops = values.shape[seen.ndim - 1 :]
        kp, ki, kd, setpoint, offset = (
            _each(self, name, task, loops, "loop")
            for name in ("kp", "ki", "kd", "setpoint", "offset")
        )
        actions = kp * (setpoint - values) + offset
        for gain, name, factor in (("ki", "integral", ki), ("kd", "rate", -kd)):
            if getattr(self, name) is not None:
                actions = actions + factor * self._observed(name, seen).reshape(values.shape)
            elif factor.any():
                raise InputError(f"a PID with {gain} needs {name}=, its place in the state")
        return _limited(actions, self.limit, task, math.prod(loops))

    def _observed(self, name: str, seen: Array) -> Array:
        given, width = getattr(self, name), seen.shape[-1]
        if type(given) is type(self.value) is int and -width <= given < width:
            return seen[..., given]
        places = np.array(given, object)
        if places.ndim > 1 or not all(
            isinstance(at, int | np.integer) and -width <= at < width for at in places.flat
        ):
            raise InputError(
                f"{name} is a place in the state, from 0 to {width - 1}, or a list of them, "
                f"not {given!r:.60}"
            )
        if places.size != (loops := np.size(self.value)):
            raise InputError(f"{name} needs {counted(loops, 'place')}, as value has")
        return seen[..., places.astype(np.intp)]


@dataclass(frozen=True)
class LQR:
    """`offset` - K (state - `setpoint`), within `limit`, with the gain K that is optimal.

    The plant is x' = `a` x + `b` u, or with `discrete` that gives the next state. The cost is
    x `q` x + u `r` u, where a number or a list stands for a diagonal matrix.
    """

    a: Setting
    b: Setting
    q: Setting = 1.0
    r: Setting = 1.0
    setpoint: Setting = 0.0
    offset: Setting = 0.0
    limit: Limit = None
    discrete: bool = False
    _gains: dict[str, Array] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __call__(self, task: Task, states: ArrayLike) -> Array:
        if (key := repr(task)) not in self._gains:
            self._gains[key] = self.gain(task)
        gain, seen = self._gains[key], np.atleast_1d(np.asarray(states, float))
        outputs, width = gain.shape
        if seen.shape[-1] != width:
            raise InputError(f"a is for states of {counted(width, 'value')}, not {seen.shape[-1]}")
        setpoint = _each(self, "setpoint", task, (width,), "state value")
        if width > 1 and not setpoint.ndim and setpoint:
            raise InputError(f"setpoint is a whole state of {width} values, not one number")
        actions = _each(self, "offset", task, (outputs,), "action") - (seen - setpoint) @ gain.T
        return _limited(actions, self.limit, task, outputs)

    def gain(self, task: Task) -> Array:
        """Of shape (actions, values of a state)."""
        from scipy.linalg import solve_continuous_are, solve_discrete_are

        a, b = np.atleast_2d(_at(self, "a", task)), _at(self, "b", task)
        b = b.reshape(len(a), -1) if b.ndim < 2 and len(a) in (1, b.size) else b
        if a.shape != (len(a), len(a)) or b.ndim != 2 or len(b) != len(a):
            raise InputError(
                "a is square, and b has a row for each of its rows; "
                f"their shapes are {a.shape} and {b.shape}"
            )
        q, r = self._cost("q", task, len(a)), self._cost("r", task, b.shape[1])
        try:
            if not self.discrete:
                return np.asarray(np.linalg.solve(r, b.T @ solve_continuous_are(a, b, q, r)))
            cost = solve_discrete_are(a, b, q, r)
            return np.asarray(np.linalg.solve(r + b.T @ cost @ b, b.T @ cost @ a))
        except ValueError as error:
            raise InputError(f"no LQR gain for this plant and cost: {error}") from None

    def _cost(self, name: str, task: Task, size: int) -> Array:
        cost = _at(self, name, task)
        if cost.shape not in ((), (size,), (size, size)):
            raise InputError(
                f"{name} is a number, a list of {size} or a {size} by {size} matrix, "
                f"not of shape {cost.shape}"
            )
        return cost if cost.ndim == 2 else cost * np.eye(size)


def _at(controller: PID | LQR, name: str, task: Task) -> Array:
    setting = getattr(controller, name)
    given = setting(task) if callable(setting) else setting
    # This runs at every step of an episode, where NumPy's checks would take most of the time.
    if isinstance(given, float | int) and math.isfinite(given):
        return np.array(given, float)
    with suppress(TypeError, ValueError):
        if np.isfinite(numbers := np.asarray(given, float)).all():
            return numbers
    raise InputError(f"{name} takes finite numbers, not {given!r:.60}")


def _each(controller: PID | LQR, name: str, task: Task, shape: tuple[int, ...], what: str) -> Array:
    """A number, or a list with one for each of `what`."""
    if not (numbers := _at(controller, name, task)).ndim:
        return numbers
    if numbers.shape != (count := math.prod(shape),):
        raise InputError(f"{name} has the shape {numbers.shape}, for {counted(count, what)}")
    return numbers.reshape(shape)


def _limited(actions: Array, limit: Limit, task: Task, outputs: int) -> Array:
    given: Any = limit(task) if callable(limit) else limit
    if given is None:
        return np.asarray(actions)
    if isinstance(given, Real):
        if not float(given) > 0:
            raise InputError(f"limit is a number above 0, or a pair (low, high), not {given}")
        low, high = -float(given), float(given)
    else:
        ends = stated_bounds(given, outputs, "limit")
        if (ends[0] == ends[1]).any():
            raise InputError(f"limit is a pair (low, high) whose ends differ, not {given!r:.60}")
        if outputs == 2 and all(isinstance(end, Real) and float(end) > 0 for end in given):
            raise InputError(
                f"limit={given!r} could be a low and a high end, or a size for each action; "
                "give it as ([low, low], [high, high])"
            )
        low, high = ends if outputs > 1 else ends[:, 0]
    return np.asarray(np.minimum(np.maximum(actions, low), high))
