"""A mass on a frictionless rail, which a controller of some stiffness pulls to a hidden goal."""

import numpy as np

from nkdna_kg.examples.task_families import spread

STATES = np.random.default_rng(0).normal(size=(600, 2))
FRESH = np.random.default_rng(1).normal(size=(300, 2)).clip(-2.5, 2.5)
TASKS = spread({"stiffness": (1, 4), "goal": (-1, 1)}, 10, 0)
SMALL = {"layers": 12, "observations": "position,speed"}


def controller(task, states):
    stiffness = task["stiffness"]
    return stiffness * (task["goal"] - states[:, 0]) - 2 * np.sqrt(stiffness) * states[:, 1]


def gap(actions, wanted):
    assert np.shape(actions) == np.shape(wanted)
    return np.sqrt(np.mean(np.square(actions - wanted))) / np.std(wanted)
