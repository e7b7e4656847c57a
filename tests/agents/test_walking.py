"""What passes between us and an environment is a copy, and of the space's own kind."""

import gymnasium
import numpy as np
from gymnasium import spaces

from nkdna_kg.learn.agents.spaces import environment_of
from nkdna_kg.learn.agents.worlds import World


class Frugal(gymnasium.Env):
    """It keeps its place in one array without axes, and centres each action where it lies."""

    observation_space, action_space = spaces.Discrete(9, start=1), spaces.MultiDiscrete([3])

    def reset(self, *, seed=None, options=None):
        self.place = np.array(5)
        return self.place, {}

    def step(self, action):
        action -= 1
        self.place += action[0]
        return self.place, 0.0, False, False, {}


def test_an_environment_may_write_to_its_actions_and_observations():
    walker, seen = World(env := Frugal()).walker, []
    walker.reset()
    for _ in range(3):
        walker.step(2)
        seen.append(walker.case)
    assert (seen, env.place) == ([[5], [6], [7]], 8)


def test_a_box_of_whole_numbers_gets_the_nearest_action():
    environment = environment_of(spaces.Discrete(2), spaces.Box(-5, 5, (3,), np.int32))
    assert environment.continuous_action([2.999, -0.8, 7]).tolist() == [3, -1, 5]
