"""A task family: Lunar Lander flies to a point that it cannot see, and holds it. PIDs teach it."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from nkdna_kg.examples.task_families import spread
from nkdna_kg.learn.skills.controllers import PID
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.network import Array

OBSERVATIONS = ("x", "y", "speed_x", "speed_y", "angle", "spin", "left_leg", "right_leg")
RANGES = {"goal_x": (-0.6, 0.6), "goal_y": (0.5, 1.3)}
STEPS = 400
NEEDS_BOX2D = "Lunar Lander needs Box2D. Without a wheel, `pip install swig box2d-py` builds it."
# At this distance from the goal, a step earns 1/e.
_NEAR = 0.1

_THRUST = PID(8.0, kd=12.0, setpoint=lambda t: t["goal_y"], offset=0.05, limit=1, value=1, rate=3)
_TILT = PID(-0.8, kd=-1.0, setpoint=lambda task: task["goal_x"], limit=0.4, value=0, rate=2)
# Its state is the angle less the tilt that is wanted, and the spin.
_TURN = PID(-15.0, kd=-15.0, limit=1, value=0, rate=1)

tasks = partial(spread, RANGES)


def teacher(task: Mapping[str, Any], states: Array) -> Array:
    """The main engine holds the height. The side engines tilt the lander towards the goal."""
    seen = np.asarray(states, float)
    turning = np.stack([seen[..., 4] - _TILT(task, seen), seen[..., 5]], axis=-1)
    return np.stack([_THRUST(task, seen), _TURN(task, turning)], axis=-1)


class Hover(gymnasium.Wrapper[Array, Array, Array, Array]):
    """Gymnasium's continuous Lunar Lander. A step earns up to 1, for being at the task's goal."""

    def __init__(self, task: Mapping[str, Any], steps: int = STEPS) -> None:
        try:
            env = gymnasium.make(
                "LunarLander-v3", continuous=True, max_episode_steps=steps, disable_env_checker=True
            )
        except gymnasium.error.DependencyNotInstalled:
            raise InputError(NEEDS_BOX2D) from None
        super().__init__(env)
        self.goal = float(task["goal_x"]), float(task["goal_y"])

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        state, _, terminated, truncated, info = self.env.step(action)
        reward = math.exp(-((math.dist(state[:2], self.goal) / _NEAR) ** 2))
        return state, reward, terminated, truncated, info
