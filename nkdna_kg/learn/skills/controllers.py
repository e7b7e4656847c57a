"""Classical controllers as teachers: each is called with a task and states, and gives actions.

Any setting may be a function of the task. A state is a row; one alone works too.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from nkdna_kg.model.errors import InputError
from nkdna_kg.model.network import Array

Task: TypeAlias = Mapping[str, Any]
Setting: TypeAlias = ArrayLike | Callable[[Task], ArrayLike]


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
    limit: Setting = np.inf
    value: int | list[int] = 0
    rate: int | list[int] | None = None
    integral: int | list[int] | None = None

    def __call__(self, task: Task, states: ArrayLike) -> Array:
        seen = np.asarray(states, float)
        error = _at(self.setpoint, task) - seen[..., self.value]
        actions = _at(self.kp, task) * error + _at(self.offset, task)
        for gain, name, sign in (("ki", "integral", 1), ("kd", "rate", -1)):
            factor, place = _at(getattr(self, gain), task), getattr(self, name)
            if place is not None:
                actions = actions + sign * factor * seen[..., place]
            elif factor.any():
                raise InputError(f"a PID with {gain} needs {name}=, its place in the state")
        return _limited(actions, _at(self.limit, task))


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
    limit: Setting = np.inf
    discrete: bool = False
    _gains: dict[str, Array] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __call__(self, task: Task, states: ArrayLike) -> Array:
        if (key := repr(task)) not in self._gains:
            self._gains[key] = self.gain(task)
        errors = np.asarray(states, float) - _at(self.setpoint, task)
        actions = _at(self.offset, task) - errors @ self._gains[key].T
        return _limited(actions, _at(self.limit, task))

    def gain(self, task: Task) -> Array:
        """Of shape (actions, values of a state)."""
        from scipy.linalg import solve_continuous_are, solve_discrete_are

        a, b, q, r = (_at(setting, task) for setting in (self.a, self.b, self.q, self.r))
        try:
            a = np.atleast_2d(a)
            b = b.reshape(len(a), -1)
            q, r = (
                x if x.ndim == 2 else x * np.eye(n) for x, n in zip((q, r), b.shape, strict=True)
            )
            if not self.discrete:
                return np.asarray(np.linalg.solve(r, b.T @ solve_continuous_are(a, b, q, r)))
            cost = solve_discrete_are(a, b, q, r)
            return np.asarray(np.linalg.solve(r + b.T @ cost @ b, b.T @ cost @ a))
        except ValueError as error:
            raise InputError(f"no LQR gain for this plant and cost: {error}") from None


def _at(setting: Setting, task: Task) -> Array:
    return np.asarray(setting(task) if callable(setting) else setting, float)


def _limited(actions: Array, limit: Array) -> Array:
    return np.asarray(np.minimum(np.maximum(actions, -limit), limit))
