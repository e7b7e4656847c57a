"""Small environments with known best policies."""

import gymnasium
import numpy as np
from gymnasium import spaces

MAZE = """\
S.#.
#.#.
...G
"""
SPACES = {
    "Box": spaces.Box(-1, 1, (2, 2), np.float32),
    "Discrete": spaces.Discrete(4, start=3),
    "MultiDiscrete": spaces.MultiDiscrete([2, 3]),
    "Tuple": spaces.Tuple([spaces.Discrete(2), spaces.Box(-1, 1, (1,)), spaces.MultiBinary(2)]),
    "Dict": spaces.Dict({"a": spaces.Box(-1, 1, (2,)), "b": spaces.Discrete(3)}),
}


class Quiz(gymnasium.Env):
    """Three questions. Each pays 1 for the action that `answer` gives for the observation."""

    def __init__(self, observations=SPACES["Discrete"], actions=None):
        self.observation_space, self.action_space = observations, actions or spaces.Discrete(2)

    def answer(self, observation):
        return int(spaces.flatten(self.observation_space, observation)[0] > 0)

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.observation_space.seed(seed)
        self.asked, self.left = self.observation_space.sample(), 3
        return self.asked, {}

    def step(self, action):
        assert self.action_space.contains(action)
        right = np.ravel(action)[0] == self.answer(self.asked)
        self.asked, self.left = self.observation_space.sample(), self.left - 1
        return self.asked, float(right), not self.left, False, {}


class Corridor(gymnasium.Env):
    """Back, on or jump. A jump would always be best, but only the last room allows it."""

    observation_space, action_space = spaces.Discrete(5), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.room = 0
        return 0, self.info()

    def info(self):
        return {"action_mask": np.array([1, 1, self.room == 3], np.int8)}

    def step(self, action):
        assert self.info()["action_mask"][action]
        self.room = (max(self.room - 1, 0), min(self.room + 1, 3), 4)[action]
        return self.room, 9.0 if self.room == 4 else -1.0, self.room == 4, False, self.info()


class Stock(gymnasium.Env):
    """Sell, hold or buy at a random price of up to 5, with room for 0 to 5 shares."""

    observation_space, action_space = spaces.Box(0, 5, (2,)), spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.held, self.left = 2, 12
        return self.quote()

    def quote(self):
        self.price = self.np_random.uniform(0, 5)
        self.mask = np.array([self.held > 0, 1, self.held < 5], np.int8)
        return np.array([self.held, self.price], np.float32), {"action_mask": self.mask}

    def step(self, action):
        assert self.mask[action + 1]
        self.held, self.left, reward = self.held + action, self.left - 1, -action * self.price
        seen, info = self.quote()
        return seen, reward, False, not self.left, info


def wander(env, steps, seed=0):
    """Random steps, each as (observation, action, reward, next observation, terminated)."""
    env.action_space.seed(seed)
    (seen, info), taken = env.reset(seed=seed), []
    for _ in range(steps):
        action = env.action_space.sample(info.get("action_mask"))
        after, reward, terminated, truncated, info = env.step(action)
        taken.append((seen, action, reward, after, terminated))
        seen, info = env.reset() if terminated or truncated else (after, info)
    return taken


def mean_return(domain, env, episodes=5, using="all"):
    """By a plain Gymnasium loop."""
    total = 0.0
    for seed in range(episodes):
        (seen, info), over = env.reset(seed=seed), False
        while not over:
            action = domain.act(seen, mask=info.get("action_mask"), using=using)
            seen, reward, terminated, truncated, info = env.step(action)
            total, over = total + reward, terminated or truncated
    return total / episodes


def steps_in(kb, name):
    return kb._repository.current().decider(name).memory.rows
