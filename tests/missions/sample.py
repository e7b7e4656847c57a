"""The heater of tests.skills.sample with a mission, and a room for it to heat."""

from dataclasses import replace

import gymnasium
import numpy as np

from nkdna_kg.learn.graph_builder import GraphBuilder
from nkdna_kg.model.derivation import Derivation
from nkdna_kg.model.missions import Link, Mission, Subtask
from nkdna_kg.model.skill_graph import SkillGraph
from tests.skills.sample import HEATER

CYCLE = Mission(
    "cycle",
    "heat",
    (
        Subtask("heat", "warm"),
        Subtask("chill", task=(("goal", -1.5),), extrapolate=True),
        Subtask("rest", task=(("goal", 0.0),)),
    ),
    (
        Link("heat", "chill", "hot", hold=2),
        Link("chill", "heat", "temperature < -1", after=3, times=2, priority=1),
        Link("chill", "rest", "temperature < -1"),
        Link("rest", "GOAL", "distance < 0.1"),
        Link("ANY", "FAIL", "distance > 2.5", priority=9),
    ),
    frozenset({"FUNCTION distance = abs(temperature)", "CONCEPT hot = temperature > 0.8"}),
    500,
)
_GRAPH = GraphBuilder().finish("cases")
CYCLING_HEATER = replace(
    HEATER,
    missions=(CYCLE,),
    skill_graph=SkillGraph(
        "0" * 12, _GRAPH, _GRAPH, Derivation("graph", 0, "2026-01-01T00:00:00Z")
    ),
)


class Room(gymnasium.Env):
    """Ends its episode above `melts`. With a `script`, it observes that whatever is done."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,), np.float64)
    action_space = observation_space

    def __init__(self, melts=np.inf, script=None):
        self.melts, self.script, self.closed = melts, script, False

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.temperature, self.powers = self.np_random.uniform(-0.1, 0.1), []
        return np.array([self.temperature]), {}

    def step(self, action):
        self.temperature += 0.3 * action[0]
        if self.script:
            self.temperature = self.script[len(self.powers)]
        self.powers.append(action[0])
        over = len(self.powers) == len(self.script or ())
        return np.array([self.temperature], float), 1.0, self.temperature > self.melts, over, {}

    def close(self):
        self.closed = True


gymnasium.register("Room-v0", Room)
