"""A task family: a cart balances its pole at a goal that it cannot see. LQR teaches it."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from nkdna_kg.examples.task_families import spread
from nkdna_kg.learn.skills.controllers import LQR
from nkdna_kg.model.network import Array

OBSERVATIONS = ("position", "speed", "angle", "spin")
# Half of the pole's length, the cart's mass, where to stand, and a steady push on the cart.
RANGES = {"length": (0.3, 1.0), "mass": (0.5, 2.0), "goal": (-1.0, 1.0), "push": (-2.0, 2.0)}
STEPS = 250
_GRAVITY, _POLE_MASS, _SECONDS, _FORCE = 9.8, 0.1, 0.02, 20.0
_TRACK, _FALLEN, _NEAR = 2.4, 0.6, 0.2

tasks = partial(spread, RANGES)


def _accelerations(task: Mapping[str, Any], angle: float, spin: float, force: float) -> list[float]:
    """Of the cart and of the pole, by the equations of Gymnasium's CartPole."""
    mass, length = task["mass"] + _POLE_MASS, task["length"]
    sine, cosine = math.sin(angle), math.cos(angle)
    free = (force + _POLE_MASS * length * spin**2 * sine) / mass
    pole = (_GRAVITY * sine - cosine * free) / (length * (4 / 3 - _POLE_MASS * cosine**2 / mass))
    return [free - _POLE_MASS * length * pole * cosine / mass, pole]


def _plant(task: Mapping[str, Any]) -> Array:
    cart, pole = np.divide(_accelerations(task, 1e-6, 0, 0), 1e-6)
    return np.array([[0, 1, 0, 0], [0, 0, cart, 0], [0, 0, 0, 1], [0, 0, pole, 0]])


def _drive(task: Mapping[str, Any]) -> list[float]:
    cart, pole = _accelerations(task, 0, 0, 1)
    return [0, cart, 0, pole]


teacher = LQR(
    _plant,
    _drive,
    q=[10, 1, 10, 1],
    r=0.3,
    setpoint=lambda task: [task["goal"], 0, 0, 0],
    offset=lambda task: -task["push"],
    limit=_FORCE,
)


class Balance(gymnasium.Env[Array, Array]):
    """The action is the force on the cart. A step earns up to 1, for being at the task's goal."""

    def __init__(self, task: Mapping[str, Any], steps: int = STEPS) -> None:
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (4,), np.float64)
        self.action_space = gymnasium.spaces.Box(-_FORCE, _FORCE, (1,), np.float64)
        self._task, self._steps = task, steps

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._state = self.np_random.uniform(-1, 1, 4) * [0.5, 0.2, 0.1, 0.2]
        self._left = self._steps
        return self._state, {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        position, speed, angle, spin = self._state.tolist()
        force = min(max(float(action[0]), -_FORCE), _FORCE) + self._task["push"]
        cart, pole = _accelerations(self._task, angle, spin, force)
        speed, spin = speed + _SECONDS * cart, spin + _SECONDS * pole
        position, angle = position + _SECONDS * speed, angle + _SECONDS * spin
        self._state, self._left = np.array([position, speed, angle, spin]), self._left - 1
        reward = math.exp(-(((position - self._task["goal"]) / _NEAR) ** 2))
        failed = abs(position) > _TRACK or abs(angle) > _FALLEN
        return self._state, reward, failed, self._left <= 0, {}
